use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use super::*;
use crate::os::PAGE;
use crate::testing::{Bench, settings, words};

/// An SDMA queue on the first GPU, whose ring holds one packet: store 7 at `target`.
fn fence_queue(bench: &Bench, queues: &'static Queues, target: u64) -> Result<(u32, u64), Errno> {
    let pointers = bench.buffer(16);
    let base = bench.buffer_of(&[&[5], &*words(&[target]), &[7]].concat());
    let ring = Ring {
        base,
        bytes: PAGE,
        read_pointer: pointers,
        write_pointer: pointers + 8,
        save_area: 0,
    };
    queues.create(&bench.machine.gpus[0], Kind::Sdma, ring)
}

fn start() -> (Bench, &'static Queues) {
    let bench = Bench::new(&settings(1));
    let queues = Box::leak(Box::new(Queues::new(bench.machine, None)));
    (bench, queues)
}

#[test]
fn a_doorbell_starts_its_own_queue_once_that_is_active() {
    let (bench, queues) = start();
    let targets = [(); 3].map(|()| bench.buffer(8));
    let [silent, suspended, running] =
        targets.map(|target| fence_queue(&bench, queues, target).unwrap());
    let file = bench.machine.memory.file.duplicate().unwrap();
    let wait = |target| {
        let start = Instant::now();
        while bench.load(target) != 7 {
            assert!(start.elapsed().as_secs() < 60, "the queue hangs");
            thread::sleep(Duration::from_millis(1));
        }
    };
    for (id, doorbell) in [suspended, running] {
        // Unlike the runtime's store this write is not atomic, so nothing polls it meanwhile.
        queues.set_active(id, false).unwrap();
        file.write_all_at(&16_u64.to_ne_bytes(), doorbell).unwrap();
    }
    queues.set_active(running.0, true).unwrap();
    wait(targets[2]);
    assert_eq!(targets.map(|target| bench.load(target)), [0, 0, 7]);
    queues.set_active(suspended.0, true).unwrap();
    wait(targets[1]);

    queues.destroy(silent.0).unwrap();
    assert_eq!(queues.destroy(silent.0), Err(Errno::INVALID));
    assert_eq!(fence_queue(&bench, queues, targets[0]), Ok(silent));
    assert_eq!(bench.load(targets[0]), 0);
}
