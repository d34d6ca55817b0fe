//! HIP's rules of order, as timelines that follow each other.
//!
//! This is what the program may rely on. It is less than the order in which work runs, since streams
//! share hardware queues.

use std::sync::atomic::{AtomicU64, Ordering};

use rosehip_check_interface::Timeline;

use super::{is_on, tell};
use crate::runtime::{Device, Event, Result, Stream, Thread};

/// A timeline, by what it stands for.
#[derive(Clone, Copy)]
pub enum Name<'a> {
    Host,
    Stream(&'a Stream),
    /// Its latest record.
    Event(&'a Event),
    /// The work of all its streams.
    Device(&'a Device),
    /// The work of its streams that take turns with the null stream.
    BlockingStreams(&'a Device),
    Moment(&'a Moment),
}

impl Name<'_> {
    pub(super) fn timeline(self) -> Timeline {
        let (number, kind) = match self {
            Self::Host => return Timeline::HOST,
            // The low four bits of a handle are 0.
            Self::Event(event) => return Timeline(event.handle()),
            Self::Stream(stream) => (stream.id(), 1),
            Self::Device(device) => (device.index() as u64, 3),
            Self::BlockingStreams(device) => (device.index() as u64, 4),
            Self::Moment(moment) => (moment.0, 2),
        };
        Timeline(number << 4 | kind)
    }

    /// Puts its later work behind all that `earlier` has now.
    pub fn follow(self, earlier: Name<'_>) {
        tell(|table| (table.follow)(self.timeline(), earlier.timeline()));
    }
}

#[inline(always)]
pub fn forget(name: Name<'_>) {
    tell(move |table| (table.forget)(name.timeline()));
}

/// A timeline that lasts as long as this does: a place that stays while a stream goes on, or a
/// branch of a graph.
pub struct Moment(u64);

impl Moment {
    pub fn behind<'a>(earlier: impl IntoIterator<Item = Name<'a>>) -> Self {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let moment = Self(NUMBERS.fetch_add(1, Ordering::Relaxed));
        (earlier.into_iter()).for_each(|earlier| Name::Moment(&moment).follow(earlier));
        moment
    }

    /// The program knows that all work before it has ended.
    pub(super) fn pass(self) {
        Name::Host.follow(Name::Moment(&self));
    }
}

impl Drop for Moment {
    fn drop(&mut self) {
        forget(Name::Moment(self));
    }
}

/// Where work is being added: to a stream, or to a branch of a graph that is launched in it.
#[derive(Clone, Copy)]
pub struct Lane<'a> {
    pub stream: &'a Stream,
    pub name: Name<'a>,
    /// The label of a launch that this call has added already, or 0. It saves taking a stack.
    pub sibling: u64,
}

impl Lane<'_> {
    /// Has `add` give the stream work, in its turn with the null stream.
    pub fn enter<R>(stream: &Stream, add: impl FnOnce(Lane<'_>) -> R) -> R {
        let (name, device) = (Name::Stream(stream), stream.device());
        if let Some(others) = implicitly_before(stream) {
            name.follow(others);
        }
        let result = add(Lane {
            stream,
            name,
            sibling: 0,
        });
        Name::Device(device).follow(name);
        if stream.options().blocking {
            Name::BlockingStreams(device).follow(name);
        }
        result
    }

    /// Puts the later work of one stream behind the work so far of another.
    #[inline(always)]
    pub fn order(later: &Stream, earlier: &Stream) {
        tell(|_| {
            Self::enter(earlier, |_| ());
            Self::enter(later, |lane| lane.name.follow(Name::Stream(earlier)));
        });
    }
}

/// The work of other streams that a command of `stream` waits for.
fn implicitly_before(stream: &Stream) -> Option<Name<'static>> {
    let device = stream.device();
    match stream.is_null() {
        true => Some(Name::BlockingStreams(device)),
        false => (stream.options().blocking).then(|| Name::Stream(device.null_stream())),
    }
}

/// What has ended if a wait or a query succeeds.
#[derive(Clone, Copy)]
pub enum Awaited<'a> {
    /// All that its next command would wait for.
    Stream(&'a Stream),
    /// Its own work, which for the null stream is as above.
    WorkOf(&'a Stream),
    Event(&'a Event),
    Device(&'a Device),
}

impl Awaited<'_> {
    fn moment(self) -> Moment {
        match self {
            Self::WorkOf(stream) if !stream.is_null() => Moment::behind([Name::Stream(stream)]),
            Self::Stream(stream) | Self::WorkOf(stream) => Moment::behind(
                implicitly_before(stream)
                    .into_iter()
                    .chain([Name::Stream(stream)]),
            ),
            Self::Event(event) => {
                let moment = Moment::behind([Name::Event(event)]);
                if event.foreign_record().is_some() {
                    super::work::wait_for_outside(Name::Moment(&moment));
                }
                moment
            }
            // A callback does not wait for work that is held back.
            Self::Device(_) if Thread::with(|thread| thread.serving.get().is_some()) => {
                Moment::behind([])
            }
            Self::Device(device) => Moment::behind([Name::Device(device)]),
        }
    }
}

/// Runs `wait`, which succeeds only if what is `awaited` has ended.
#[inline(always)]
pub fn waiting(awaited: Awaited<'_>, wait: impl FnOnce() -> Result<()>) -> Result<()> {
    #[cold]
    #[inline(never)]
    fn checked(awaited: Awaited<'_>, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        // Other threads may add work meanwhile.
        let moment = awaited.moment();
        wait().map(|()| moment.pass())
    }
    if is_on() {
        checked(awaited, wait)
    } else {
        wait()
    }
}
