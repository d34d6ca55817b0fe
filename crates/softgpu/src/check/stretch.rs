//! What the memory round an address is to one operation.

use std::ops::Range;
use std::sync::Arc;

use rosehip_check::{Allocation, Check, Checker, LoadedCode, MemoryKind, Place, Serial};

use super::written::Written;
use crate::memory::{Keeper, View};

/// The runtime's own work has no place among the program's calls, and sees the latest allocations.
pub const LATEST: Serial = Serial::MAX;

/// Addresses in one mapping that are all the same to the checker.
#[derive(Clone)]
pub struct Stretch {
    pub range: Range<u64>,
    /// `None` for the runtime's own memory, and between allocations.
    pub allocation: Option<Arc<Allocation>>,
    /// `None` if all of it counts as written.
    pub written: Option<Arc<Written>>,
    /// Whether a kernel of the program may use it.
    pub is_allowed: bool,
    pub is_on_host: bool,
}

impl Stretch {
    /// `None` if nothing is mapped at `address`. `code` is that of the kernel that asks.
    pub fn at(
        checker: &Checker,
        view: &View<'_>,
        address: u64,
        as_of: Serial,
        code: Option<&LoadedCode>,
    ) -> Option<Self> {
        let (mapping, keeper) = view.mapping(address)?;
        let (range, allocation, is_allowed) = match checker.place_of(address, as_of) {
            Place::Inside(it) => (it.range.clone(), Some(it), true),
            Place::Freed(it) => (it.range.clone(), Some(it), false),
            Place::Between { below, above } => {
                let (range, is_allowed) = between(code, address, &mapping, below, above);
                (range, None, is_allowed)
            }
        };
        let is_tracked = |it: &&Arc<Allocation>| {
            use MemoryKind::{Device, Graph, Pooled};
            checker.checks.has(Check::Uninitialized)
                && !it.is_shared()
                && keeper == Keeper::Gpu
                && matches!(it.kind, Device | Pooled | Graph)
        };
        let written = (allocation.as_ref().filter(is_tracked))
            .and_then(|it| it.attachment(|| Written::new(it.range.clone())))
            .inspect(|written| written.catch_up());
        Some(Self {
            range: range.start.max(mapping.start)..range.end.min(mapping.end),
            allocation,
            written,
            is_allowed,
            is_on_host: keeper == Keeper::Host,
        })
    }

    /// What tells its unwritten bytes, unless it has none.
    #[inline]
    pub fn partly_written(&self) -> Option<&Written> {
        self.written
            .as_deref()
            .filter(|written| !written.is_whole())
    }
}

/// The addresses round one that no allocation has, and whether they may be used. A mapping that
/// holds an allocation holds nothing else, but for code, whose symbols tell where nothing is.
fn between(
    code: Option<&LoadedCode>,
    address: u64,
    mapping: &Range<u64>,
    below: Option<Arc<Allocation>>,
    above: Option<Arc<Allocation>>,
) -> (Range<u64>, bool) {
    let start = below.as_ref().map_or(0, |it| it.range.end);
    // An empty allocation may lie at the address itself.
    let end = above
        .as_ref()
        .map_or(u64::MAX, |it| it.range.start.max(address + 1));
    let owns_mapping = |it: &Arc<Allocation>| {
        it.kind != MemoryKind::Variable
            && it.range.start < mapping.end
            && mapping.start < it.range.end
    };
    if below.iter().chain(&above).any(owns_mapping) {
        return (start..end, false);
    }
    match code.and_then(|code| code.end_of_padding(start)) {
        Some(padded) if address < padded => (start..padded.min(end), false),
        padded => (padded.unwrap_or(start)..end, true),
    }
}
