//! Sleeping while waiting for something that wakes nobody.

use std::time::Duration;

const LONGEST: Duration = Duration::from_millis(1);

/// Sleeps for a small part of the time `waited` so far, so that the wait ends little later than it
/// could have.
pub fn nap(waited: Duration, shortest: Duration) {
    std::thread::sleep((waited / 16).max(shortest).min(LONGEST));
}
