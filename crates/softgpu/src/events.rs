//! KFD's events: what a host thread sleeps on until a GPU interrupts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use crate::counts;
use crate::os::{Errno, Unpoisoned};

/// Ids below this belong to signal events, and are their slots in the runtime's mailbox page.
pub const SIGNAL_SLOTS: u32 = 4096;
const FIRST_OTHER_ID: u32 = 1 << 30;

/// What sets an event, apart from the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signal,
    MemoryFault,
    HardwareException,
    Other,
}

/// What an event tells its waiter: its age if it is a signal's, else a record of the failure.
pub type Payload = [u64; 4];

/// One event of a wait: `struct kfd_event_data`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Awaited {
    /// For a signal event the caller passes the age it last saw, or 0 if it keeps none.
    pub payload: Payload,
    extension: u64,
    pub id: u32,
}

struct Event {
    kind: Kind,
    auto_reset: bool,
    is_set: bool,
    /// Starts at 1 and rises each time the event is set.
    age: u64,
    failure: Payload,
}

struct Waiter {
    wake: Arc<Condvar>,
    /// Each event's id, and whether it has been set.
    events: Vec<(u32, bool)>,
    all: bool,
    lost_an_event: bool,
}

impl Waiter {
    fn is_satisfied(&self) -> bool {
        let mut fired = self.events.iter().map(|&(_, fired)| fired);
        if self.all {
            fired.all(|fired| fired)
        } else {
            fired.any(|fired| fired)
        }
    }
}

#[derive(Default)]
struct State {
    events: BTreeMap<u32, Event>,
    /// Signal ids from 1 to this have been given out.
    last_slot: u32,
    free_slots: BTreeSet<u32>,
    waiters: BTreeMap<u64, Waiter>,
    next_waiter: u64,
}

impl State {
    fn set(&mut self, id: u32) -> Result<(), Errno> {
        let event = self.events.get_mut(&id).ok_or(Errno::INVALID)?;
        let mut awaited = false;
        for waiter in self.waiters.values_mut() {
            let mut concerned = false;
            for (_, fired) in waiter.events.iter_mut().filter(|(other, _)| *other == id) {
                (*fired, concerned) = (true, true);
            }
            if concerned {
                awaited = true;
                waiter.wake.notify_one();
            }
        }
        event.age += 1;
        event.is_set = !(event.auto_reset && awaited);
        Ok(())
    }

    fn new_id(&mut self, kind: Kind) -> Option<u32> {
        if kind != Kind::Signal {
            return (FIRST_OTHER_ID..1 << 31).find(|id| !self.events.contains_key(id));
        }
        self.free_slots.pop_first().or_else(|| {
            (self.last_slot + 1 < SIGNAL_SLOTS).then(|| {
                self.last_slot += 1;
                self.last_slot
            })
        })
    }
}

fn signal_id(id: u32) -> Result<u32, Errno> {
    (id < SIGNAL_SLOTS).then_some(id).ok_or(Errno::INVALID)
}

/// All the events of the process.
#[derive(Default)]
pub struct Events(Mutex<State>);

impl Events {
    pub fn create(&self, kind: Kind, auto_reset: bool) -> Result<u32, Errno> {
        let mut state = self.0.lock().unpoisoned();
        let id = state.new_id(kind).ok_or(Errno::NO_SPACE)?;
        let event = Event {
            kind,
            auto_reset,
            is_set: false,
            age: 1,
            failure: Payload::default(),
        };
        state.events.insert(id, event);
        Ok(id)
    }

    pub fn count(&self) -> usize {
        self.0.lock().unpoisoned().events.len()
    }

    /// Destroys an event. Waits for it fail.
    pub fn destroy(&self, id: u32) -> Result<(), Errno> {
        let mut state = self.0.lock().unpoisoned();
        state.events.remove(&id).ok_or(Errno::INVALID)?;
        if id < SIGNAL_SLOTS {
            state.free_slots.insert(id);
        }
        for waiter in state.waiters.values_mut() {
            if waiter.events.iter().any(|&(other, _)| other == id) {
                waiter.lost_an_event = true;
                waiter.wake.notify_one();
            }
        }
        Ok(())
    }

