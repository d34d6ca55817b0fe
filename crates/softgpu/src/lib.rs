//! A software GPU beneath the unmodified HSA runtime (ROCr), loaded with `LD_PRELOAD`.
//!
//! Calls go down this list only:
//!
//! - [`preload`]: the interposed C library and libdrm functions.
//! - [`kfd`] and [`topology`]: the kernel driver's ioctls and its files in sysfs.
//! - [`queue`]: the command processor, with its AQL and SDMA engines.
//! - [`compute`]: workgroups, and the threads that run them.
//! - [`check`]: the device's part in `rosehip check`.
//! - [`machine`]: the GPUs, with the [`strict`] checks, [`memory`] and [`events`] that they share.
//! - [`injection`]: which requests and packets fail on purpose.
//! - [`counts`]: what a benchmark cannot time here.
//! - [`model`] and [`os`]: the card that each architecture is shown as, and the host beneath it.

mod check;
mod compute;
mod counts;
mod events;
mod injection;
mod kfd;
mod machine;
mod memory;
mod model;
mod os;
mod preload;
mod queue;
mod strict;
#[cfg(test)]
mod testing;
mod topology;
