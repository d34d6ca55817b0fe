//! A graph as plain data, and whether one can take another's place.

use indexmap::IndexMap;
use smallvec::SmallVec;

use super::order::breadth_first;
use super::user_object::References;
use super::{Body, Hasher, KernelAttributes, NodeKind, NodeSpec};
use crate::abi;
use crate::runtime::Command;

pub struct Plan {
    /// By the handle of the node that each was copied from.
    pub(super) nodes: IndexMap<u64, PlannedNode, Hasher>,
    pub(super) objects: References,
}

pub(super) struct PlannedNode {
    pub spec: NodeSpec<Plan>,
    pub attributes: Option<Box<KernelAttributes>>,
    /// Indices into the plan's nodes.
    pub dependencies: SmallVec<[usize; 2]>,
    /// In the order in which the edges were added.
    pub dependents: SmallVec<[usize; 2]>,
    /// As the program gave it; 0 disables the node.
    pub enabled: u32,
}

/// For each node of a plan, the index of the one whose parameters it is to take.
pub(super) struct Partners(Vec<usize>);

/// Why a graph cannot update an executable one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mismatch {
    pub kind: MismatchKind,
    /// The node of the new graph, or 0.
    pub node: u64,
}

impl Mismatch {
    const OF_WHOLE: Self = Self {
        kind: MismatchKind::Topology,
        node: 0,
    };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MismatchKind {
    Topology,
    NodeType,
    Parameters,
}

impl Plan {
    /// The node that was copied from `handle`, here or in a child graph.
    pub(super) fn find(&mut self, handle: u64) -> Option<&mut PlannedNode> {
        if self.nodes.contains_key(&handle) {
            return self.nodes.get_mut(&handle);
        }
        self.nodes
            .values_mut()
            .find_map(|node| node.child()?.find(handle))
    }

    /// Moves out its user objects, and those of its child graphs.
    pub(super) fn take_objects(&mut self) -> References {
        let mut all = std::mem::take(&mut self.objects);
        for child in self.nodes.values_mut().filter_map(PlannedNode::child) {
            all.append(child.take_objects());
        }
        all
    }

    /// The indices of its nodes, each behind those that it depends on; `None` if there is a cycle.
    pub(super) fn order(&self) -> Option<Vec<usize>> {
        let nodes = self.nodes.values();
        let missing = nodes.map(|node| node.dependencies.len()).collect();
        breadth_first(missing, |index| {
            self.nodes[index].dependents.iter().copied()
        })
    }

    /// Pairs the nodes of both as they were added or, if that does not fit, in their
    /// [order](Self::order).
    pub(super) fn check_update(&self, new: &Self) -> Result<Partners, Mismatch> {
        if self.nodes.len() != new.nodes.len() {
            return Err(Mismatch::OF_WHOLE);
        }
        let mut partners: Vec<usize> = (0..self.nodes.len()).collect();
        if self.check_pairs(new, &partners, &partners).is_ok() {
            return Ok(Partners(partners));
        }
        let (ours, theirs) = self.order().zip(new.order()).ok_or(Mismatch::OF_WHOLE)?;
        for (&old, index) in ours.iter().zip(theirs) {
            partners[old] = index;
        }
        self.check_pairs(new, &ours, &partners)?;
        Ok(Partners(partners))
    }

    /// Goes through its nodes in `order`. Edges come last, so that a graph with several faults is
    /// refused for the one that AMD's library names.
    fn check_pairs(&self, new: &Self, order: &[usize], partners: &[usize]) -> Result<(), Mismatch> {
        let pairs = || order.iter().map(|&old| (&self.nodes[old], partners[old]));
        let at = |index: usize, kind| Mismatch {
            kind,
            node: new.nodes.get_index(index).map_or(0, |(&node, _)| node),
        };
        for (old, index) in pairs() {
            let new = &new.nodes[index];
            old.check_update(&new.spec)
                .map_err(|kind| at(index, kind))?;
            if old.dependencies.len() != new.dependencies.len() {
                return Err(at(index, MismatchKind::Topology));
            } else if old.is_cooperative() != new.is_cooperative() {
                return Err(at(index, MismatchKind::Parameters));
            }
        }
        let sorted = |mut list: SmallVec<[usize; 2]>| {
            list.sort_unstable();
            list
        };
        for (old, index) in pairs() {
            let expected = || old.dependencies.iter().map(|&from| partners[from]);
            let actual = &new.nodes[index].dependencies;
            if !expected().eq(actual.iter().copied())
                && sorted(expected().collect()) != sorted(actual.clone())
            {
                return Err(at(index, MismatchKind::Topology));
            }
        }
        Ok(())
    }

    /// Takes the parameters of a plan that has passed the check.
    pub(super) fn update(&mut self, mut new: Self, Partners(partners): Partners) {
        for (old, index) in self.nodes.values_mut().zip(partners) {
            let taken = Body::Idle(NodeKind::Empty).into();
            old.update(std::mem::replace(&mut new.nodes[index].spec, taken));
        }
    }
}

impl PlannedNode {
    fn child(&mut self) -> Option<&mut Plan> {
        if let Body::Child(child) = &mut self.spec.body {
            Some(child)
        } else {
            None
        }
    }

    pub(super) fn is_cooperative(&self) -> bool {
        self.attributes
            .as_ref()
            .is_some_and(|all| all.cooperative != 0)
    }

    /// The ends of a captured copy may have to stand for its direction. A driver-style one has none.
    fn keeps_direction(&self, new: &NodeSpec<Plan>) -> bool {
        let places = |body: &Body<Plan>| match body {
            Body::Command(Command::Copy(job)) => {
                Some([job.to, job.from].map(|end| end.is_on_device()))
            }
            _ => None,
        };
        match (self.spec.copy, new.copy) {
            _ if new.may_change_direction => true,
            (Some((_, old)), Some((_, new))) => old == new,
            _ if new.stated.is_some() && new.copy.is_none() => true,
            _ => places(&self.spec.body) == places(&new.body),
        }
    }

    pub(super) fn check_update(&self, spec: &NodeSpec<Plan>) -> Result<(), MismatchKind> {
        match (&self.spec.body, &spec.body) {
            (Body::Child(old), Body::Child(new)) => old
                .check_update(new)
                .map(drop)
                .map_err(|mismatch| mismatch.kind),
            (old, new) if old.kind() != new.kind() => Err(MismatchKind::NodeType),
            _ if abi::rules().graphs.checks_updates && !self.keeps_direction(spec) => {
                Err(MismatchKind::Parameters)
            }
            (_, Body::Command(Command::Launch(launch))) if self.is_cooperative() => launch
                .check_cooperative()
                .map_err(|_| MismatchKind::Parameters),
            _ => Ok(()),
        }
    }

    /// The node keeps its handle and whether it is enabled, and so do those in a child graph.
    pub(super) fn update(&mut self, new: NodeSpec<Plan>) {
        self.spec.copy = new.copy;
        match (&mut self.spec.body, new.body) {
            (Body::Child(old), Body::Child(new)) => {
                let partners = old.check_update(&new);
                old.update(new, partners.expect("it was checked with its parent"));
            }
            (old, new) => *old = new,
        }
    }
}
