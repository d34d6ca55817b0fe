//! Runs the `rosehip` command on mock libraries and programs, built with the system's C compiler.

mod info;
mod libraries;
mod process;
mod world;
