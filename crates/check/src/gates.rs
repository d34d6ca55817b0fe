//! Order that the program makes with flags in host memory.
//!
//! A gate is a host function, or a kernel that polls host memory. Nobody sees what it waits for, so
//! the work behind it may be behind all that the host could know of when it ended.

use std::collections::BTreeMap;

use rosehip_check_interface::Timeline;

use crate::clock::Clock;
use crate::{Operation, Serial};

#[derive(Default)]
pub struct Gates {
    /// The kernels that have used host memory, where they may have set a flag.
    visible: Clock,
    /// Each gate that has ended, in order, with what it may have waited for.
    ended: BTreeMap<Timeline, Vec<(Serial, Clock)>>,
}

impl Gates {
    pub fn note_visible(&mut self, launch: &Operation) {
        self.visible.join(&launch.clock);
    }

    /// `host` is what the host has waited for by now.
    pub fn note_end(&mut self, gate: &Operation, host: &Clock) {
        let mut awaited = self.visible.clone();
        awaited.join(host);
        let ended = self.ended.entry(gate.timeline).or_default();
        ended.push((gate.serial, awaited));
    }

    pub fn may_order(&self, later: &Operation, earlier: &Operation) -> bool {
        self.ended.iter().any(|(&timeline, gates)| {
            let last = later.clock.last_of(timeline);
            let passed = &gates[..gates.partition_point(|&(gate, _)| gate <= last)];
            (passed.last()).is_some_and(|(_, awaited)| awaited.is_behind(earlier))
        })
    }

    /// No operation may be left to judge.
    pub fn retain(&mut self, is_open: impl Fn(Timeline) -> bool) {
        self.ended.retain(|&timeline, _| is_open(timeline));
        self.visible.retain(is_open);
    }
}
