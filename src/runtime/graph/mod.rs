//! Graphs: nodes that hold commands, and edges that order them.
//!
//! A [`Graph`] is what a program edits, by handles. A [`Plan`] is a copy of one with no handles of
//! its own, from which clones, child graphs and executable graphs are made.

mod checked;
mod contents;
mod dot;
mod edits;
mod executable;
mod handles;
pub mod memory;
mod node;
mod order;
mod plan;
mod program;
mod schedule;
mod shared_list;
mod update;
mod user_object;

use std::sync::{Arc, OnceLock, Weak};

pub use edits::StatedSize;
pub use executable::ExecutableGraph;
pub use node::{Body, CopyForm, KernelAttributes, Node, NodeData, NodeKind, NodeSpec};
pub use plan::Plan;
pub(super) use program::Batch;
pub use update::{Mismatch, MismatchKind};
pub use user_object::UserObject;

use super::handle::{Kind, Object, Table};
use super::{Command, Error, Result, bail, capture, error};
use crate::abi::hipError_t;
use crate::lock::{Mutex, rank};
use contents::{Contents, check_distinct};
use memory::{MemoryNode, Request};
use plan::Edges;

/// Child graphs are walked by recursion.
const DEEPEST_NESTING: usize = 256;

pub struct Graph {
    handle: OnceLock<u64>,
    /// How many graphs it is inside of.
    depth: usize,
    /// What the handle of each of its nodes leads to.
    way_back: Weak<Self>,
    contents: Mutex<Contents, rank::Graph>,
}

impl Object for Graph {
    const KIND: Kind = Kind::Graph;
    const NAME: &str = "graph";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<Graph> = Table::new();
        &TABLE
    }

    fn stale_code() -> hipError_t {
        hipError_t::hipErrorInvalidValue
    }
}

impl Graph {
    pub fn create() -> Result<Arc<Self>> {
        Self::at_depth(0)
    }

    fn at_depth(depth: usize) -> Result<Arc<Self>> {
        if depth > DEEPEST_NESTING {
            bail!(
                hipErrorInvalidValue,
                "child graphs are nested over {DEEPEST_NESTING} deep"
            );
        }
        let graph = Arc::new_cyclic(|graph| Self {
            handle: OnceLock::new(),
            depth,
            way_back: Weak::clone(graph),
            contents: Mutex::default(),
        });
        let handle = Self::table().insert(Arc::clone(&graph))?;
        graph.handle.get_or_init(|| handle);
        Ok(graph)
    }

    pub fn handle(&self) -> u64 {
        self.handle.get().copied().unwrap_or_default()
    }

    pub fn destroy(handle: u64) -> Result<()> {
        let recode = |stale: Error| match handle {
            0 => stale,
            _ => stale.with_code(hipError_t::hipErrorIllegalState),
        };
        let graph = Self::get(handle).map_err(recode)?;
        if graph.depth > 0 || capture::is_open_on(&graph) {
            bail!(
                hipErrorIllegalState,
                "the graph belongs to a node or to an open capture"
            );
        }
        // Of several threads that get this far, one succeeds.
        Self::table().remove(handle).map_err(recode)?;
        graph.discard();
        Ok(())
    }

    /// Makes all its handles stale, and lets go of its user objects.
    pub(super) fn discard(&self) {
        let _ = Self::table().remove(self.handle());
        let contents = self.contents.lock().discard();
        contents.children.values().for_each(|child| child.discard());
    }

    /// A graph like this one, whose nodes remember which they were copied from.
    pub fn duplicate(&self) -> Result<Arc<Self>> {
        if self.contents.lock().has_memory_nodes {
            bail!(
                hipErrorNotSupported,
                "a graph that allocates or frees cannot be cloned"
            );
        }
        Self::build(self.plan(), 0)
    }

    fn build(plan: Plan, depth: usize) -> Result<Arc<Self>> {
        let graph = Self::at_depth(depth)?;
        graph.fill(plan).inspect_err(|_| graph.discard())?;
        Ok(graph)
    }

