//! A launch of a graph under a checker, which hears of each node and each edge.

use super::memory::MemoryNode;
use super::program::{alone, awaited};
use super::schedule::{Numbering, Schedule};
use super::{Body, Plan};
use crate::runtime::check::{self, Lane, Moment, Name};
use crate::runtime::{Command, Result, Stream};

/// An executable graph's launches are in order, so they can all use the same timelines.
#[derive(Default)]
pub(super) struct Timelines {
    last_launch: Option<Moment>,
    branches: Vec<Moment>,
}

impl Timelines {
    /// As [`one_by_one`](super::program::one_by_one), for a launch that is about to go into `stream`.
    #[cold]
    pub fn announce(
        &mut self,
        plan: &Plan,
        stream: &Stream,
    ) -> Result<(Vec<Command<'static>>, usize)> {
        let Schedule {
            steps, numbering, ..
        } = Schedule::of(plan)?;
        self.branches
            .resize_with(numbering.count, || Moment::behind([]));
        let mut walk = Walk {
            stream,
            unused_branches: self.branches.iter(),
            commands: vec![Vec::new(); numbering.count],
            numbering,
            sibling: 0,
        };
        Lane::enter(stream, |lane| {
            if let Some(last) = &self.last_launch {
                lane.name.follow(Name::Moment(last));
            }
            let end = walk.through(plan, lane.name);
            lane.name.follow(Name::Moment(self.last_launch.insert(end)));
        });
        let mut commands = Vec::new();
        for step in steps {
            for command in &walk.commands[step.number as usize] {
                commands.push(alone(command, step.is_cooperative)?);
            }
        }
        let awaited = awaited(&commands);
        Ok((commands, awaited))
    }
}

struct Walk<'a> {
    stream: &'a Stream,
    numbering: Numbering,
    unused_branches: std::slice::Iter<'a, Moment>,
    /// What is to be sent for each node, by its number.
    commands: Vec<Vec<Command<'static>>>,
    /// See [`Lane::sibling`].
    sibling: u64,
}

impl<'a> Walk<'a> {
    /// Adds the nodes behind `start`, and gives the place behind them all. A node goes on in the
    /// branch of a dependency if no other has, which keeps the timelines few.
    fn through(&mut self, plan: &Plan, start: Name<'_>) -> Moment {
        // The host learns of their ends all at once, so their order matters only to races.
        let is_launch =
            |index: usize| matches!(plan.specs[index].body, Body::Command(Command::Launch(_)));
        if plan.len() > 1 && !check::judges_races() && (0..plan.len()).all(is_launch) {
            let branch = self.branch_from(start);
            for index in plan.order().unwrap_or_default() {
                self.add(plan, index, branch);
            }
            return Moment::behind([branch]);
        }
        let mut ends: Vec<Option<Moment>> = (0..plan.len()).map(|_| None).collect();
        let mut branches = vec![None; plan.len()];
        for index in plan.order().unwrap_or_default() {
            let inherited = plan.dependencies(index).find_map(|it| branches[it].take());
            let branch = inherited.unwrap_or_else(|| self.branch_from(start));
            for end in plan.dependencies(index).filter_map(|it| ends[it].as_ref()) {
                branch.follow(Name::Moment(end));
            }
            self.add(plan, index, branch);
            ends[index] = Some(Moment::behind([branch]));
            branches[index] = Some(branch);
        }
        Moment::behind(branches.into_iter().flatten().chain([start]))
    }

    fn branch_from(&mut self, start: Name<'_>) -> Name<'a> {
        let branch = Name::Moment(self.unused_branches.next().expect("each node has one"));
        // What it knew is known at `start` too, whose clock it can then share.
        check::forget(branch);
        branch.follow(start);
        branch
    }

    fn add(&mut self, plan: &Plan, index: usize, name: Name<'_>) {
        let lane = Lane {
            stream: self.stream,
            name,
            sibling: self.sibling,
        };
        match &plan.specs[index].body {
            Body::Command(command) if plan.enabled(index) != 0 => {
                let commands = lane.add(command);
                if let [Command::Launch(launch)] = commands.as_slice() {
                    self.sibling = launch.label;
                }
                self.commands[self.numbering.number(plan, index)] = commands;
            }
            Body::Child(child) => name.follow(Name::Moment(&self.through(child, name))),
            Body::Memory(MemoryNode::Allocate(it)) => lane.allocate(it.address, it.request.len),
            Body::Memory(MemoryNode::Free(it)) => name.free(it.address),
            _ => {}
        }
    }
}
