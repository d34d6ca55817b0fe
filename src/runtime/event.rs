//! Events: a place in a stream that the host and other streams can wait for.

use std::cell::Ref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::cache::Cached;
use super::check::{self, Awaited, Name};
use super::handle::{Kind, Object, Table};
use super::ipc::{ForeignRecord, Sealed, SharedEvent};
use super::stream::{Clock, Point};
use super::{Command, Device, Error, Result, Stream, Thread, activity, bail};
use crate::brief_lock::BriefLock;
use crate::queue::{Mark, WaitMode};

pub struct Event {
    handle: OnceLock<u64>,
    device: &'static Device,
    /// What its records need.
    mark: Mark,
    record: BriefLock<Record>,
    /// Whether a query has found that record passed. Written under its lock. Never under a checker,
    /// which must hear of each query that succeeds.
    is_known_passed: AtomicBool,
    /// What other processes see of an interprocess event.
    shared: Option<SharedEvent>,
}

#[derive(Default)]
struct Record {
    /// The last record outside a capture.
    point: Point,
    /// The stream-ordered frees before it.
    clock: Clock,
    /// The id of the stream that it was on, or 0.
    stream: u64,
    is_off_null_stream: bool,
    /// A later record inside one: that capture's id and the nodes before the record.
    captured: Option<(u64, Vec<u64>)>,
}

impl Object for Event {
    const KIND: Kind = Kind::Event;
    const NAME: &str = "event";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<Event> = Table::new();
        &TABLE
    }

    fn may_linger(&self) -> bool {
        self.shared.is_none()
    }
}

impl Event {
    pub fn create(device: &'static Device, mark: Mark, interprocess: bool) -> Result<u64> {
        let shared = interprocess.then(|| SharedEvent::create(device));
        Self::insert(device, mark, shared.transpose()?)
    }

    /// Makes an event that shares its records with the one that `handle` was exported from.
    pub fn open(device: &'static Device, handle: &Sealed) -> Result<u64> {
        Self::insert(
            device,
            Mark::PLAIN,
            Some(SharedEvent::open(device, handle)?),
        )
    }

    fn insert(device: &'static Device, mark: Mark, shared: Option<SharedEvent>) -> Result<u64> {
        let event = Arc::new(Self {
            handle: OnceLock::new(),
            device,
            mark,
            record: BriefLock::default(),
            is_known_passed: AtomicBool::new(false),
            shared,
        });
        let handle = Self::table().insert(Arc::clone(&event))?;
        Ok(*event.handle.get_or_init(|| handle))
    }

