//! A graph as plain data, and whether one can take another's place.

use indexmap::IndexMap;
use smallvec::SmallVec;

use super::user_object::References;
use super::{Body, Hasher, KernelAttributes, NodeSpec};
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
    pub is_enabled: bool,
}

/// Why a graph cannot update an executable one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mismatch {
    pub kind: MismatchKind,
    /// The node of the new graph, or 0.
    pub node: u64,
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

    /// Nodes are paired in the order in which they were added.
    pub(super) fn check_update(&self, new: &Self) -> Result<(), Mismatch> {
        if self.nodes.len() != new.nodes.len() {
            return Err(Mismatch {
                kind: MismatchKind::Topology,
                node: 0,
            });
        }
        self.nodes
            .values()
            .zip(&new.nodes)
            .try_for_each(|(old, (&node, new))| {
                let (ours, theirs) = (&old.dependencies, &new.dependencies);
                let sorted = |list: &SmallVec<[usize; 2]>| {
                    let mut list = list.clone();
                    list.sort_unstable();
                    list
                };
                let has_same_edges = ours == theirs || sorted(ours) == sorted(theirs);
                let checked = match old.check_update(&new.spec.body) {
                    _ if !has_same_edges => Err(MismatchKind::Topology),
                    Ok(()) if old.is_cooperative() != new.is_cooperative() => {
                        Err(MismatchKind::Parameters)
                    }
                    checked => checked,
                };
                checked.map_err(|kind| Mismatch { kind, node })
            })
    }

    /// Takes the parameters of a plan that has passed the check.
    pub(super) fn update(&mut self, new: Self) {
        for (old, new) in self.nodes.values_mut().zip(new.nodes.into_values()) {
            old.update(new.spec.body);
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

    pub(super) fn check_update(&self, new: &Body<Plan>) -> Result<(), MismatchKind> {
        let places = |body: &Body<Plan>| match body {
            Body::Command(Command::Copy(job)) => {
                Some([job.to, job.from].map(|end| end.is_on_device()))
            }
            _ => None,
        };
        match (&self.spec.body, new) {
            (Body::Child(old), Body::Child(new)) => {
                old.check_update(new).map_err(|mismatch| mismatch.kind)
            }
            (old, new) if old.kind() != new.kind() => Err(MismatchKind::NodeType),
            (old, new) if places(old) != places(new) => Err(MismatchKind::Parameters),
            (_, Body::Command(Command::Launch(launch))) if self.is_cooperative() => launch
                .check_cooperative()
                .map_err(|_| MismatchKind::Parameters),
            _ => Ok(()),
        }
    }

    /// The node keeps its handle and whether it is enabled, and so do those in a child graph.
    pub(super) fn update(&mut self, new: Body<Plan>) {
        match (&mut self.spec.body, new) {
            (Body::Child(old), Body::Child(new)) => old.update(new),
            (old, new) => *old = new,
        }
    }
}
