//! Stream capture: commands become nodes of a graph, and events become its edges.
//!
//! All captures are under one lock. While none is open, their rules cost a call one load.

mod rules;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

pub use rules::{
    admit_device_wait, admit_event_wait, admit_stream_wait, admit_synchronous_work,
    admit_unloading, admit_unsafe_call, admit_work, check_pool_allocation, check_unsafe_call,
    is_capturing, refuse_in_capture,
};

use super::copy::CopyJob;
use super::graph::{Body, CopyForm, Graph, NodeSpec};
use super::{Command, Error, Event, Result, Stream, Thread, bail, error};
use crate::abi;
use crate::lock::{Mutex, rank};

/// Which threads a capture forbids the calls that are unsafe during it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CaptureMode {
    Global,
    ThreadLocal,
    Relaxed,
}

struct Capture {
    id: u64,
    mode: CaptureMode,
    /// The thread that began it.
    thread: u64,
    graph: Arc<Graph>,
    /// Whether the graph was made for the capture, rather than given by the program.
    owns_graph: bool,
    /// Why it can no longer succeed.
    invalidated: Option<Error>,
    /// The stream on which it began, then those that have joined.
    members: Vec<Member>,
    /// The nodes that streams other than the first have added.
    forked_nodes: Vec<u64>,
}

struct Member {
    stream: Arc<Stream>,
    /// What the stream's next node depends on.
    frontier: Vec<u64>,
}

/// What a program can ask about a stream's capture.
pub struct CaptureInfo {
    pub id: u64,
    pub is_valid: bool,
    pub graph: u64,
    /// Valid until the stream's next command.
    pub dependencies: *const [u64],
}

static CAPTURES: Mutex<Vec<Capture>, rank::Captures> = Mutex::new(Vec::new());
/// Changed under the lock. A program that orders a call after the start of a capture orders this
/// store too.
static IS_ANY_OPEN: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn is_any_open() -> bool {
    IS_ANY_OPEN.load(Ordering::Relaxed)
}

/// A number that no other thread has had. An address would pass to a later thread.
fn identity(thread: &Thread) -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    *(thread.capture_identity).get_or_init(|| COUNT.fetch_add(1, Ordering::Relaxed))
}

/// The indices of the capture that `stream` is in, and of its membership.
fn find(captures: &[Capture], stream: &Stream) -> Option<(usize, usize)> {
    let member_of = |capture: &Capture| {
        capture
            .members
            .iter()
            .position(|member| member.stream.id() == stream.id())
    };
    captures
        .iter()
        .enumerate()
        .find_map(|(index, capture)| Some((index, member_of(capture)?)))
}

fn not_capturing() -> Error {
    error!(hipErrorIllegalState, "the stream is not capturing")
}

impl Capture {
    /// Keeps the first cause, and gives `error` back.
    fn invalidate(&mut self, error: Error) -> Error {
        self.invalidated.get_or_insert_with(|| error.clone());
        error
    }

    fn check_valid(&self) -> Result<()> {
        let Some(first) = &self.invalidated else {
            return Ok(());
        };
        bail!(
            hipErrorStreamCaptureInvalidated,
            "the capture failed earlier: {}",
            first.cause().unwrap_or_default()
        )
    }

    fn join(&mut self, stream: &Arc<Stream>, frontier: Vec<u64>) {
        stream.in_capture.store(true, Ordering::Relaxed);
        self.members.push(Member {
            stream: Arc::clone(stream),
            frontier,
        });
    }

    fn add(&mut self, member: usize, command: &Command<'_>) -> Result<()> {
        if let Command::Record {
            event,
            external: false,
        } = command
        {
            self.check_valid()?;
            event.set_captured(self.id, self.members[member].frontier.clone());
            return Ok(());
        }
        self.add_node(member, |graph, frontier| {
            Ok((graph.add_command(command, frontier)?, ()))
        })
    }

    fn add_node<T>(
        &mut self,
        member: usize,
        add: impl FnOnce(&Graph, &[u64]) -> Result<(u64, T)>,
    ) -> Result<T> {
        self.check_valid()?;
        let frontier = &mut self.members[member].frontier;
        let (node, result) = add(&self.graph, frontier)?;
        frontier.clear();
        frontier.push(node);
        if member > 0 {
            self.forked_nodes.push(node);
        }
        Ok(result)
    }

