//! Vector clocks.

use std::sync::Arc;

use rosehip_check_interface::Timeline;

use crate::{Operation, Serial};

/// Beyond this many, a clock's own entries join its shared ones.
const MOST_OWN: usize = 32;

pub type Entry = (Timeline, Serial);
pub type Shared = Arc<[Entry]>;

/// The last operation of each timeline that something is behind.
///
/// Behind a wide graph that is a long list, of which each later operation changes only a little. So
/// copies share most of it. Both parts are sorted, and a timeline may be in both.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    shared: Shared,
    own: Vec<Entry>,
    /// The shared part of another clock that it has joined, and need not join again.
    joined: Shared,
}

fn last_in(entries: &[Entry], timeline: Timeline) -> Serial {
    let found = entries.binary_search_by_key(&timeline, |&(timeline, _)| timeline);
    found.map_or(0, |index| entries[index].1)
}

/// Mostly one of them is short, and the other is copied in a few pieces.
fn merged(one: &[Entry], other: &[Entry]) -> Vec<Entry> {
    let (short, mut rest) = match one.len() < other.len() {
        true => (one, other),
        false => (other, one),
    };
    let mut all = Vec::with_capacity(short.len() + rest.len());
    for &(timeline, mut last) in short {
        if rest.first().is_some_and(|it| it.0 < timeline) {
            let before;
            (before, rest) = rest.split_at(rest.partition_point(|it| it.0 < timeline));
            all.extend_from_slice(before);
        }
        if let Some((same, after)) = rest.split_first().filter(|(it, _)| it.0 == timeline) {
            (last, rest) = (last.max(same.1), after);
        }
        all.push((timeline, last));
    }
    all.extend_from_slice(rest);
    all
}

impl Clock {
    pub fn last_of(&self, timeline: Timeline) -> Serial {
        last_in(&self.shared, timeline).max(last_in(&self.own, timeline))
    }

    pub fn is_behind(&self, operation: &Operation) -> bool {
        self.last_of(operation.timeline) >= operation.serial
    }

    /// The entries that it shares with other clocks, and its own.
    pub fn parts(&self) -> (&Shared, &[Entry]) {
        (&self.shared, &self.own)
    }

    /// How many entries it keeps.
    pub fn len(&self) -> usize {
        self.shared.len() + self.own.len()
    }

    pub fn advance(&mut self, timeline: Timeline, serial: Serial) {
        self.add(&[(timeline, serial)]);
    }

    pub fn join(&mut self, other: &Self) {
        let is_known = other.shared.is_empty()
            || [&self.shared, &self.joined]
                .iter()
                .any(|known| Arc::ptr_eq(known, &other.shared));
        if !is_known && self.shared.is_empty() {
            self.shared = Arc::clone(&other.shared);
        } else if !is_known {
            let all = merged(&self.shared, &other.shared);
            if *all == *other.shared {
                self.shared = Arc::clone(&other.shared);
            } else if *all != *self.shared {
                self.shared = all.into();
            }
            self.joined = Arc::clone(&other.shared);
        }
        self.add(&other.own);
    }

    fn add(&mut self, entries: &[Entry]) {
        for &(timeline, serial) in entries {
            match self.own.binary_search_by_key(&timeline, |it| it.0) {
                Ok(index) => self.own[index].1 = self.own[index].1.max(serial),
                Err(index) => self.own.insert(index, (timeline, serial)),
            }
        }
        if self.own.len() > MOST_OWN {
            self.shared = merged(&self.shared, &std::mem::take(&mut self.own)).into();
        }
    }

    pub fn retain(&mut self, matters: impl Fn(Timeline) -> bool) {
        self.own.retain(|&(timeline, _)| matters(timeline));
        let shared = self
            .shared
            .iter()
            .filter(|&&(timeline, _)| matters(timeline));
        (self.shared, self.joined) = (shared.copied().collect(), Shared::default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_takes_the_later_entry_from_either_part() {
        let count = 3 * MOST_OWN as u64 + 5;
        let (mut rising, mut falling) = (Clock::default(), Clock::default());
        for number in 0..count {
            rising.advance(Timeline(number), number);
            falling.advance(Timeline(count - 1 - number), number);
        }
        let before = rising.clone();
        rising.join(&falling);
        rising.retain(|timeline| timeline != Timeline(1));
        for number in 0..count {
            let later = if number == 1 {
                0
            } else {
                number.max(count - 1 - number)
            };
            assert_eq!(rising.last_of(Timeline(number)), later);
            assert_eq!(before.last_of(Timeline(number)), number);
        }
    }
}
