//! A free in stream order, which the GPU may not have reached yet.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use smallvec::SmallVec;

use crate::lock::{Mutex, rank};
use crate::runtime::stream::{Clock, Locked, Point, Tail};
use crate::runtime::{Device, Result, Stream};

#[derive(Clone)]
pub struct Free(Arc<Place>);

struct Place {
    /// The stream's id, and its count of frees with this one. Both are 0 for no stream.
    stream: u64,
    number: u64,
    /// By [`coarse_time`].
    time: Duration,
    /// The work that may use the memory.
    users: Mutex<SmallVec<[Tail; 1]>, rank::Users>,
}

/// A [`Free`] on a stream that is not shared yet, and so costs no allocation.
#[derive(Default)]
pub(super) struct Freed {
    /// 0 until it is set.
    stream: u64,
    number: u64,
    /// The stream's work so far and the time, unless that has finished.
    unfinished: Option<(Tail, Duration)>,
}

impl Freed {
    /// Puts one that is not set behind the work so far of `stream`, which is `locked`.
    #[inline(always)]
    pub fn set(&mut self, stream: &Stream, locked: &mut Locked<'_>) -> Result<()> {
        if !locked.is_idle() {
            self.unfinished = Some((locked.tail()?, coarse_time()));
        }
        (self.stream, self.number) = (stream.id(), locked.count_free());
        Ok(())
    }

    #[inline(always)]
    pub fn unset(&mut self) {
        (self.stream, self.unfinished) = (0, None);
    }

    #[inline(always)]
    pub fn is_set(&self) -> bool {
        self.stream != 0
    }

    #[inline(always)]
    pub fn is_on(&self, stream: &Stream) -> bool {
        self.stream == stream.id()
    }
}

impl From<Freed> for Free {
    fn from(freed: Freed) -> Self {
        let (tail, time) = freed.unfinished.unzip();
        Self(Arc::new(Place {
            stream: freed.stream,
            number: freed.number,
            time: time.unwrap_or_default(),
            users: Mutex::new(tail.into_iter().collect()),
        }))
    }
}

/// The time as of the kernel's last tick, which costs a fraction of what [`Instant::now`] does.
fn coarse_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::MonotonicCoarse)).unwrap_or_default()
}

impl PartialEq for Free {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Free {}

impl Free {
    /// Behind `stream`'s work so far. No packet goes out until somebody asks whether it has passed.
    pub fn on(stream: &Arc<Stream>) -> Result<Self> {
        let mut freed = Freed::default();
        freed.set(stream, &mut stream.lock_for_work()?)?;
        Ok(freed.into())
    }

    /// Behind all work so far on `devices`.
    pub fn after_all(devices: impl IntoIterator<Item = &'static Device>) -> Result<Self> {
        let mut users = SmallVec::new();
        for device in devices {
            users.extend(device.pending()?.into_iter().map(Tail::At));
        }
        Ok(Self(Arc::new(Place {
            stream: 0,
            number: 0,
            time: coarse_time(),
            users: Mutex::new(users),
        })))
    }

    pub fn is_on(&self, stream: &Stream) -> bool {
        self.0.stream == stream.id()
    }

    /// Whether a stream with this clock has waited for an event behind the free.
    pub fn is_known_to(&self, clock: &Clock) -> bool {
        clock
            .count_of(self.0.stream)
            .is_some_and(|count| count >= self.0.number)
    }

    pub fn points(&self) -> Result<SmallVec<[Point; 1]>> {
        self.0.users.lock().iter_mut().map(Tail::point).collect()
    }

    /// Until when an answer about it is worth waiting for: a small part of the time since the free.
    pub fn patience(&self) -> Instant {
        const SHARE: u32 = 100;
        const LONGEST: Duration = Duration::from_millis(10);
        const LONGEST_TICK: Duration = Duration::from_millis(10);
        let age = coarse_time().saturating_sub(self.0.time + LONGEST_TICK);
        Instant::now() + (age / SHARE).min(LONGEST)
    }

    /// As [`has_passed`](Self::has_passed). The first question sends the packet that answers it, so
    /// that one waits until `deadline`.
    pub fn passes_by(&self, deadline: impl FnOnce() -> Instant) -> bool {
        let is_first = matches!(self.0.users.lock()[..], [Tail::Sent(_)]);
        let deadline = is_first.then(deadline);
        while !self.has_passed() {
            if deadline.is_none_or(|deadline| Instant::now() >= deadline) {
                return false;
            }
            std::thread::yield_now();
        }
        true
    }

    pub fn has_passed(&self) -> bool {
        self.points()
            .is_ok_and(|points| points.iter().all(Point::is_passed))
    }
}
