//! A graph that is ready to launch.

use std::cell::Ref;
use std::sync::Arc;

use super::edits::{Edits, StatedSize};
use super::program::Program;
use super::update::Observer;
use super::user_object::References;
use super::{Body, Mismatch, Node, NodeKind, NodeSpec, Plan, checked, program};
use crate::abi::{hipError_t, hipGraphInstantiateFlagAutoFreeOnLaunch};
use crate::brief_lock::{BriefGuard, BriefLock, MappedBriefGuard};
use crate::lock::rank;
use crate::queue::{UncheckedPointers, WaitMode};
use crate::runtime::cache::Cached;
use crate::runtime::check;
use crate::runtime::handle::{Kind, Object, Table};
use crate::runtime::kernel::Meaning;
use crate::runtime::memory::budget::make_room_for_scratch;
use crate::runtime::stream::{Locked, Point, Tail};
use crate::runtime::{
    Command, Device, Launch, Result, Stream, Thread, bail, capture, error, workers,
};
use crate::trace;

pub struct ExecutableGraph {
    device: &'static Device,
    /// As the program gave them.
    pub flags: u64,
    /// `None` once it is destroyed, since threads may still remember it.
    state: BriefLock<Option<State>, rank::ExecutableGraph>,
}

struct State {
    plan: Plan,
    edits: Edits,
    /// `None` after a change that it could not take in place. A change of one node leaves it so
    /// until the next launch, or a series of them would take quadratic time.
    program: Option<Program>,
    /// Stands for this graph, to the allocation nodes that it has.
    user: Arc<()>,
    objects: References,
    /// The id of the stream of the last launch, and the end of that launch.
    last_launch: Option<(u64, Tail)>,
    timelines: checked::Timelines,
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
    #[inline(never)]
    fn apply_edits(&mut self) {
        self.edits.apply(&mut self.plan, |plan, index| {
            self.program
                .take_if(|program| !program.relaunch(plan, index));
        });
        self.publish();
    }

    #[inline]
    fn compile(&mut self, device: &'static Device) -> Result<()> {
        if self.program.is_none() {
            self.program = Some(Program::compile(&self.plan, device, &self.user)?);
        }
        Ok(())
    }

    /// Ends a change of the plan, which the program has followed or else was dropped for.
    #[inline(always)]
    fn publish(&mut self) {
        if let Some(program) = &mut self.program
            && !program.publish(&mut self.plan)
        {
            self.program = None;
        }
    }

    /// Launches the graph if that takes no more than copying its packets, behind a launch on the
    /// same stream.
    #[inline(always)]
    fn replay(&mut self, stream: &Arc<Stream>) -> Option<Result<()>> {
        let program = self.program.as_ref()?;
        let recording = program.only_recording(stream.device())?;
        let (_, tail) = self
            .last_launch
            .as_mut()
            .filter(|(id, _)| *id == stream.id())?;
        make_room_for_scratch(stream.device(), program.scratch_bytes);
        stream.send_directly(
            #[inline(always)]
            |sequence| {
                let result = sequence.replay(recording);
                *tail = Tail::Sent(sequence.clone());
                Ok(result?)
            },
        )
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

/// The plan that has the copy of the node `handle`, and the index of that copy.
#[inline(always)]
fn find(plan: &mut Plan, handle: u64) -> Result<(&mut Plan, usize)> {
    let found = plan.find(handle);
    if !matches!(&found, Some((plan, _)) if plan.surely_has_live_handles()) {
        Node::check(handle)?;
    }
    found.ok_or_else(|| {
        error!(
            hipErrorInvalidValue,
            "{handle:#x} is not a node of the instantiated graph"
        )
    })
}

fn find_switchable(plan: &mut Plan, handle: u64) -> Result<(&mut Plan, usize)> {
    let (plan, index) = find(plan, handle)?;
    match plan.specs[index].body.kind() {
        NodeKind::Kernel | NodeKind::Copy | NodeKind::Fill => Ok((plan, index)),
        other => bail!(
            hipErrorInvalidValue,
            "a node of type {other:?} cannot be disabled"
        ),
    }
}

/// Has `program` take each change of a node, and drops it if it cannot.
fn follower(program: &mut Option<Program>) -> impl Observer {
    |plan: &Plan, index, old: &Body, new: &Body| {
        program.take_if(|program| !program.replace(plan, index, old, new));
    }
}

struct Retired {
    objects: References,
    needed_until: Point,
}

impl Retired {
    /// Lets go of the objects once their launches have finished, with no further call. It may run
    /// their destructors, so no lock may be held.
    fn release(self) {
        let Self {
            objects,
            needed_until,
        } = self;
        if !needed_until.is_passed() {
            workers::drop_after(objects, move |_| {
                let _ = needed_until.wait(WaitMode::Sleep);
                true
            });
        }
    }
}

impl ExecutableGraph {
    pub fn create(device: &'static Device, mut plan: Plan, flags: u64) -> Result<u64> {
        let mut state = State {
            objects: plan.take_objects(),
            plan,
            edits: Edits::default(),
            program: None,
            user: Arc::default(),
            last_launch: None,
            timelines: checked::Timelines::default(),
        };
        state.compile(device)?;
        Self::table().insert(Arc::new(Self {
            device,
            flags,
            state: BriefLock::new(Some(state)),
        }))
    }

    /// As [`get`](Object::get), without a lock if the thread has used it lately.
    #[inline]
    pub fn resolve(thread: &Thread, handle: u64) -> Result<Cached<'_, Self>> {
        let epoch = Self::table().removals();
        thread.graphs.get(handle, epoch, || Self::get(handle))
    }

    /// As [`resolve`](Self::resolve), but only if the thread has used it lately.
    #[inline(always)]
    pub fn recall(thread: &Thread, handle: u64) -> Option<Ref<'_, Arc<Self>>> {
        thread.graphs.recall(handle, Self::table().removals())
    }

