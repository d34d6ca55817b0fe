//! Work that runs in order, across hardware queues and copy engines.
//!
//! A sequence keeps its hardware queue only while it has packets in flight there. What its next
//! piece of work must wait for is kept on the host until that work arrives, so a wait costs no
//! packet if it has passed by then or is on the same queue.

use std::sync::Arc;

use hsa_rs::{CopyEnd, Priority};

use super::completion::Wake;
use super::hardware::{HardwareQueue, Writer};
use super::packet::BARRIER_DEPENDENCIES;
use super::{Completion, Dispatch, Gpu, Result};

/// What a marker is wanted for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MarkerKind {
    /// Its timestamp.
    Timed,
    /// To sleep on it.
    Waking,
}

pub struct Sequence {
    gpu: &'static Gpu,
    priority: Priority,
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
            queue: None,
            end: 0,
            after: Vec::new(),
        }
    }

    /// The queue on which this has packets that are not known to have finished.
    #[inline]
    fn busy_queue(&self) -> Option<&'static HardwareQueue> {
        self.queue.filter(|queue| !queue.has_finished(self.end))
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
        let writer = self.gpu.choose_queue(self.priority)?;
        (self.queue, self.end) = (Some(writer.queue()), 0);
        Ok(writer)
    }

    /// Forgets the waits that have passed, and those that the order of `queue` satisfies.
    fn prune(&mut self, queue: Option<&HardwareQueue>) {
        let is_on_queue = |completion: &Completion| {
            completion
                .position()
                .zip(queue)
                .is_some_and(|((on, _), queue)| std::ptr::eq(on, queue))
        };
        self.after
            .retain(|completion| !is_on_queue(completion) && !completion.is_done());
    }

    /// Notes that the packet just written waits for all of `after`.
    #[inline]
    fn advance(&mut self, writer: &Writer) {
        self.end = writer.end();
        self.after.clear();
    }

    #[inline]
    pub fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        let mut writer = self.lock_queue()?;
        if !self.after.is_empty() {
            self.send_waits(&mut writer)?;
        }
        writer.dispatch(dispatch)?;
        self.end = writer.end();
        Ok(())
    }

    fn send_waits(&mut self, writer: &mut Writer) -> Result<()> {
        self.prune(Some(writer.queue()));
        if !self.after.is_empty() {
            writer.barrier(&self.after)?;
        }
        self.advance(writer);
        Ok(())
    }

    /// Copies with an engine of `engine`.
    ///
    /// # Safety
    /// Both ranges must be mapped for that GPU until the copy is done.
    pub unsafe fn copy(
        &mut self,
        engine: &'static Gpu,
        to: CopyEnd,
        from: CopyEnd,
        len: usize,
    ) -> Result<()> {
        let before = self.completion()?;
        // SAFETY: the caller's promise.
        let done = unsafe { engine.copy(to, from, len, before) }?;
        self.end = 0;
        self.after.clear();
        self.wait_for(done)
    }

    /// Holds later work back until `completion` is done.
    pub fn wait_for(&mut self, completion: Arc<Completion>) -> Result<()> {
        let covers = |a: &Arc<Completion>, b: &Arc<Completion>| Arc::ptr_eq(a, b) || a.follows(b);
        if self.after.iter().any(|known| covers(known, &completion)) {
            return Ok(());
        }
        self.after.retain(|known| !covers(&completion, known));
        // A wait for another GPU goes out at once, so that synchronising this GPU covers it.
        let is_foreign = !completion.belongs_to(self.gpu);
        if self.after.len() == BARRIER_DEPENDENCIES {
            self.flush()?;
        }
        self.after.push(completion);
        if is_foreign { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let mut writer = self.lock_queue()?;
        self.send_waits(&mut writer)
    }

    /// One completion for all work so far, or `None` if that has finished. Asking again gives the
    /// same one, and sends nothing.
    pub fn completion(&mut self) -> Result<Option<Arc<Completion>>> {
        self.prune(None);
        match (self.busy_queue(), self.after.as_slice()) {
            (None, []) => Ok(None),
            (None, [only]) => Ok(Some(Arc::clone(only))),
            (Some(queue), []) => queue.completion_of(self.end).map(Some),
            _ => self.send_marker(Wake::Polled).map(Some),
        }
    }

    /// Sends a marker of its own, even if there is no work before it.
    pub fn mark(&mut self, kind: MarkerKind) -> Result<Arc<Completion>> {
        self.send_marker(match kind {
            MarkerKind::Timed => Wake::Polled,
            MarkerKind::Waking => Wake::Interrupt,
        })
    }

    fn send_marker(&mut self, wake: Wake) -> Result<Arc<Completion>> {
        let mut writer = self.lock_queue()?;
        self.prune(Some(writer.queue()));
        let marker = writer.mark(&self.after, wake)?;
        self.advance(&writer);
        Ok(marker)
    }
}
