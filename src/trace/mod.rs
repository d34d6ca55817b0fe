//! What profilers see. Tracers such as roctracer hear of each call's entry and exit, and get a record
//! of each piece of work that a device has done; rocprofv3 gets the dispatch tables.
//! `docs/tracing.md` describes both protocols.
//!
//! Everything here may call the tracer, and the tracer may call HIP: report with no lock held.

mod activity;
mod call;
pub mod dispatch;
mod frame;
mod hook;
mod names;
pub mod older;
pub mod recorder;
mod registrar;

pub use activity::{Activity, Correlation, Direction, Work, report, wants};
pub use call::{Argument, Traced};
pub use hook::{Hook, is_active, register};
pub use names::lasting_name;
