//! Writing to a hardware queue: which fences a packet gets, and what is kept until it has passed.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use hsa_rs::SignalHandle;

use super::completion::{self, Completion, Source, Wake};
use super::hardware::HardwareQueue;
use super::kernarg_ring::KernargRing;
use super::packet::{Fences, Packet, Scope};
use super::packet_ring::PacketRing;
use super::progress::Progress;
use super::rhythm::Rhythm;
use super::{Dispatch, Mark, Recording, Result, kernarg_memory, wait};
use crate::brief_lock::BriefGuard;
use crate::lock::rank;

/// Only a marker tells that packets have passed, so one goes out when this much is kept for them.
const MOST_KEPT_BETWEEN_MARKERS: usize = 64;

/// The arguments of a long replay count for more, since they take more memory.
const LAUNCHES_THAT_COUNT_AS_ONE: usize = 64;

/// Markers are let go of in batches of this many at least, whose signals then miss the cache together.
const RETIRED_TOGETHER: usize = 16;

/// A signal that a barrier waits for, or the arguments of a replay.
type Kept = Arc<dyn Send + Sync>;

pub(super) struct State {
    packets: PacketRing,
    kernargs: KernargRing,
    progress: Progress,
    rhythm: Rhythm,
    /// Markers not yet known to be done, oldest first.
    markers: VecDeque<Arc<Completion>>,
    /// What packets use, each with the index after its last user, oldest first.
    kept: VecDeque<(u64, Kept)>,
    kept_since_marker: usize,
    /// Finished polled markers that nobody else holds, with their signals armed again.
    spare: Vec<Arc<Completion>>,
    /// Whether a barrier has waited for a copy engine or a peer since the last launch.
    acquire_owed: bool,
    /// The count of completions seen, as of the last launch.
    seen_count: u64,
}

impl State {
    pub fn new(packets: PacketRing, kernargs: KernargRing, progress: Progress) -> Self {
        Self {
            packets,
            kernargs,
            progress,
            rhythm: Rhythm::default(),
            markers: VecDeque::new(),
            kept: VecDeque::new(),
            kept_since_marker: 0,
            spare: Vec::new(),
            acquire_owed: true,
            seen_count: 0,
        }
    }

    /// The packets behind the last marker that is done, up to the first that is not.
    pub fn between_markers(&self) -> Range<u64> {
        let end_of = |marker: &Arc<Completion>| marker.position().map(|(_, end)| end);
        let done = self
            .markers
            .iter()
            .take_while(|marker| marker.is_done())
            .count();
        let start = self.markers.range(..done).next_back().and_then(end_of);
        start.unwrap_or(0)..self.markers.get(done).and_then(end_of).unwrap_or(u64::MAX)
    }

    /// Whether `count` packets and a milestone can go out on `queue`.
    #[inline(always)]
    fn has_room(&mut self, queue: &HardwareQueue, count: usize) -> bool {
        let count = count as u64 + 1;
        let end = self.packets.next_index() + count;
        self.progress.allows(end, || queue.finished()) && self.packets.has_room(count)
    }

    /// Whether the next launch must acquire at system scope, which it is then taken to do.
    #[inline]
    fn take_acquire(&mut self) -> bool {
        let seen_count = completion::seen_count();
        let is_owed = self.acquire_owed | (self.seen_count != seen_count);
        (self.acquire_owed, self.seen_count) = (false, seen_count);
        is_owed
    }
}

/// The right to write to a queue.
pub(super) struct Writer {
    queue: &'static HardwareQueue,
    state: BriefGuard<'static, State, rank::Queue>,
}

impl Writer {
    #[inline]
    pub fn new(queue: &'static HardwareQueue) -> Self {
        Self {
            queue,
            state: queue.state.lock(),
        }
    }

