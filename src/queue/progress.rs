//! How far a hardware queue may run ahead of the packets that have finished.
//!
//! Under a profiler the read index means only that a packet was copied to the real ring, and ROCr
//! corrupts memory when that one overflows. So no more than half a ring is ever unfinished, which
//! leaves room for the profiler's own packets. To learn of progress, a signalled barrier with no
//! fence goes out every eighth of a ring, unless a marker has been seen to finish since.

use hsa_rs::{Signal, SignalHandle};

/// More than can be in flight at once.
const MILESTONES: usize = 8;

pub struct Progress {
    /// The index after each milestone, and its signal; the oldest is at `next`.
    milestones: Vec<(u64, Signal)>,
    next: usize,
    /// Packets between two milestones, and the most that may be sent in one piece.
    interval: u64,
    /// A milestone is due at this index.
    due: u64,
    /// Packets below this index may be sent.
    limit: u64,
}

impl Progress {
    pub fn new(slots: u32) -> hsa_rs::Result<Self> {
        let milestones = (0..MILESTONES)
            .map(|_| Ok((0, Signal::polled(0)?)))
            .collect::<hsa_rs::Result<_>>()?;
        let interval = u64::from(slots) / 8;
        Ok(Self {
            milestones,
            next: 0,
            interval,
            due: interval,
            limit: 4 * interval,
        })
    }

    pub fn longest_piece(&self) -> usize {
        self.interval as usize
    }

    /// Whether the packets below `end` may be sent. `finished` gives what markers have told.
    #[inline]
    pub fn allows(&mut self, end: u64, finished: impl FnOnce() -> u64) -> bool {
        if end > self.limit {
            self.look(finished());
        }
        end <= self.limit
    }

    #[cold]
    fn look(&mut self, finished: u64) {
        let passed = self
            .milestones
            .iter()
            .filter(|(_, signal)| signal.load() == 0);
        self.limit = passed.map(|&(end, _)| end).fold(finished, u64::max) + 4 * self.interval;
    }

    #[inline]
    pub fn is_due(&self, index: u64) -> bool {
        index >= self.due
    }

    /// The signal for a milestone at `index`, unless `finished` is recent enough to do without.
    pub fn milestone(&mut self, index: u64, finished: u64) -> Option<SignalHandle> {
        if index < finished + self.interval {
            self.due = finished + self.interval;
            return None;
        }
        let (end, signal) = &mut self.milestones[self.next];
        signal.rearm(1);
        *end = index + 1;
        (self.next, self.due) = ((self.next + 1) % MILESTONES, index + self.interval);
        Some(signal.handle())
    }
}