    /// A wait for an event from outside the capture is no part of the graph, and holds back what the
    /// stream does after the capture. It is refused where it looks like an edge that was meant.
    fn admit_outside_wait(&self, event: &Event) -> Result<()> {
        self.check_valid()?;
        let is_its_stream = |member: &Member| event.was_recorded_on(&member.stream);
        if abi::rules().captures.isolates && self.members.iter().any(is_its_stream) {
            bail!(
                hipErrorStreamCaptureIsolation,
                "the event was recorded on a capturing stream, before the capture"
            );
        }
        Ok(())
    }

    /// Work that a joined stream added must lead back to the first stream.
    fn check_joined(&self) -> Result<()> {
        if self.forked_nodes.is_empty() {
            return Ok(());
        }
        let ends: HashSet<u64> = self.graph.leaves().into_iter().collect();
        let is_loose = |node| ends.contains(node) && !self.members[0].frontier.contains(node);
        if self.forked_nodes.iter().any(is_loose) {
            bail!(
                hipErrorStreamCaptureUnjoined,
                "a stream joined the capture, and was not waited for"
            );
        }
        Ok(())
    }
}

/// Takes a capture out of the list and frees its streams.
fn close(captures: &mut Vec<Capture>, index: usize) -> Capture {
    let capture = captures.remove(index);
    IS_ANY_OPEN.store(!captures.is_empty(), Ordering::Relaxed);
    for member in &capture.members {
        member.stream.in_capture.store(false, Ordering::Relaxed);
    }
    capture
}

/// It may run destructors of user objects, so no lock may be held.
fn abandon(capture: Capture) {
    if capture.owns_graph {
        capture.graph.discard();
    }
}

/// Begins a capture: into a new graph, or into a graph behind some of its nodes.
pub fn begin(
    thread: &Thread,
    stream: &Arc<Stream>,
    mode: CaptureMode,
    into: Option<(Arc<Graph>, &[u64])>,
) -> Result<()> {
    static IDS: AtomicU64 = AtomicU64::new(1);
    if stream.is_null() {
        bail!(
            hipErrorStreamCaptureUnsupported,
            "the null stream cannot capture"
        );
    }
    let mut captures = CAPTURES.lock();
    if find(&captures, stream).is_some() {
        bail!(hipErrorIllegalState, "the stream is capturing already");
    }
    let owns_graph = into.is_none();
    let (graph, frontier) =
        into.map_or_else(|| Graph::create().map(|graph| (graph, &[][..])), Ok)?;
    graph.check_nodes(frontier)?;
    let mut capture = Capture {
        id: IDS.fetch_add(1, Ordering::Relaxed),
        mode,
        thread: identity(thread),
        graph,
        owns_graph,
        invalidated: None,
        members: Vec::new(),
        forked_nodes: Vec::new(),
    };
    capture.join(stream, frontier.to_vec());
    captures.push(capture);
    IS_ANY_OPEN.store(true, Ordering::Relaxed);
    Ok(())
}

/// Ends the capture that began on `stream`, and gives its graph. One that has failed ends too.
/// Unless the graph is `wanted`, one that was made for the capture is destroyed.
pub fn end(thread: &Thread, stream: &Stream, wanted: bool) -> Result<u64> {
    let mut captures = CAPTURES.lock();
    let (index, member) = find(&captures, stream).ok_or_else(|| {
        let rules = &abi::rules().captures;
        not_capturing().with_code(match stream.is_null() {
            true => rules.end_of_null_stream,
            false => rules.end_of_idle_stream,
        })
    })?;
    if member > 0 {
        bail!(
            hipErrorStreamCaptureUnmatched,
            "the capture began on another stream"
        );
    }
    if captures[index].mode != CaptureMode::Relaxed && captures[index].thread != identity(thread) {
        bail!(
            hipErrorStreamCaptureWrongThread,
            "the capture began on another thread"
        );
    }
    let capture = close(&mut captures, index);
    drop(captures);
    let result = capture
        .check_valid()
        .and_then(|()| capture.check_joined())
        .map(|()| capture.graph.handle());
    if result.is_err() || !wanted {
        abandon(capture);
    }
    result
}

/// Takes a destroyed stream out of its capture. If the capture began on it, that is the end.
pub(super) fn leave(stream: &Stream) {
    if !stream.in_capture.load(Ordering::Relaxed) {
        return;
    }
    let mut captures = CAPTURES.lock();
    match find(&captures, stream) {
        Some((index, 0)) => {
            let capture = close(&mut captures, index);
            drop(captures);
            abandon(capture);
        }
        Some((index, member)) => drop(captures[index].members.remove(member)),
        None => {}
    }
}

