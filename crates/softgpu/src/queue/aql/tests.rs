//! The kernels here were assembled with `llvm-mc -arch=amdgcn -mcpu=gfx90a`.

use std::num::NonZeroUsize;
use std::time::Instant;

use rosehip_softgpu_settings::Settings;

use super::*;
use crate::events::Kind;
use crate::os::PAGE;
use crate::testing::{Bench, pattern, settings, words};

const PACKETS: u64 = 4;
const AND: u64 = 3;
const OR: u64 = 5;

const END: [u32; 1] = [0xbf81_0000]; // s_endpgm

/// Adds 1 to the first word of its arguments, and spins until that reaches the second.
#[rustfmt::skip]
const RENDEZVOUS: [u32; 13] = [
    0xbefe_0181, // s_mov_b64 exec, 1
    0x7e00_0280, // v_mov_b32 v0, 0
    0x7e02_0281, // v_mov_b32 v1, 1
    0xdd08_8000, 0x0000_0100, // global_atomic_add v0, v1, s[0:1]
    0xdc51_8000, 0x0100_0000, // 1: global_load_dword v1, v0, s[0:1] glc
    0xdc51_8004, 0x0200_0000, // global_load_dword v2, v0, s[0:1] offset:4 glc
    0xbf8c_0f70, // s_waitcnt vmcnt(0)
    0x7d92_0501, // v_cmp_lt_u32 vcc, v1, v2
    0xbf87_fff9, // s_cbranch_vccnz 1b
    END[0],
];

/// A queue of four packets, driven by hand.
struct Rig<'a> {
    bench: &'a Bench,
    engine: Aql,
    compute: Compute,
    inactive: u64,
}

/// A signal whose value is 1. Its mailbox and event are 0.
fn signal(bench: &Bench) -> u64 {
    bench.buffer_of(&words(&[1, 1]))
}

fn value(bench: &Bench, signal: u64) -> u64 {
    bench.load(signal + 8)
}

/// A kernel that takes only the address of its arguments, in `s[0:1]`.
fn kernel(bench: &Bench, code: &[u32]) -> u64 {
    let mut descriptor = [0; 64];
    (descriptor[4], descriptor[13], descriptor[14]) = (256, 2 << 1, 8);
    bench.buffer_of(&[&descriptor, code].concat())
}

/// A dispatch of workgroups of one wave.
fn dispatch(kernel: u64, arguments: u64, workgroups: u64, scratch: u64) -> [u64; 7] {
    [
        2 | 1 << 16 | 64 << 32 | 1 << 48,
        1 | (workgroups * 64) << 32,
        1 | 1 << 32,
        scratch,
        kernel,
        arguments,
        0,
    ]
}

fn without_execution(architecture: &str) -> Bench {
    Bench::new(&Settings {
        gpus: vec![architecture.parse().unwrap()],
        no_exec: true,
        ..settings(1)
    })
}

impl<'a> Rig<'a> {
    fn new(bench: &'a Bench, threads: usize) -> Self {
        let (queue, inactive) = (bench.buffer(256), bench.buffer(64));
        bench.store(queue + 192, inactive);
        let base = bench.buffer_of(&[1; 16 * PACKETS as usize]);
        let ring = Ring {
            base,
            bytes: PACKETS * 64,
            read_pointer: queue + 128,
            write_pointer: queue + 56,
            save_area: 0,
        };
        Self {
            bench,
            engine: Aql::new(ring, 0),
            compute: Compute::new(NonZeroUsize::new(threads)),
            inactive,
        }
    }

    /// Sets the word at `offset` in `amd_queue_t`.
    fn set_field(&self, offset: u64, value: u32) {
        self.bench
            .write(self.engine.ring.read_pointer - 128 + offset, &[value]);
    }

    /// Adds a packet, and returns its completion signal.
    fn push(&self, packet: [u64; 7]) -> u64 {
        let ring = self.engine.ring;
        let (index, done) = (self.bench.load(ring.write_pointer), signal(self.bench));
        self.bench.write(
            ring.at(index * 64),
            &words(&[&packet[..], &[done]].concat()),
        );
        self.bench.store(ring.write_pointer, index + 1);
        done
    }

    fn poll(&mut self) -> Activity {
        let machine = self.bench.machine;
        self.engine.poll(
            &Context {
                machine,
                gpu: &machine.gpus[0],
            },
            &mut self.compute,
            true,
        )
    }

    /// Polls until nothing happens, and returns whether `signal` is then 0.
    fn settles(&mut self, signal: u64) -> bool {
        while self.poll() != Activity::Idle {}
        value(self.bench, signal) == 0
    }

