//! Finds kernels of one queue that need an order, but that nothing orders.
//!
//! Time is the number of completion signals that the queue has given. A kernel that ended before
//! a signal is ordered before those that were submitted, or let through by a barrier, after it.

use std::collections::VecDeque;

use crate::strict::{Footprint, Name, Rule, Verdict};

/// How many signals back kernels are remembered.
const MEMORY: usize = 64;

/// The kernels that have ended since the last packet with the barrier bit, by when they did.
#[derive(Default)]
pub struct Overlaps(VecDeque<(u64, Footprint)>);

impl Overlaps {
    /// A packet with the barrier bit has begun.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds a kernel that was free to run from `since` until `now`.
    pub fn add(&mut self, name: Name<'_>, footprint: Footprint, since: u64, now: u64) -> Verdict {
        if footprint.has_fence {
            return Ok(());
        }
        let mut rivals = self.0.iter().filter(|(ended, _)| *ended >= since);
        if let Some(address) = rivals.find_map(|(_, rival)| footprint.race_with(rival)) {
            return Rule::BarrierBit.broken(format!(
                "{} and another kernel of its queue use {address:#x}, and one writes it, but no \
                 barrier bit or signal orders them",
                name()
            ));
        }
        match self.0.back_mut() {
            Some((ended, rivals)) if *ended == now => rivals.add(footprint),
            _ => self.0.push_back((now, footprint)),
        }
        if self.0.len() > MEMORY {
            self.0.pop_front();
        }
        Ok(())
    }
}
