//! A graph that is ready to launch.

use std::sync::Arc;

use parking_lot::Mutex;

use super::plan::PlannedNode;
use super::program::Program;
use super::user_object::References;
use super::{Body, Mismatch, Node, NodeKind, NodeSpec, Plan, program};
use crate::abi::{hipError_t, hipGraphInstantiateFlagAutoFreeOnLaunch};
use crate::queue::WaitMode;
use crate::runtime::handle::{Kind, Object, Table};
use crate::runtime::memory::budget::make_room_for_scratch;
use crate::runtime::stream::{Locked, Point, Tail};
use crate::runtime::{Command, Device, Result, Stream, bail, capture, error, workers};

pub struct ExecutableGraph {
    device: &'static Device,
    /// As the program gave them.
    pub flags: u64,
    state: Mutex<State>,
}

struct State {
    plan: Plan,
    /// `None` after a change. The next launch compiles into fresh memory, so launches that are
    /// under way keep their arguments.
    program: Option<Program>,
    /// Stands for this graph, to the allocation nodes that it has.
    user: Arc<()>,
    objects: References,
    /// The id of the stream of the last launch, and the end of that launch.
    last_launch: Option<(u64, Tail)>,
}

impl Object for ExecutableGraph {
    const KIND: Kind = Kind::ExecutableGraph;
    const NAME: &str = "executable graph";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<ExecutableGraph> = Table::new();
        &TABLE
    }

    fn stale_code() -> hipError_t {
        hipError_t::hipErrorInvalidValue
    }
}

impl State {
    fn program(&mut self, device: &'static Device) -> Result<&Program> {
        let program = self.program.take();
        let program =
            program.map_or_else(|| program::compile(&self.plan, device, &self.user), Ok)?;
        Ok(self.program.insert(program))
    }

    fn node(&mut self, handle: u64) -> Result<&mut PlannedNode> {
        Node::get(handle)?;
        let node = self.plan.find(handle);
        node.ok_or_else(|| {
            error!(
                hipErrorInvalidValue,
                "{handle:#x} is not a node of the instantiated graph"
            )
        })
    }

    fn switchable_node(&mut self, handle: u64) -> Result<&mut PlannedNode> {
        let node = self.node(handle)?;
        match node.spec.body.kind() {
            NodeKind::Kernel | NodeKind::Copy | NodeKind::Fill => Ok(node),
            other => bail!(
                hipErrorInvalidValue,
                "a node of type {other:?} cannot be disabled"
            ),
        }
    }

    /// Takes `objects` in place of those that it has, which earlier launches may still need.
    fn replace_objects(&mut self, objects: References) -> Result<Retired> {
        let needed_until = match &mut self.last_launch {
            Some((_, tail)) if !self.objects.is_empty() => tail.point()?,
            _ => Point::Passed,
        };
        Ok(Retired {
            objects: std::mem::replace(&mut self.objects, objects),
            needed_until,
        })
    }
}

struct Retired {
    objects: References,
    needed_until: Point,
}

impl Retired {
    /// Lets go of the objects once their launches have finished, with no further call. It may run
    /// their destructors, so no lock may be held.
    fn release(self) -> Result<()> {
        let Self {
            objects,
            needed_until,
        } = self;
        if needed_until.is_passed() {
            return Ok(());
        }
        workers::spawn(move || {
            let _ = needed_until.wait(WaitMode::Sleep);
            drop(objects);
        })
    }
}

impl ExecutableGraph {
    pub fn create(device: &'static Device, mut plan: Plan, flags: u64) -> Result<u64> {
        let mut state = State {
            objects: plan.take_objects(),
            plan,
            program: None,
            user: Arc::default(),
            last_launch: None,
        };
        state.program(device)?;
        Self::table().insert(Arc::new(Self {
            device,
            flags,
            state: Mutex::new(state),
        }))
    }

    /// Returns at once; launches that are under way go on.
    pub fn destroy(handle: u64) -> Result<()> {
        let graph = Self::table().remove(handle)?;
        let retired = graph.state.lock().replace_objects(References::default())?;
        retired.release()
    }