    fn runs(&mut self, packet: [u64; 7]) -> bool {
        self.settles(self.push(packet))
    }

    fn wait(&mut self, signal: u64) {
        let start = Instant::now();
        while value(self.bench, signal) != 0 {
            assert!(start.elapsed().as_secs() < 120, "the queue hangs");
            assert_eq!(value(self.bench, self.inactive), 0);
            self.poll();
        }
    }
}

#[test]
fn retiring_frees_the_slot_stamps_the_time_and_interrupts() {
    let bench = without_execution("gfx90a");
    let (mut rig, events) = (Rig::new(&bench, 1), &bench.machine.events);
    rig.set_field(180, PROFILING);
    for count in 1..=2 * PACKETS {
        let (event, mailbox) = (events.create(Kind::Signal, true).unwrap(), bench.buffer(8));
        let done = rig.push(dispatch(0, 0, 1, 0));
        bench.write(done + 16, &words(&[mailbox, event.into()]));
        let before = bench.machine.gpus[0].timestamp();
        assert!(rig.settles(done));
        assert_eq!(bench.load(rig.engine.ring.read_pointer), count);
        assert_eq!(bench.read(rig.engine.ring.at((count - 1) * 64), 1), [1]);
        assert!((before..bench.load(done + 40)).contains(&bench.load(done + 32)));
        assert_eq!(bench.load(mailbox), u64::from(event));
        assert!(events.poll(event, 0).is_some());
    }
}

#[test]
fn barriers_wait_for_their_signals() {
    let bench = without_execution("gfx90a");
    let mut rig = Rig::new(&bench, 1);
    let (first, second) = (signal(&bench), signal(&bench));
    let [any, all] = [OR, AND].map(|kind| rig.push([kind, first, 0, 0, 0, second, 0]));
    assert!(!rig.settles(any));
    bench.store(second + 8, 0);
    assert!(rig.settles(any) && !rig.settles(all));
    bench.store(first + 8, 0);
    assert!(rig.settles(all));

    // Equal, not equal, less, and at least, each against 5 under the mask 0xf.
    for (condition, closed, open) in [(0, 4, 0x15), (1, 0x15, 6), (2, 5, 0x14), (3, 0x14, 5)] {
        bench.store(first + 8, closed);
        let done = rig.push([2 << 16, first, 5, 0xf, condition, 0, 0]);
        assert!(!rig.settles(done));
        bench.store(first + 8, open);
        assert!(rig.settles(done));
    }
}

#[test]
fn scratch_is_asked_for_and_given_back() {
    let bench = without_execution("gfx90a");
    let mut rig = Rig::new(&bench, 1);
    let done = rig.push(dispatch(0, 0, 1, 48));
    assert!(!rig.settles(done));
    assert_eq!(value(&bench, rig.inactive), 1);

    rig.set_field(176, 48);
    rig.set_field(180, USE_SCRATCH_ONCE);
    bench.store(rig.inactive + 8, 0);
    let next = rig.push([AND, 0, 0, 0, 0, 0, 0]);
    assert!(rig.settles(done));
    assert_eq!(value(&bench, rig.inactive), 512);
    bench.store(rig.inactive + 8, 0);
    assert!(!rig.settles(next));
    rig.set_field(180, 0);
    assert!(rig.settles(next));
}

#[test]
fn the_runtimes_own_kernels_work_on_an_architecture_that_does_not_execute() {
    let bench = without_execution("gfx1100");
    let mut rig = Rig::new(&bench, 1);
    let (blit, units) = (
        kernel(&bench, &[]),
        u64::from(bench.machine.gpus[0].model.compute_units),
    );
    let (from, to) = (bench.buffer_of(&pattern(8)), bench.buffer(32));
    let mut run = |arguments: &[u64], workgroups| {
        rig.runs(dispatch(
            blit,
            bench.buffer_of(&words(arguments)),
            workgroups,
            0,
        ))
    };
    assert!(run(
        &[to, to, to + 28, (units * 64) << 32 | 0x0707_0707],
        units
    ));
    assert!(run(
        &[
            from,
            to + 4,
            0,
            0,
            0,
            0,
            0,
            0,
            from + 9,
            to + 13,
            units * 256
        ],
        units * 4
    ));
    assert!(run(
        &[from + 1, to + 16, 0, 0, from + 6, to + 21, units * 256],
        units * 4
    ));
    let source = bench.read_bytes(from, 32);
    let expected = [
        &[7; 4],
        &source[..9],
        &[7; 3],
        &source[1..6],
        &[7; 7],
        &[0; 4],
    ]
    .concat();
    assert_eq!(bench.read_bytes(to, 32), expected);
}

