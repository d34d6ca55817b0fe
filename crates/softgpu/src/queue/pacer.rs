//! How eagerly doorbells are polled.

use std::time::{Duration, Instant};
use std::{hint, thread};

use super::Activity;
use crate::os;

/// The shortest nap, and the longest. Waking this seldom costs under 1% of a core.
const MIN_NAP: Duration = Duration::from_micros(20);
const MAX_NAP: Duration = Duration::from_millis(4);
/// Each nap is this fraction of the idle time so far, which bounds the delay that it adds.
const NAP_DIVISOR: u32 = 16;

/// Polls that find only unawaited packets before the polls are spaced out, and by how much more
/// each time.
const STREAM_START: u32 = 4;
const STREAM_STEP: Duration = Duration::from_nanos(500);
const MAX_STREAM_PAUSE: Duration = Duration::from_micros(8);

/// Waits between two polls.
///
/// It never calls `sched_yield`: a runtime thread that spins on the same core would keep it for a
/// whole time slice.
pub struct Pacer {
    /// How long to poll without a nap.
    spin: Duration,
    idle_since: Option<Instant>,
    streak: u32,
}

impl Pacer {
    /// For the calling thread.
    pub fn new() -> Self {
        os::prefer_punctual_naps();
        // The runtime spins in the calling thread and in its event thread, and they come first.
        let spin = match os::cores() {
            1 => Duration::ZERO,
            2 | 3 => Duration::from_micros(20),
            _ => Duration::from_micros(500),
        };
        Self {
            spin,
            idle_since: None,
            streak: 0,
        }
    }

    /// Waits as befits a poll that found `activity`. Unparking the thread ends a nap.
    pub fn pause(&mut self, activity: Activity) {
        if activity != Activity::Idle {
            self.idle_since = None;
        }
        match activity {
            Activity::Busy => self.streak = 0,
            // Each poll takes cache lines from the producer, which a real doorbell does not. So
            // let packets gather while nobody waits for them.
            Activity::Streaming => {
                self.streak = self.streak.saturating_add(1);
                let pause = STREAM_STEP * self.streak.saturating_sub(STREAM_START);
                spin_for(pause.min(MAX_STREAM_PAUSE).min(self.spin));
            }
            Activity::Dozing => thread::park_timeout(MIN_NAP * 4),
            Activity::Idle => {
                let idle = self.idle_since.get_or_insert_with(Instant::now).elapsed();
                if idle < self.spin {
                    hint::spin_loop();
                } else {
                    self.streak = 0;
                    thread::park_timeout((idle / NAP_DIVISOR).clamp(MIN_NAP, MAX_NAP));
                }
            }
        }
    }
}

fn spin_for(length: Duration) {
    let end = Instant::now() + length;
    while Instant::now() < end {
        hint::spin_loop();
    }
}