    fn fill(&self, plan: Plan) -> Result<()> {
        let specs = plan.specs.iter().map(|spec| self.add(spec.clone(), &[]));
        let handles = specs.collect::<Result<Vec<u64>>>()?;
        let contents = &mut *self.contents.lock();
        contents.check_nodes(&handles)?;
        let renamed = |original: &u64| handles[plan.index(*original)];
        for (handle, edges) in handles.iter().zip(plan.edges.iter()) {
            *contents.edges(*handle) = Edges {
                dependencies: edges.dependencies.iter().map(renamed).collect(),
                dependents: edges.dependents.iter().map(renamed).collect(),
            };
        }
        let attributes = plan.attributes.iter();
        contents.plan.attributes = attributes
            .map(|(node, all)| (renamed(node), *all))
            .collect();
        contents.copies = plan.handles.iter().zip(handles).collect();
        contents.plan.objects = plan.objects;
        Ok(())
    }

    /// Makes `spec` fit to be kept, and gives a child node's own graph.
    fn adopt(&self, spec: &mut NodeSpec) -> Result<Option<Arc<Self>>> {
        spec.may_change_direction = false;
        let Body::Child(plan) = &mut spec.body else {
            return Ok(None);
        };
        let child = Self::build(std::mem::take(plan), self.depth + 1)?;
        spec.body = Body::Idle(NodeKind::Child);
        Ok(Some(child))
    }

    pub fn add(&self, mut spec: NodeSpec, dependencies: &[u64]) -> Result<u64> {
        let child = self.adopt(&mut spec)?;
        let mut contents = self.contents.lock();
        match contents.new_handle(&self.way_back, dependencies) {
            Ok(handle) => {
                contents.children.extend(child.map(|child| (handle, child)));
                Ok(contents.insert(handle, spec, dependencies))
            }
            Err(error) => {
                drop(contents);
                child.inspect(|child| child.discard());
                Err(error)
            }
        }
    }

    /// As [`add`](Self::add), for what a stream captures.
    #[inline]
    pub(super) fn add_command(&self, command: &Command<'_>, dependencies: &[u64]) -> Result<u64> {
        let mut contents = self.contents.lock();
        let handle = contents.new_handle(&self.way_back, dependencies)?;
        let spec = Body::Command(command.to_kept()).into();
        Ok(contents.insert(handle, spec, dependencies))
    }

    /// Adds a node that allocates, and gives its handle and its address.
    pub fn add_allocation(&self, request: Request, dependencies: &[u64]) -> Result<(u64, usize)> {
        let contents = &mut *self.contents.lock();
        let handle = contents.new_handle(&self.way_back, dependencies)?;
        let plan = &contents.plan;
        let before = |node: u64| plan.edges[plan.index(node)].dependencies.as_slice();
        let arena = contents.arena.get_or_insert_default();
        let allocation = arena.allocate(request, dependencies, before)?;
        let (address, body) = (
            allocation.address,
            Body::Memory(MemoryNode::Allocate(allocation)),
        );
        Ok((contents.insert(handle, body.into(), dependencies), address))
    }

    pub fn add_free(&self, node: MemoryNode, dependencies: &[u64]) -> Result<u64> {
        let contents = &mut *self.contents.lock();
        let handle = contents.new_handle(&self.way_back, dependencies)?;
        if let MemoryNode::Free(allocation) = &node {
            let arena = contents.arena.get_or_insert_default();
            arena.free(allocation, handle)?;
        }
        Ok(contents.insert(handle, Body::Memory(node).into(), dependencies))
    }

    fn remove(&self, handle: u64) -> Result<()> {
        let (_spec, child) = self.contents.lock().remove(handle)?;
        child.inspect(|child| child.discard());
        Ok(())
    }

