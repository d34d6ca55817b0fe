//! The model of a running program that `rosehip check` keeps, inside the software GPU.
//!
//! The runtime fills it through the [`table`]: allocations, work, and the order of that work. The
//! software GPU asks the [`Checker`] about addresses and launches, and gives it each launch's
//! [`Footprint`]. Findings go to a [`journal`] at once, from which the command makes its report.

mod allocations;
mod checker;
mod clock;
mod code;
mod errors;
pub mod finding;
mod footprint;
mod gates;
mod host_buffers;
pub mod journal;
pub mod lines;
mod operation;
mod order;
mod races;
pub mod settings;
mod stack;
mod table;

pub use allocations::{Allocation, Place};
pub use checker::Checker;
pub use code::{Code, LoadedCode};
pub use finding::{Finding, Kind, Site, Source};
pub use footprint::{Access, Footprint, Witness, append_range};
pub use operation::{Description, Operation, Serial};
pub use rosehip_check_interface::{MemoryKind, Table};
pub use settings::{Check, Checks};
pub use table::table;

/// A panic is reported where it happens, and leaves no structure here unsafe to use.
fn unpoisoned<T>(result: std::sync::LockResult<T>) -> T {
    result.unwrap_or_else(std::sync::PoisonError::into_inner)
}
