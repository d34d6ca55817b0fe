//! AQL packets.

use std::sync::atomic::{AtomicU32, Ordering};

use rosehip_isa::{Fault, Launch};

use super::signal::Signal;
use crate::counts;
use crate::memory::View;

/// A packet's place in a ring.
pub type Slot = [AtomicU32; 16];
pub const SLOT_BYTES: u64 = size_of::<Slot>() as u64;

const VENDOR: u32 = 0;
const INVALID: u32 = 1;
const DISPATCH: u32 = 2;
const BARRIER_AND: u32 = 3;
const BARRIER_OR: u32 = 5;

const VENDOR_PM4: u32 = 1;
const VENDOR_BARRIER_VALUE: u32 = 2;

/// What a packet asks for.
pub enum Command {
    Dispatch,
    Barrier(Barrier),
    /// PM4 commands elsewhere in memory.
    Pm4 {
        address: u64,
        words: u64,
    },
    UnknownVendor,
    Unknown,
}

/// A condition that holds a queue back.
pub enum Barrier {
    /// Each signal is 0.
    All([Option<Signal>; 5]),
    /// Some signal is 0.
    Any([Option<Signal>; 5]),
    /// A signal's masked value meets an `hsa_signal_condition_t`.
    Value {
        signal: Option<Signal>,
        mask: i64,
        condition: u32,
        reference: i64,
    },
}

impl Barrier {
    pub fn is_open(&self, view: &View<'_>) -> Result<bool, Fault> {
        match self {
            Self::All(signals) | Self::Any(signals) => {
                let (mut count, mut zeros) = (0, 0);
                for signal in signals.iter().flatten() {
                    count += 1;
                    zeros += usize::from(signal.value(view)? == 0);
                }
                Ok(zeros == count || (zeros > 0 && matches!(self, Self::Any(_))))
            }
            Self::Value { signal: None, .. } => Ok(true),
            &Self::Value {
                signal: Some(signal),
                mask,
                condition,
                reference,
            } => {
                let value = signal.value(view)? & mask;
                Ok(match condition {
                    0 => value == reference,
                    1 => value != reference,
                    2 => value < reference,
                    _ => value >= reference,
                })
            }
        }
    }
}

/// How far a fence reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    None,
    Agent,
    System,
}

/// A copy of a packet.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Packet([u32; 16]);

impl Packet {
    /// The packet in `slot`, unless its producer is still writing it.
    pub fn read(slot: &Slot) -> Option<Self> {
        // Acquire pairs with the producer's release store of the header.
        let is_written = slot[0].load(Ordering::Acquire) & 0xff != INVALID;
        is_written.then(|| Self(slot.each_ref().map(|word| word.load(Ordering::Relaxed))))
    }

    /// Marks `slot` as empty. The store of the read index that follows publishes that.
    pub fn erase(slot: &Slot) {
        slot[0].store(INVALID, Ordering::Relaxed);
    }

    /// The header, with the field after it.
    pub fn first_word(&self) -> u32 {
        self.0[0]
    }

    /// Whether it waits for all packets before it to complete.
    pub fn has_barrier_bit(&self) -> bool {
        self.0[0] >> 8 & 1 != 0
    }

    pub fn acquire(&self) -> Scope {
        self.scope(9)
    }

    pub fn release(&self) -> Scope {
        self.scope(11)
    }

    fn scope(&self, shift: u32) -> Scope {
        match self.0[0] >> shift & 3 {
            1 => Scope::Agent,
            2 => Scope::System,
            _ => Scope::None,
        }
    }

    /// Whether it is a dispatch that needs scratch.
    pub fn uses_scratch(&self) -> bool {
        matches!(self.command(), Command::Dispatch) && self.launch().private_segment_size > 0
    }

    fn long(&self, index: usize) -> u64 {
        u64::from(self.0[2 * index + 1]) << 32 | u64::from(self.0[2 * index])
    }

    pub fn completion(&self) -> Option<Signal> {
        Signal::new(self.long(7))
    }

    pub fn command(&self) -> Command {
        let signals = || [1, 2, 3, 4, 5].map(|index| Signal::new(self.long(index)));
        match (self.0[0] & 0xff, self.0[0] >> 16 & 0xff) {
            (DISPATCH, _) => Command::Dispatch,
            (BARRIER_AND, _) => Command::Barrier(Barrier::All(signals())),
            (BARRIER_OR, _) => Command::Barrier(Barrier::Any(signals())),
            (VENDOR, VENDOR_BARRIER_VALUE) => Command::Barrier(Barrier::Value {
                signal: Signal::new(self.long(1)),
                reference: self.long(2) as i64,
                mask: self.long(3) as i64,
                condition: self.0[8],
            }),
            (VENDOR, VENDOR_PM4) => Command::Pm4 {
                address: self.long(1) & !3,
                words: (self.0[4] & 0xf_ffff).into(),
            },
            (VENDOR, _) => Command::UnknownVendor,
            _ => Command::Unknown,
        }
    }

    /// Adds it to the [`counts`].
    pub fn count(&self) {
        counts::PACKETS.count();
        counts::BARRIERS.count_if(matches!(self.command(), Command::Barrier(_)));
        counts::SYSTEM_FENCES.count_if(self.acquire() == Scope::System);
        counts::SYSTEM_FENCES.count_if(self.release() == Scope::System);
        counts::SIGNALS.count_if(self.completion().is_some());
    }

    /// The number of dimensions that a dispatch declares.
    pub fn dimensions(&self) -> u32 {
        self.0[0] >> 16 & 3
    }

    /// What a checked program's runtime calls a dispatch, in a word that is otherwise reserved.
    pub fn label(&self) -> u64 {
        self.long(6)
    }

    /// The fields of a dispatch. Those that depend on the queue are left at their defaults.
    pub fn launch(&self) -> Launch {
        let words = &self.0;
        Launch {
            workgroup_size: [words[1] as u16, (words[1] >> 16) as u16, words[2] as u16],
            grid_size: [words[3], words[4], words[5]],
            private_segment_size: words[6],
            group_segment_size: words[7],
            kernel_object: self.long(4),
            kernarg_address: self.long(5),
            ..Launch::default()
        }
    }
}