#[test]
fn a_bad_packet_or_instruction_stops_only_its_queue() {
    let bench = Bench::new(&settings(1));
    let good = dispatch(kernel(&bench, &END), 0, 1, 0);
    let changed = |index: usize, value| {
        let mut packet = good;
        packet[index] = value;
        packet
    };
    for (packet, code) in [
        (changed(0, good[0] & !(1 << 16)), Code::BadDimensions),
        (changed(0, good[0] | 1024 << 32), Code::BadWorkgroup),
        (changed(3, 65537 << 32), Code::BadGroupSegment),
        (changed(4, 0), Code::BadKernel),
        (changed(0, 9), Code::BadPacket),
        (changed(0, 0), Code::BadVendorPacket),
        (
            changed(4, kernel(&bench, &[u32::MAX; 2])),
            Code::IllegalInstruction,
        ),
        (changed(4, kernel(&bench, &[0xbf92_0002])), Code::Trap), // s_trap 2
    ] {
        let mut rig = Rig::new(&bench, 1);
        assert!(rig.runs(good) && !rig.runs(packet) && !rig.runs(good));
        assert_eq!(value(&bench, rig.inactive), code as u64);
    }
}

#[test]
fn an_error_goes_where_the_save_area_says() {
    let bench = without_execution("gfx90a");
    let (mut rig, events) = (Rig::new(&bench, 1), &bench.machine.events);
    let (reasons, event) = (bench.buffer(8), events.create(Kind::Signal, true).unwrap());
    rig.engine.ring.save_area = bench.buffer_of(&words(&[0, 0, 0, reasons, event.into()]));
    assert!(!rig.runs([9, 0, 0, 0, 0, 0, 0]));
    // `KFD_EC_MASK(EC_QUEUE_PACKET_UNSUPPORTED)`.
    assert_eq!(
        (bench.load(reasons), value(&bench, rig.inactive)),
        (1 << 19, 0)
    );
    assert!(events.poll(event, 0).is_some());
}

#[test]
fn wild_addresses_are_memory_faults() {
    const WILD: u64 = 0xdead_0000_0040;
    let packets: [fn(&Bench) -> [u64; 7]; 3] = [
        |_| [AND, WILD, 0, 0, 0, 0, 0],
        |_| dispatch(WILD, 0, 1, 0),
        |bench| dispatch(kernel(bench, &RENDEZVOUS), WILD, 1, 0),
    ];
    for packet in packets {
        let bench = Bench::new(&settings(1));
        let event = bench
            .machine
            .events
            .create(Kind::MemoryFault, true)
            .unwrap();
        assert!(!Rig::new(&bench, 1).runs(packet(&bench)));
        let record = bench.machine.events.poll(event, 0).unwrap();
        assert_eq!(record[..3], [1, 0, WILD & !(PAGE - 1)]);
    }
}

#[test]
fn new_code_runs_after_a_cache_invalidation() {
    let bench = Bench::new(&settings(1));
    let mut rig = Rig::new(&bench, 1);
    let (code, counter) = (kernel(&bench, &END), bench.buffer(8));
    assert!(rig.runs(dispatch(code, counter, 1, 0)));
    bench.write(code + 256, &RENDEZVOUS);
    let acquire = bench.buffer_of(&[3 << 30 | 5 << 16 | pm4::ACQUIRE_MEM << 8, 0, 0, 0, 0, 0, 0]);
    assert!(rig.runs([1 << 16, acquire, 7, 0, 0, 0, 0]));
    assert!(rig.runs(dispatch(code, counter, 1, 0)));
    assert_eq!(bench.load(counter), 1);
}

#[test]
fn workgroups_that_wait_for_one_another_all_finish() {
    for threads in [1, 3] {
        let bench = Bench::new(&settings(1));
        let mut rig = Rig::new(&bench, threads);
        let counter = bench.buffer_of(&[0, 4]);
        rig.wait(rig.push(dispatch(kernel(&bench, &RENDEZVOUS), counter, 50, 0)));
        assert_eq!(bench.read(counter, 1), [50]);
    }
}

#[test]
fn a_spinning_kernel_lets_other_queues_run() {
    let bench = Bench::new(&settings(1));
    let (mut first, mut second) = (Rig::new(&bench, 1), Rig::new(&bench, 1));
    let packet = dispatch(kernel(&bench, &RENDEZVOUS), bench.buffer_of(&[0, 2]), 1, 0);
    let spinning = first.push(packet);
    for _ in 0..4 {
        assert_eq!(first.poll(), Activity::Busy);
    }
    second.wait(second.push(packet));
    first.wait(spinning);
}
