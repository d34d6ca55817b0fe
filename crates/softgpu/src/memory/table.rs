//! One GPU's address table.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rangemap::RangeMap;
use rosehip_isa::Access;

use super::buffer::Buffer;
use crate::os::{Errno, PAGE};

/// The addresses that can be mapped, which are the host's too.
pub const ADDRESSES: Range<u64> = 0x10000..1 << 47;

/// What a GPU may do with a mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rights {
    pub read: bool,
    pub write: bool,
    pub execute: bool,
}

impl Rights {
    pub fn allow(self, access: Access) -> bool {
        match access {
            Access::Read => self.read,
            Access::Write => self.write,
            Access::Execute => self.execute,
        }
    }
}

/// A buffer, or part of one, at some addresses.
#[derive(Clone)]
pub struct Mapping {
    pub buffer: Arc<Buffer>,
    /// The address that the buffer's first byte has, or would have.
    pub origin: u64,
    pub rights: Rights,
}

impl PartialEq for Mapping {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.buffer, &other.buffer)
            && (self.origin, self.rights) == (other.origin, other.rights)
    }
}

impl Eq for Mapping {}

/// The whole pages `start..start + size`, if a GPU can address them.
pub fn pages(start: u64, size: u64) -> Result<Range<u64>, Errno> {
    let end = start.checked_add(size).ok_or(Errno::INVALID)?;
    let whole = size > 0 && (start | size).is_multiple_of(PAGE);
    let valid = whole && start >= ADDRESSES.start && end <= ADDRESSES.end;
    valid.then_some(start..end).ok_or(Errno::INVALID)
}

/// Mappings by address.
#[derive(Default)]
pub struct Table {
    mappings: RangeMap<u64, Mapping>,
    code_unmapped: AtomicBool,
}

impl Table {
    /// Maps a buffer from `offset` on. Mapping it again in the same place only sets the rights.
    pub fn map(
        &mut self,
        range: Range<u64>,
        buffer: &Arc<Buffer>,
        offset: u64,
        rights: Rights,
    ) -> Result<(), Errno> {
        let origin = range.start.wrapping_sub(offset);
        let fits = offset
            .checked_add(range.end - range.start)
            .is_some_and(|end| end <= buffer.size);
        let is_other = |old: &Mapping| !Arc::ptr_eq(&old.buffer, buffer) || old.origin != origin;
        let taken = self
            .mappings
            .overlapping(&range)
            .any(|(_, old)| is_other(old));
        if !fits || !offset.is_multiple_of(PAGE) || taken {
            return Err(Errno::INVALID);
        }
        self.mappings.insert(
            range,
            Mapping {
                buffer: Arc::clone(buffer),
                origin,
                rights,
            },
        );
        Ok(())
    }

    /// Removes whatever `range` maps of `buffer`.
    pub fn unmap(&mut self, range: &Range<u64>, buffer: &Arc<Buffer>) {
        let parts: Vec<_> = (self.mappings.overlapping(range))
            .filter(|(_, mapping)| Arc::ptr_eq(&mapping.buffer, buffer))
            .map(|(part, _)| part.start.max(range.start)..part.end.min(range.end))
            .collect();
        for part in parts {
            self.mappings.remove(part);
            *self.code_unmapped.get_mut() |= buffer.executed.load(Ordering::Relaxed);
        }
    }

    pub fn find(&self, address: u64) -> Option<(&Range<u64>, &Mapping)> {
        self.mappings.get_key_value(&address)
    }

    pub fn maps_any_of(&self, range: &Range<u64>) -> bool {
        self.mappings.overlaps(range)
    }

    /// Whether code that has run was unmapped since the last call.
    pub fn take_code_unmapped(&self) -> bool {
        self.code_unmapped.swap(false, Ordering::Relaxed)
    }
}
