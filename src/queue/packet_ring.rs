//! The producer's side of a hardware queue's ring.
//!
//! One thread at a time holds the `PacketRing`. The GPU may look at any slot at any moment, so a
//! slot's header stays INVALID until its body is whole. Slots are never read back or zeroed: the
//! ring may be in device memory, and type 0 is a valid packet.

use std::sync::atomic::{AtomicU32, Ordering};

use hsa_rs::Queue;

use super::packet::Packet;

/// How far ahead a slot is fetched. The next lock would otherwise wait for each packet's line.
const SLOTS_AHEAD_OF_ONE: u64 = 3;
const SLOTS_AHEAD_OF_MANY: u64 = 32;

pub struct PacketRing {
    queue: &'static Queue,
    slots: *mut Packet,
    mask: u64,
    /// The index of the next packet.
    write: u64,
    /// Packets below this index are known to have a free slot.
    limit: u64,
    /// Whether stores to the ring may be combined and reordered, as they are over PCIe.
    write_combined: bool,
}

// SAFETY: `slots` points to the queue's ring, which any thread may write.
unsafe impl Send for PacketRing {}

impl PacketRing {
    /// Takes over a queue that has had no packet yet.
    pub fn new(queue: &'static Queue, write_combined: bool) -> Self {
        let mask = u64::from(queue.slots()) - 1;
        Self {
            queue,
            slots: queue.ring().cast(),
            mask,
            write: 0,
            limit: mask,
            write_combined,
        }
    }

    /// The index that the next packet gets.
    #[inline]
    pub fn next_index(&self) -> u64 {
        self.write
    }

    /// Whether `count` packets fit, with one slot to spare. The read index only frees slots; it
    /// says nothing of completion.
    #[inline]
    pub fn has_room(&mut self, count: u64) -> bool {
        if self.write + count > self.limit {
            self.limit = self.queue.read_index() + self.mask;
        }
        self.write + count <= self.limit
    }

    /// Hands `packets`, at least one, to the GPU. The write index and the doorbell go through ROCr,
    /// because profilers hook those calls.
    #[inline(always)]
    pub fn push(&mut self, packets: &[Packet]) {
        let (first, end) = (self.write, self.write + packets.len() as u64);
        assert!(
            end <= self.limit,
            "room is checked before packets are written"
        );
        self.write = end;
        self.queue.set_write_index(end);
        let slot = |index: u64| self.slots.wrapping_add((index & self.mask) as usize);
        let ahead = if packets.len() == 1 {
            SLOTS_AHEAD_OF_ONE
        } else {
            SLOTS_AHEAD_OF_MANY
        };
        for (index, packet) in (first..).zip(packets) {
            hsa_rs::prefetch_for_store(slot(index + ahead).addr());
            let slot = slot(index);
            // SAFETY: the slot is in the ring, and ours from the room check until its header is set.
            unsafe {
                (&raw mut (*slot).second_word).write(packet.second_word);
                (&raw mut (*slot).body).write(packet.body);
            }
        }
        self.order_stores();
        for (slot, packet) in (first..).map(slot).zip(packets) {
            // SAFETY: as above. The store pairs with the packet processor's read of the header.
            unsafe { AtomicU32::from_ptr(&raw mut (*slot).header) }
                .store(packet.header, Ordering::Release);
        }
        self.order_stores();
        self.queue.ring_doorbell(end - 1);
    }

    #[inline]
    fn order_stores(&self) {
        if self.write_combined {
            order_combined_stores();
        }
    }
}

/// A release store emits no instruction on x86, which is not enough for combined writes.
#[inline]
pub(super) fn order_combined_stores() {
    // SAFETY: every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
