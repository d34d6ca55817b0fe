//! Handles that can be checked: a stale or made-up one gives an error and is never dereferenced.
//!
//! From the top bit down a handle is a kind (8 bits), a generation (28), an index (24) and zeros
//! (4). The zeros are those of a pointer, which some programs use for tags, and the kind keeps
//! handles apart from each other and from every address.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use super::{Error, Result, bail, error};
use crate::abi::hipError_t;
use crate::brief_lock::BriefLock;
use crate::lock::Mutex;

const INDEX_SHIFT: u32 = 4;
const INDEX_BITS: u32 = 24;
const GENERATION_SHIFT: u32 = INDEX_SHIFT + INDEX_BITS;
const KIND_SHIFT: u32 = 56;
const FIRST_CHUNK_BITS: u32 = 6;

/// Every handle is a multiple of this.
pub(super) const HANDLE_STEP: u64 = 1 << INDEX_SHIFT;

/// The kinds of handle.
#[derive(Clone, Copy)]
pub enum Kind {
    Stream = 0xa1,
    Event,
    Module,
    Program,
    Linker,
    Function,
    FatBinary,
    Graph,
    GraphNode,
    ExecutableGraph,
    UserObject,
    PhysicalMemory,
    ExternalMemory,
    MemoryPool,
    Library,
}

impl Kind {
    /// All that it has, for a kind that keeps no table.
    pub(super) const fn handles(self) -> Range<u64> {
        (self as u64) << KIND_SHIFT..(self as u64 + 1) << KIND_SHIFT
    }
}

/// Something that programs refer to by a handle.
pub trait Object: Sized + 'static {
    const KIND: Kind;
    const NAME: &str;

    fn table() -> &'static Table<Self>;

    /// What a call gives for a handle that names no such object.
    fn stale_code() -> hipError_t {
        hipError_t::hipErrorInvalidHandle
    }

    /// Whether a thread may hold on to it long after it was destroyed.
    fn may_linger(&self) -> bool {
        true
    }

    /// Whether `handle` is of this kind, alive or not.
    fn is_kind_of(handle: u64) -> bool {
        handle >> KIND_SHIFT == Self::KIND as u64
    }

    fn get(handle: u64) -> Result<Arc<Self>> {
        Self::table().get(handle)
    }
}

struct Slot<T> {
    /// The handle last issued for this slot.
    issued: u64,
    value: Option<Arc<T>>,
}

type Chunk<T> = Box<[BriefLock<Slot<T>>]>;

/// A lookup locks only its own slot.
pub struct Table<T> {
    /// Each chunk is twice the size of the one before, and never moves.
    chunks: [OnceLock<Chunk<T>>; (INDEX_BITS - FIRST_CHUNK_BITS + 1) as usize],
    unused: Mutex<Unused>,
    removals: AtomicU64,
}

struct Unused {
    freed: Vec<usize>,
    never_used: usize,
}

impl<T: Object> Table<T> {
    pub const fn new() -> Self {
        Self {
            chunks: [const { OnceLock::new() }; _],
            unused: Mutex::new(Unused {
                freed: Vec::new(),
                never_used: 0,
            }),
            removals: AtomicU64::new(0),
        }
    }

    pub fn insert(&self, value: Arc<T>) -> Result<u64> {
        let index = self.take_index()?;
        let (chunk, offset) = locate(index);
        let empty = |_| {
            BriefLock::new(Slot {
                issued: 0,
                value: None,
            })
        };
        let slots = self.chunks[chunk].get_or_init(|| (0..chunk_len(chunk)).map(empty).collect());
        let mut slot = slots[offset].lock();
        let generation = ((slot.issued >> GENERATION_SHIFT) + 1) << GENERATION_SHIFT;
        slot.issued = (T::KIND as u64) << KIND_SHIFT
            | generation & ((1 << KIND_SHIFT) - 1)
            | (index as u64) << INDEX_SHIFT;
        slot.value = Some(value);
        Ok(slot.issued)
    }

