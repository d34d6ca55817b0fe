//! How the host passes the time until a GPU has done something.

use std::time::{Duration, Instant};

use super::{Result, health};
use crate::nap::nap;

/// What a thread does while it waits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WaitMode {
    /// Spin for a moment, then sleep.
    SpinThenSleep,
    Spin,
    Yield,
    Sleep,
}

/// Long enough for a short kernel, and short beside the latency of an interrupt.
const SPIN_TIME: Duration = Duration::from_micros(100);

/// Polls `done` for as long as `mode` allows. Gives false when it is time to sleep.
#[inline]
pub fn poll(mode: WaitMode, mut done: impl FnMut() -> bool) -> Result<bool> {
    const POLLS_PER_CLOCK_READ: usize = 64;
    if mode == WaitMode::Sleep {
        return Ok(done());
    }
    let mut since = None;
    loop {
        for _ in 0..POLLS_PER_CLOCK_READ {
            if done() {
                return Ok(true);
            }
            match mode {
                WaitMode::Yield => std::thread::yield_now(),
                _ => std::hint::spin_loop(),
            }
        }
        health::check()?;
        if mode == WaitMode::SpinThenSleep
            && since.get_or_insert_with(Instant::now).elapsed() > SPIN_TIME
        {
            return Ok(false);
        }
    }
}

/// Waits for something that raises no interrupt.
pub fn nap_until(done: impl FnMut() -> bool) -> Result<()> {
    nap_at_least(Duration::ZERO, done)
}

/// As [`nap_until`], for a wait that may end as late as `shortest` at no cost.
pub fn nap_at_least(shortest: Duration, mut done: impl FnMut() -> bool) -> Result<()> {
    let since = Instant::now();
    while !done() {
        health::check()?;
        nap(since.elapsed(), shortest);
    }
    Ok(())
}
