//! Stands in for `hsa-rs`, and has the GPU's side of a queue and of a signal.

use std::convert::Infallible;
use std::ffi::c_void;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicI64, AtomicU64};

use crate::queue::packet::Packet;

pub type Result<T> = std::result::Result<T, Infallible>;

pub fn prefetch_for_store(_: usize) {}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SignalHandle(u64);

impl SignalHandle {
    pub fn raw(self) -> u64 {
        self.0
    }

    /// Completes the signal, which has to be armed and alive.
    pub fn complete(self) {
        // SAFETY: a model keeps its signals until its GPU has ended.
        let value = unsafe { &*(self.0 as *const AtomicI64) };
        assert_eq!(value.fetch_sub(1, Release), 1);
    }
}

pub struct Signal(Box<AtomicI64>);

impl Signal {
    pub fn polled(value: i64) -> Result<Self> {
        Ok(Self(Box::new(AtomicI64::new(value))))
    }

    pub fn handle(&self) -> SignalHandle {
        SignalHandle(&raw const *self.0 as u64)
    }

    pub fn load(&self) -> i64 {
        self.0.load(Acquire)
    }

    pub fn rearm(&self, value: i64) {
        assert_eq!(self.0.swap(value, Relaxed), 0, "it is still in flight");
    }
}

pub struct Allocation(pub Vec<u128>);

impl Allocation {
    pub fn address(&self) -> usize {
        self.0.as_ptr() as usize
    }
}

pub struct Queue {
    ring: Box<[std::cell::UnsafeCell<Packet>]>,
    /// Tells loom of the plain accesses to each slot's body.
    bodies: Box<[UnsafeCell<()>]>,
    read_index: AtomicU64,
    write_index: AtomicU64,
}

// SAFETY: loom checks the accesses.
unsafe impl Sync for Queue {}

/// The header of a slot that holds no packet. Here it is 0, which every atomic starts as.
const INVALID: u32 = 0;

impl Queue {
    pub fn new(slots: usize) -> Self {
        let empty = Packet {
            header: INVALID,
            second_word: 0,
            body: [0; 7],
        };
        Self {
            ring: (0..slots).map(|_| empty.into()).collect(),
            bodies: (0..slots).map(|_| UnsafeCell::new(())).collect(),
            read_index: AtomicU64::new(0),
            write_index: AtomicU64::new(0),
        }
    }

    pub fn ring(&self) -> *mut c_void {
        self.ring.as_ptr().cast_mut().cast()
    }

    pub fn slots(&self) -> u32 {
        self.ring.len() as u32
    }

    pub fn read_index(&self) -> u64 {
        self.read_index.load(Acquire)
    }

    /// The producer writes the bodies next.
    pub fn set_write_index(&self, end: u64) {
        for index in self.write_index.swap(end, Release)..end {
            self.bodies[index as usize % self.ring.len()].with_mut(|_| ());
        }
    }

    pub fn ring_doorbell(&self, _: u64) {}

    /// Takes the packet at `index` as soon as its header is valid, with no regard to the doorbell.
    pub fn take(&self, index: u64) -> Packet {
        let place = index as usize % self.ring.len();
        let slot = self.ring[place].get();
        // SAFETY: the slot is in the ring, and its header is only ever used as an atomic.
        let header = unsafe { AtomicU32::from_ptr(&raw mut (*slot).header) };
        while header.load(Acquire) == INVALID {
            loom::thread::yield_now();
        }
        // SAFETY: loom runs one thread at a time.
        let packet = self.bodies[place].with(|_| unsafe { *slot });
        let header_word = header.load(Relaxed);
        header.store(INVALID, Relaxed);
        self.read_index.store(index + 1, Release);
        Packet {
            header: header_word,
            ..packet
        }
    }
}
