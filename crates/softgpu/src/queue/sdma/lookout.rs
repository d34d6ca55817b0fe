//! A copy engine's part in strict mode: it delays packets, and watches the signals that they will
//! wait for from the moment that they are submitted.

use std::collections::VecDeque;

use rosehip_isa::Fault;

use super::{POLL, Packet, packet_words};
use crate::memory::View;
use crate::queue::Ring;
use crate::queue::signal::Signal;
use crate::strict::{Delays, Strict, signal_with_value_at};

/// Positions count bytes, as the queue's do.
pub struct Lookout {
    strict: &'static Strict,
    delays: Delays,
    /// The position after the last packet that was looked at.
    seen: u64,
    /// The polls that have not passed, each with its position.
    waits: VecDeque<(u64, Signal)>,
}

/// The signal whose low word `packet` awaits at 0, if that is what it does.
fn awaited(packet: &Packet) -> Option<Signal> {
    const EQUAL_IN_MEMORY: u64 = 0b1011;
    let is_wait =
        packet.0[0] & 0xff == POLL && packet.field(0, 28, 4) == EQUAL_IN_MEMORY && packet.0[3] == 0;
    Signal::new(signal_with_value_at(packet.long(1)).filter(|_| is_wait)?)
}

impl Lookout {
    pub fn new(strict: &'static Strict, read: u64) -> Self {
        Self {
            strict,
            delays: Delays::new(strict.random()),
            seen: read,
            waits: VecDeque::new(),
        }
    }

    /// Looks at the packets that are new below `limit`.
    pub fn look_ahead(&mut self, view: &View<'_>, ring: &Ring, limit: u64) -> Result<(), Fault> {
        let limit = limit.min(self.seen + ring.bytes);
        while self.seen < limit
            && let Some(words) = packet_words(view.load32(ring.at(self.seen))?)
        {
            if let Some(signal) = awaited(&Packet::read(view, ring, self.seen, words)?) {
                let verdict = self
                    .strict
                    .signals()
                    .add_waiter(signal.handle(), signal.value(view)?);
                self.strict.enforce(verdict);
                self.waits.push_back((self.seen, signal));
            }
            self.seen += words as u64 * 4;
        }
        Ok(())
    }

    /// Whether the packet at `read` is delayed.
    pub fn holds(&mut self, view: &View<'_>, read: u64) -> Result<bool, Fault> {
        if let Some((_, signal)) = self.waits.front().filter(|(position, _)| *position == read) {
            let verdict = self
                .strict
                .signals()
                .observe(signal.handle(), signal.value(view)?);
            self.strict.enforce(verdict);
        }
        Ok(self.delays.holds())
    }

    /// The packets below `read` are done.
    pub fn advance(&mut self, read: u64) {
        while let Some((_, signal)) = self.waits.pop_front_if(|(position, _)| *position < read) {
            self.strict.signals().remove_waiter(signal.handle());
        }
        self.delays.draw(read >= self.seen);
    }
}

impl Drop for Lookout {
    fn drop(&mut self) {
        self.advance(u64::MAX);
    }
}