    fn take_index(&self) -> Result<usize> {
        let mut unused = self.unused.lock();
        if let Some(index) = unused.freed.pop() {
            return Ok(index);
        }
        if unused.never_used == 1 << INDEX_BITS {
            bail!(
                hipErrorOutOfMemory,
                "there are 2^{INDEX_BITS} {} handles already",
                T::NAME
            );
        }
        unused.never_used += 1;
        Ok(unused.never_used - 1)
    }

    #[inline]
    fn with_value(
        &self,
        handle: u64,
        use_value: impl FnOnce(&mut Option<Arc<T>>) -> Option<Arc<T>>,
    ) -> Result<Arc<T>> {
        let (chunk, offset) = locate(index_of(handle));
        let slot = self.chunks[chunk].get().map(|slots| slots[offset].lock());
        let slot = slot.filter(|slot| slot.issued == handle);
        slot.and_then(|mut slot| use_value(&mut slot.value))
            .ok_or_else(|| stale::<T>(handle))
    }

    #[inline]
    pub fn get(&self, handle: u64) -> Result<Arc<T>> {
        self.with_value(handle, |value| value.clone())
    }

    pub fn remove(&self, handle: u64) -> Result<Arc<T>> {
        let value = self.with_value(handle, Option::take)?;
        // Pairs with `removals`: who sees the new count no longer finds the value.
        self.removals.fetch_add(1, Ordering::Release);
        self.unused.lock().freed.push(index_of(handle));
        Ok(value)
    }

    /// The handles of the objects that `wanted` accepts.
    pub fn find_all(&self, wanted: impl Fn(&T) -> bool) -> Vec<u64> {
        let slots = self
            .chunks
            .iter()
            .filter_map(OnceLock::get)
            .flatten()
            .map(BriefLock::lock);
        slots
            .filter(|slot| slot.value.as_deref().is_some_and(&wanted))
            .map(|slot| slot.issued)
            .collect()
    }

    /// While this count stays the same, what a lookup gave is still right.
    #[inline]
    pub fn removals(&self) -> u64 {
        self.removals.load(Ordering::Acquire)
    }
}

#[cold]
fn stale<T: Object>(handle: u64) -> Error {
    error!(
        { T::stale_code() },
        "{} {handle:#x} was destroyed or never created",
        T::NAME
    )
}

fn index_of(handle: u64) -> usize {
    (handle >> INDEX_SHIFT) as usize & ((1 << INDEX_BITS) - 1)
}

fn chunk_len(chunk: usize) -> usize {
    1 << FIRST_CHUNK_BITS << chunk
}

/// The chunk that holds `index`, and the place in it.
fn locate(index: usize) -> (usize, usize) {
    let position = index + chunk_len(0);
    let chunk = (position.ilog2() - FIRST_CHUNK_BITS) as usize;
    (chunk, position - chunk_len(chunk))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;

    use super::*;

    impl Object for usize {
        const KIND: Kind = Kind::Event;
        const NAME: &str = "number";

        fn table() -> &'static Table<Self> {
            unreachable!("each test has its own table")
        }
    }

    #[test]
    fn the_last_index_has_a_chunk() {
        assert!(locate(index_of(u64::MAX)).0 < Table::<usize>::new().chunks.len());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_live_handles_are_found(steps: Vec<[Option<prop::sample::Index>; 4]>, made_up: u64) {
            let table = Table::new();
            let (mut issued, mut live) = (Vec::new(), HashMap::new());
            for (number, step) in steps.into_iter().flatten().enumerate() {
                if let Some(choice) = step.filter(|_| !issued.is_empty()) {
                    let handle = *choice.get(&issued);
                    prop_assert_eq!(table.remove(handle).ok().map(|v| *v), live.remove(&handle));
                } else {
                    let handle = table.insert(Arc::new(number)).unwrap();
                    prop_assert!(handle % 16 == 0 && !issued.contains(&handle));
                    issued.push(handle);
                    live.insert(handle, number);
                }
            }
            for handle in issued.iter().flat_map(|&h| [h, h | 1, h ^ 1 << 56]).chain([0, made_up]) {
                prop_assert_eq!(table.get(handle).ok().map(|v| *v), live.get(&handle).copied());
            }
        }
    }
}