    /// Sets a signal event. The host cannot set or reset any other.
    pub fn set(&self, id: u32) -> Result<(), Errno> {
        self.0.lock().unpoisoned().set(signal_id(id)?)
    }

    pub fn reset(&self, id: u32) -> Result<(), Errno> {
        let mut state = self.0.lock().unpoisoned();
        let event = state.events.get_mut(&signal_id(id)?);
        event.ok_or(Errno::INVALID)?.is_set = false;
        Ok(())
    }

    /// An interrupt from a queue. One for an event that is gone is dropped.
    pub fn interrupt(&self, id: u32) {
        counts::INTERRUPTS.count();
        let _ = self.set(id);
    }

    /// An interrupt from a kernel, which may carry only the low 8 bits of the id.
    ///
    /// Every event that could be meant is set; a waiter checks its signal's value anyway.
    pub fn interrupt_from_kernel(&self, payload: u32) {
        counts::INTERRUPTS.count();
        let mut state = self.0.lock().unpoisoned();
        for id in (payload & 0xff..=state.last_slot).step_by(0x100) {
            let _ = state.set(id);
        }
    }

    /// Sets every event of `kind`, with a record of the failure for its waiters.
    pub fn raise(&self, kind: Kind, failure: Payload) {
        let mut state = self.0.lock().unpoisoned();
        let mut raised = Vec::new();
        for (&id, event) in state
            .events
            .iter_mut()
            .filter(|(_, event)| event.kind == kind)
        {
            event.failure = failure;
            raised.push(id);
        }
        for id in raised {
            let _ = state.set(id);
        }
    }

    /// Waits for any or `all` of the events, and returns whether that came before the timeout.
    ///
    /// An event whose age differs from the one passed counts as set, so several threads can wait
    /// for one that resets itself.
    pub fn wait(
        &self,
        awaited: &mut [Awaited],
        all: bool,
        timeout: Duration,
    ) -> Result<bool, Errno> {
        let mut state = self.0.lock().unpoisoned();
        let mut events = Vec::with_capacity(awaited.len());
        for entry in awaited.iter() {
            let event = state.events.get_mut(&entry.id).ok_or(Errno::INVALID)?;
            let aged = event.kind == Kind::Signal && ![0, event.age].contains(&entry.payload[0]);
            events.push((entry.id, event.is_set || aged));
            event.is_set &= !event.auto_reset;
        }
        let wake = Arc::new(Condvar::new());
        let mut waiter = Waiter {
            wake: Arc::clone(&wake),
            events,
            all,
            lost_an_event: false,
        };
        if !waiter.is_satisfied() && !timeout.is_zero() {
            let key = state.next_waiter;
            state.next_waiter += 1;
            state.waiters.insert(key, waiter);
            let pending = |state: &mut State| {
                let waiter = &state.waiters[&key];
                !waiter.is_satisfied() && !waiter.lost_an_event
            };
            state = wake
                .wait_timeout_while(state, timeout, pending)
                .unpoisoned()
                .0;
            waiter = state
                .waiters
                .remove(&key)
                .expect("only this call removes its waiter");
        }
        if waiter.lost_an_event {
            return Err(Errno(libc::EIO));
        }
        if !waiter.is_satisfied() {
            return Ok(false);
        }
        for (entry, &(id, fired)) in awaited.iter_mut().zip(&waiter.events) {
            let event = &state.events[&id];
            match event.kind {
                Kind::Signal if fired && entry.payload[0] != 0 => entry.payload[0] = event.age,
                Kind::MemoryFault | Kind::HardwareException if fired => {
                    entry.payload = event.failure
                }
                _ => {}
            }
        }
        Ok(true)
    }

