//! A launch of a graph under a checker, which hears of each node and each edge.

use super::memory::MemoryNode;
use super::program::{alone, awaited};
use super::schedule::{Numbering, Schedule};
use super::{Body, ExecutableGraph, Plan};
use crate::runtime::check::{Lane, Moment, Name};
use crate::runtime::{Command, Result, Stream};

/// As [`one_by_one`](super::program::one_by_one), for a launch that is about to go into `stream`.
#[cold]
pub(super) fn announce(
    graph: &ExecutableGraph,
    plan: &Plan,
    stream: &Stream,
) -> Result<(Vec<Command<'static>>, usize)> {
    let Schedule {
        steps, numbering, ..
    } = Schedule::of(plan)?;
    let mut walk = Walk {
        stream,
        commands: vec![Vec::new(); numbering.count],
        numbering,
    };
    Lane::enter(stream, |lane| {
        lane.name.follow(Name::Graph(graph));
        let end = walk.through(plan, lane.name);
        lane.name.follow(Name::Moment(&end));
        Name::Graph(graph).follow(lane.name);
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

struct Walk<'a> {
    stream: &'a Stream,
    numbering: Numbering,
    /// What is to be sent for each node, by its number.
    commands: Vec<Vec<Command<'static>>>,
}

impl Walk<'_> {
    /// Adds the nodes behind `start`, and gives the place behind them all. A node goes on in the
    /// branch of a dependency if no other has, which keeps the timelines few.
    fn through(&mut self, plan: &Plan, start: Name<'_>) -> Moment {
        let none = || std::iter::repeat_with(|| None).take(plan.len());
        let mut ends: Vec<Option<Moment>> = none().collect();
        let mut branches: Vec<Option<Moment>> = none().collect();
        for index in plan.order().unwrap_or_default() {
            let branch = plan.dependencies(index).find_map(|it| branches[it].take());
            let branch = branch.unwrap_or_else(|| Moment::behind([start]));
            let name = Name::Moment(&branch);
            for end in plan.dependencies(index).filter_map(|it| ends[it].as_ref()) {
                name.follow(Name::Moment(end));
            }
            self.add(plan, index, name);
            ends[index] = Some(Moment::behind([name]));
            branches[index] = Some(branch);
        }
        Moment::behind(branches.iter().flatten().map(Name::Moment))
    }

    fn add(&mut self, plan: &Plan, index: usize, name: Name<'_>) {
        let stream = self.stream;
        let lane = Lane { stream, name };
        match &plan.specs[index].body {
            Body::Command(command) if plan.enabled(index) != 0 => {
                self.commands[self.numbering.number(plan, index)] = lane.add(command);
            }
            Body::Child(child) => name.follow(Name::Moment(&self.through(child, name))),
            Body::Memory(MemoryNode::Allocate(it)) => lane.allocate(it.address, it.request.len),
            Body::Memory(MemoryNode::Free(it)) => name.free(it.address),
            _ => {}
        }
    }
}
