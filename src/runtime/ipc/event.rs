//! The side of an interprocess event that other processes see.
//!
//! Records of one stream finish in order, and those of different streams in any. So each stream
//! with unfinished records has a *lane* in the shared page, which counts those that were made and
//! those that are done. The recorder's GPU writes the second count, after a system-scope release.
//! One more word names the latest record.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::page::{Name, Page};
use super::{Contents, Sealed, random, require_foreign, seal, unseal};
use crate::lock::{Mutex, rank};
use crate::queue::{WaitMode, wait};
use crate::runtime::memory::Region;
use crate::runtime::stream::Point;
use crate::runtime::{Action, Device, Result, Stream, ValueOperation, bail, error, workers};

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Handle(Name);

impl Contents for Handle {
    const NAME: &str = "event";
}

/// A record: its lane, and its number there. The default is none, and counts as done.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Ticket {
    lane: u8,
    number: u64,
}

impl Ticket {
    fn pack(self) -> u64 {
        self.number << 8 | u64::from(self.lane)
    }

    fn unpack(word: u64) -> Self {
        Self {
            lane: word as u8,
            number: word >> 8,
        }
    }
}

const LANES: u8 = 128;

struct Lane<'a> {
    made: &'a AtomicU64,
    done: &'a AtomicU64,
    /// The member of the page whose records are unfinished.
    recorder: &'a AtomicU64,
}

impl Page {
    fn latest(&self) -> &AtomicU64 {
        &self.words()[0]
    }

    fn lane(&self, index: u8) -> Lane<'_> {
        let words = &self.words()[1 + 3 * usize::from(index % LANES)..];
        Lane {
            made: &words[0],
            done: &words[1],
            recorder: &words[2],
        }
    }

    /// The record after `last` in its lane, unless somebody else has made that.
    fn claim_after(&self, last: Ticket) -> Option<Ticket> {
        let (lane, number) = (self.lane(last.lane), last.number.checked_add(1)?);
        let claim =
            lane.made
                .compare_exchange(last.number, number, Ordering::AcqRel, Ordering::Relaxed);
        claim.ok()?;
        lane.recorder.store(self.member(), Ordering::Release);
        Some(Ticket { number, ..last })
    }

    /// Takes back the last claim in a lane, whose record will never be done.
    fn withdraw(&self, ticket: Ticket) {
        // Nobody else can claim a record after it, so the count is still ours.
        let made = self.lane(ticket.lane).made;
        made.store(ticket.number - 1, Ordering::Release);
    }

    /// The next record in any lane whose records are all done.
    fn claim_idle(&self) -> Option<Ticket> {
        (0..LANES).find_map(|lane| {
            let number = self.lane(lane).done.load(Ordering::Acquire);
            self.claim_after(Ticket { lane, number })
        })
    }
}

/// The last record that this process made in a lane.
struct OwnRecord {
    ticket: Ticket,
    stream: u64,
    point: Point,
}

#[derive(Default)]
struct Recorder {
    /// The page as the GPU has it, from the first record on.
    pinned: Option<hsa_rs::Pinned>,
    records: Vec<OwnRecord>,
    latest: Ticket,
}

pub struct SharedEvent {
    /// Before the page, which must be unpinned before it is unmapped.
    recorder: Mutex<Recorder, rank::SharedEvent>,
    page: Arc<Page>,
    device: &'static Device,
}

impl SharedEvent {
    fn new(device: &'static Device, page: Page) -> Self {
        Self {
            recorder: Mutex::default(),
            page: Arc::new(page),
            device,
        }
    }

    pub fn create(device: &'static Device) -> Result<Self> {
        let page = Page::create(random()?).map_err(|cause| {
            error!(
                hipErrorOperatingSystem,
                "cannot make an interprocess event in /dev/shm: {cause}"
            )
        })?;
        Ok(Self::new(device, page))
    }

    pub fn open(device: &'static Device, handle: &Sealed) -> Result<Self> {
        let Handle(name) = unseal(handle)?;
        require_foreign(handle)?;
        let page = Page::open(name).map_err(|cause| {
            error!(
                hipErrorInvalidValue,
                "the event was destroyed, or is of another user or another /dev/shm: {cause}"
            )
        })?;
        Ok(Self::new(device, page))
    }

    pub fn handle(&self) -> Result<Sealed> {
        seal(&Handle(self.page.name()))
    }

