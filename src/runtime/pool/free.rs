//! A free in stream order, which the GPU may not have reached yet.

use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};

use crate::runtime::stream::{Clock, Point, Tail};
use crate::runtime::{Device, Result, Stream};

#[derive(Clone)]
pub struct Free(Arc<Place>);

struct Place {
    /// The stream's id, and its count of frees with this one. Both are 0 for no stream.
    stream: u64,
    number: u64,
    /// The work that may use the memory.
    users: Mutex<SmallVec<[Tail; 1]>>,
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
        let mut locked = stream.lock_for_work()?;
        Ok(Self(Arc::new(Place {
            stream: stream.id(),
            number: locked.clock().tick(stream),
            users: Mutex::new(smallvec![locked.tail()?]),
        })))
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

    pub fn has_passed(&self) -> bool {
        self.points()
            .is_ok_and(|points| points.iter().all(Point::is_passed))
    }
}
