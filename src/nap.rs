//! Sleeping while waiting for something that wakes nobody.

use std::time::Duration;

const LONGEST: Duration = Duration::from_millis(1);

/// Sleeps for a small part of the time `waited` so far, so that the wait ends little later than it
/// could have.
pub fn nap(waited: Duration, shortest: Duration) {
    std::thread::sleep((waited / 16).max(shortest).min(LONGEST));
}

/// Makes `attempt` again for up to a second, while it fails for a shortage. This is for work whose
/// failure cannot be left to the program, and would end its use of the GPUs.
pub fn outlast_shortage<T, E>(
    is_shortage: impl Fn(&E) -> bool,
    mut attempt: impl FnMut() -> Result<T, E>,
) -> Result<T, E> {
    let mut pauses = (0..10).map(|doublings| Duration::from_millis(1 << doublings));
    loop {
        let result = attempt();
        match pauses.next() {
            Some(pause) if result.as_ref().is_err_and(&is_shortage) => std::thread::sleep(pause),
            _ => return result,
        }
    }
}
