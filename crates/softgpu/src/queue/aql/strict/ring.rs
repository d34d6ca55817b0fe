//! A queue's ring in strict mode: when packets are seen, when they may run, and when their slots
//! are freed.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rosehip_isa::{Access, Fault};

use crate::memory::View;
use crate::queue::Ring;
use crate::queue::aql::Fields;
use crate::queue::error::Error;
use crate::queue::packet::{Packet, SLOT_BYTES, Slot};
use crate::strict::{Rule, Verdict};

/// A late read index moves in steps of this many packets.
const STEP: u64 = 8;
/// How long a packet may lie past the doorbell's value. Its producer may only be slow to ring.
const PATIENCE: Duration = Duration::from_secs(3);
/// Polls to find that in, so that a process that was stopped does not count as slow.
const PATIENT_POLLS: u32 = 500;

/// When the read index passes a packet.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    /// When it begins.
    Early,
    /// When it completes.
    Exact,
    /// In steps, or with a completion signal.
    Late,
}

/// Positions count packets.
pub struct Slots {
    ring: Ring,
    /// The read index, as the runtime sees it.
    freed: u64,
    /// The first sight of each packet from there on, and whether its slot is still needed.
    seen: VecDeque<(Packet, bool)>,
    /// A late read index gets at least this far.
    owed: u64,
    /// The position after the doorbell's highest value.
    rung: u64,
    /// Whether packets run as soon as they are valid.
    is_eager: bool,
    pace: Pace,
    /// The packet that waits for the doorbell, since when, and for how many polls.
    unrung: Option<(u64, Instant, u32)>,
}

impl Slots {
    pub fn new(ring: Ring, read: u64, random: &mut Rng) -> Self {
        let paces = [Pace::Early, Pace::Late];
        let has_room_to_lag = ring.bytes / SLOT_BYTES >= 4 * STEP;
        Self {
            ring,
            freed: read,
            seen: VecDeque::new(),
            owed: read,
            rung: read,
            is_eager: random.u8(..3) == 0,
            pace: if has_room_to_lag {
                paces[random.usize(..paces.len())]
            } else {
                Pace::Exact
            },
            unrung: None,
        }
    }

    /// For ROCr's own queues, whose threads ring in any order and wait for the read index.
    pub fn relax(&mut self) {
        (self.is_eager, self.pace) = (true, Pace::Exact);
    }

    pub fn frees_early(&self) -> bool {
        self.pace == Pace::Early
    }

    /// A producer may reserve any index, but may only ring for a packet that has a slot.
    pub fn ring_doorbell(&mut self, value: u64) -> Verdict {
        self.rung = self.rung.max(value.saturating_add(1));
        let slots = self.ring.bytes / SLOT_BYTES;
        if value.saturating_sub(self.freed) < slots {
            return Ok(());
        }
        Rule::RingOverflow.broken(format!(
            "the doorbell was rung for packet {value}, but the read index is {} and the ring has \
             {slots} slots",
            self.freed
        ))
    }

    fn slot<'a>(&self, view: &'a View<'_>, index: u64) -> Result<&'a Slot, Fault> {
        view.object(self.ring.at(index.wrapping_mul(SLOT_BYTES)), Access::Write)
    }

    /// The next packet that has become valid, whether or not the doorbell has rung.
    pub fn sight(&mut self, view: &View<'_>) -> Result<Option<Packet>, Fault> {
        let (count, written) = (
            self.seen.len() as u64,
            view.load64(self.ring.write_pointer)?,
        );
        if self.freed + count >= written || count == self.ring.bytes / SLOT_BYTES {
            return Ok(None);
        }
        let packet = Packet::read(self.slot(view, self.freed + count)?);
        self.seen.extend(packet.map(|packet| (packet, true)));
        Ok(packet)
    }

    pub fn may_run(&self, index: u64) -> bool {
        self.is_eager || index < self.rung
    }

    /// Notes that only the doorbell holds packet `index` back.
    pub fn await_doorbell(&mut self, index: u64) -> Verdict {
        self.unrung.take_if(|(waiting, ..)| *waiting != index);
        let (_, since, polls) = self
            .unrung
            .get_or_insert_with(|| (index, Instant::now(), 0));
        *polls = polls.saturating_add(1);
        if since.elapsed() < PATIENCE || *polls < PATIENT_POLLS {
            return Ok(());
        }
        Rule::Doorbell.broken(format!(
            "packet {index} is valid, but the doorbell's value lets only {} packets run",
            self.rung
        ))
    }

    /// Checks that the slot of packet `index`, which is not freed yet, is as it was first seen.
    pub fn check(&self, view: &View<'_>, index: u64) -> Result<(), Error> {
        let (first, _) = self.seen[(index - self.freed) as usize];
        if Packet::read(self.slot(view, index)?) != Some(first) {
            Rule::SlotReuse.broken(format!(
                "packet {index} changed after its header was valid and before the read index \
                 passed it"
            ))?;
        }
        Ok(())
    }

    /// Lets the read index pass packet `index`.
    pub fn release(&mut self, index: u64) {
        if let Some(offset) = index.checked_sub(self.freed) {
            self.seen[offset as usize].1 = false;
        }
    }

    /// Has the read index reach `end` as soon as it can, whatever its pace.
    pub fn hurry(&mut self, end: u64) {
        self.owed = self.owed.max(end);
    }

    /// Frees the slots that are due.
    pub fn free(&mut self, view: &View<'_>, fields: &Fields) -> Result<(), Error> {
        let mut end =
            self.freed + self.seen.iter().take_while(|(_, needed)| !needed).count() as u64;
        if self.pace == Pace::Late {
            end = (end - end % STEP).max(self.owed.min(end));
        }
        while self.freed < end {
            self.check(view, self.freed)?;
            Packet::erase(self.slot(view, self.freed)?);
            self.seen.pop_front();
            self.freed += 1;
            // Release pairs with the producer's acquire load, before it writes the slot again.
            fields.read_index.store(self.freed, Ordering::Release);
        }
        Ok(())
    }
}
