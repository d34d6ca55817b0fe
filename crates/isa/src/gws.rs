//! Global wave sync: the counters at which the workgroups of a cooperative grid meet.

use parking_lot::Mutex;

const BARRIERS: usize = 64;

/// Why a `ds_gws` instruction cannot work. On hardware the kernel would fault, hang or pass early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GwsError {
    #[error("it synchronises its grid, but its launch is not cooperative")]
    NotAllocated,
    #[error("it waits at a GWS barrier that was not set up for it")]
    NotSetUp,
    #[error("{members} workgroups are to meet at a GWS barrier, but only {resident} fit the GPU")]
    TooManyMembers { members: u64, resident: u64 },
}

#[derive(Clone, Copy, Default)]
struct Barrier {
    /// How many arrivals have to wait before one releases them all.
    count: u32,
    /// How often it has released.
    round: u64,
    /// Whether it has been set up, and not used by an earlier kernel since.
    is_set_up: bool,
    is_used: bool,
}

struct State {
    barriers: [Barrier; BARRIERS],
    /// How many workgroups can run at once, if use is checked.
    resident: Option<u64>,
}

/// The barriers of a cooperative queue.
pub struct Gws(Mutex<State>);

impl Default for Gws {
    fn default() -> Self {
        Self(Mutex::new(State {
            barriers: [Barrier::default(); BARRIERS],
            resident: None,
        }))
    }
}

impl Gws {
    /// Spoils the barriers that earlier kernels used, and has the next kernel's use checked. Only
    /// `resident` of its workgroups can run at once.
    pub fn check_next_kernel(&self, resident: u64) {
        let mut state = self.0.lock();
        state.resident = Some(resident);
        for barrier in &mut state.barriers {
            barrier.is_set_up &= !barrier.is_used;
        }
    }

    pub(crate) fn set_up(&self, id: u32, count: u32) {
        let barrier = &mut self.0.lock().barriers[id as usize % BARRIERS];
        (barrier.count, barrier.is_set_up, barrier.is_used) = (count, true, false);
    }

    /// Gives the round that the wave has joined. The last to arrive ends it, and has the next one
    /// start from `next_count`.
    pub(crate) fn arrive(&self, id: u32, next_count: u32) -> Result<u64, GwsError> {
        let State { barriers, resident } = &mut *self.0.lock();
        let barrier = &mut barriers[id as usize % BARRIERS];
        let members = u64::from(barrier.count) + 1;
        match *resident {
            Some(_) if !barrier.is_set_up => return Err(GwsError::NotSetUp),
            Some(resident) if members > resident => {
                return Err(GwsError::TooManyMembers { members, resident });
            }
            _ => barrier.is_used = true,
        }
        let round = barrier.round;
        match barrier.count.checked_sub(1) {
            Some(count) => barrier.count = count,
            None => (barrier.count, barrier.round) = (next_count, round + 1),
        }
        Ok(round)
    }

    pub(crate) fn has_released(&self, id: u32, round: u64) -> bool {
        self.0.lock().barriers[id as usize % BARRIERS].round != round
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_arrival_releases_all_and_starts_the_next_round() {
        let gws = Gws::default();
        gws.set_up(3, 2);
        for (members, next_count) in [(3, 1), (2, 0), (1, 0)] {
            for arrivals in 1..=members {
                let round = gws.arrive(3, next_count).unwrap();
                assert_eq!(gws.has_released(3, round), arrivals == members);
            }
        }
    }

    #[test]
    fn a_checked_kernel_needs_a_fresh_barrier_and_room_for_all() {
        let gws = Gws::default();
        gws.check_next_kernel(4);
        assert_eq!(gws.arrive(0, 0), Err(GwsError::NotSetUp));
        gws.set_up(0, 0);
        gws.check_next_kernel(4);
        assert_eq!((gws.arrive(0, 0), gws.arrive(0, 0)), (Ok(0), Ok(1)));
        gws.check_next_kernel(4);
        assert_eq!(gws.arrive(0, 0), Err(GwsError::NotSetUp));
        gws.set_up(0, 4);
        let (members, resident) = (5, 4);
        assert_eq!(
            gws.arrive(0, 4),
            Err(GwsError::TooManyMembers { members, resident })
        );
    }
}
