//! Vector clocks.

use std::sync::Arc;

use rosehip_check_interface::Timeline;

use crate::{Operation, Serial};

/// Beyond this many, a clock's own entries join its shared ones.
const MOST_OWN: usize = 32;

type Entry = (Timeline, Serial);

/// The last operation of each timeline that something is behind.
///
/// Behind a wide graph that is a long list, of which each later operation changes only a little. So
/// copies share most of it. Both parts are sorted, and a timeline may be in both.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    shared: Arc<[Entry]>,
    own: Vec<Entry>,
}

fn last_in(entries: &[Entry], timeline: Timeline) -> Serial {
    let found = entries.binary_search_by_key(&timeline, |&(timeline, _)| timeline);
    found.map_or(0, |index| entries[index].1)
}

fn merged(one: &[Entry], other: &[Entry]) -> Vec<Entry> {
    let mut all = [one, other].concat();
    // This sort finds the two runs, and only merges them.
    all.sort_by_key(|&(timeline, last)| (timeline, std::cmp::Reverse(last)));
    all.dedup_by_key(|&mut (timeline, _)| timeline);
    all
}

impl Clock {
    pub fn last_of(&self, timeline: Timeline) -> Serial {
        last_in(&self.shared, timeline).max(last_in(&self.own, timeline))
    }

    pub fn is_behind(&self, operation: &Operation) -> bool {
        self.last_of(operation.timeline) >= operation.serial
    }

    /// How many entries it keeps.
    pub fn len(&self) -> usize {
        self.shared.len() + self.own.len()
    }

    pub fn advance(&mut self, timeline: Timeline, serial: Serial) {
        self.add(&[(timeline, serial)]);
    }

    pub fn join(&mut self, other: &Self) {
        if self.shared.is_empty() {
            self.shared = Arc::clone(&other.shared);
        } else if !other.shared.is_empty() && !Arc::ptr_eq(&self.shared, &other.shared) {
            let all = merged(&self.shared, &other.shared);
            if *all != *self.shared {
                self.shared = all.into();
            }
        }
        self.add(&other.own);
    }

    fn add(&mut self, entries: &[Entry]) {
        self.own = merged(&self.own, entries);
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
        self.shared = shared.copied().collect();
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
