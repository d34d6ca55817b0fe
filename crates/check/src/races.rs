//! Races between operations of different timelines, whatever order they ran in.
//!
//! An operation is judged once its footprint is known and all that it is behind have been judged.
//! Whatever was judged earlier is then either before it or beside it. So it is enough to keep, for
//! each timeline and byte, the last operation that made each kind of access.

mod agenda;
mod users;

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use rangemap::RangeMap;
use rosehip_check_interface::Timeline;

use self::agenda::Agenda;
use self::users::Users;
use crate::order::Order;
use crate::{Access, Footprint, Operation, Serial, Site, Witness};

/// An operation that has been judged. Clones are equal.
#[derive(Clone)]
pub struct Toucher(Arc<(Arc<Operation>, Option<Witness>)>);

impl Toucher {
    pub fn operation(&self) -> &Operation {
        &self.0.0
    }

    pub fn site(&self, address: u64, access: Access) -> Option<Site> {
        self.0.1.as_ref()?(address, access)
    }
}

impl PartialEq for Toucher {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Toucher {}

/// Two accesses to the same bytes with no order between them.
pub struct Conflict<'a> {
    pub range: Range<u64>,
    /// The one that was submitted later comes first.
    pub sides: [(&'a Toucher, Access); 2],
}

impl Conflict<'_> {
    pub fn serials(&self) -> [Serial; 2] {
        self.sides.map(|(side, _)| side.operation().serial)
    }

    fn is_poll(&self) -> bool {
        self.sides.iter().any(|&(_, access)| access == Access::Poll)
            && self.sides.iter().all(|(side, _)| side.operation().is_use())
    }
}

/// By [`Access`].
type Ranges = [Vec<Range<u64>>; Access::COUNT];

#[derive(Default)]
struct History {
    /// By [`Access`].
    touchers: [RangeMap<u64, Toucher>; Access::COUNT],
    /// Later than those, oldest first. Most are dropped before anything runs beside them.
    unindexed: Vec<(Toucher, Ranges)>,
    /// About the bytes that these take.
    unindexed_size: usize,
    last: Serial,
}

impl History {
    fn add(&mut self, toucher: Toucher, ranges: Ranges) {
        const MOST_BYTES: usize = 64 << 20;
        const BYTES_OF_TOUCHER: usize = 1 << 10;
        if self.unindexed_size > MOST_BYTES {
            self.index();
        }
        let bytes = ranges.iter().map(|ranges| size_of_val(ranges.as_slice()));
        self.unindexed_size += BYTES_OF_TOUCHER + bytes.sum::<usize>();
        self.last = toucher.operation().serial;
        self.unindexed.push((toucher, ranges));
    }

    fn index(&mut self) {
        self.unindexed_size = 0;
        for (toucher, ranges) in self.unindexed.drain(..) {
            for (touchers, ranges) in self.touchers.iter_mut().zip(ranges) {
                for range in ranges.into_iter().filter(|range| !range.is_empty()) {
                    touchers.insert(range, toucher.clone());
                }
            }
        }
    }

    /// It must be indexed.
    fn find_conflicts<'a>(
        &'a self,
        order: &Order,
        ours: (&'a Toucher, Access),
        ranges: &[Range<u64>],
        found: &mut Vec<Conflict<'a>>,
    ) {
        let kinds = Access::ALL.into_iter().zip(&self.touchers);
        for (access, touchers) in kinds.filter(|(access, _)| access.conflicts_with(ours.1)) {
            for range in ranges {
                for (theirs, other) in touchers.overlapping(range) {
                    if !order.may_be_ordered([ours.0.operation(), other.operation()]) {
                        let mut sides = [ours, (other, access)];
                        sides.sort_by_key(|(it, _)| std::cmp::Reverse(it.operation().serial));
                        let range = range.start.max(theirs.start)..range.end.min(theirs.end);
                        found.push(Conflict { range, sides });
                    }
                }
            }
        }
    }
}

#[derive(Default)]
pub struct Races {
    agenda: Agenda,
    judged: BTreeMap<Timeline, History>,
    /// Of all that is in those.
    users: Users,
}

impl Races {
    pub fn expect(&mut self, operation: Arc<Operation>, footprint: Option<Footprint>) {
        self.agenda.expect(operation, footprint);
    }

    pub fn complete(&mut self, launch: &Operation, footprint: Footprint) {
        self.agenda.complete(launch, footprint);
    }

    /// Takes the launches that the host has waited for, and that never ran, to have touched nothing.
    pub fn give_up_on_ended(&mut self, order: &Order) {
        self.agenda.give_up(|operation| order.has_ended(operation));
    }

    /// Judges all that can be.
    pub fn judge(&mut self, order: &Order, mut found: impl FnMut(Conflict<'_>)) {
        while let Some((operation, Footprint { ranges, witness })) = self.agenda.take_ready() {
            let beside = self.index_beside(&operation, &ranges);
            let toucher = Toucher(Arc::new((operation, witness)));
            let mut conflicts = Vec::new();
            for history in beside.iter().map(|timeline| &self.judged[timeline]) {
                for (access, ranges) in Access::ALL.into_iter().zip(&ranges) {
                    history.find_conflicts(order, (&toucher, access), ranges, &mut conflicts);
                }
            }
            // An atomic store looks like any other. Where one operation polls what another writes,
            // the two have a protocol of their own, which may guard any of their bytes.
            let polls = conflicts.iter().filter(|it| it.is_poll());
            let partners: HashSet<_> = polls.map(Conflict::serials).collect();
            conflicts.retain(|it| !partners.contains(&it.serials()));
            conflicts.into_iter().for_each(&mut found);
            let timeline = toucher.operation().timeline;
            self.users
                .add(timeline, &ranges, |other| self.judged.contains_key(&other));
            self.judged
                .entry(timeline)
                .or_default()
                .add(toucher, ranges);
        }
    }

    /// Gives the timelines that `operation` may race with, ready to be searched.
    fn index_beside(&mut self, operation: &Operation, ranges: &Ranges) -> Vec<Timeline> {
        let mut rivals =
            (self.users.rivals(ranges)).unwrap_or_else(|| self.judged.keys().copied().collect());
        rivals.retain(|timeline| {
            let history = self.judged.get_mut(timeline);
            let beside = history.filter(|it| operation.clock.last_of(*timeline) < it.last);
            beside.map(History::index).is_some()
        });
        rivals
    }

    /// Drops what no operation can race with any more.
    pub fn tidy(&mut self, order: &mut Order) {
        let is_needed = |timeline, last| {
            let is_beside = |head: &Operation| head.clock.last_of(timeline) < last;
            self.agenda.has(timeline) || self.agenda.heads().any(is_beside)
        };
        for timeline in order.close_ended(is_needed) {
            self.judged.remove(&timeline);
        }
        if self.judged.is_empty() {
            self.users = Users::default();
        }
        if self.agenda.heads().next().is_none() {
            order.forget_closed_gates();
        }
    }
}

#[cfg(test)]
mod tests;
