//! Handles that are addresses, because kernels or programs read what is behind them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::lock::{Mutex, RwLock, rank};
use crate::runtime::{Device, Result, Runtime, error, memory};

const SLOT_BYTES: usize = 128;
const CHUNK_BYTES: usize = 64 << 10;
/// An address is given out again only after this many others, so that a stale one is noticed.
const FEWEST_FREE: usize = 256;

/// The oldest first. Their memory is never given back, so reading through a stale handle is safe.
static FREE: Mutex<VecDeque<usize>> = Mutex::new(VecDeque::new());

/// Coherent host memory that every GPU can read. It holds zeros while it is free.
pub(super) struct Slot(usize);

impl Slot {
    pub fn new(runtime: &Runtime, device: &Device) -> Result<Self> {
        let mut free = FREE.lock();
        if free.len() <= FEWEST_FREE {
            let chunk = memory::pinned(runtime, device.pools.host_coherent, CHUNK_BYTES)?;
            let start = chunk.address();
            std::mem::forget(chunk);
            free.extend((start..start + CHUNK_BYTES).step_by(SLOT_BYTES));
        }
        Ok(Self(free.pop_front().expect("it has just been filled")))
    }

    pub fn address(&self) -> usize {
        self.0
    }

    pub fn write<T: Copy>(&mut self, value: T) {
        const { assert!(size_of::<T>() <= SLOT_BYTES) };
        // SAFETY: the slot is ours, and as aligned as it is large.
        unsafe { (self.0 as *mut T).write(value) };
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.write([0u8; SLOT_BYTES]);
        FREE.lock().push_back(self.0);
    }
}

/// The living objects of one kind, by the address of their slots.
pub(super) struct Directory<T> {
    name: &'static str,
    all: RwLock<BTreeMap<usize, Arc<T>>, rank::Index>,
}

impl<T> Directory<T> {
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            all: RwLock::new(BTreeMap::new()),
        }
    }

    pub fn insert(&self, handle: usize, object: T) -> usize {
        self.all.write().insert(handle, Arc::new(object));
        handle
    }

    pub fn get(&self, handle: usize) -> Result<Arc<T>> {
        self.found(handle, self.all.read().get(&handle).cloned())
    }

    pub fn remove(&self, handle: usize) -> Result<Arc<T>> {
        self.found(handle, self.all.write().remove(&handle))
    }

    pub fn remove_all(&self, is_wanted: impl Fn(&T) -> bool) {
        let mut all = self.all.write();
        let removed: Vec<_> = all.extract_if(.., |_, one| is_wanted(one)).collect();
        drop((all, removed));
    }

    fn found(&self, handle: usize, object: Option<Arc<T>>) -> Result<Arc<T>> {
        object.ok_or_else(|| {
            error!(
                hipErrorInvalidValue,
                "{} {handle:#x} was destroyed or never created", self.name
            )
        })
    }
}
