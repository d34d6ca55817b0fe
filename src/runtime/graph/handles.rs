//! The handles of nodes. They are serial numbers, which are never used again. A graph takes them in
//! ranges, so a new node needs no lock and no entry in any table.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::Graph;
use crate::lock::Mutex;
use crate::runtime::handle::{HANDLE_STEP, Kind};
use crate::runtime::{Error, Result, bail, error};

struct Owners {
    /// By the start of each range.
    graphs: BTreeMap<u64, Weak<Graph>>,
    unused: Range<u64>,
}

static OWNERS: Mutex<Owners> = Mutex::new(Owners {
    graphs: BTreeMap::new(),
    unused: Kind::GraphNode.handles(),
});

#[cold]
pub(super) fn stale(handle: u64) -> Error {
    error!(
        hipErrorInvalidValue,
        "graph node {handle:#x} was destroyed or never created"
    )
}

/// The only graph that may have the node `handle`.
pub(super) fn owner(handle: u64) -> Result<Arc<Graph>> {
    let owners = OWNERS.lock();
    let nearest = owners.graphs.range(..=handle).next_back();
    nearest
        .and_then(|(_, graph)| graph.upgrade())
        .ok_or_else(|| stale(handle))
}

/// The handles that one graph gives to its nodes, in ascending order.
#[derive(Default)]
pub(super) struct Supply {
    starts: SmallVec<[u64; 2]>,
    unused: Range<u64>,
}

impl Supply {
    #[inline]
    pub fn take(&mut self, owner: &Weak<Graph>) -> Result<u64> {
        if self.unused.is_empty() {
            self.refill(owner)?;
        }
        self.unused.start += HANDLE_STEP;
        Ok(self.unused.start - HANDLE_STEP)
    }

    #[cold]
    fn refill(&mut self, owner: &Weak<Graph>) -> Result<()> {
        const FIRST_COUNT: u64 = 256;
        let len = (FIRST_COUNT * HANDLE_STEP) << (2 * self.starts.len()).min(16);
        let owners = &mut *OWNERS.lock();
        let start = owners.unused.start;
        if owners.unused.end - start < len {
            bail!(hipErrorOutOfMemory, "all node handles have been used");
        }
        owners.unused.start += len;
        owners.graphs.insert(start, Weak::clone(owner));
        self.starts.push(start);
        self.unused = start..start + len;
        Ok(())
    }
}

impl Drop for Supply {
    fn drop(&mut self) {
        for start in &self.starts {
            OWNERS.lock().graphs.remove(start);
        }
    }
}

/// An ascending list of handles, kept as runs of consecutive ones.
#[derive(Clone, Default)]
pub(super) struct Handles {
    earlier: Vec<Run>,
    /// Most lists have no other. It is empty only if the list is.
    last: Run,
}

#[derive(Clone, Copy, Default)]
struct Run {
    first: u64,
    /// Of the first in the list.
    index: usize,
    len: usize,
}

impl Run {
    #[inline]
    fn at(&self, offset: usize) -> u64 {
        self.first + offset as u64 * HANDLE_STEP
    }

    #[inline]
    fn index_of(&self, handle: u64) -> Option<usize> {
        // A number that lies between two handles turns into a huge offset.
        let offset = handle
            .wrapping_sub(self.first)
            .rotate_right(HANDLE_STEP.ilog2()) as usize;
        (offset < self.len).then(|| self.index + offset)
    }
}

impl Handles {
    #[inline]
    pub fn len(&self) -> usize {
        self.last.index + self.last.len
    }

    pub fn iter(&self) -> impl Iterator<Item = u64> {
        let each = |&run: &Run| (0..run.len).map(move |offset| run.at(offset));
        self.earlier.iter().chain([&self.last]).flat_map(each)
    }

    pub fn at(&self, index: usize) -> u64 {
        let run = self.earlier.get(self.run_at(index)).unwrap_or(&self.last);
        run.at(index - run.index)
    }

    /// How many runs end before `index`.
    fn run_at(&self, index: usize) -> usize {
        (self.earlier).partition_point(|run| run.index + run.len <= index)
    }

    #[inline(always)]
    pub fn index_of(&self, handle: u64) -> Option<usize> {
        self.last.index_of(handle).or_else(|| self.search(handle))
    }

    #[cold]
    #[inline(never)]
    fn search(&self, handle: u64) -> Option<usize> {
        let behind = self.earlier.partition_point(|run| run.first <= handle);
        self.earlier[..behind].last()?.index_of(handle)
    }

    /// `handle` is above all others.
    #[inline]
    pub fn push(&mut self, handle: u64) {
        if self.last.at(self.last.len) != handle {
            if self.last.len > 0 {
                self.earlier.push(self.last);
            }
            self.last = Run {
                first: handle,
                index: self.len(),
                len: 0,
            };
        }
        self.last.len += 1;
    }

    pub fn remove(&mut self, index: usize) {
        let place = self.run_at(index);
        let runs = &mut self.earlier;
        runs.push(self.last);
        let run = runs[place];
        runs[place + 1..].iter_mut().for_each(|run| run.index -= 1);
        let len = index - run.index;
        let behind = Run {
            first: run.at(len + 1),
            index,
            len: run.len - len - 1,
        };
        let parts = [Run { len, ..run }, behind].into_iter();
        runs.splice(place..=place, parts.filter(|run| run.len > 0));
        self.last = runs.pop().unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_listed_handles_have_an_index(steps: Vec<(u8, prop::sample::Index)>) {
            let (mut handles, mut model, mut last) = (Handles::default(), Vec::new(), 0);
            for (kind, place) in steps {
                if kind % 3 == 0 && !model.is_empty() {
                    let index = place.index(model.len());
                    handles.remove(index);
                    model.remove(index);
                } else {
                    last += if kind < 32 { 3 * HANDLE_STEP } else { HANDLE_STEP };
                    handles.push(last);
                    model.push(last);
                }
            }
            prop_assert!(handles.iter().eq(model.iter().copied()));
            prop_assert!((0..handles.len()).map(|index| handles.at(index)).eq(model.iter().copied()));
            for number in (0..last + 2 * HANDLE_STEP).step_by(4) {
                prop_assert_eq!(handles.index_of(number), model.binary_search(&number).ok());
            }
        }
    }
}
