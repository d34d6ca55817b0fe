//! Runs the workgroups of dispatches.
//!
//! Threads take short turns at each [`Job`]. The command processor takes the first, so a small
//! dispatch never leaves its thread, and goes on taking turns between its polls. A job that needs
//! more than one is shared with the [`Pool`].

mod descriptor;
mod job;
mod kernel_name;
mod pool;
mod residency;

pub use descriptor::KernelDescriptor;
pub use job::{Job, Turn, Workgroups};
pub use kernel_name::kernel_name;
pub use pool::Pool;
pub use residency::resident_workgroups;
