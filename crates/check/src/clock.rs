//! Vector clocks.

use std::collections::BTreeMap;

use rosehip_check_interface::Timeline;

use crate::{Operation, Serial};

/// The last operation of each timeline that something is behind.
#[derive(Clone, Debug, Default)]
pub struct Clock(BTreeMap<Timeline, Serial>);

impl Clock {
    pub fn last_of(&self, timeline: Timeline) -> Serial {
        self.0.get(&timeline).copied().unwrap_or(0)
    }

    pub fn is_behind(&self, operation: &Operation) -> bool {
        self.last_of(operation.timeline) >= operation.serial
    }

    pub fn entries(&self) -> impl Iterator<Item = (Timeline, Serial)> {
        self.0.iter().map(|(&timeline, &last)| (timeline, last))
    }

    pub fn advance(&mut self, timeline: Timeline, serial: Serial) {
        let last = self.0.entry(timeline).or_default();
        *last = serial.max(*last);
    }

    pub fn join(&mut self, other: &Self) {
        for (timeline, last) in other.entries() {
            self.advance(timeline, last);
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn retain(&mut self, matters: impl Fn(Timeline) -> bool) {
        self.0.retain(|&timeline, _| matters(timeline));
    }
}
