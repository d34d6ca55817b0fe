//! Spares most look-ups in the address table.

use std::cell::Cell;

use super::{Access, GpuMemory, Region};

/// An address table's latest answers.
pub struct RecentRegions<'a> {
    memory: &'a dyn GpuMemory,
    readable: Answers<'a>,
    writable: Answers<'a>,
}

struct Answers<'a> {
    regions: [Cell<Region<'a>>; 8],
    oldest: Cell<usize>,
}

impl<'a> RecentRegions<'a> {
    pub fn new(memory: &'a dyn GpuMemory) -> Self {
        let none = || Answers {
            regions: [const { Cell::new(Region::EMPTY) }; _],
            oldest: Cell::new(0),
        };
        Self {
            memory,
            readable: none(),
            writable: none(),
        }
    }

    /// As [`GpuMemory::region`].
    #[inline(always)]
    pub fn region(&self, address: u64, access: Access) -> Option<Region<'a>> {
        let answers = match access {
            Access::Read => &self.readable,
            Access::Write => &self.writable,
            Access::Execute => return self.memory.region(address, access),
        };
        let mut known = answers.regions.iter().map(Cell::get);
        known
            .find(|region| region.contains(address))
            .or_else(|| self.ask(answers, address, access))
    }

    #[inline(never)]
    fn ask(&self, answers: &Answers<'a>, address: u64, access: Access) -> Option<Region<'a>> {
        let (region, oldest) = (self.memory.region(address, access)?, answers.oldest.get());
        answers.regions[oldest].set(region);
        answers.oldest.set((oldest + 1) % answers.regions.len());
        Some(region)
    }
}
