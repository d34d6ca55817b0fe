//! The logs in which a traced process leaves its records for `rosehip trace`.
//!
//! The command makes a [`Folder`]. Each thread of the program appends [`Record`]s to a file there,
//! through a [`Writer`]. They are on their way to disk as soon as they are written, so they outlast
//! a crash. The command gets them back with [`read`].

mod clock;
mod file;
mod folder;
mod record;

pub use clock::{Clock, system_nanoseconds};
pub use file::{Writer, read};
pub use folder::{FOLDER_VARIABLE, Folder};
pub use record::{Origin, Record, Work, WorkKind, call_end, correlation, records};