/// Gives whether `command` went into a capture, and so is not to run.
pub(super) fn intercept(stream: &Arc<Stream>, command: &Command<'_>) -> Result<bool> {
    if let Command::Wait { event, .. } = command
        && wait_for_captured(stream, event)?
    {
        return Ok(true);
    }
    if !admit_work(stream)? {
        return Ok(false);
    }
    let mut captures = CAPTURES.lock();
    let Some((index, member)) = find(&captures, stream) else {
        return Ok(false);
    };
    match command {
        Command::Wait {
            event,
            external: false,
        } => captures[index].admit_outside_wait(event).map(|()| false),
        _ => captures[index].add(member, command).map(|()| true),
    }
}

/// If `stream` is capturing, has `add` put a node that holds no command behind the stream's last.
/// It gives the node's handle, and a result.
#[inline]
pub fn add_node<T>(
    stream: &Stream,
    add: impl FnOnce(&Graph, &[u64]) -> Result<(u64, T)>,
) -> Result<Option<T>> {
    if !admit_work(stream)? {
        return Ok(None);
    }
    let mut captures = CAPTURES.lock();
    let added =
        find(&captures, stream).map(|(index, member)| captures[index].add_node(member, add));
    added.transpose()
}

/// Adds `job` as a node that knows the form and the direction of its call. Gives whether `stream`
/// was capturing.
#[cold]
pub fn add_copy(stream: &Stream, job: CopyJob, call: (CopyForm, usize)) -> Result<bool> {
    let spec = NodeSpec {
        copy: Some(call),
        ..Body::Command(Command::Copy(job)).into()
    };
    let added = add_node(stream, |graph, frontier| {
        Ok((graph.add(spec, frontier)?, ()))
    });
    Ok(added?.is_some())
}

/// If `event` was last recorded in a capture that is open, has `stream` wait for it in there.
fn wait_for_captured(stream: &Arc<Stream>, event: &Event) -> Result<bool> {
    let Some((id, nodes)) = event.captured() else {
        return Ok(false);
    };
    let mut captures = CAPTURES.lock();
    let Some(index) = captures.iter().position(|capture| capture.id == id) else {
        return Ok(false);
    };
    captures[index].check_valid()?;
    match find(&captures, stream) {
        Some((own, member)) if own == index => {
            extend_frontier(&mut captures[index].members[member], &nodes)
        }
        Some((own, _)) => {
            let merge = error!(
                hipErrorStreamCaptureMerge,
                "the event belongs to another capture"
            );
            let merge = captures[own].invalidate(merge);
            return Err(captures[index].invalidate(merge));
        }
        None if stream.is_null() => {
            let code = abi::rules().captures.null_stream_join;
            bail!({ code }, "the null stream cannot join a capture");
        }
        None => captures[index].join(stream, nodes),
    }
    Ok(true)
}

fn extend_frontier(member: &mut Member, nodes: &[u64]) {
    for node in nodes {
        if !member.frontier.contains(node) {
            member.frontier.push(*node);
        }
    }
}

/// Adds `nodes` to what the stream's next node depends on, or with `replace` makes it those alone.
pub fn update_dependencies(stream: &Stream, nodes: Vec<u64>, replace: bool) -> Result<()> {
    let mut captures = CAPTURES.lock();
    let (index, member) = find(&captures, stream).ok_or_else(not_capturing)?;
    let capture = &mut captures[index];
    capture.check_valid()?;
    capture.graph.check_nodes(&nodes)?;
    if replace {
        capture.members[member].frontier.clear();
    }
    extend_frontier(&mut capture.members[member], &nodes);
    Ok(())
}

/// The capture that `stream` is in.
pub fn info(stream: &Stream) -> Result<Option<CaptureInfo>> {
    if !is_any_open() {
        return Ok(None);
    }
    let captures = CAPTURES.lock();
    if stream.is_null()
        && abi::rules().captures.guards_null_stream_status
        && captures
            .iter()
            .any(|capture| capture.blocks_null_stream_of(stream.device()))
    {
        bail!(
            hipErrorStreamCaptureImplicit,
            "a stream that takes turns with the null stream is capturing"
        );
    }
    Ok(find(&captures, stream).map(|(index, member)| {
        let capture = &captures[index];
        CaptureInfo {
            id: capture.id,
            is_valid: capture.invalidated.is_none(),
            graph: capture.graph.handle(),
            dependencies: capture.members[member].frontier.as_slice(),
        }
    }))
}

/// Whether a capture is adding to `graph`.
pub(super) fn is_open_on(graph: &Arc<Graph>) -> bool {
    is_any_open()
        && CAPTURES
            .lock()
            .iter()
            .any(|capture| Arc::ptr_eq(&capture.graph, graph))
}
