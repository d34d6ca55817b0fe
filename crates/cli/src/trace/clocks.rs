//! One time line for a run: nanoseconds since its start, by the system's clock.

use std::time::Duration;

use rosehip_trace_log::{Clock, system_nanoseconds};

/// How often to compare the clocks, since the system's is steered.
pub const PERIOD: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
struct Reading {
    counter: u64,
    system: u64,
}

impl Reading {
    /// The best of a few, since any one may be interrupted.
    fn now() -> Self {
        let attempt = |_| {
            let before = Clock::Counter.ticks();
            let system = system_nanoseconds();
            let spread = Clock::Counter.ticks().saturating_sub(before);
            let counter = before + spread / 2;
            (spread, Self { counter, system })
        };
        let attempts: [_; 5] = std::array::from_fn(attempt);
        let best = attempts.into_iter().min_by_key(|&(spread, _)| spread);
        best.unwrap_or(attempts[0]).1
    }
}

/// Never empty, and oldest first.
pub struct Clocks(Vec<Reading>);

impl Clocks {
    pub fn start() -> Self {
        Self(vec![Reading::now()])
    }

    pub fn compare(&mut self) {
        self.0.push(Reading::now());
    }

    /// The place on the time line at which `clock` showed `ticks`.
    pub fn place(&self, clock: Clock, ticks: u64) -> u64 {
        let system = match clock {
            Clock::System => ticks,
            Clock::Counter => self.system_time(ticks),
        };
        system.saturating_sub(self.0[0].system)
    }

    /// By the two readings around it. Past the last, the whole run gives the rate.
    fn system_time(&self, counter: u64) -> u64 {
        let readings = &self.0;
        let later = readings.partition_point(|reading| reading.counter <= counter);
        let from = readings[later.saturating_sub(1)];
        let (first, second) = readings
            .get(later)
            .map_or((readings[0], from), |&to| (from, to));
        let nanoseconds = u128::from(second.system.saturating_sub(first.system));
        let ticks = u128::from(second.counter.saturating_sub(first.counter));
        let elapsed = u128::from(counter.saturating_sub(from.counter)) * nanoseconds / ticks.max(1);
        from.system.saturating_add(elapsed as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_counter_follows_each_change_of_the_systems_rate() {
        let readings = [(1000, 50), (2000, 550), (3000, 800)];
        let clocks = Clocks(
            readings
                .map(|(counter, system)| Reading { counter, system })
                .into(),
        );
        let places = [0, 1000, 1500, 2000, 2500, 3800].map(|at| clocks.place(Clock::Counter, at));
        assert_eq!(places, [0, 0, 250, 500, 625, 1050]);
        assert_eq!(clocks.place(Clock::System, 60), 10);
    }
}