    /// Makes a record. `send` puts the write in `stream`, and gives the place behind it.
    pub fn record(
        &self,
        stream: &Stream,
        send: impl FnOnce(ValueOperation) -> Result<Point>,
    ) -> Result<Point> {
        let (mut recorder, page) = (self.recorder.lock(), &self.page);
        let pinned = match &mut recorder.pinned {
            Some(pinned) => pinned,
            none => {
                let (pool, agent) = (self.device.pools.host_coherent, self.device.gpu.agent());
                let pinned = pool.pin(page.address(), super::page::BYTES, &[agent]);
                none.insert(pinned.map_err(|cause| {
                    error!(hipErrorOutOfMemory, "cannot pin the event's page: {cause}")
                })?)
            }
        };
        let device_address = pinned.device_address();
        let in_stream = recorder
            .records
            .iter()
            .filter(|own| own.stream == stream.id());
        let ticket = in_stream
            .map(|own| own.ticket)
            .find_map(|last| page.claim_after(last));
        let Some(ticket) = ticket.or_else(|| page.claim_idle()) else {
            bail!(
                hipErrorOutOfMemory,
                "the event has unfinished records in {LANES} streams"
            );
        };
        let address = page.lane(ticket.lane).done.as_ptr() as usize;
        let point = send(ValueOperation {
            address,
            value: ticket.number,
            action: Action::Write,
            word: Region {
                address: device_address + (address - page.address()),
                len: size_of::<u64>(),
                device: None,
            },
        });
        let point = point.inspect_err(|_| page.withdraw(ticket))?;
        recorder
            .records
            .retain(|own| own.ticket.lane != ticket.lane);
        recorder.records.push(OwnRecord {
            ticket,
            stream: stream.id(),
            point: point.clone(),
        });
        recorder.latest = ticket;
        page.latest().store(ticket.pack(), Ordering::Release);
        Ok(point)
    }

    /// The latest record, unless it was made through this very event.
    pub fn foreign_record(&self) -> Option<ForeignRecord> {
        let recorder = self.recorder.lock();
        let ticket = Ticket::unpack(self.page.latest().load(Ordering::Acquire));
        (ticket != recorder.latest).then(|| ForeignRecord {
            page: Arc::clone(&self.page),
            ticket,
            device: self.device,
        })
    }
}

impl Drop for SharedEvent {
    /// The GPU may have yet to write the page, and others to see this process as its recorder.
    fn drop(&mut self) {
        let recorder = self.recorder.get_mut();
        if recorder.records.iter().all(|own| own.point.is_passed()) {
            return;
        }
        let kept = (std::mem::take(recorder), Arc::clone(&self.page));
        workers::drop_after(kept, |(recorder, _)| {
            let mut records = recorder.records.iter();
            records.all(|own| own.point.wait(WaitMode::Sleep).is_ok())
        });
    }
}

/// A record that another process made. Only the host waits for one.
pub struct ForeignRecord {
    page: Arc<Page>,
    ticket: Ticket,
    device: &'static Device,
}

impl ForeignRecord {
    pub fn is_done(&self) -> bool {
        let done = self
            .page
            .lane(self.ticket.lane)
            .done
            .load(Ordering::Acquire);
        if done >= self.ticket.number {
            self.device.gpu.note_outside_write();
        }
        done >= self.ticket.number
    }

    /// As [`is_done`](Self::is_done), but fails if it never will be.
    pub fn poll(&self) -> Result<bool> {
        let recorder = self
            .page
            .lane(self.ticket.lane)
            .recorder
            .load(Ordering::Acquire);
        // It may have finished the record just before it ended.
        if !self.is_done() && self.page.is_gone(recorder) && !self.is_done() {
            bail!(
                hipErrorContextIsDestroyed,
                "the process that recorded the event ended before its GPU reached the record"
            );
        }
        Ok(self.is_done())
    }

    pub fn wait(&self, mode: WaitMode) -> Result<()> {
        const CHECK_INTERVAL: Duration = Duration::from_millis(100);
        while !self.poll()? {
            let since = Instant::now();
            let stops = || self.is_done() || since.elapsed() > CHECK_INTERVAL;
            if !wait::poll(mode, stops)? {
                wait::nap_until(stops)?;
            }
        }
        Ok(())
    }
}
