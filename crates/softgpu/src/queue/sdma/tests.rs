use rosehip_softgpu_settings::Settings;

use super::*;
use crate::events::Kind;
use crate::os::PAGE;
use crate::testing::{Bench, pattern, settings, words};

/// A queue with a ring of one page, driven by hand.
struct Rig {
    bench: Bench,
    engine: Sdma,
    written: u64,
}

impl Rig {
    fn new(architecture: &str) -> Self {
        let bench = Bench::new(&Settings {
            gpus: vec![architecture.parse().unwrap()],
            ..settings(1)
        });
        let pointers = bench.buffer(16);
        let ring = Ring {
            base: bench.buffer(PAGE),
            bytes: PAGE,
            read_pointer: pointers,
            write_pointer: pointers + 8,
            save_area: 0,
        };
        Self {
            bench,
            engine: Sdma::new(ring, 0),
            written: 0,
        }
    }

    /// Adds a packet, polls until nothing happens, and returns whether the ring is then empty.
    fn submit(&mut self, parts: &[&[u32]]) -> bool {
        for &word in parts.iter().copied().flatten() {
            self.bench.write(self.engine.ring.at(self.written), &[word]);
            self.written += 4;
        }
        let machine = self.bench.machine;
        let context = Context {
            machine,
            gpu: &machine.gpus[0],
        };
        while self.engine.poll(&context, Some(self.written)) != Activity::Idle {}
        self.bench.load(self.engine.ring.read_pointer) == self.written
    }

    fn copy(&mut self, to: u64, from: u64, length: usize) -> bool {
        self.submit(&[&[COPY, length as u32 - 1, 0], &words(&[from, to])])
    }
}

#[test]
fn copies_and_fills_match_a_byte_array() {
    const SIZE: usize = 3 << 19;
    let mut rig = Rig::new("gfx90a");
    let (source, target) = (
        rig.bench.buffer_of(&pattern(SIZE as u32 / 4)),
        rig.bench.buffer(SIZE as u64),
    );
    let (original, mut model) = (rig.bench.read_bytes(source, SIZE), vec![0; SIZE]);
    let mut random = fastrand::Rng::with_seed(1);
    // Enough packets to go round the ring. They shrink, so that early ones show to the end.
    for round in 0..400 {
        let length = random.usize(1..=(SIZE - 8) >> (round / 20).min(16));
        let (from, to) = (
            random.usize(..SIZE - length),
            random.usize(..SIZE - length - 4),
        );
        let word = random.u32(..);
        let fill = |size: u32, to: usize, count: usize| {
            [
                &[FILL | size << 30],
                &*words(&[target + to as u64]),
                &[word, count as u32],
            ]
            .concat()
        };
        match round % 3 {
            0 => {
                assert!(rig.copy(target + to as u64, source + from as u64, length));
                model[to..to + length].copy_from_slice(&original[from..from + length]);
            }
            1 => {
                assert!(rig.submit(&[&fill(0, to, length - 1)]));
                model[to..to + length].fill(word as u8);
            }
            _ => {
                let (to, count) = (to & !3, length.div_ceil(4));
                assert!(rig.submit(&[&fill(2, to, (count - 1) * 4)]));
                model[to..to + count * 4].copy_from_slice(&word.to_le_bytes().repeat(count));
            }
        }
    }
    assert!(rig.bench.read_bytes(target, SIZE) == model);
}

#[test]
fn a_rectangle_is_copied_in_either_layout() {
    for (architecture, pitch_shift) in [("gfx90a", 13), ("gfx1201", 16)] {
        let mut rig = Rig::new(architecture);
        let original = pattern(1024);
        let (source, target) = (rig.bench.buffer_of(&original), rig.bench.buffer(PAGE));
        let surface = |address, [x, y, z]: [u32; 3], pitch: u32, slice: u32| {
            [
                &*words(&[address]),
                &[y << 16 | x, (pitch - 1) << pitch_shift | z, slice - 1],
            ]
            .concat()
        };
        // 5 by 3 by 2 elements of four bytes.
        assert!(rig.submit(&[
            &[COPY | COPY_RECTANGLE << 8 | 2 << 29],
            &surface(source, [1, 2, 3], 16, 128),
            &surface(target, [3, 0, 1], 10, 50),
            &[2 << 16 | 4, 1],
        ]));
        let mut model = vec![0; 1024];
        for (y, z) in [(0, 0), (1, 0), (2, 0), (0, 1), (1, 1), (2, 1)] {
            let (from, to) = (1 + (2 + y) * 16 + (3 + z) * 128, 3 + y * 10 + (1 + z) * 50);
            model[to..to + 5].copy_from_slice(&original[from..from + 5]);
        }
        assert_eq!(rig.bench.read(target, 1024), model);
    }
}

#[test]
fn a_poll_holds_back_the_packets_that_signal() {
    let mut rig = Rig::new("gfx90a");
    let events = &rig.bench.machine.events;
    let event = events.create(Kind::Signal, true).unwrap();
    let data = rig.bench.buffer_of(&words(&[1, 1 << 32, 0, 0]));
    let [awaited, counter, mailbox, time] = [0, 8, 16, 24].map(|offset| data + offset);
    assert!(!rig.submit(&[
        &[POLL | 3 << 28 | 1 << 31],
        &words(&[awaited]),
        &[0, u32::MAX, 0],
        &[POLL, 0, 1 << 31, 0, 0, 0, NOP],
        &[TIMESTAMP | 2 << 8],
        &words(&[time]),
        &[ATOMIC | ATOMIC_ADD_64 << 25],
        &words(&[counter, u64::MAX, 0]),
        &[0],
        &[FENCE],
        &words(&[mailbox]),
        &[event],
        &[TRAP, event],
    ]));
    assert_eq!(
        (rig.bench.load(counter), events.poll(event, 0)),
        (1 << 32, None)
    );

    let gpu = &rig.bench.machine.gpus[0];
    let before = gpu.timestamp();
    rig.bench.store(awaited, 0);
    assert!(rig.submit(&[]));
    assert_eq!(rig.bench.load(counter), u64::from(u32::MAX));
    assert_eq!(rig.bench.load(mailbox), u64::from(event));
    assert!((before..=gpu.timestamp()).contains(&rig.bench.load(time)));
    assert!(events.poll(event, 0).is_some());
}

#[test]
fn a_copy_past_a_buffer_is_a_memory_fault() {
    let mut rig = Rig::new("gfx90a");
    let machine = rig.bench.machine;
    let event = machine.events.create(Kind::MemoryFault, true).unwrap();
    let (source, target) = (rig.bench.buffer(PAGE), rig.bench.buffer(PAGE));
    assert!(!rig.copy(target + PAGE - 1, source, 2));
    let not_present = [1, 0, target + PAGE, machine.gpus[0].id().into()];
    assert_eq!(machine.events.poll(event, 0), Some(not_present));
    assert!(machine.gpus[0].is_halted());
}

#[test]
fn an_unknown_packet_hangs_the_gpu() {
    let mut rig = Rig::new("gfx90a");
    let events = &rig.bench.machine.events;
    let event = events.create(Kind::HardwareException, true).unwrap();
    assert!(!rig.submit(&[&[0xee]]));
    assert!(events.poll(event, 0).is_some());
}
