//! Finds defects in kernels as they run, for a [`Device`](crate::Device) that has an [`Inspector`].
//!
//! - **Bounds.** The device answers with regions that end where its allocations do, so the usual
//!   look-up is the check. What it refuses is reported and dropped.
//! - **Races in LDS.** [`races`] keeps the bytes that each wave has used since the last barrier.
//! - **Unwritten memory.** A wave that loads some gets a [`twin`], which has loaded other values
//!   there and runs the same steps. Whatever differs between the two depends on those bytes, so no
//!   operation needs a rule of its own. [`flow`] carries the differences through memory.

mod differences;
mod flow;
mod monitor;
mod origins;
mod races;
mod runs;
pub(crate) mod twin;

use std::ops::Range;

use crate::Touch;
pub(crate) use monitor::{Monitor, Shadow};
pub use runs::{Accessed, Run, lines_of, runs_of};

/// Knows GPU memory, and is told what is wrong. Addresses in scratch never reach it.
pub trait Inspector {
    fn checks(&self) -> Checks;

    /// An instruction accesses `bytes`, which lie in one region. A store makes them written.
    /// For any other touch, the answer is whether some are unwritten. It may be told twice.
    fn touched(&self, bytes: Accessed, touch: Touch, wave: &Site) -> bool;

    /// A bit for each of up to 16 bytes in one region, which is set if that is unwritten.
    fn unwritten(&self, bytes: Range<u64>) -> u16;

    /// Whether all of `bytes`, which lie in one region, are unwritten.
    fn is_all_unwritten(&self, bytes: Accessed) -> bool;

    fn set_written(&self, bytes: Range<u64>);

    /// What `store` has just put in `bytes` is a copy of unwritten bytes, which `load` read.
    fn copied_unwritten(&self, bytes: Range<u64>, store: &Site, load: &LaneAccess);

    fn found(&self, defect: Defect);
}

/// What to look for, besides the effects of unwritten memory.
#[derive(Clone, Copy, Debug)]
pub struct Checks {
    /// With this, an access that would fault is reported and dropped.
    pub bounds: bool,
    pub lds_races: bool,
}

/// An instruction, and a work-item that executes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site {
    pub pc: u64,
    pub workgroup: [u32; 3],
    /// The workgroup's size.
    shape: [u16; 3],
    /// The work-item's number in it.
    item: u16,
}

impl Site {
    pub fn work_item(&self) -> [u32; 3] {
        let ([width, height, _], item) = (self.shape.map(u32::from), u32::from(self.item));
        let (width, height) = (width.max(1), height.max(1));
        [item % width, item / width % height, item / width / height]
    }

    /// The site of one lane, given that of its wave.
    pub fn of_lane(&self, lane: usize) -> Self {
        Self {
            item: self.item + lane as u16,
            ..*self
        }
    }
}

/// What an address counts in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Global,
    /// The workgroup's LDS, of so many bytes.
    Lds(u32),
    /// The work-item's scratch, of so many bytes.
    Scratch(u32),
}

/// One work-item's access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneAccess {
    pub site: Site,
    pub touch: Touch,
    pub space: Space,
    pub address: u64,
    pub size: u32,
}

/// What a value decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Branch,
    Address,
    /// It is computed with, and the result is stored in global memory.
    Result,
}

/// Something that a correct kernel does not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defect {
    /// Some of the bytes are not there to be accessed.
    Outside(LaneAccess),
    /// Two waves use the byte of LDS at `offset` with no barrier in between.
    LdsRace {
        offset: u32,
        earlier: (Site, Touch),
        later: (Site, Touch),
    },
    /// Unwritten bytes have an effect. `load` is the work-item's latest load of such bytes.
    Unwritten {
        effect: Effect,
        site: Site,
        load: LaneAccess,
    },
}
