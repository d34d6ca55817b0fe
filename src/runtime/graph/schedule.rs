//! The order in which a plan's commands go to one stream.
//!
//! Nodes go in order of their distance from the roots. Launches at one distance do not depend on
//! each other, so all but the first go without the barrier bit and may overlap. That keeps a graph
//! on one hardware queue, where an edge costs no packet and no signal.

use rustc_hash::FxHashMap;

use super::memory::MemoryNode;
use super::shared_list::LOOK_AHEAD;
use super::{Body, Plan};
use crate::prefetch::prefetch;
use crate::runtime::{Command, Result, bail};

/// When a node runs. A wait for a value may need another branch to get ahead, so it goes behind all
/// that does not depend on it, and starts a new phase.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn {
    phase: u32,
    distance: u32,
}

pub(super) struct Step<'a> {
    pub turn: Turn,
    pub command: &'a Command<'static>,
    /// Of its node.
    pub number: u32,
    pub is_cooperative: bool,
}

/// Numbers all nodes of a plan, and those of its child graphs behind them.
#[derive(Default)]
pub(super) struct Numbering {
    pub count: usize,
    /// The number of each child graph's first node, by that node's handle.
    children: FxHashMap<u64, usize>,
}

impl Numbering {
    #[inline]
    pub fn number(&self, plan: &Plan, index: usize) -> usize {
        match self.children.is_empty() {
            true => index,
            false => index + self.children.get(&plan.handles.at(0)).unwrap_or(&0),
        }
    }

    /// Gives the number of the first node.
    fn add(&mut self, plan: &Plan) -> usize {
        let first = self.count;
        if first > 0 && plan.len() > 0 {
            self.children.insert(plan.handles.at(0), first);
        }
        self.count += plan.len();
        first
    }
}

#[derive(Default)]
pub(super) struct Schedule<'a> {
    /// The commands that are enabled.
    pub steps: Vec<Step<'a>>,
    /// Each behind those that it depends on.
    pub memory: Vec<MemoryNode>,
    pub numbering: Numbering,
}

impl<'a> Schedule<'a> {
    pub fn of(plan: &'a Plan) -> Result<Self> {
        let mut all = Self::default();
        all.add(plan, Turn::default())?;
        if u32::try_from(all.numbering.count).is_err() {
            bail!(hipErrorOutOfMemory, "the graph has 2^32 nodes or more");
        }
        if !all.steps.is_sorted_by_key(|step| step.turn) {
            all.steps.sort_by_key(|step| step.turn);
        }
        Ok(all)
    }

    /// Gives each enabled command a turn from `start` on, and returns the first turn behind them all.
    fn add(&mut self, plan: &'a Plan, start: Turn) -> Result<Turn> {
        let Some(order) = plan.order() else {
            bail!(hipErrorInvalidValue, "the graph has a cycle");
        };
        let first = self.numbering.add(plan);
        self.steps.reserve(order.len());
        let (mut ends, mut last) = (vec![start; order.len()], start);
        for (place, &index) in order.iter().enumerate() {
            if let Some(&ahead) = order.get(place + LOOK_AHEAD) {
                prefetch(&plan.specs[ahead]);
            }
            let turn = match plan.may_branch {
                true => (plan.dependencies(index)).fold(start, |turn, from| turn.max(ends[from])),
                false => last,
            };
            let step = |turn, command| Step {
                turn,
                command,
                number: (first + index) as u32,
                is_cooperative: plan.is_cooperative(index),
            };
            ends[index] = match &plan.specs[index].body {
                Body::Child(child) => self.add(child, turn)?,
                Body::Command(command) if waits_for_value(command) => {
                    let distance = u32::MAX;
                    self.steps.push(step(Turn { distance, ..turn }, command));
                    Turn {
                        phase: turn.phase + 1,
                        distance: 0,
                    }
                }
                Body::Command(command) if plan.enabled(index) != 0 => {
                    self.steps.push(step(turn, command));
                    Turn {
                        distance: turn.distance + 1,
                        ..turn
                    }
                }
                Body::Memory(node) => {
                    self.memory.push(node.clone());
                    turn
                }
                _ => turn,
            };
            last = last.max(ends[index]);
        }
        Ok(last)
    }
}

#[inline]
pub(super) fn waits_for_value(command: &Command<'_>) -> bool {
    matches!(command, Command::Values(list) if list.iter().any(|one| one.is_wait()))
}
