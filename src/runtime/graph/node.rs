//! The nodes of a graph, and their handles.

use std::any::Any;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::memory::MemoryNode;
use super::{Graph, Plan};
use crate::abi::hipError_t;
use crate::runtime::handle::{Kind, Object, Table};
use crate::runtime::{Command, Result, bail, error};

/// What a node does. `Child` is a [`Graph`] inside a graph, and a [`Plan`] everywhere else.
pub enum Body<Child> {
    Command(Command<'static>),
    /// Only orders others: an empty node, or one of another type that has nothing to do.
    Idle(NodeKind),
    Memory(MemoryNode),
    Child(Child),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeKind {
    Kernel,
    Copy,
    Fill,
    Host,
    Child,
    Empty,
    EventWait,
    EventRecord,
    Values,
    Allocate,
    Free,
    SignalSemaphores,
    WaitSemaphores,
}

impl<Child> Body<Child> {
    pub fn kind(&self) -> NodeKind {
        let command = match self {
            Self::Command(command) => command,
            Self::Idle(kind) => return *kind,
            Self::Child(_) => return NodeKind::Child,
            Self::Memory(MemoryNode::Allocate(_)) => return NodeKind::Allocate,
            Self::Memory(_) => return NodeKind::Free,
        };
        match command {
            Command::Launch(_) => NodeKind::Kernel,
            Command::Copy { .. } | Command::Write { .. } => NodeKind::Copy,
            Command::Fill { .. } => NodeKind::Fill,
            Command::Host(_) => NodeKind::Host,
            Command::Wait { .. } => NodeKind::EventWait,
            Command::Record { .. } => NodeKind::EventRecord,
            Command::Value(_) | Command::Values(_) => NodeKind::Values,
            Command::Replay(_) => NodeKind::Child,
        }
    }

    pub fn check_kind(&self, wanted: NodeKind) -> Result<()> {
        if self.kind() != wanted {
            bail!(
                hipErrorInvalidValue,
                "the node's type is {:?}, not {wanted:?}",
                self.kind()
            );
        }
        Ok(())
    }
}

impl Body<Arc<Graph>> {
    pub(super) fn discard(self) {
        if let Self::Child(child) = self {
            child.discard();
        }
    }
}

#[derive(Clone, Copy)]
pub enum CopyForm {
    Linear,
    Shaped,
    FromSymbol,
    ToSymbol,
}

/// All that a program gives to make or change a node.
pub struct NodeSpec<Child> {
    pub body: Body<Child>,
    /// The parameters in the program's own form, where the command alone cannot give them back.
    pub stated: Option<Arc<dyn Any + Send + Sync>>,
    /// For a copy: the form of its call, and the number that was given as its direction.
    pub copy: Option<(CopyForm, usize)>,
    /// Whether, as an update, it may have another direction than the copy that it replaces.
    pub may_change_direction: bool,
}

impl<Child> From<Body<Child>> for NodeSpec<Child> {
    fn from(body: Body<Child>) -> Self {
        Self {
            body,
            stated: None,
            copy: None,
            may_change_direction: false,
        }
    }
}

/// Only `cooperative` changes how a kernel node runs; the others are hints.
#[derive(Clone, Copy, Default)]
pub struct KernelAttributes {
    /// The policy for the cache, of a window that is always empty.
    pub window_base: usize,
    pub window_bytes: usize,
    pub hit: u32,
    pub hit_ratio: f32,
    pub miss: u32,
    pub cooperative: i32,
    pub priority: i32,
    /// The id of the one that was set last, which alone can be read; or 0.
    pub in_use: usize,
}

pub struct NodeData {
    pub spec: NodeSpec<Arc<Graph>>,
    pub attributes: Option<Box<KernelAttributes>>,
    /// Memory that the program has been given pointers into, which must last as long as the node.
    pub lent: Option<Box<dyn Any + Send>>,
    pub dependencies: SmallVec<[u64; 2]>,
    pub dependents: SmallVec<[u64; 2]>,
    /// The node that this was copied from, or 0.
    pub(super) original: u64,
}

impl NodeData {
    /// Whether a launch is cooperative becomes an attribute, which outlasts new parameters.
    pub(super) fn new(mut spec: NodeSpec<Arc<Graph>>) -> Self {
        let cooperative = match &mut spec.body {
            Body::Command(Command::Launch(launch)) => launch.cooperative.take(),
            _ => None,
        };
        let attributes = cooperative.map(|_| {
            Box::new(KernelAttributes {
                cooperative: 1,
                ..KernelAttributes::default()
            })
        });
        Self {
            spec,
            attributes,
            lent: None,
            dependencies: SmallVec::new(),
            dependents: SmallVec::new(),
            original: 0,
        }
    }
}

/// What a node's handle leads to: the graph that has the node.
pub struct Node(Weak<Graph>);

impl Object for Node {
    const KIND: Kind = Kind::GraphNode;
    const NAME: &str = "graph node";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<Node> = Table::new();
        &TABLE
    }

    fn stale_code() -> hipError_t {
        hipError_t::hipErrorInvalidValue
    }
}

impl Node {
    pub(super) fn of(graph: Weak<Graph>) -> Self {
        Self(graph)
    }

    fn graph(handle: u64) -> Result<Arc<Graph>> {
        let graph = Self::get(handle)?.0.upgrade();
        graph.ok_or_else(|| {
            error!(
                hipErrorInvalidValue,
                "the graph of node {handle:#x} was destroyed"
            )
        })
    }

    pub fn with<R>(handle: u64, use_it: impl FnOnce(&mut NodeData) -> Result<R>) -> Result<R> {
        Self::graph(handle)?.with_node(handle, use_it)
    }

    pub fn destroy(handle: u64) -> Result<()> {
        Self::graph(handle)?.remove(handle)
    }

    /// Gives a node new parameters of its own type.
    pub fn set(handle: u64, spec: NodeSpec<Plan>) -> Result<()> {
        let graph = Self::graph(handle)?;
        let mut spec = graph.adopt(spec)?;
        let result = graph.with_node(handle, |node| {
            node.spec.body.check_kind(spec.body.kind())?;
            std::mem::swap(&mut node.spec, &mut spec);
            Ok(())
        });
        spec.body.discard();
        result
    }
}
