//! Work that runs in order, across hardware queues and copy engines.
//!
//! A sequence keeps a shared hardware queue only while it has packets in flight there. What its
//! next piece of work must wait for is kept on the host until that work arrives, so a wait costs
//! no packet if it has passed by then or is on the same queue.

use std::sync::Arc;

use hsa_rs::{Priority, Signal, SignalHandle};

use super::completion::Wake;
use super::hardware::HardwareQueue;
use super::masked::MaskedQueue;
use super::packet::BARRIER_DEPENDENCIES;
use super::writer::Writer;
use super::{Completion, Dispatch, Gpu, GridPlace, Recording, Result};

/// What is wanted of a completion.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mark {
    /// Whether it needs a timestamp, and so a marker of its own even behind no work.
    pub timed: bool,
    /// Whether a thread is going to sleep on it.
    pub waking: bool,
    /// Whether the work before it must be visible beyond this GPU's kernels.
    pub releases: bool,
}

impl Mark {
    /// The least that tells the host that work has finished.
    pub const PLAIN: Self = Self {
        timed: false,
        waking: false,
        releases: true,
    };
    pub const TIMED: Self = Self {
        timed: true,
        ..Self::PLAIN
    };
    pub const WAKING: Self = Self {
        waking: true,
        ..Self::PLAIN
    };

    pub(super) fn wake(self) -> Wake {
        if self.waking {
            Wake::Interrupt
        } else {
            Wake::Polled
        }
    }
}

/// A clone stands for the work so far, and can be asked for its completion later.
#[derive(Clone)]
pub struct Sequence {
    gpu: &'static Gpu,
    priority: Priority,
    /// A queue that this has to itself.
    own_queue: Option<Arc<MaskedQueue>>,
    /// The queue of the last packet.
    queue: Option<&'static HardwareQueue>,
    /// The index after the last packet; 0 when something in `after` vouches for that packet.
    end: u64,
    /// What the next work waits for, besides the last packet. Never more than one barrier takes.
    after: Vec<Arc<Completion>>,
}

impl Sequence {
    pub fn new(gpu: &'static Gpu, priority: Priority) -> Self {
        Self {
            gpu,
            priority,
            own_queue: None,
            queue: None,
            end: 0,
            after: Vec::new(),
        }
    }

    /// A sequence whose kernels run only on the compute units that have a bit in `mask`.
    pub fn with_unit_mask(gpu: &'static Gpu, mask: &[u32]) -> Result<Self> {
        let own_queue = Some(Arc::new(gpu.masked_queue(mask)?));
        Ok(Self {
            own_queue,
            ..Self::new(gpu, Priority::Normal)
        })
    }