    /// The event for the length of one call.
    #[inline(always)]
    pub fn resolve(thread: &Thread, handle: u64) -> Result<Cached<'_, Self>> {
        let epoch = Self::table().removals();
        thread.events.get(handle, epoch, || Self::get(handle))
    }

    /// As [`resolve`](Self::resolve), but only if the thread has used it lately.
    #[inline(always)]
    pub fn recall(thread: &Thread, handle: u64) -> Option<Ref<'_, Arc<Self>>> {
        thread.events.recall(handle, Self::table().removals())
    }

    pub fn handle(&self) -> u64 {
        self.handle.get().copied().unwrap_or_default()
    }

    pub fn export(&self) -> Result<Sealed> {
        let Some(shared) = &self.shared else {
            bail!(
                hipErrorInvalidConfiguration,
                "the event was not created with hipEventInterprocess"
            );
        };
        shared.handle()
    }

    pub fn destroy(handle: u64) -> Result<()> {
        let event = Self::table().remove(handle)?;
        check::forget(Name::Event(&event));
        Ok(())
    }

    #[inline(always)]
    pub fn record(self: &Arc<Self>, stream: &Arc<Stream>, external: bool) -> Result<()> {
        if stream.device() != self.device {
            let (event, stream) = (self.device.index(), stream.device().index());
            bail!(
                hipErrorInvalidHandle,
                "the event is device {event}'s, the stream device {stream}'s"
            );
        }
        stream.add_or_submit(
            #[inline(always)]
            |locked| locked.record(self),
            || {
                let event = Arc::clone(self);
                Command::Record { event, external }
            },
        )
    }

    /// Holds the later work of `stream` back until the latest record has passed.
    pub fn hold_back(self: &Arc<Self>, stream: &Arc<Stream>, external: bool) -> Result<()> {
        stream.add_or_submit(
            #[inline(always)]
            |locked| locked.wait_for_event(self),
            || {
                let event = Arc::clone(self);
                Command::Wait { event, external }
            },
        )
    }

    pub(super) fn mark(&self) -> Mark {
        self.mark
    }

    pub(super) fn shared(&self) -> Option<&SharedEvent> {
        self.shared.as_ref()
    }

    /// The latest record, if another process made it. [`point`](Self::point) is then out of date.
    pub(super) fn foreign_record(&self) -> Option<ForeignRecord> {
        self.shared.as_ref()?.foreign_record()
    }

    #[inline(always)]
    pub(super) fn set(&self, stream: &Stream, point: Point, clock: Clock) {
        let mut record = self.record.lock();
        self.is_known_passed.store(false, Ordering::Relaxed);
        *record = Record {
            point,
            clock,
            stream: stream.id(),
            is_off_null_stream: !stream.is_null(),
            captured: None,
        };
    }

    pub(super) fn was_recorded_on(&self, stream: &Stream) -> bool {
        self.record.lock().stream == stream.id()
    }

    pub(super) fn was_recorded_off_null_stream(&self) -> bool {
        self.record.lock().is_off_null_stream
    }

    pub(super) fn point(&self) -> Point {
        self.record.lock().point.clone()
    }

    pub(super) fn point_and_clock(&self) -> (Point, Clock) {
        let record = self.record.lock();
        (record.point.clone(), record.clock.clone())
    }

    /// Once the capture is over, the event is as if never recorded.
    pub(super) fn set_captured(&self, capture: u64, nodes: Vec<u64>) {
        *self.record.lock() = Record {
            captured: Some((capture, nodes)),
            ..Record::default()
        };
    }

    pub(super) fn captured(&self) -> Option<(u64, Vec<u64>)> {
        self.record.lock().captured.clone()
    }

    /// Whether a query has seen the latest record reached.
    #[inline(always)]
    pub fn is_known_passed(&self) -> bool {
        // Pairs with the store in `poll`: the caller may go on to read what the work wrote.
        self.is_known_passed.load(Ordering::Acquire)
    }

    pub fn query(&self) -> Result<()> {
        if self.is_known_passed() {
            return Ok(());
        }
        check::waiting(Awaited::Event(self), || self.poll())
    }

    fn poll(&self) -> Result<()> {
        let is_passed = match self.foreign_record() {
            Some(record) => record.poll()?,
            None => {
                let record = self.record.lock();
                let is_passed = record.point.is_passed();
                let stays_so = is_passed && self.shared.is_none() && !check::is_on();
                self.is_known_passed.store(stays_so, Ordering::Release);
                is_passed
            }
        };
        if is_passed {
            Ok(())
        } else {
            Err(Error::NOT_READY)
        }
    }

    pub fn synchronize(&self) -> Result<()> {
        let mode = if self.mark.waking {
            WaitMode::Sleep
        } else {
            self.device.wait_mode()
        };
        check::waiting(Awaited::Event(self), || match self.foreign_record() {
            Some(record) => record.wait(mode),
            None => self.point().wait(mode),
        })?;
        activity::deliver();
        self.device.settle_pools();
        Ok(())
    }

    /// The GPU's time from the record of `start` to that of this event.
    pub fn milliseconds_since(&self, start: &Self) -> Result<f32> {
        if self.device != start.device {
            bail!(
                hipErrorInvalidHandle,
                "the events belong to different devices"
            );
        }
        if !(self.mark.timed && start.mark.timed) {
            bail!(
                hipErrorInvalidHandle,
                "an event was created with hipEventDisableTiming"
            );
        }
        let events = [start, self];
        let (start, end) = (start.point(), self.point());
        if matches!(start, Point::Passed) || matches!(end, Point::Passed) {
            bail!(
                hipErrorInvalidHandle,
                "an event has not been recorded outside a capture"
            );
        }
        match start.completion().zip(end.completion()) {
            Some((start, end)) if start.is_done() && end.is_done() => {
                if check::is_on() {
                    // This tells the program as much as their queries would.
                    let _ = events.map(Self::query);
                }
                Ok(end.milliseconds_since(start)?)
            }
            _ => Err(Error::NOT_READY),
        }
    }
}
