//! Random pauses between a queue's packets.

use std::time::{Duration, Instant};

use fastrand::Rng;

/// One packet in so many waits for up to so many microseconds. A busy queue loses about 5 µs a
/// packet.
const BUSY: [(u32, u64); 2] = [(1024, 3000), (32, 200)];
/// The same for the first packet after a rest, which the host is likeliest to race with.
const RESTED: [(u32, u64); 2] = [(32, 3000), (2, 200)];

pub struct Delays {
    random: Rng,
    /// The next packet's pause, which starts when that is first asked about.
    next: Duration,
    until: Option<Instant>,
}

impl Delays {
    pub fn new(random: Rng) -> Self {
        let mut delays = Self {
            random,
            next: Duration::ZERO,
            until: None,
        };
        delays.draw(true);
        delays
    }

    /// Chooses the pause before the next packet.
    pub fn draw(&mut self, is_resting: bool) {
        let odds = if is_resting { RESTED } else { BUSY };
        let longest = odds
            .into_iter()
            .find(|&(one_in, _)| self.random.u32(..one_in) == 0);
        let micros = longest.map_or(0, |(_, longest)| self.random.u64(..longest));
        (self.next, self.until) = (Duration::from_micros(micros), None);
    }

    /// Whether the packet, which could go ahead, has to wait some more.
    pub fn holds(&mut self) -> bool {
        !self.next.is_zero() && {
            let now = Instant::now();
            now < *self.until.get_or_insert(now + self.next)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_seed_decides_the_pauses() {
        let pauses = |seed| {
            let mut delays = Delays::new(Rng::with_seed(seed));
            [(); 64].map(|()| {
                delays.draw(true);
                delays.next
            })
        };
        assert_eq!(pauses(1), pauses(1));
        assert_ne!(pauses(1), pauses(2));
    }
}
