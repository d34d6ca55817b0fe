//! The clocks that time calls.

use std::fs;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// That of [`system_nanoseconds`].
    System,
    /// The processor's time stamp counter, which is read in half the time.
    Counter,
}

impl Clock {
    /// The counter if Linux keeps time by it, which it does only if all cores agree on it.
    pub fn fastest() -> Self {
        const SOURCE: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
        match fs::read(SOURCE) {
            Ok(source) if source == b"tsc\n" => Self::Counter,
            _ => Self::System,
        }
    }

    #[inline(always)]
    pub fn ticks(self) -> u64 {
        match self {
            Self::System => system_nanoseconds(),
            // SAFETY: every x86-64 processor has the instruction.
            Self::Counter => unsafe { std::arch::x86_64::_rdtsc() },
        }
    }
}

/// The clock in which ROCr and the driver give a GPU's times.
pub fn system_nanoseconds() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for the write.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
