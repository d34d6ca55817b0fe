//! Which stream-ordered frees a stream is behind: a vector clock that events carry.

use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::Stream;

/// Empty, and free to copy, until a stream has freed memory or waited for one that has.
#[derive(Clone, Default)]
pub struct Clock(Option<Arc<SmallVec<[Entry; 2]>>>);

#[derive(Clone)]
struct Entry {
    id: u64,
    stream: Weak<Stream>,
    frees: u64,
}

impl Clock {
    /// How many frees of the stream with this id are known.
    pub fn count_of(&self, id: u64) -> Option<u64> {
        let entry = self.0.as_ref()?.iter().find(|entry| entry.id == id)?;
        Some(entry.frees)
    }

    fn entry(&mut self, id: u64, stream: impl FnOnce() -> Weak<Stream>) -> &mut Entry {
        let entries = Arc::make_mut(self.0.get_or_insert_default());
        let index = entries.iter().position(|entry| entry.id == id);
        let index = index.unwrap_or_else(|| {
            entries.retain(|entry| entry.stream.strong_count() > 0);
            entries.push(Entry {
                id,
                stream: stream(),
                frees: 0,
            });
            entries.len() - 1
        });
        &mut entries[index]
    }

    /// Learns how many frees `stream`, whose clock this is, has had.
    pub fn set_own(&mut self, stream: &Arc<Stream>, frees: u64) {
        self.entry(stream.id, || Arc::downgrade(stream)).frees = frees;
    }

    /// Learns all that `other` knows.
    #[inline]
    pub fn merge(&mut self, other: &Self) {
        for theirs in other.0.iter().flat_map(|entries| entries.iter()) {
            if self.count_of(theirs.id) < Some(theirs.frees) {
                self.entry(theirs.id, || theirs.stream.clone()).frees = theirs.frees;
            }
        }
    }
}