    /// The payload of an event, if it is set.
    #[cfg(test)]
    pub fn poll(&self, id: u32, age: u64) -> Option<Payload> {
        let mut awaited = [Awaited {
            payload: [age, 0, 0, 0],
            extension: 0,
            id,
        }];
        let is_set = self.wait(&mut awaited, false, Duration::ZERO).unwrap();
        is_set.then_some(awaited[0].payload)
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    fn signal(events: &Events) -> u32 {
        events.create(Kind::Signal, true).unwrap()
    }

    /// Runs `act` while another thread sleeps on `ids`, and returns that thread's result.
    fn during_wait(
        events: &Events,
        ids: &[u32],
        all: bool,
        act: impl FnOnce(),
    ) -> Result<bool, Errno> {
        let mut awaited: Vec<_> = ids
            .iter()
            .map(|&id| Awaited {
                id,
                ..Awaited::default()
            })
            .collect();
        thread::scope(|scope| {
            let waiter = scope.spawn(|| events.wait(&mut awaited, all, Duration::MAX));
            while events.0.lock().unwrap().waiters.is_empty() {
                thread::yield_now();
            }
            act();
            waiter.join().unwrap()
        })
    }

    #[test]
    fn an_event_resets_itself_only_if_asked_to() {
        let events = Events::default();
        let (automatic, manual) = (signal(&events), events.create(Kind::Signal, false).unwrap());
        for id in [automatic, manual] {
            assert_eq!(events.poll(id, 0), None);
            events.set(id).unwrap();
            assert!(events.poll(id, 0).is_some());
            assert_eq!(events.poll(id, 0).is_some(), id == manual);
        }
        events.reset(manual).unwrap();
        assert_eq!(events.poll(manual, 0), None);
    }

    #[test]
    fn an_old_age_shows_a_set_that_another_waiter_took() {
        let events = Events::default();
        let id = signal(&events);
        assert_eq!(events.poll(id, 1), None);
        assert_eq!(
            during_wait(&events, &[id], false, || events.interrupt(id)),
            Ok(true)
        );
        assert_eq!(events.poll(id, 0), None);
        assert_eq!(events.poll(id, 1), Some([2, 0, 0, 0]));
        assert_eq!(events.poll(id, 2), None);
    }

    #[test]
    fn a_wait_for_all_needs_every_event() {
        let events = Events::default();
        let ids = [signal(&events), signal(&events)];
        events.interrupt(ids[0]);
        let mut awaited = ids.map(|id| Awaited {
            id,
            ..Awaited::default()
        });
        assert_eq!(
            events.wait(&mut awaited, true, Duration::from_millis(1)),
            Ok(false)
        );
        let set_both = || ids.iter().for_each(|&id| events.interrupt(id));
        assert_eq!(during_wait(&events, &ids, true, set_both), Ok(true));
    }

    #[test]
    fn destroying_an_event_fails_its_waiters() {
        let events = Events::default();
        let id = signal(&events);
        let destroy = || events.destroy(id).unwrap();
        assert_eq!(
            during_wait(&events, &[id], false, destroy),
            Err(Errno(libc::EIO))
        );
        assert_eq!(events.set(id), Err(Errno::INVALID));
    }

    #[test]
    fn signal_slots_run_out_and_are_reused() {
        let events = Events::default();
        for expected in 1..SIGNAL_SLOTS {
            assert_eq!(signal(&events), expected);
        }
        assert_eq!(events.create(Kind::Signal, true), Err(Errno::NO_SPACE));
        assert_eq!(events.create(Kind::MemoryFault, true), Ok(0x4000_0000));
        assert_eq!(events.set(0x4000_0000), Err(Errno::INVALID));
        assert_eq!(events.reset(0x4000_0000), Err(Errno::INVALID));
        events.destroy(0x307).unwrap();
        assert_eq!(signal(&events), 0x307);
        events.interrupt_from_kernel(0x07);
        assert!(events.poll(0x307, 0).is_some());
        assert_eq!(events.poll(0x308, 0), None);
    }
}
