//! One thing that the program has put in a stream.

use std::sync::Arc;

use rosehip_check_interface::Timeline;

use crate::Code;
use crate::clock::Clock;
use crate::finding::{Action, Site};
use crate::stack::Stack;

/// Numbers operations, allocations and frees in the order of the program's calls, from 1. Nothing
/// is ordered before something with a lower number.
pub type Serial = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OperationKind {
    Launch,
    /// A copy or a fill.
    Transfer,
    Allocation,
    Free,
    OutsideWait,
    HostFunction,
}

/// What a report says of an operation.
#[derive(Debug, Default)]
pub struct Description {
    /// Of a launch, its kernel's demangled name.
    pub name: String,
    /// Of a launch, its kernel's ELF file. Launches share it for as long as it is loaded.
    pub code: Option<Arc<Code>>,
    pub(crate) stream: String,
    pub(crate) stack: Stack,
}

#[derive(Debug)]
pub struct Operation {
    pub serial: Serial,
    pub description: Description,
    pub(crate) kind: OperationKind,
    pub(crate) timeline: Timeline,
    /// What it is behind, itself included.
    pub(crate) clock: Clock,
}

impl Operation {
    /// Whether it reads or writes memory.
    pub(crate) fn is_use(&self) -> bool {
        matches!(self.kind, OperationKind::Launch | OperationKind::Transfer)
    }

    pub fn action(&self, verb: &str, site: Option<Site>) -> Action {
        let Description {
            name,
            stream,
            stack,
            ..
        } = &self.description;
        let name_if = |kind| (self.kind == kind).then(|| name.clone());
        Action {
            verb: verb.to_owned(),
            kernel: name_if(OperationKind::Launch),
            transfer: name_if(OperationKind::Transfer),
            stream: Some(stream.clone()).filter(|stream| !stream.is_empty()),
            site,
            stack: stack.frames(),
        }
    }
}
