//! What tracers such as roctracer see: each call's entry and exit, and a record of each piece of
//! work that a device has done. `docs/tracing.md` describes the protocol.
//!
//! Everything here may call the tracer, and the tracer may call HIP: report with no lock held.

mod activity;
mod call;
mod frame;
mod hook;
pub mod older;

pub use activity::{Activity, Correlation, Direction, Work, report, wants};
pub use call::{Argument, Traced};
pub use hook::{Hook, is_active, register};
