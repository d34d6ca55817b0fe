//! Which timelines may have touched some bytes, so that the others need not be asked.

use std::ops::Range;

use rangemap::RangeMap;
use rosehip_check_interface::Timeline;

use super::Ranges;
use crate::Access;

/// More ranges than this count as one, with all that lies between them.
const MOST_RANGES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum User {
    One(Timeline),
    Several,
}

/// By [`Access`].
#[derive(Default)]
pub struct Users([RangeMap<u64, User>; Access::COUNT]);

fn outline(ranges: &[Range<u64>]) -> impl Iterator<Item = Range<u64>> {
    let size = if ranges.len() > MOST_RANGES {
        ranges.len()
    } else {
        1
    };
    let hull = |all: Range<u64>, one: Range<u64>| all.start.min(one.start)..all.end.max(one.end);
    let hulls = ranges
        .chunks(size)
        .filter_map(move |some| some.iter().cloned().reduce(hull));
    hulls.filter(|range| !range.is_empty())
}

impl Users {
    /// Timelines that no longer `matter` give way to it.
    pub fn add(&mut self, timeline: Timeline, ranges: &Ranges, matters: impl Fn(Timeline) -> bool) {
        let stays = |user: User| match user {
            User::One(other) => other != timeline && matters(other),
            User::Several => true,
        };
        for (users, ranges) in self.0.iter_mut().zip(ranges) {
            for range in outline(ranges) {
                let shared: Vec<_> = (users.overlapping(&range))
                    .filter(|&(_, &user)| stays(user))
                    .map(|(theirs, _)| theirs.start.max(range.start)..theirs.end.min(range.end))
                    .collect();
                users.insert(range, User::One(timeline));
                users.extend(shared.into_iter().map(|range| (range, User::Several)));
            }
        }
    }

    /// The timelines that may conflict with these accesses, or `None` if any may.
    pub fn rivals(&self, ranges: &Ranges) -> Option<Vec<Timeline>> {
        let mut rivals = Vec::new();
        for (ours, ranges) in Access::ALL.into_iter().zip(ranges) {
            for range in outline(ranges) {
                let kinds = Access::ALL.into_iter().zip(&self.0);
                let conflicting = kinds.filter(|(theirs, _)| theirs.conflicts_with(ours));
                for (_, user) in conflicting.flat_map(|(_, users)| users.overlapping(&range)) {
                    match *user {
                        User::One(timeline) => rivals.push(timeline),
                        User::Several => return None,
                    }
                }
            }
        }
        rivals.sort_unstable();
        rivals.dedup();
        Some(rivals)
    }
}
