//! A graph as plain data. Copies share all that neither has changed, so making one costs little.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::handles::Handles;
use super::order::breadth_first;
use super::shared_list::SharedList;
use super::user_object::References;
use super::{Body, KernelAttributes, NodeSpec};

/// A node has one index in the three lists. They are in the order in which the nodes were added.
#[derive(Clone, Default)]
pub struct Plan {
    /// Those of the graph that this was copied from.
    pub(super) handles: Handles,
    pub(super) specs: SharedList<NodeSpec>,
    pub(super) edges: SharedList<Edges>,
    /// Unless this is set, each node depends on the one before it and on no other, as when one
    /// stream is captured.
    pub(super) may_branch: bool,
    /// Of the nodes that have any, by handle.
    pub(super) attributes: FxHashMap<u64, KernelAttributes>,
    /// What the program last gave to enable a node, or with 0 to disable it, by handle.
    pub(super) enabled: FxHashMap<u64, u32>,
    /// The indices of the nodes whose bodies are plans.
    pub(super) children: Vec<usize>,
    pub(super) objects: References,
    /// Whether any of `handles` may have gone stale. A program that orders a call after the
    /// destruction of a node orders the store too.
    pub(super) has_lost_nodes: Arc<AtomicBool>,
}

/// Handles, in the order in which the edges were added.
#[derive(Clone)]
pub(super) struct Edges {
    pub dependencies: SmallVec<[u64; 2]>,
    pub dependents: SmallVec<[u64; 2]>,
}

impl Plan {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.handles.len()
    }

    /// For a handle that it is known to have.
    #[inline(always)]
    pub(super) fn index(&self, handle: u64) -> usize {
        self.handles.index_of(handle).expect("it is a node's")
    }

    /// The indices of the nodes that this one depends on.
    #[inline(always)]
    pub(super) fn dependencies(&self, index: usize) -> impl Iterator<Item = usize> {
        let handles = self.edges[index].dependencies.iter();
        handles.map(|&handle| self.index(handle))
    }

    #[inline]
    pub(super) fn is_cooperative(&self, index: usize) -> bool {
        !self.attributes.is_empty()
            && (self.attributes.get(&self.handles.at(index)))
                .is_some_and(|all| all.cooperative != 0)
    }

    #[inline]
    pub(super) fn enabled(&self, index: usize) -> u32 {
        match self.enabled.is_empty() {
            true => 1,
            false => *self.enabled.get(&self.handles.at(index)).unwrap_or(&1),
        }
    }

    pub(super) fn surely_has_live_handles(&self) -> bool {
        !self.has_lost_nodes.load(Ordering::Relaxed)
    }

    /// The plan of one of its `children`.
    pub(super) fn child_mut(&mut self, index: usize) -> &mut Self {
        match &mut self.specs[index].body {
            Body::Child(child) => child,
            _ => unreachable!("the node is listed as a child"),
        }
    }

    fn has(&self, handle: u64) -> bool {
        self.handles.index_of(handle).is_some() || self.child_with(handle).is_some()
    }

    fn child_with(&self, handle: u64) -> Option<usize> {
        self.children.iter().copied().find(
            |&index| matches!(&self.specs[index].body, Body::Child(child) if child.has(handle)),
        )
    }

    /// The plan that has the node `handle`, this or a child graph's, and its index there.
    #[inline]
    pub(super) fn find(&mut self, handle: u64) -> Option<(&mut Self, usize)> {
        let mut plan = self;
        loop {
            match plan.handles.index_of(handle) {
                Some(index) => return Some((plan, index)),
                None => plan = plan.child_mut(plan.child_with(handle)?),
            }
        }
    }

    /// Moves out its user objects, and those of its child graphs.
    pub(super) fn take_objects(&mut self) -> References {
        let mut all = std::mem::take(&mut self.objects);
        for index in self.children.clone() {
            all.append(self.child_mut(index).take_objects());
        }
        all
    }

    /// The indices of its nodes, each behind those that it depends on; `None` if there is a cycle.
    pub(super) fn order(&self) -> Option<Vec<usize>> {
        if !self.may_branch {
            return Some((0..self.len()).collect());
        }
        let mut missing = Vec::with_capacity(self.len());
        let all = self.edges.iter();
        all.for_each(|edges| missing.push(edges.dependencies.len()));
        breadth_first(missing, |index| {
            let handles = self.edges[index].dependents.iter();
            handles.map(|&handle| self.index(handle))
        })
    }
}
