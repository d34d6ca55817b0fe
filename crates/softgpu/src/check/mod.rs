//! The device's part in `rosehip check`: it joins what the emulator sees to what the [`Checker`]
//! knows of the program.
//!
//! Each dispatch has an [`Inspection`], and each thread's turn at it a [`Lens`], which shows the
//! kernel only the memory that it may use. Copies and fills that are not kernels have a [`Carry`].
//!
//! [`Checker`]: rosehip_check::Checker

mod carry;
mod escapes;
mod findings;
mod inspection;
mod lens;
mod stretch;
mod touches;
mod written;

pub use carry::Carry;
pub use inspection::Inspection;
pub use lens::Lens;