    /// The queue on which this has packets that are not known to have finished.
    #[inline]
    fn busy_queue(&self) -> Option<&'static HardwareQueue> {
        self.queue.filter(|queue| !queue.has_finished(self.end))
    }

    /// Whether all its work is known to have finished.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.after.is_empty() && self.busy_queue().is_none()
    }

    #[inline]
    fn lock_queue(&mut self) -> Result<Writer> {
        if let Some(queue) = self.queue {
            let writer = queue.lock();
            if writer.end() == self.end || queue.is_idle() || !queue.has_finished(self.end) {
                return Ok(writer);
            }
        }
        self.change_queue()
    }

    #[cold]
    fn change_queue(&mut self) -> Result<Writer> {
        let writer = match &self.own_queue {
            Some(own) => own.queue().lock(),
            None => self.gpu.choose_queue(self.priority)?,
        };
        (self.queue, self.end) = (Some(writer.queue()), 0);
        Ok(writer)
    }

    /// Forgets the waits that a packet on `queue` need not name. A release that one of them still
    /// owes is covered by the one that this sequence then owes.
    #[inline(always)]
    fn prune_for(&mut self, queue: &HardwareQueue) {
        if !self.after.is_empty() {
            self.after
                .retain(|completion| !completion.is_on(queue) && !completion.is_done());
        }
    }

    /// Notes that the packet just written waits for all of `after`.
    #[inline]
    fn advance(&mut self, writer: &Writer) {
        self.end = writer.end();
        self.after.clear();
    }

    /// Has `write` add packets behind all that they must wait for.
    #[inline(always)]
    fn append(&mut self, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
        let mut writer = self.lock_queue()?;
        if !self.after.is_empty() {
            self.send_waits(&mut writer)?;
        }
        let result = write(&mut writer);
        self.end = writer.end();
        result
    }

    #[inline(never)]
    pub fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        self.append(
            #[inline(always)]
            |writer| writer.dispatch(dispatch),
        )
    }

    /// As [`dispatch`](Self::dispatch), for a launch that lowers `signal` when it ends.
    #[inline(never)]
    pub fn dispatch_signalled(
        &mut self,
        dispatch: &Dispatch<'_>,
        signal: SignalHandle,
    ) -> Result<()> {
        self.append(
            #[inline(always)]
            |writer| writer.dispatch_with(dispatch, Some(signal), 0, |_, _| ()),
        )
    }

    pub fn replay(&mut self, recording: &Recording) -> Result<()> {
        self.append(|writer| writer.replay(recording))
    }

    fn send_waits(&mut self, writer: &mut Writer) -> Result<()> {
        self.prune_for(writer.queue());
        if !self.after.is_empty() {
            writer.barrier(&self.after)?;
        }
        self.advance(writer);
        Ok(())
    }

    /// Has `start` give an engine of `engine` a copy of `len` bytes, with the signals that it must
    /// wait for and the one that it is to lower. They stay alive until then.
    #[inline(always)]
    pub fn copy(
        &mut self,
        engine: &'static Gpu,
        len: usize,
        start: impl FnOnce(&[SignalHandle], &Signal) -> hsa_rs::Result<()>,
    ) -> Result<()> {
        let before = self.completion(Mark::PLAIN)?;
        // Beside such a copy an interrupt costs nothing, and it spares a waiting thread many naps.
        const LONG_COPY: usize = 8 << 20;
        let wake = if len >= LONG_COPY {
            Wake::Interrupt
        } else {
            Wake::Polled
        };
        self.go_on_after(engine.copy(before, wake, start)?)
    }

    /// Runs `kernel` on the cooperative queue, right behind the launch that sets up its barrier.
    pub fn dispatch_cooperatively(
        &mut self,
        set_up: Option<&Dispatch<'_>>,
        kernel: &Dispatch<'_>,
        place: Option<GridPlace>,
    ) -> Result<()> {
        let before = self.completion(Mark::PLAIN)?;
        self.go_on_after(self.gpu.run_cooperatively(before, set_up, kernel, place)?)
    }

    /// `done` is the end of work elsewhere, which waits for all work so far.
    #[inline(always)]
    fn go_on_after(&mut self, done: Arc<Completion>) -> Result<()> {
        self.end = 0;
        self.after.clear();
        if !done.belongs_to(self.gpu) {
            return self.wait_for_other_gpu(done);
        }
        self.after.push(done);
        Ok(())
    }

    /// Holds later work back until `completion` is done.
    pub fn wait_for(&mut self, completion: Arc<Completion>) -> Result<()> {
        if !completion.belongs_to(self.gpu) {
            return self.wait_for_other_gpu(completion);
        }
        let covers = |a: &Arc<Completion>, b: &Arc<Completion>| Arc::ptr_eq(a, b) || a.follows(b);
        if self.after.iter().any(|known| covers(known, &completion)) {
            return Ok(());
        }
        self.after.retain(|known| !covers(&completion, known));
        self.add_wait(completion)
    }

    /// The wait goes out at once, so that synchronising this GPU covers it.
    fn wait_for_other_gpu(&mut self, completion: Arc<Completion>) -> Result<()> {
        let mut theirs = Self::new(completion.gpu(), Priority::Normal);
        // A release that is owed goes on the marker's own queue, unless other work is in the way.
        match completion.position() {
            Some((queue, end)) if completion.owes_release() && queue.submitted() == end => {
                (theirs.queue, theirs.end) = (Some(queue), end);
            }
            _ => theirs.after.push(completion),
        }
        let Some(released) = theirs.completion(Mark::PLAIN)? else {
            return Ok(());
        };
        self.add_wait(released)?;
        self.flush()
    }

    fn add_wait(&mut self, completion: Arc<Completion>) -> Result<()> {
        if self.after.len() == BARRIER_DEPENDENCIES {
            self.flush()?;
        }
        self.after.push(completion);
        Ok(())
    }

    /// Sends the waits now, as a packet that stands for them and for any release that they owe.
    fn flush(&mut self) -> Result<()> {
        let mut writer = self.lock_queue()?;
        writer.barrier(&self.after)?;
        self.advance(&writer);
        Ok(())
    }

    /// One completion for all work so far, or `None` if that has finished. Unless it is timed or
    /// does not release, asking again gives the same one, and sends nothing.
    pub fn completion(&mut self, mark: Mark) -> Result<Option<Arc<Completion>>> {
        if !self.after.is_empty() {
            self.after
                .retain(|completion| !completion.is_done() || completion.owes_release());
        }
        match (self.busy_queue(), self.after.as_slice()) {
            _ if mark.timed => {}
            (None, []) => return Ok(None),
            (None, [only]) if !only.owes_release() => return Ok(Some(Arc::clone(only))),
            (Some(queue), []) if mark.releases => {
                return queue.completion_of(self.end, mark).map(Some);
            }
            _ => {}
        }
        self.new_marker(mark).map(Some)
    }

    /// The end of a marker that goes out now, behind all work so far.
    #[inline(always)]
    pub fn new_marker(&mut self, mark: Mark) -> Result<Arc<Completion>> {
        let mut writer = self.lock_queue()?;
        self.prune_for(writer.queue());
        let marker = writer.mark(&self.after, mark)?;
        self.advance(&writer);
        Ok(marker)
    }
}
