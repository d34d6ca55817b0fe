//! Runs the `rosehip` command on mock libraries and programs, built with the system's C compiler.

#[allow(dead_code)]
#[path = "../../../code-object/tests/images/build.rs"]
mod build;
mod check;
mod doctor;
mod info;
mod inspect;
mod libraries;
#[allow(dead_code)]
#[path = "../../../code-object/tests/images/linked.rs"]
mod linked;
mod process;
mod trace;
mod world;
