//! From a GPU's clock to the system's, for many times at once.

use super::{Gpu, Result};

/// Turns a stretch of a GPU's ticks into nanoseconds of the system's clock. ROCr converts only the
/// two ends, since it takes a lock each time, and its answers drift.
#[derive(Clone, Copy, Default)]
pub struct TickScale {
    first_tick: u64,
    first_nanosecond: u64,
    nanoseconds_per_tick: f64,
}

impl TickScale {
    pub fn of(gpu: &Gpu, ticks: [u64; 2]) -> Result<Self> {
        let convert = |tick| -> Result<u64> { Ok(gpu.nanoseconds(gpu.agent().system_tick(tick)?)) };
        // The later tick may make ROCr compare the clocks again, which must not fall between the two.
        let last = convert(ticks[1])?;
        Ok(Self::between(ticks, [convert(ticks[0])?, last]))
    }

    fn between(ticks: [u64; 2], nanoseconds: [u64; 2]) -> Self {
        let length = |[first, last]: [u64; 2]| last.saturating_sub(first) as f64;
        Self {
            first_tick: ticks[0],
            first_nanosecond: nanoseconds[0],
            nanoseconds_per_tick: length(nanoseconds) / length(ticks).max(1.0),
        }
    }

    #[inline]
    pub fn nanoseconds(&self, tick: u64) -> u64 {
        let ticks = tick.wrapping_sub(self.first_tick) as i64;
        let elapsed = (ticks as f64 * self.nanoseconds_per_tick) as i64;
        self.first_nanosecond.saturating_add_signed(elapsed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_fall_on_the_line_through_the_ends_however_large_they_are() {
        let (tick, nanosecond) = (1 << 60, 3 << 60);
        let scale = TickScale::between([tick, tick + 100], [nanosecond, nanosecond + 4000]);
        assert_eq!(scale.nanoseconds(tick + 1), nanosecond + 40);
        assert_eq!(scale.nanoseconds(tick + 100), nanosecond + 4000);
        assert_eq!(TickScale::between([7, 7], [9, 9]).nanoseconds(7), 9);
    }
}
