//! What is ordered behind what, by the program's calls alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use rosehip_check_interface::Timeline;
use rustc_hash::FxHashMap;

use crate::clock::Clock;
use crate::gates::Gates;
use crate::operation::OperationKind;
use crate::{Description, Operation, Serial};

#[derive(Default)]
pub struct Order {
    last_serial: Serial,
    /// What the next work of each timeline is behind, besides what the host is.
    clocks: FxHashMap<Timeline, Clock>,
    host: Clock,
    /// The last operation of each timeline that may still matter. Clocks drop all others.
    open: BTreeMap<Timeline, Serial>,
    /// The waits for something outside, unless the host is behind them.
    outside_waits: Vec<Arc<Operation>>,
    /// The host has got behind such a wait after this, and so may be behind anything up to here.
    unknown_until: Serial,
    gates: Gates,
}

/// Drops closed timelines once they are many, since a clock that is changed shares nothing.
fn shorten(clock: &mut Clock, open: &BTreeMap<Timeline, Serial>) {
    if clock.len() > 2 * open.len() {
        clock.retain(|timeline| open.contains_key(&timeline));
    }
}

impl Order {
    pub fn next_serial(&mut self) -> Serial {
        self.last_serial += 1;
        self.last_serial
    }

    pub fn add(
        &mut self,
        timeline: Timeline,
        kind: OperationKind,
        description: Description,
    ) -> Arc<Operation> {
        let serial = self.next_serial();
        self.open.insert(timeline, serial);
        let clock = self.clocks.entry(timeline).or_default();
        shorten(clock, &self.open);
        clock.join(&self.host);
        clock.advance(timeline, serial);
        let operation = Arc::new(Operation {
            serial,
            description,
            kind,
            timeline,
            clock: clock.clone(),
        });
        if kind == OperationKind::OutsideWait {
            self.outside_waits.push(Arc::clone(&operation));
        }
        operation
    }

    pub fn follow(&mut self, later: Timeline, earlier: Timeline) {
        let Some(earlier) = self.clocks.get(&earlier).cloned() else {
            return;
        };
        let clock = match later {
            Timeline::HOST => &mut self.host,
            _ => self.clocks.entry(later).or_default(),
        };
        clock.join(&earlier);
        shorten(clock, &self.open);
        if later == Timeline::HOST {
            let is_over = |wait: &mut Arc<Operation>| self.host.is_behind(wait);
            if self.outside_waits.extract_if(.., is_over).count() > 0 {
                self.unknown_until = self.last_serial;
            }
        }
    }

    pub fn forget(&mut self, timeline: Timeline) {
        self.clocks.remove(&timeline);
    }

    /// `launch` is about to use host memory.
    pub fn note_visible(&mut self, launch: &Operation) {
        self.gates.note_visible(launch);
    }

    pub fn note_end_of_gate(&mut self, gate: &Operation) {
        self.gates.note_end(gate, &self.host);
    }

    /// No operation may be left to judge.
    pub fn forget_closed_gates(&mut self) {
        self.gates
            .retain(|timeline| self.open.contains_key(&timeline));
    }

    /// Whether the program knows that `operation` has ended.
    pub fn has_ended(&self, operation: &Operation) -> bool {
        self.host.is_behind(operation) || !self.open.contains_key(&operation.timeline)
    }

    /// Whether the program may know so by means that it has not shown.
    pub fn may_have_ended(&self, operation: &Operation) -> bool {
        self.has_ended(operation) || operation.serial <= self.unknown_until
    }

    /// Whether either is, or may be, behind the other.
    pub fn may_be_ordered(&self, pair: [&Operation; 2]) -> bool {
        let [a, b] = pair;
        let is_behind_outside = |operation: &Operation| {
            let mut waits = self.outside_waits.iter();
            operation.serial <= self.unknown_until || waits.any(|it| operation.clock.is_behind(it))
        };
        a.clock.is_behind(b)
            || b.clock.is_behind(a)
            || pair.into_iter().any(is_behind_outside)
            || self.gates.may_order(a, b)
            || self.gates.may_order(b, a)
    }

    /// Closes and gives the timelines whose work has all ended, unless it `is_needed` up to its last
    /// serial. This keeps clocks short.
    pub fn close_ended(&mut self, is_needed: impl Fn(Timeline, Serial) -> bool) -> Vec<Timeline> {
        let ended = self.open.extract_if(.., |&timeline, &mut last| {
            self.host.last_of(timeline) >= last && !is_needed(timeline, last)
        });
        let closed = ended.map(|(timeline, _)| timeline).collect();
        self.host
            .retain(|timeline| self.open.contains_key(&timeline));
        closed
    }
}