    /// Compiles what a change has left for the next launch.
    pub fn upload(&self) -> Result<()> {
        self.state.lock().program(self.device).map(drop)
    }

    /// Runs behind the stream's earlier work, and behind this graph's earlier launches. As after an
    /// asynchronous copy, pageable memory has been written on return.
    pub fn launch(&self, stream: &Arc<Stream>) -> Result<()> {
        capture::refuse_in_capture(stream)?;
        let mut written = Point::Passed;
        stream.serialized(self.device.serializes.kernels, || {
            let mut state = self.state.lock();
            let earlier = match &mut state.last_launch {
                Some((id, tail)) if *id != stream.id() => tail.point()?,
                _ => Point::Passed,
            };
            let program = state.program(self.device)?;
            make_room_for_scratch(stream.device(), program.scratch_bytes);
            let frees = match program.books.is_empty() {
                true => Vec::new(),
                false => program.books.admit(
                    stream,
                    self.flags & hipGraphInstantiateFlagAutoFreeOnLaunch != 0,
                )?,
            };
            let mut locked = stream.lock_for_work()?;
            locked.wait_for(earlier)?;
            frees
                .into_iter()
                .try_for_each(|free| locked.wait_for(free))?;
            let push = |locked: &mut Locked<'_>, commands: &[Command<'_>]| {
                commands
                    .iter()
                    .try_for_each(|command| match self.device.serializes.kernels.any() {
                        true => locked.push_marked(command),
                        false => locked.push_traced(command),
                    })
            };
            let (awaited, rest) = program.commands.split_at(program.awaited);
            let mut result = push(&mut locked, awaited).and_then(|()| {
                if !awaited.is_empty() {
                    written = locked.tail()?.point()?;
                }
                push(&mut locked, rest)
            });
            let tail = locked.tail()?;
            drop(locked);
            if result.is_ok() && !program.books.is_empty() {
                result = program.books.enter(stream);
            }
            state.last_launch = Some((stream.id(), tail));
            result
        })?;
        written.wait(self.device.wait_mode())
    }

    /// Gives the copy of the node `handle` new parameters of its own type, if `admit` lets the
    /// second body take the place of the first.
    pub fn set_node(
        &self,
        handle: u64,
        mut spec: NodeSpec<Plan>,
        admit: impl FnOnce(&Body<Plan>, &Body<Plan>) -> Result<()>,
    ) -> Result<()> {
        let mut state = self.state.lock();
        let node = state.node(handle)?;
        admit(&node.spec.body, &spec.body)?;
        if let Err(mismatch) = node.check_update(&spec) {
            let code = match (&node.spec.body, &spec.body) {
                (Body::Child(_), Body::Child(_)) => hipError_t::hipErrorUnknown,
                _ => hipError_t::hipErrorInvalidValue,
            };
            bail!({ code }, "the node cannot take this change: {mismatch:?}");
        }
        if let Body::Child(child) = &mut spec.body {
            state.objects.append(child.take_objects());
        }
        state.node(handle)?.update(spec);
        state.program = None;
        Ok(())
    }

    pub fn enabled(&self, handle: u64) -> Result<u32> {
        Ok(self.state.lock().switchable_node(handle)?.enabled)
    }

    /// 0 disables the node.
    pub fn set_enabled(&self, handle: u64, enabled: u32) -> Result<()> {
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.switchable_node(handle)?.enabled, enabled) != enabled {
            state.program = None;
        }
        Ok(())
    }

    /// Takes all parameters from `plan`. With a mismatch, nothing changes.
    pub fn update(&self, mut plan: Plan) -> Result<Option<Mismatch>> {
        let mut state = self.state.lock();
        let partners = match state.plan.check_update(&plan) {
            Ok(partners) => partners,
            Err(mismatch) => return Ok(Some(mismatch)),
        };
        let retired = state.replace_objects(plan.take_objects())?;
        state.plan.update(plan, partners);
        state.program = None;
        drop(state);
        retired.release().map(|()| None)
    }
}
