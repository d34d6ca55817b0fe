//! The program's allocations, as the checker hears of them. The runtime's own are left out.

use std::ops::Range;
use std::sync::Arc;

use hsa_rs::{Executable, Symbol};
use rosehip_check_interface::{Memory, MemoryKind};

use super::{Lane, Name, hold_back, is_on, tell};
use crate::runtime::memory::{Backing, Block, Origin};

/// How much to set aside for `len` bytes. Under a checker that has a red zone at its end, so that an
/// overrun neither reaches a neighbour nor faults.
#[inline(always)]
pub fn padded(len: usize) -> usize {
    match is_on() {
        true => len.saturating_add(len.clamp(256, 64 << 10)),
        false => len,
    }
}

/// `None` for those that are the runtime's own, or are told of where more is known.
fn kind_of(block: &Block) -> Option<MemoryKind> {
    Some(match block.origin {
        Origin::Device => MemoryKind::Device,
        Origin::Pinned => MemoryKind::Pinned,
        Origin::Registered => MemoryKind::Registered,
        Origin::Managed => MemoryKind::Managed,
        Origin::ManagedVariable => MemoryKind::ManagedVariable,
        Origin::Mapped => MemoryKind::Mapped,
        Origin::SharedPool | Origin::External | Origin::Imported => MemoryKind::Imported,
        Origin::Pooled | Origin::Graph | Origin::Variable => return None,
        Origin::Heap | Origin::Alias | Origin::Foreign => return None,
    })
}

fn allocated(place: Name<'_>, kind: MemoryKind, start: usize, len: usize, name: &str) {
    let memory = Memory {
        kind,
        start: start as u64,
        len: len as u64,
        name: name.into(),
    };
    tell(|table| (table.allocated)(place.timeline(), &memory));
}

pub(super) fn released(range: Range<usize>) {
    tell(|table| (table.released)(range.start as u64, range.len() as u64));
}

impl Name<'_> {
    /// Frees the allocation at `start` at this place in the timeline.
    pub fn free(self, start: usize) {
        tell(|table| (table.freed)(self.timeline(), start as u64));
    }
}

impl Lane<'_> {
    /// Allocates from a pool, or for a graph, at this place in the timeline.
    pub fn allocate(self, start: usize, len: usize) {
        let kind = match self.name {
            Name::Stream(_) => MemoryKind::Pooled,
            _ => MemoryKind::Graph,
        };
        allocated(self.name, kind, start, len, "");
    }
}

#[inline(always)]
pub fn block_entered(block: &Block) {
    tell(|_| {
        if let Some(kind) = kind_of(block) {
            allocated(Name::Host, kind, block.device_base, block.len, "");
        }
    });
}

#[inline(always)]
pub fn block_left(block: &Block, backing: &Option<Arc<dyn Backing>>) {
    tell(|_| {
        let range = block.device_base..block.device_base + block.len;
        if kind_of(block).is_some() {
            Name::Host.free(range.start);
        }
        match block.origin {
            Origin::Device | Origin::Pinned | Origin::Managed => hold_back(range, backing.clone()),
            Origin::Graph => released(range),
            _ if kind_of(block).is_some() => released(range),
            _ => {}
        }
    });
}

/// The program frees or unregisters `block`, and the runtime has not yet waited for its users.
#[inline(always)]
pub fn giving_back(block: &Block) {
    tell(|table| (table.host_memory_freed)(block.base as u64, block.len as u64));
}

/// Other processes may use `block` from now on.
pub fn sharing(block: &Block) {
    tell(|table| (table.shared)(block.device_base as u64));
}

/// Its variables, but for those of the compiler and the device library.
fn variables(executable: &Executable) -> impl Iterator<Item = (String, Range<usize>)> {
    let names = executable.variable_names().unwrap_or_default().into_iter();
    let own = names.filter(|name| !name.starts_with(b"__"));
    own.filter_map(|name| match executable.symbol(&name)? {
        Symbol::Variable {
            address,
            len: len @ 1..,
        } => Some((
            rosehip_code_object::demangled(&String::from_utf8_lossy(&name)),
            address..address + len,
        )),
        _ => None,
    })
}

pub fn code_loaded(executable: &Executable) {
    tell(|_| {
        for (name, range) in variables(executable) {
            allocated(
                Name::Host,
                MemoryKind::Variable,
                range.start,
                range.len(),
                &name,
            );
        }
    });
}

pub fn code_unloading(executable: &Executable) {
    tell(|table| {
        for (_, range) in variables(executable) {
            Name::Host.free(range.start);
            released(range);
        }
        (table.code_unloaded)(executable.bytes().into());
    });
}