    fn set(&self, handle: u64, mut spec: NodeSpec) -> Result<()> {
        let mut unused = self.adopt(&mut spec)?;
        let mut contents = self.contents.lock();
        let result = contents.own_index(handle).and_then(|index| {
            contents.plan.specs[index]
                .body
                .check_kind(spec.body.kind())?;
            std::mem::swap(&mut contents.plan.specs[index], &mut spec);
            unused = (unused.take()).and_then(|child| contents.children.insert(handle, child));
            Ok(())
        });
        drop(contents);
        unused.inspect(|child| child.discard());
        result
    }

    /// Checks that `nodes` are different nodes of this graph.
    pub(super) fn check_nodes(&self, nodes: &[u64]) -> Result<()> {
        self.contents.lock().check_nodes(nodes)
    }

    /// Adds all of `edges`, or none. A cycle shows only when the graph is instantiated.
    pub fn add_edges(&self, edges: &[(u64, u64)]) -> Result<()> {
        let mut contents = self.contents.lock();
        check_distinct(edges.iter())?;
        for &(from, to) in edges {
            if contents.has_edge((from, to))? || from == to {
                bail!(
                    hipErrorInvalidValue,
                    "{to:#x} depends on {from:#x} already, or is that node"
                );
            }
        }
        edges.iter().for_each(|&edge| contents.link(edge));
        Ok(())
    }

    /// Removes all of `edges`, or none.
    pub fn remove_edges(&self, edges: &[(u64, u64)]) -> Result<()> {
        let mut contents = self.contents.lock();
        contents.check_edges_may_go()?;
        check_distinct(edges.iter())?;
        for &(from, to) in edges {
            if !contents.has_edge((from, to))? {
                bail!(hipErrorInvalidValue, "{to:#x} does not depend on {from:#x}");
            }
        }
        edges.iter().for_each(|&edge| contents.unlink(edge));
        Ok(())
    }

    fn nodes_where(&self, wanted: impl Fn(&Edges) -> bool) -> Vec<u64> {
        let plan = &self.contents.lock().plan;
        let nodes = plan.handles.iter().zip(plan.edges.iter());
        nodes
            .filter(|(_, edges)| wanted(edges))
            .map(|(handle, _)| handle)
            .collect()
    }

    pub fn nodes(&self) -> Vec<u64> {
        self.nodes_where(|_| true)
    }

    /// Its nodes, each behind those that it depends on.
    pub fn sorted_nodes(&self) -> Result<Vec<u64>> {
        let plan = &self.contents.lock().plan;
        let Some(order) = plan.order() else {
            bail!(hipErrorInvalidValue, "the graph has a cycle");
        };
        let handle = |index| plan.handles.at(index);
        Ok(order.into_iter().map(handle).collect())
    }

    pub fn roots(&self) -> Vec<u64> {
        self.nodes_where(|node| node.dependencies.is_empty())
    }

    pub(super) fn leaves(&self) -> Vec<u64> {
        self.nodes_where(|node| node.dependents.is_empty())
    }

    /// The node that was copied from `original`.
    pub fn copy_of(&self, original: u64) -> Result<u64> {
        let contents = self.contents.lock();
        let copy = contents.copies.get(&original).copied();
        let copy = copy.filter(|&copy| contents.plan.handles.index_of(copy).is_some());
        copy.ok_or_else(|| {
            error!(
                hipErrorInvalidValue,
                "the graph has no copy of node {original:#x}"
            )
        })
    }

    pub fn edges(&self) -> Vec<(u64, u64)> {
        let plan = &self.contents.lock().plan;
        let nodes = plan.handles.iter().zip(plan.edges.iter());
        nodes
            .flat_map(|(from, edges)| edges.dependents.iter().map(move |&to| (from, to)))
            .collect()
    }

    /// A copy of the graph as it is now.
    pub fn plan(&self) -> Plan {
        let contents = self.contents.lock();
        let mut plan = contents.plan.clone();
        for (&handle, child) in &contents.children {
            let index = plan.index(handle);
            plan.specs[index].body = Body::Child(Box::new(child.plan()));
            plan.children.push(index);
        }
        plan
    }
}
