//! The operations that are yet to be judged, and which of them can be.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rosehip_check_interface::Timeline;

use crate::clock::{Entry, Shared};
use crate::{Footprint, Operation};

struct Waiting {
    operation: Arc<Operation>,
    /// `None` until a launch has ended.
    footprint: Option<Footprint>,
}

#[derive(Default)]
pub struct Agenda {
    /// Oldest first, and never empty.
    queues: BTreeMap<Timeline, VecDeque<Waiting>>,
    /// The timelines whose first operation may have become ready.
    candidates: Vec<Timeline>,
    /// For a timeline, those that are candidates again once it gets on.
    held_up: BTreeMap<Timeline, Vec<Timeline>>,
    /// Entries of which nothing is waiting, nor can be again. The next clock often shares them.
    settled: Shared,
}

impl Agenda {
    pub fn expect(&mut self, operation: Arc<Operation>, footprint: Option<Footprint>) {
        let queue = self.queues.entry(operation.timeline).or_default();
        if queue.is_empty() {
            self.candidates.push(operation.timeline);
        }
        queue.push_back(Waiting {
            operation,
            footprint,
        });
    }

    pub fn complete(&mut self, launch: &Operation, footprint: Footprint) {
        if let Some(queue) = self.queues.get_mut(&launch.timeline)
            && let Ok(index) = queue.binary_search_by_key(&launch.serial, |it| it.operation.serial)
        {
            queue[index].footprint = Some(footprint);
            self.candidates
                .extend((index == 0).then_some(launch.timeline));
        }
    }

    /// Takes the launches that have ended, and never ran, to have touched nothing.
    pub fn give_up(&mut self, has_ended: impl Fn(&Operation) -> bool) {
        for (&timeline, queue) in &mut self.queues {
            let ended = queue.iter_mut().take_while(|it| has_ended(&it.operation));
            for waiting in ended.filter(|it| it.footprint.is_none()) {
                waiting.footprint = Some(Footprint::default());
                self.candidates.push(timeline);
            }
        }
    }

    /// An operation whose footprint is known, and that is behind none that is waiting.
    pub fn take_ready(&mut self) -> Option<(Arc<Operation>, Footprint)> {
        while let Some(timeline) = self.candidates.pop() {
            let head = self.queues.get(&timeline).and_then(VecDeque::front);
            let Some(head) = head.filter(|it| it.footprint.is_some()) else {
                continue;
            };
            match self.obstacle(&Arc::clone(&head.operation)) {
                Some(obstacle) => self.held_up.entry(obstacle).or_default().push(timeline),
                None => return self.take_first(timeline),
            }
        }
        None
    }

    /// Another timeline with a waiting operation that `operation` is behind.
    fn obstacle(&mut self, operation: &Operation) -> Option<Timeline> {
        let is_waiting = |&(timeline, last): &Entry| {
            let head = self.queues.get(&timeline).and_then(VecDeque::front);
            head.is_some_and(|head| head.operation.serial <= last)
        };
        // Later timelines tend to end later, which saves looking again.
        let find_in = |entries: &[Entry]| {
            let mut others = entries.iter().filter(|it| it.0 != operation.timeline);
            others.rfind(|it| is_waiting(it)).map(|it| it.0)
        };
        let (shared, own) = operation.clock.parts();
        let obstacle = find_in(own);
        if obstacle.is_some() || shared.is_empty() || Arc::ptr_eq(shared, &self.settled) {
            return obstacle;
        }
        let obstacle = find_in(shared);
        if obstacle.is_none() {
            // The operation itself may be among them, and is taken next.
            self.settled = Arc::clone(shared);
        }
        obstacle
    }

    fn take_first(&mut self, timeline: Timeline) -> Option<(Arc<Operation>, Footprint)> {
        let queue = self.queues.get_mut(&timeline)?;
        let first = queue.pop_front()?;
        if queue.is_empty() {
            self.queues.remove(&timeline);
        }
        self.candidates.push(timeline);
        self.candidates
            .extend(self.held_up.remove(&timeline).into_iter().flatten());
        Some((first.operation, first.footprint?))
    }

    pub fn has(&self, timeline: Timeline) -> bool {
        self.queues.contains_key(&timeline)
    }

    /// The first operation of each timeline.
    pub fn heads(&self) -> impl Iterator<Item = &Operation> {
        (self.queues.values().filter_map(VecDeque::front)).map(|it| &*it.operation)
    }
}
