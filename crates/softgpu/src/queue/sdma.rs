//! The copy engine: SDMA packets, as ROCr writes them for gfx9 and later.

mod lookout;

use std::sync::atomic::{AtomicU64, Ordering};

use rosehip_isa::{Access, Fault};

pub use self::lookout::Lookout;
use super::transfer::{Surface, Transfer};
use super::{Activity, BATCH, Context, Ring};
use crate::check::Carry;
use crate::memory::{Probes, View};
use crate::strict::Outsider;
use crate::{counts, os};

const NOP: u32 = 0;
const COPY: u32 = 1;
const FENCE: u32 = 5;
const TRAP: u32 = 6;
const POLL: u32 = 8;
const ATOMIC: u32 = 10;
const FILL: u32 = 11;
const TIMESTAMP: u32 = 13;
const CACHE_CONTROL: u32 = 17;

const COPY_LINEAR: u32 = 0;
const COPY_RECTANGLE: u32 = 4;
const ATOMIC_ADD_64: u32 = 47;

/// The words of a packet; the longest has 13.
struct Packet([u32; 13]);

impl Packet {
    fn read(view: &View<'_>, ring: &Ring, position: u64, words: usize) -> Result<Self, Fault> {
        let mut packet = Self([0; 13]);
        for (index, word) in packet.0.iter_mut().take(words).enumerate() {
            *word = view.load32(ring.at(position + index as u64 * 4))?;
        }
        Ok(packet)
    }

    fn field(&self, word: usize, shift: u32, bits: u32) -> u64 {
        u64::from(self.0[word]) >> shift & ((1 << bits) - 1)
    }

    fn long(&self, word: usize) -> u64 {
        u64::from(self.0[word + 1]) << 32 | u64::from(self.0[word])
    }

    /// Sizes and pitches are stored less one, and count elements where they run along a row.
    fn rectangle(&self, gfx12: bool) -> Transfer {
        let (xy_bits, z_bits, pitch_bits, slice_bits) = if gfx12 {
            (16, 14, 16, 32)
        } else {
            (14, 11, 19, 28)
        };
        let element = 1 << self.field(0, 29, 3);
        let triple = |word| {
            [
                self.field(word, 0, xy_bits),
                self.field(word, 16, xy_bits),
                self.field(word + 1, 0, z_bits),
            ]
        };
        let surface = |word| {
            let whole = Surface {
                address: self.long(word),
                row_pitch: (self.field(word + 3, 32 - pitch_bits, pitch_bits) + 1) * element,
                slice_pitch: (self.field(word + 4, 0, slice_bits) + 1) * element,
            };
            let [x, y, z] = triple(word + 2);
            Surface {
                address: whole.at([x * element, y, z]),
                ..whole
            }
        };
        let [width, height, depth] = triple(11).map(|less_one| less_one + 1);
        Transfer::rectangle(surface(6), surface(1), [width * element, height, depth])
    }

    fn fill(&self) -> Transfer {
        let count = self.field(4, 0, 30);
        let (word, length) = match self.field(0, 30, 2) {
            0 => (u32::from_ne_bytes([self.0[3] as u8; 4]), count + 1),
            _ => (self.0[3], (count & !3) + 4),
        };
        Transfer::fill(self.long(1), word, length)
    }

    /// Otherwise a poll is on a register, to flush the host data path, which holds nothing here.
    fn polls_memory(&self) -> bool {
        self.field(0, 31, 1) == 1
    }

    fn poll_passes(&self, view: &View<'_>) -> Result<bool, Fault> {
        if !self.polls_memory() {
            return Ok(true);
        }
        let (value, reference) = (view.load32(self.long(1))? & self.0[4], self.0[3]);
        Ok(match self.field(0, 28, 3) {
            1 => value < reference,
            2 => value <= reference,
            3 => value == reference,
            4 => value != reference,
            5 => value >= reference,
            6 => value > reference,
            _ => true,
        })
    }
}

/// The number of words in the packet that `header` begins, if it is one that we know.
fn packet_words(header: u32) -> Option<usize> {
    Some(match (header & 0xff, header >> 8 & 0xff) {
        (NOP, _) => 1 + (header >> 16 & 0x3fff) as usize,
        (COPY, COPY_LINEAR) => 7,
        (COPY, COPY_RECTANGLE) => 13,
        (FENCE, 0) => 4,
        (TRAP, _) => 2,
        (POLL, 0) => 6,
        (ATOMIC, _) if header >> 25 == ATOMIC_ADD_64 => 8,
        (FILL, 0) | (CACHE_CONTROL, _) => 5,
        (TIMESTAMP, 1 | 2) => 3,
        _ => return None,
    })
}