    #[inline]
    pub fn queue(&self) -> &'static HardwareQueue {
        self.queue
    }

    /// The index after the last packet.
    #[inline]
    pub fn end(&self) -> u64 {
        self.state.packets.next_index()
    }

    #[inline(always)]
    pub fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        if self.state.rhythm.expects_wait() {
            return self.dispatch_as_marker(dispatch);
        }
        self.dispatch_with(dispatch, None, 0, |_, _| ())
    }

    /// The launch goes out as an ordinary one if it cannot have a marker's signal.
    #[inline(never)]
    fn dispatch_as_marker(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        let packet = self.prepare(dispatch, None, 0, |_, _| ())?;
        match (!packet.has_signal()).then(|| self.new_marker(Mark::PLAIN)) {
            Some(Ok(marker)) => self.push_marker(packet.into_marker(marker.handle()), marker),
            _ => self.push(&[packet]),
        }
        let end = self.end();
        self.state.rhythm.note_guess(end);
        Ok(())
    }

    /// With a `signal` to lower, and `extra` bytes behind the arguments. `finish` gets both kinds
    /// of bytes, before the GPU does.
    #[inline(always)]
    pub fn dispatch_with(
        &mut self,
        dispatch: &Dispatch<'_>,
        signal: Option<SignalHandle>,
        extra: usize,
        finish: impl FnOnce(&mut [u8], &mut [u8]),
    ) -> Result<()> {
        let packet = self.prepare(dispatch, signal, extra, finish)?;
        self.push(&[packet]);
        Ok(())
    }

    /// Writes a launch's arguments, and gives the packet that has to be the next.
    #[inline(always)]
    fn prepare(
        &mut self,
        dispatch: &Dispatch<'_>,
        signal: Option<SignalHandle>,
        extra: usize,
        finish: impl FnOnce(&mut [u8], &mut [u8]),
    ) -> Result<Packet> {
        let (own_len, align) = dispatch.block();
        let len = own_len + extra + self.queue.flush_bytes;
        let packets = 1 + usize::from(signal.is_some());
        self.make_room(packets, move |kernargs| kernargs.has_room(len, align))?;
        let is_acquire_owed = self.state.take_acquire();
        let block = self.state.kernargs.take(len, align);
        let (arguments, behind) = block.bytes.split_at_mut(own_len);
        let (behind, spare) = behind.split_at_mut(extra);
        dispatch.write_arguments(arguments, &self.queue.arguments);
        finish(arguments, behind);
        if let Some(last) = spare.first_mut() {
            kernarg_memory::flush(last);
        }
        let acquire = if is_acquire_owed || block.signal.is_some() {
            Scope::System
        } else {
            self.queue.gpu.least_acquire()
        };
        let fences = Fences {
            acquire,
            release: Scope::Agent,
        };
        let (address, vacated) = (block.bytes.as_ptr().addr(), block.signal);
        // A packet has room for one signal.
        if let (Some(_), Some(vacated)) = (signal, vacated) {
            self.push(&[Packet::barrier(Fences::NONE, std::iter::empty(), vacated)]);
        }
        Ok(dispatch.packet(fences, address, signal.or(vacated).unwrap_or_default()))
    }

    /// Copies a recording's packets into the ring. The first piece is short, so that the GPU works
    /// while the rest is copied.
    pub fn replay(&mut self, recording: &Recording) -> Result<()> {
        const FIRST_PIECE: usize = 16;
        let longest_piece = self.state.progress.longest_piece().min(512);
        let (mut rest, mut piece_len) =
            (recording.packets.as_slice(), FIRST_PIECE.min(longest_piece));
        while !rest.is_empty() {
            let mut piece = rest
                .split_off(..piece_len.min(rest.len()))
                .unwrap_or_default();
            if !self.state.has_room(self.queue, piece.len()) {
                self.let_queue_drain(piece.len())?;
            }
            self.make_room(piece.len(), |_| true)?;
            if self.keep(&recording.arguments, piece.len()) {
                self.state.kept_since_marker +=
                    recording.packets.len() / LAUNCHES_THAT_COUNT_AS_ONE;
            }
            if self.state.take_acquire() {
                self.push(&[piece[0].with_system_acquire()]);
                piece = &piece[1..];
            }
            if !piece.is_empty() {
                self.push(piece);
            }
            piece_len = (piece_len * 4).min(longest_piece);
        }
        if self.state.kept_since_marker >= MOST_KEPT_BETWEEN_MARKERS {
            self.mark(&[], Mark::PLAIN)?;
        }
        Ok(())
    }

    /// Waits for room in naps that free several pieces each, which spares a long replay many short
    /// ones. Over two intervals of packets are unfinished, and outlast a nap at 0.3 µs each.
    #[cold]
    fn let_queue_drain(&mut self, count: usize) -> Result<()> {
        let nap = Duration::from_nanos(500) * self.state.progress.longest_piece() as u32;
        let queue = self.queue;
        BriefGuard::unlocked(&mut self.state, || {
            wait::nap_at_least(nap, || queue.state.lock().has_room(queue, count))
        })
    }

    /// Holds later packets back until all of `after` are done.
    pub fn barrier(&mut self, after: &[Arc<Completion>]) -> Result<()> {
        if self.state.kept_since_marker >= MOST_KEPT_BETWEEN_MARKERS {
            return self.mark(after, Mark::PLAIN).map(drop);
        }
        self.make_room(1, |_| true)?;
        self.await_all(after);
        let signals = after.iter().map(|completion| completion.handle());
        self.push(&[Packet::barrier(
            Fences::NONE,
            signals,
            SignalHandle::default(),
        )]);
        Ok(())
    }

    /// As [`barrier`](Self::barrier), then releases and signals.
    #[inline(never)]
    pub fn mark(&mut self, after: &[Arc<Completion>], mark: Mark) -> Result<Arc<Completion>> {
        self.make_room(1, |_| true)?;
        self.await_all(after);
        // Other queues of this GPU that wait for the marker rely on this acquire.
        let acquire = if self.state.acquire_owed {
            Scope::System
        } else {
            Scope::None
        };
        let release = if mark.releases {
            Scope::System
        } else {
            Scope::Agent
        };
        self.signalled_barrier(Fences { acquire, release }, after, mark)
    }

    /// Asks for an interrupt right behind the marker that ends at `end`, if that is the last
    /// packet. The new marker needs no fence to vouch for as much as that one `releases`.
    pub fn interrupt_after(&mut self, end: u64, releases: bool) -> Result<Option<Arc<Completion>>> {
        if self.end() != end || !self.state.has_room(self.queue, 1) {
            return Ok(None);
        }
        self.signalled_barrier(
            Fences::NONE,
            &[],
            Mark {
                releases,
                ..Mark::WAKING
            },
        )
        .map(Some)
    }

    /// A completion that covers and releases all packets below `end`: a marker in flight, or else
    /// a new one.
    #[inline]
    pub fn completion_of(&mut self, end: u64, mark: Mark) -> Result<Arc<Completion>> {
        if let Some(marker) = self.releasing_marker_from(end) {
            self.state.rhythm.note_answer(end);
            return Ok(marker);
        }
        let rhythm = &mut self.state.rhythm;
        rhythm.note_wait(rhythm.is_lone(end) && !mark.waking);
        self.mark(&[], mark)
    }

    /// The oldest marker in flight that covers and releases all packets below `end`.
    #[inline]
    fn releasing_marker_from(&self, end: u64) -> Option<Arc<Completion>> {
        let markers = &self.state.markers;
        let end_of = |marker: &Arc<Completion>| marker.position().map_or(0, |(_, at)| at);
        let first = match end_of(markers.back()?).cmp(&end) {
            Ordering::Less => return None,
            Ordering::Equal => markers.len() - 1,
            Ordering::Greater => markers.partition_point(|marker| end_of(marker) < end),
        };
        markers.range(first..).find(|it| it.releases()).cloned()
    }

    #[inline(always)]
    fn signalled_barrier(
        &mut self,
        fences: Fences,
        after: &[Arc<Completion>],
        mark: Mark,
    ) -> Result<Arc<Completion>> {
        let marker = self.new_marker(mark)?;
        let signals = after.iter().map(|completion| completion.handle());
        let packet = Packet::barrier(fences, signals, marker.handle());
        self.push_marker(packet, Arc::clone(&marker));
        let end = self.end();
        self.state.rhythm.note_marker(end);
        Ok(marker)
    }

    #[inline(always)]
    fn push_marker(&mut self, packet: Packet, marker: Arc<Completion>) {
        self.push(&[packet]);
        self.queue.note_marked();
        self.state.markers.push_back(marker);
        self.state.kept_since_marker = 0;
    }

    #[inline(always)]
    fn await_all(&mut self, after: &[Arc<Completion>]) {
        for completion in after {
            self.state.acquire_owed |= !completion.is_marker_of(self.queue.gpu);
            self.keep(completion, 1);
        }
    }

    /// Keeps `what` alive until the next `packets` packets have passed. Gives whether that took a
    /// new entry.
    fn keep(&mut self, what: &Arc<impl Send + Sync + 'static>, packets: usize) -> bool {
        let end = self.end() + packets as u64;
        if let Some((until, last)) = self.state.kept.back_mut()
            && std::ptr::addr_eq(Arc::as_ptr(last), Arc::as_ptr(what))
        {
            *until = end;
            return false;
        }
        self.state.kept.push_back((end, Arc::clone(what) as Kept));
        self.state.kept_since_marker += 1;
        true
    }

    #[inline(always)]
    fn new_marker(&mut self, mark: Mark) -> Result<Arc<Completion>> {
        // Looking at a signal that is still armed takes its cache line from the GPU.
        let state = &*self.state;
        let needs_spare = state.spare.is_empty() || mark.waking;
        if (needs_spare && state.markers.len() >= RETIRED_TOGETHER) || !state.kept.is_empty() {
            self.retire();
        }
        let source = Source::Queue {
            queue: self.queue,
            end: self.end() + 1,
            releases: mark.releases,
        };
        if mark.wake() == Wake::Polled
            && let Some(mut marker) = self.state.spare.pop()
            && let Some(unshared) = Arc::get_mut(&mut marker)
        {
            unshared.reuse(source);
            return Ok(marker);
        }
        Completion::new(self.queue.gpu, mark.wake(), source)
    }

    /// Lets go of the markers that are done, and of what the packets before them used.
    pub fn retire(&mut self) {
        let (state, mut passed) = (&mut *self.state, 0);
        let count = state.markers.iter().take_while(|it| it.has_fired()).count();
        // Seeing the last one that releases stands for seeing all before it.
        let mut fired = state.markers.range(..count);
        fired.rfind(|marker| marker.releases() && marker.is_done());
        for marker in state.markers.drain(..count) {
            passed = marker.position().map_or(passed, |(_, end)| end);
            if marker.wake() == Wake::Polled && Arc::strong_count(&marker) == 1 {
                marker.signal().rearm(1);
                state.spare.push(marker);
            }
        }
        while state.kept.pop_front_if(|(end, _)| *end <= passed).is_some() {}
    }

    #[inline(always)]
    fn push(&mut self, packets: &[Packet]) {
        self.queue.note_submitted(self.end(), packets);
        self.state.packets.push(packets);
    }

    /// Waits until `count` packets fit, and their arguments do.
    #[inline(always)]
    fn make_room(
        &mut self,
        count: usize,
        arguments_fit: impl Fn(&KernargRing) -> bool,
    ) -> Result<()> {
        let queue = self.queue;
        let has_room =
            move |state: &mut State| state.has_room(queue, count) && arguments_fit(&state.kernargs);
        if !has_room(&mut self.state) {
            self.wait_for_room(has_room)?;
        }
        if self.state.progress.is_due(self.end()) {
            self.send_milestone();
        }
        Ok(())
    }

    #[cold]
    fn send_milestone(&mut self) {
        let index = self.end();
        if let Some(signal) = self.state.progress.milestone(index, self.queue.finished()) {
            self.push(&[Packet::barrier(Fences::NONE, std::iter::empty(), signal)]);
        }
    }

    /// The GPU has a ring's worth of work, so there is no hurry, and other threads get the lock.
    #[cold]
    fn wait_for_room(&mut self, has_room: impl Fn(&mut State) -> bool) -> Result<()> {
        let lock = &self.queue.state;
        while !has_room(&mut self.state) {
            BriefGuard::unlocked(&mut self.state, || {
                wait::nap_until(|| has_room(&mut lock.lock()))
            })?;
        }
        Ok(())
    }
}
