//! The nodes of a graph.

use std::any::Any;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use super::memory::MemoryNode;
use super::{Graph, Plan, handles};
use crate::runtime::{Command, Result, bail};

/// What a node does.
#[derive(Clone)]
pub enum Body {
    Command(Command<'static>),
    /// Only orders others: an empty node, or one of another type that has nothing to do. Inside a
    /// [`Graph`], it also stands for a child graph.
    Idle(NodeKind),
    Memory(MemoryNode),
    Child(Box<Plan>),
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

impl Body {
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

#[derive(Clone, Copy)]
pub enum CopyForm {
    Linear,
    Shaped,
    FromSymbol,
    ToSymbol,
}

/// All that a program gives to make or change a node.
#[derive(Clone)]
pub struct NodeSpec {
    pub body: Body,
    /// The parameters in the program's own form, where the command alone cannot give them back.
    pub stated: Option<Arc<dyn Any + Send + Sync>>,
    /// For a copy: the form of its call, and the number that was given as its direction.
    pub copy: Option<(CopyForm, usize)>,
    /// Whether, as an update, it may have another direction than the copy that it replaces.
    pub may_change_direction: bool,
}

impl From<Body> for NodeSpec {
    #[inline(always)]
    fn from(body: Body) -> Self {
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

/// Memory that the program has been given pointers into, which must last as long as its node.
pub(super) type Lent = Option<Box<dyn Any + Send>>;

/// All that a graph knows of one node.
pub struct NodeData<'a> {
    pub spec: &'a NodeSpec,
    pub child: Option<&'a Arc<Graph>>,
    pub lent: &'a mut Lent,
    pub dependencies: &'a [u64],
    pub dependents: &'a [u64],
    pub(super) attributes: Entry<'a, u64, KernelAttributes>,
}

impl<'a> NodeData<'a> {
    pub fn attributes(self) -> &'a mut KernelAttributes {
        self.attributes.or_default()
    }
}

/// What can be done with a node's handle alone.
pub struct Node;

impl Node {
    pub fn check(handle: u64) -> Result<()> {
        let graph = handles::owner(handle)?;
        graph.contents.lock().own_index(handle).map(drop)
    }

    pub fn with<R>(handle: u64, use_it: impl FnOnce(NodeData<'_>) -> Result<R>) -> Result<R> {
        use_it(handles::owner(handle)?.contents.lock().node(handle)?)
    }

    /// Gives a node [stated](NodeSpec::stated) parameters that were not known when it was added.
    pub fn state(handle: u64, stated: Arc<dyn Any + Send + Sync>) -> Result<()> {
        let graph = handles::owner(handle)?;
        let mut contents = graph.contents.lock();
        let index = contents.own_index(handle)?;
        contents.plan.specs[index].stated = Some(stated);
        Ok(())
    }

    pub fn destroy(handle: u64) -> Result<()> {
        handles::owner(handle)?.remove(handle)
    }

    /// Gives a node new parameters of its own type.
    pub fn set(handle: u64, spec: NodeSpec) -> Result<()> {
        handles::owner(handle)?.set(handle, spec)
    }
}
