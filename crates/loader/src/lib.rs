//! The `LD_AUDIT` shim behind `rosehip run`.
//!
//! The dynamic loader shows the shim each library name that it is about to look for, and each file
//! that it is about to try, and the shim answers with the HIP library that the process should get.
//! That reaches what `LD_LIBRARY_PATH` cannot: `DT_RPATH`, and `dlopen` by path. It hooks no symbol
//! binding, so calls into the library stay direct.
//!
//! The shim is loaded into every process under `rosehip run`, in a namespace of its own, so it uses
//! no libc: that would be a second copy, and would tie it to a glibc version. `build-shim` makes the
//! shared object. Cargo builds this crate as a plain library, for the names that the command shares
//! with it.

#![no_std]

pub mod audit;
mod file;
#[cfg(all(feature = "freestanding", panic = "abort"))]
mod freestanding;
pub mod names;
mod path;
mod redirect;
mod soname;
