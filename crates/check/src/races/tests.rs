use std::collections::BTreeSet;

use super::*;
use crate::operation::{Description, OperationKind};

const HOST: Timeline = Timeline::HOST;
const A: Timeline = Timeline(1);
const B: Timeline = Timeline(2);
const EVENT: Timeline = Timeline(3);

#[derive(Default)]
struct Program {
    order: Order,
    races: Races,
    /// The serials of the later and the earlier operation.
    found: BTreeSet<[Serial; 2]>,
}

impl Program {
    fn submit(&mut self, timeline: Timeline, kind: OperationKind) -> Arc<Operation> {
        let operation = self.order.add(timeline, kind, Description::default());
        self.races.expect(Arc::clone(&operation), None);
        operation
    }

    fn launch(&mut self, timeline: Timeline) -> Arc<Operation> {
        self.submit(timeline, OperationKind::Launch)
    }

    fn end(&mut self, launch: &Operation, access: Access, range: Range<u64>) {
        let mut footprint = Footprint::default();
        footprint.add(access, range);
        self.races.complete(launch, footprint);
        self.judge();
    }

    fn run(&mut self, timeline: Timeline, access: Access, range: Range<u64>) {
        let launch = self.launch(timeline);
        self.end(&launch, access, range);
    }

    fn synchronize(&mut self, timeline: Timeline) {
        self.order.follow(HOST, timeline);
        self.races.give_up_on_ended(&self.order);
        self.judge();
        self.races.tidy(&mut self.order);
    }

    fn judge(&mut self) {
        let (order, found) = (&self.order, &mut self.found);
        self.races.judge(order, |it| _ = found.insert(it.serials()));
    }
}

#[test]
fn accesses_race_if_they_share_a_byte_and_their_order_matters() {
    use Access::{Atomic, Read, Write};
    let races = |first, second, start| {
        let mut program = Program::default();
        program.run(A, first, 0..8);
        program.run(B, second, start..16);
        !program.found.is_empty()
    };
    assert!(races(Write, Write, 7) && races(Read, Write, 7) && races(Write, Read, 7));
    assert!(races(Atomic, Read, 7) && races(Write, Atomic, 7));
    assert!(!races(Write, Write, 8) && !races(Read, Read, 7) && !races(Atomic, Atomic, 7));
}

#[test]
fn a_polled_flag_excuses_only_the_two_that_share_it() {
    let mut program = Program::default();
    for (timeline, flag, data) in [
        (A, Access::Write, Access::Write),
        (B, Access::Poll, Access::Read),
    ] {
        let (launch, mut footprint) = (program.launch(timeline), Footprint::default());
        footprint.add(flag, 0..4);
        footprint.add(data, 8..16);
        program.races.complete(&launch, footprint);
    }
    program.run(Timeline(9), Access::Read, 8..16);
    assert_eq!(program.found, [[3, 1]].into());
}

#[test]
fn an_event_orders_only_what_came_before_its_record() {
    let mut program = Program::default();
    program.run(A, Access::Write, 0..8);
    program.order.follow(EVENT, A);
    program.run(A, Access::Write, 8..16);
    program.order.follow(B, EVENT);
    program.run(B, Access::Read, 0..16);
    assert_eq!(program.found, [[3, 2]].into());
}

#[test]
fn a_race_is_found_after_the_host_has_waited_for_one_side() {
    let mut program = Program::default();
    let slow = program.launch(A);
    program.run(B, Access::Write, 0..8);
    program.synchronize(B);
    program.end(&slow, Access::Read, 0..8);
    assert_eq!(program.found, [[2, 1]].into());
}

#[test]
fn an_ordered_write_that_is_known_early_hides_no_race() {
    let mut program = Program::default();
    let slow = program.launch(A);
    program.run(B, Access::Write, 0..8);
    program.order.follow(B, A);
    program.run(B, Access::Write, 0..8);
    program.end(&slow, Access::Write, 0..8);
    assert_eq!(program.found, [[2, 1]].into());
}

#[test]
fn nothing_is_kept_of_work_that_the_host_has_waited_for() {
    let mut program = Program::default();
    for number in 1..100 {
        program.launch(Timeline(number));
        program.run(Timeline(number), Access::Write, 0..8);
        program.synchronize(Timeline(number));
    }
    assert!(program.found.is_empty() && program.races.judged.is_empty());
    assert!(program.launch(A).clock.len() <= 2);
}

#[test]
fn what_follows_a_wait_for_something_outside_may_follow_anything_until_that_has_ended() {
    let mut program = Program::default();
    let wait = program.submit(A, OperationKind::OutsideWait);
    program.end(&wait, Access::Read, 0..0);
    program.run(A, Access::Read, 0..8);
    program.run(B, Access::Write, 0..8);
    program.synchronize(A);
    program.run(A, Access::Write, 0..8);
    assert!(program.found.is_empty());
    program.run(B, Access::Write, 0..8);
    assert_eq!(program.found, [[5, 4]].into());
}

#[test]
fn what_follows_a_gate_may_follow_what_the_host_could_know_of_at_its_end() {
    let mut program = Program::default();
    let gate = program.submit(A, OperationKind::HostFunction);
    program.run(A, Access::Write, 0..4);
    program.run(B, Access::Write, 0..1);
    program.synchronize(B);
    program.run(B, Access::Write, 1..2);
    let flagging = program.launch(B);
    program.order.note_visible(&flagging);
    program.run(Timeline(9), Access::Write, 2..3);
    program.order.note_end_of_gate(&gate);
    program.end(&gate, Access::Read, 0..0);
    program.end(&flagging, Access::Write, 8..9);
    program.run(B, Access::Write, 3..4);
    assert_eq!(program.found, [[6, 2], [7, 2]].into());
}

/// Many timelines make clocks share their entries, and many ranges are outlined.
#[test]
fn a_launch_is_in_a_race_exactly_if_comparing_all_pairs_says_so() {
    for seed in 0..5 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut program, mut launches) = (Program::default(), Vec::new());
        for _ in 0..300 {
            let [one, other] = [(); 2].map(|()| Timeline(random.u64(1..60)));
            program.order.follow(one, other);
            let count = [1, 1, 1, 20][random.usize(..4)];
            let bytes: Vec<_> = (0..count).map(|_| random.u64(..2000)).collect();
            launches.push((program.launch(one), Access::ALL[random.usize(..3)], bytes));
        }
        random.shuffle(&mut launches);
        let mut races = BTreeSet::new();
        for (launch, access, bytes) in &launches {
            let mut footprint = Footprint::default();
            bytes
                .iter()
                .for_each(|&at| footprint.add(*access, at..at + 1));
            program.races.complete(launch, footprint);
            program.judge();
            for (other, theirs, their_bytes) in &launches {
                if other.serial < launch.serial
                    && !launch.clock.is_behind(other)
                    && access.conflicts_with(*theirs)
                    && bytes.iter().any(|at| their_bytes.contains(at))
                {
                    races.insert([launch.serial, other.serial]);
                }
            }
        }
        assert!(program.races.agenda.heads().next().is_none());
        assert!(program.found.is_subset(&races));
        // A later access of the same timeline may be named in place of one side.
        for race in races {
            assert!(program.found.iter().flatten().any(|it| race.contains(it)));
        }
    }
}
