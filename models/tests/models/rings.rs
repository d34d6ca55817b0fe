//! A producer, and a GPU that may be at any point of its work.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use loom::cell::Cell;
use loom::sync::mpsc;
use loom::thread;
use rosehip_models::queue::Gpu;
use rosehip_models::queue::kernarg_ring::{KernargRing, MAX_KERNARG_BYTES};
use rosehip_models::queue::packet::Packet;
use rosehip_models::queue::packet_ring::PacketRing;
use rosehip_models::queue::progress::Progress;
use rosehip_models::{Queue, SignalHandle};

use crate::{beside, check, spin_until};

fn packet(index: u64) -> Packet {
    Packet {
        header: 1 + index as u32,
        second_word: index as u32,
        body: [index; 7],
    }
}

#[test]
fn packets_arrive_whole_and_in_order_as_the_ring_wraps() {
    check(|| {
        let queue = Arc::new(Queue::new(4));
        let gpu = beside(&queue, |queue| {
            (0..5).for_each(|index| assert_eq!(queue.take(index), packet(index)))
        });
        // SAFETY: the queue outlives the ring.
        let mut ring = PacketRing::new(unsafe { &*Arc::as_ptr(&queue) }, false);
        for piece in [&[0, 1][..], &[2], &[3, 4]] {
            spin_until(|| ring.has_room(piece.len() as u64));
            ring.push(&piece.iter().copied().map(packet).collect::<Vec<_>>());
        }
        gpu.join().unwrap();
    });
}

/// Work for a GPU: what it does, and the signal that it then completes.
type Work = (Box<dyn FnOnce()>, Option<SignalHandle>);

/// Gives `produce` a GPU that does `count` pieces of work in order.
fn with_gpu(count: usize, produce: impl FnOnce(&dyn Fn(Work))) {
    let (queue, packets) = mpsc::channel::<Work>();
    let gpu = thread::spawn(move || {
        for _ in 0..count {
            let (run, signal) = packets.recv().unwrap();
            run();
            signal.map(SignalHandle::complete);
        }
    });
    produce(&|work| queue.send(work).unwrap());
    gpu.join().unwrap();
}

/// Loom fails a write to a cell that is not ordered after the GPU's read.
#[test]
fn arguments_are_overwritten_only_after_their_kernel() {
    // One time round, and into the first chunk again.
    const LAUNCHES: usize = 18;
    check(|| {
        let (mut ring, mut blocks) = (KernargRing::new(&Gpu).unwrap(), HashMap::new());
        with_gpu(LAUNCHES, |send| {
            for launch in 0..LAUNCHES {
                spin_until(|| ring.has_room(MAX_KERNARG_BYTES, 1));
                let block = ring.take(MAX_KERNARG_BYTES, 1);
                let arguments: &Rc<Cell<_>> = blocks.entry(block.bytes.as_ptr()).or_default();
                arguments.set(launch);
                let arguments = Rc::clone(arguments);
                send((
                    Box::new(move || assert_eq!(arguments.get(), launch)),
                    block.signal,
                ));
            }
        });
        assert!(blocks.len() < LAUNCHES);
    });
}

#[test]
fn at_most_half_a_ring_is_unfinished() {
    const SLOTS: u64 = 8;
    const PACKETS: u64 = 6;
    check(|| {
        let (mut progress, finished) = (
            Progress::new(SLOTS as u32).unwrap(),
            Arc::new(AtomicU64::new(0)),
        );
        with_gpu(PACKETS as usize, |send| {
            for index in 0..PACKETS {
                spin_until(|| progress.allows(index + 1, || 0));
                assert!(index + 1 - finished.load(Ordering::Relaxed) <= SLOTS / 2);
                let signal = progress
                    .is_due(index)
                    .then(|| progress.milestone(index, 0))
                    .flatten();
                let finished = Arc::clone(&finished);
                send((
                    Box::new(move || finished.store(index + 1, Ordering::Relaxed)),
                    signal,
                ));
            }
        });
    });
}