/// One SDMA queue. Its positions count bytes and never wrap.
pub struct Sdma {
    ring: Ring,
    read: u64,
    limit: u64,
    /// What is left of the packet at `read`.
    transfer: Option<Transfer>,
    carry: Carry,
    /// In strict mode.
    pub lookout: Option<Lookout>,
}

impl Sdma {
    pub fn new(ring: Ring, read: u64) -> Self {
        Self {
            ring,
            read,
            limit: read,
            transfer: None,
            carry: Carry::default(),
            lookout: None,
        }
    }

    /// Does some of the queue's work. `rung` is the doorbell's value: the write position.
    pub fn poll(&mut self, context: &Context, rung: Option<u64>) -> Activity {
        self.limit = rung.unwrap_or(self.limit);
        if self.read >= self.limit {
            return Activity::Idle;
        }
        let probes = Probes::default();
        let view = context.view(&probes);
        self.run(context, &view)
            .unwrap_or_else(|fault| context.fault(&view, fault))
    }

    fn run(&mut self, context: &Context, view: &View<'_>) -> Result<Activity, Fault> {
        let mut activity = Activity::Idle;
        if let Some(lookout) = &mut self.lookout {
            lookout.look_ahead(view, &self.ring, self.limit)?;
        }
        for _ in 0..BATCH {
            if let Some(lookout) = &mut self.lookout
                && lookout.holds(view, self.read)?
            {
                return Ok(activity.max(Activity::Dozing));
            }
            let header = view.load32(self.ring.at(self.read))?;
            let Some(words) = packet_words(header) else {
                os::report(format_args!("unknown SDMA packet {header:#010x}"));
                context.machine.hang(context.gpu);
                break;
            };
            if self.transfer.is_none() && !self.begin(context, view, words)? {
                break;
            }
            activity = Activity::Busy;
            let moved_data = self.transfer.is_some();
            if let Some(transfer) = &mut self.transfer
                && !transfer.advance(context, view, Outsider::CopyEngine, &mut self.carry)?
            {
                break;
            }
            self.transfer = None;
            self.read += words as u64 * 4;
            view.store64(self.ring.read_pointer, self.read)?;
            if let Some(lookout) = &mut self.lookout {
                lookout.advance(self.read);
            }
            if moved_data || self.read >= self.limit {
                break;
            }
        }
        Ok(activity)
    }

    /// Does the packet at `read`, or sets its transfer up. Returns false if it has to wait.
    fn begin(&mut self, context: &Context, view: &View<'_>, words: usize) -> Result<bool, Fault> {
        let packet = Packet::read(view, &self.ring, self.read, words)?;
        // A long copy takes several packets in a row.
        if packet.0[0] & 0xff != COPY {
            self.carry.finish();
        }
        match packet.0[0] & 0xff {
            COPY if packet.0[0] >> 8 & 0xff == COPY_LINEAR => {
                let length = packet.field(1, 0, 30) + 1;
                self.transfer = Some(Transfer::copy(packet.long(5), packet.long(3), length));
            }
            COPY => {
                let (major, ..) = context.gpu.model.architecture.version();
                self.transfer = Some(packet.rectangle(major >= 12));
            }
            FILL => self.transfer = Some(packet.fill()),
            FENCE => view.store32(packet.long(1), packet.0[3])?,
            TRAP => context
                .machine
                .events
                .interrupt(packet.field(1, 0, 28) as u32),
            POLL if !packet.poll_passes(view)? => return Ok(false),
            POLL => {
                counts::PACKETS.count_if(packet.polls_memory());
                counts::BARRIERS.count_if(packet.polls_memory());
            }
            ATOMIC => {
                counts::SIGNALS.count();
                let target = view.object::<AtomicU64>(packet.long(1), Access::Write)?;
                if let Some(strict) = &context.machine.strict {
                    let (address, value) = (packet.long(1), target.load(Ordering::Acquire) as i64);
                    let result = strict.signals().complete_copy(address, value);
                    strict.enforce(result);
                }
                target.fetch_add(packet.long(3), Ordering::AcqRel);
            }
            TIMESTAMP => view.store64(packet.long(1), context.gpu.timestamp())?,
            _ => {}
        }
        counts::PACKETS.count_if(self.transfer.is_some());
        Ok(self.transfer.is_none() || !context.machine.fails_at_packet(context.gpu, view))
    }
}

#[cfg(test)]
mod tests;
