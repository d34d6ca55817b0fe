//! One bug, as plain data. The names of the fields are those of `rosehip check --json`.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{Allocation, Operation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    OutOfBounds,
    UseAfterFree,
    UseBeforeAllocation,
    LdsOutOfBounds,
    ScratchOutOfBounds,
    Uninitialized,
    UninitializedCopy,
    LdsRace,
    StreamRace,
    HostBufferInUse,
    UnreadError,
    Leak,
}

impl Kind {
    pub fn names() -> &'static [&'static str] {
        Self::VARIANTS
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    /// What happened the first time. Equal findings may differ in it.
    pub message: String,
    /// What had a part in it, the offender first.
    pub actions: Vec<Action>,
    pub allocation: Option<Memory>,
}

/// Something that the GPU or the host did.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Action {
    /// Such as "read" or "freed".
    pub verb: String,
    /// A kernel's demangled name.
    pub kernel: Option<String>,
    /// What did it, if that was neither a kernel nor the host: a copy or a fill.
    pub transfer: Option<String>,
    pub stream: Option<String>,
    pub site: Option<Site>,
    /// Of the call that did it or submitted it, innermost first.
    pub stack: Vec<Frame>,
}

/// An instruction of a kernel, and the thread that ran it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    pub block: [u32; 3],
    pub thread: [u32; 3],
    /// The instruction's address in its code object.
    pub offset: u64,
    /// Innermost first, then the places at which that was inlined. Empty without debug information.
    pub source: Vec<Source>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    /// Demangled.
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Source {
    /// `FILE:LINE`, as far as that is known.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(
            self.line
                .map_or_else(|| file.clone(), |line| format!("{file}:{line}")),
        )
    }
}

/// A frame of a host stack.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// The path of the program or library.
    pub object: String,
    /// The return address in that file.
    pub offset: u64,
    /// As for a [`Site`]. The command fills it in.
    pub source: Vec<Source>,
}

/// The allocation that a finding is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Memory {
    /// Such as "device memory".
    pub kind: String,
    pub address: u64,
    pub size: u64,
    pub stack: Vec<Frame>,
    /// Of the call that freed it.
    pub freed: Option<Vec<Frame>>,
}

/// What equal findings have in common.
#[derive(PartialEq, Eq, Hash)]
pub struct Identity {
    kind: Kind,
    actions: Vec<Action>,
    allocated_at: Option<Vec<Frame>>,
}

impl Finding {
    pub fn new(kind: Kind, message: String) -> Self {
        Self {
            kind,
            message,
            actions: Vec::new(),
            allocation: None,
        }
    }

    /// Adds what `operation` did: a kernel at `site`, if that is known.
    pub fn by(mut self, verb: &str, operation: &Operation, site: Option<Site>) -> Self {
        self.actions.push(operation.action(verb, site));
        self
    }

    pub fn about(mut self, allocation: &Allocation) -> Self {
        self.allocation = Some(allocation.describe());
        self
    }

    /// Leaves out what differs between two runs of the same code: addresses, threads and streams.
    pub fn identity(&self) -> Identity {
        let code_of = |site: &Site| Site {
            // One line may be several instructions.
            offset: if site.source.is_empty() {
                site.offset
            } else {
                0
            },
            source: site.source.clone(),
            ..Site::default()
        };
        let general = |action: &Action| Action {
            stream: None,
            site: action.site.as_ref().map(code_of),
            ..action.clone()
        };
        Identity {
            kind: self.kind,
            actions: self.actions.iter().map(general).collect(),
            allocated_at: self.allocation.as_ref().map(|memory| memory.stack.clone()),
        }
    }

    /// All its host stacks.
    pub fn stacks(&self) -> impl Iterator<Item = &Vec<Frame>> {
        let of_memory = (self.allocation.iter())
            .flat_map(|memory| [Some(&memory.stack), memory.freed.as_ref()])
            .flatten();
        let of_actions = self.actions.iter().map(|action| &action.stack);
        of_actions.chain(of_memory)
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut Vec<Frame>> {
        let of_memory = (self.allocation.iter_mut())
            .flat_map(|memory| [Some(&mut memory.stack), memory.freed.as_mut()])
            .flatten();
        let of_actions = self.actions.iter_mut().map(|action| &mut action.stack);
        of_actions.chain(of_memory)
    }
}

impl Action {
    /// What the calling thread is doing.
    pub(crate) fn of_host(verb: &str) -> Self {
        Self {
            verb: verb.to_owned(),
            kernel: None,
            transfer: None,
            stream: None,
            site: None,
            stack: crate::stack::Stack::capture().frames(),
        }
    }
}