    /// The state, with all edits in its plan.
    #[inline(always)]
    fn lock(&self) -> Result<MappedBriefGuard<'_, State, rank::ExecutableGraph>> {
        let mut state = self.lock_to_edit()?;
        if state.edits.are_pending() {
            state.apply_edits();
        }
        Ok(state)
    }

    #[inline(always)]
    fn lock_to_edit(&self) -> Result<MappedBriefGuard<'_, State, rank::ExecutableGraph>> {
        BriefGuard::try_map(self.state.lock(), Option::as_mut).map_err(|_| {
            error!(
                hipErrorInvalidValue,
                "the executable graph has been destroyed"
            )
        })
    }

    /// Returns at once; launches that are under way go on.
    pub fn destroy(handle: u64) -> Result<()> {
        let state = Self::table().remove(handle)?.state.lock().take();
        state.map_or(Ok(()), |mut state| {
            let retired = state.replace_objects(References::default());
            // Nothing tells then when the launches have finished with the objects.
            let retired =
                retired.inspect_err(|_| std::mem::forget(std::mem::take(&mut state.objects)));
            retired.map(Retired::release)
        })
    }

    /// Compiles what a change has left for the next launch.
    pub fn upload(&self) -> Result<()> {
        self.lock()?.compile(self.device)
    }

    /// Runs behind the stream's earlier work, and behind this graph's earlier launches. As after an
    /// asynchronous copy, pageable memory has been written on return.
    #[inline(always)]
    pub fn launch(&self, stream: &Arc<Stream>) -> Result<()> {
        let replayed = self.lock()?.replay(stream);
        replayed.unwrap_or_else(|| self.launch_commands(stream))
    }

    #[inline(never)]
    fn launch_commands(&self, stream: &Arc<Stream>) -> Result<()> {
        capture::refuse_in_capture(stream)?;
        let (mut written, mut freed) = (Point::Passed, Vec::new());
        stream.serialized(self.device.serializes.kernels, || {
            let state = &mut *self.lock()?;
            let earlier = match &mut state.last_launch {
                Some((id, tail)) if *id != stream.id() => tail.point()?,
                _ => Point::Passed,
            };
            state.compile(self.device)?;
            let program = state.program.as_ref().expect("it has been compiled");
            let marks = self.device.serializes.kernels.any();
            make_room_for_scratch(stream.device(), program.scratch_bytes);
            let frees = match program.books.is_empty() {
                true => Vec::new(),
                false => program.books.admit(
                    stream,
                    self.flags & hipGraphInstantiateFlagAutoFreeOnLaunch != 0,
                )?,
            };
            let watched = if check::is_on() {
                Some(state.timelines.announce(&state.plan, stream)?)
            } else if marks || trace::is_active() {
                Some(program::one_by_one(&state.plan)?)
            } else {
                None
            };
            let mut locked = stream.lock_for_work()?;
            locked.wait_for(earlier)?;
            frees
                .into_iter()
                .try_for_each(|free| locked.wait_for(free))?;
            let push = |locked: &mut Locked<'_>, commands: &[Command<'_>]| {
                commands.iter().try_for_each(|command| match marks {
                    true => locked.push_marked(command),
                    false => locked.push_traced(command),
                })
            };
            let (awaited, rest) = match &watched {
                Some((commands, awaited)) => commands.split_at(*awaited),
                None => program.commands.split_at(program.awaited),
            };
            let mut result = push(&mut locked, awaited).and_then(|()| {
                if !awaited.is_empty() {
                    written = locked.tail()?.point()?;
                }
                push(&mut locked, rest)
            });
            let tail = locked.tail()?;
            drop(locked);
            if result.is_ok() && !program.books.is_empty() {
                result = program.books.enter(stream).map(|outside| freed = outside);
            }
            state.last_launch = Some((stream.id(), tail));
            result
        })?;
        if !freed.is_empty() {
            super::memory::free_outside(&freed, stream)?;
        }
        written.wait(self.device.wait_mode())
    }

    /// Gives the copy of the node `handle` new parameters of its own type, if `admit` lets the
    /// second body take the place of the first.
    pub fn set_node(
        &self,
        handle: u64,
        mut spec: NodeSpec,
        admit: impl FnOnce(&Body, &Body) -> Result<()>,
    ) -> Result<()> {
        let state = &mut *self.lock()?;
        if let Some(index) = state.plan.handles.index_of(handle) {
            state.edits.forget(index);
        }
        let (plan, index) = find(&mut state.plan, handle)?;
        let old = &plan.specs[index].body;
        admit(old, &spec.body)?;
        let partners = plan.check_node_update(index, &spec).map_err(|mismatch| {
            let code = match (old, &spec.body) {
                (Body::Child(_), Body::Child(_)) => hipError_t::hipErrorUnknown,
                _ => hipError_t::hipErrorInvalidValue,
            };
            error!({ code }, "the node cannot take this change: {mismatch:?}")
        })?;
        if let (Body::Child(child), Some(partners)) = (&mut spec.body, partners) {
            state.objects.append(child.take_objects());
            plan.child_mut(index)
                .update(child, &partners, &mut follower(&mut state.program));
        } else {
            follower(&mut state.program)(plan, index, old, &spec.body);
            plan.specs[index] = spec;
        }
        state.publish();
        Ok(())
    }

    /// As [`set_node`](Self::set_node) for a launch of whole blocks, and quicker if the node keeps
    /// its kernel.
    pub fn set_launch(&self, handle: u64, kernel: Meaning, new: &Launch<'_>) -> Result<()> {
        let mut guard = self.lock_to_edit()?;
        let State { plan, edits, .. } = &mut *guard;
        if let Some(index) = plan.handles.index_of(handle)
            && plan.surely_has_live_handles()
            && !plan.is_cooperative(index)
            && let Body::Command(Command::Launch(old)) = &plan.specs[index].body
            && Arc::ptr_eq(&old.kernel, &new.kernel)
        {
            edits.set(index, kernel, new);
            return Ok(());
        }
        drop(guard);
        let body = Body::Command(Command::Launch(new.to_kept()));
        self.set_node(handle, body.into(), |_, _| Ok(()))
    }

    /// As [`set_launch`](Self::set_launch), but only if the node has last been set to this kernel
    /// and size, and the graph is not locked.
    #[inline(always)]
    pub fn set_arguments(
        &self,
        handle: u64,
        kernel: impl FnOnce() -> Meaning,
        size: impl FnOnce() -> StatedSize,
        arguments: UncheckedPointers<'_>,
    ) -> Option<()> {
        let mut guard = self.state.try_lock()?;
        let State { plan, edits, .. } = guard.as_mut()?;
        let index = plan.handles.index_of(handle)?;
        if !plan.surely_has_live_handles() {
            return None;
        }
        edits.repeat(index, kernel, size, arguments)
    }

    pub fn enabled(&self, handle: u64) -> Result<u32> {
        let mut state = self.lock()?;
        let (plan, index) = find_switchable(&mut state.plan, handle)?;
        Ok(plan.enabled(index))
    }

    /// 0 disables the node.
    pub fn set_enabled(&self, handle: u64, enabled: u32) -> Result<()> {
        let state = &mut *self.lock()?;
        let (plan, index) = find_switchable(&mut state.plan, handle)?;
        if (plan.enabled(index) == 0) != (enabled == 0) {
            state.program = None;
        }
        plan.enabled.insert(handle, enabled);
        Ok(())
    }

    /// Takes all parameters from `plan`. With a mismatch, nothing changes.
    pub fn update(&self, mut plan: Plan) -> Result<Option<Mismatch>> {
        let mut guard = self.lock()?;
        let state = &mut *guard;
        let partners = match state.plan.check_update(&plan) {
            Ok(partners) => partners,
            Err(mismatch) => return Ok(Some(mismatch)),
        };
        state.edits = Edits::default();
        let retired = state.replace_objects(plan.take_objects())?;
        state
            .plan
            .update(&plan, &partners, &mut follower(&mut state.program));
        state.publish();
        // The update stands, so a failure is left for the next launch to report.
        let _ = state.compile(self.device);
        drop(guard);
        retired.release();
        Ok(None)
    }
}
