//! Events: a place in a stream that the host and other streams can wait for.

use std::sync::Arc;

use parking_lot::Mutex;

use super::handle::{Kind, Object, Table};
use super::{Command, Device, Error, Result, Stream, bail};
use crate::queue::{Completion, MarkerKind, Sequence, WaitMode};

#[derive(Debug, Clone, Copy)]
pub struct EventOptions {
    pub timed: bool,
    /// Whether a thread that waits for the event sleeps at once.
    pub sleeps: bool,
}

pub struct Event {
    device: &'static Device,
    options: EventOptions,
    /// The last record. It is `None` before the first, and for an untimed one behind no work.
    completion: Mutex<Option<Arc<Completion>>>,
}

impl Object for Event {
    const KIND: Kind = Kind::Event;
    const NAME: &str = "event";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<Event> = Table::new();
        &TABLE
    }
}

impl Event {
    pub fn create(device: &'static Device, options: EventOptions) -> Result<u64> {
        Self::table().insert(Arc::new(Self {
            device,
            options,
            completion: Mutex::new(None),
        }))
    }

    pub fn destroy(handle: u64) -> Result<()> {
        Self::table().remove(handle).map(drop)
    }

    pub fn record(&self, stream: &Arc<Stream>) -> Result<()> {
        if stream.device() != self.device {
            let (event, stream) = (self.device.index(), stream.device().index());
            bail!(
                hipErrorInvalidHandle,
                "the event is device {event}'s, the stream device {stream}'s"
            );
        }
        stream.submit(Command::Record(self))
    }

    pub(super) fn encode_record(&self, sequence: &mut Sequence) -> Result<()> {
        let completion = match self.options {
            EventOptions { sleeps: true, .. } => Some(sequence.mark(MarkerKind::Waking)?),
            EventOptions { timed: true, .. } => Some(sequence.mark(MarkerKind::Timed)?),
            _ => sequence.completion()?,
        };
        *self.completion.lock() = completion;
        Ok(())
    }

    pub(super) fn completion(&self) -> Option<Arc<Completion>> {
        self.completion.lock().clone()
    }

    pub fn query(&self) -> Result<()> {
        let is_done = self
            .completion
            .lock()
            .as_ref()
            .is_none_or(|record| record.is_done());
        if is_done {
            Ok(())
        } else {
            Err(Error::NOT_READY)
        }
    }

    pub fn synchronize(&self) -> Result<()> {
        let mode = if self.options.sleeps {
            WaitMode::Sleep
        } else {
            self.device.wait_mode()
        };
        Ok(self
            .completion()
            .map_or(Ok(()), |record| record.wait(mode))?)
    }

    /// The GPU's time from the record of `start` to that of this event.
    pub fn milliseconds_since(&self, start: &Self) -> Result<f32> {
        if self.device != start.device {
            bail!(
                hipErrorInvalidHandle,
                "the events belong to different devices"
            );
        }
        if !(self.options.timed && start.options.timed) {
            bail!(
                hipErrorInvalidHandle,
                "an event was created with hipEventDisableTiming"
            );
        }
        let Some((end, start)) = self.completion().zip(start.completion()) else {
            bail!(hipErrorInvalidHandle, "an event has never been recorded");
        };
        if !(start.is_done() && end.is_done()) {
            return Err(Error::NOT_READY);
        }
        Ok(end.milliseconds_since(&start)?)
    }
}
