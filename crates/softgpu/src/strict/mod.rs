//! Strict mode: what it knows of the whole machine, and how it reports a broken rule.
//!
//! The engines in [`queue`](crate::queue) feed it. Its locks are leaves, and may be taken under a
//! [`View`](crate::memory::View).

mod byte_set;
mod caches;
mod delays;
mod host_pages;
mod signals;
mod trace;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, MutexGuard};

use fastrand::Rng;
use rosehip_softgpu_settings::Settings;

use self::caches::Caches;
pub use self::caches::Outsider;
pub use self::delays::Delays;
use self::signals::Signals;
pub use self::signals::signal_with_value_at;
pub use self::trace::{Footprint, Recorder, Trace};
use crate::memory;
use crate::os::{self, Unpoisoned};

/// The exit status of a process that broke a rule: `EX_SOFTWARE`.
const FAILURE: i32 = 70;

/// What hardware demands. The manual explains each by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    SlotReuse,
    RingOverflow,
    Doorbell,
    PacketType,
    BarrierBit,
    KernargReuse,
    CodeReuse,
    StaleKernargs,
    KernargPreload,
    HiddenQueue,
    AcquireScope,
    StaleRead,
    WriteBack,
    SignalCount,
    SignalReuse,
    ScratchSize,
    GridSync,
}

impl Rule {
    fn name(self) -> &'static str {
        match self {
            Self::SlotReuse => "slot-reuse",
            Self::RingOverflow => "ring-overflow",
            Self::Doorbell => "doorbell",
            Self::PacketType => "packet-type",
            Self::BarrierBit => "barrier-bit",
            Self::KernargReuse => "kernarg-reuse",
            Self::CodeReuse => "code-reuse",
            Self::StaleKernargs => "stale-kernargs",
            Self::KernargPreload => "kernarg-preload",
            Self::HiddenQueue => "hidden-queue",
            Self::AcquireScope => "acquire-scope",
            Self::StaleRead => "stale-read",
            Self::WriteBack => "write-back",
            Self::SignalCount => "signal-count",
            Self::SignalReuse => "signal-reuse",
            Self::ScratchSize => "scratch-size",
            Self::GridSync => "grid-sync",
        }
    }

    /// The outcome of a check that found this rule broken.
    pub fn broken(self, how: String) -> Verdict {
        Err(self.finding(how))
    }

    pub fn finding(self, how: String) -> Finding {
        Finding { rule: self, how }
    }
}

/// A broken rule.
#[derive(Debug)]
pub struct Finding {
    pub rule: Rule,
    how: String,
}

/// The outcome of a check.
pub type Verdict = Result<(), Finding>;

/// Names a kernel, which is too slow to do before there is a finding.
pub type Name<'a> = &'a dyn Fn() -> String;

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.rule.name(), self.how)
    }
}

pub struct Strict {
    seed: u64,
    random: Mutex<Rng>,
    caches: Mutex<Caches>,
    signals: Mutex<Signals>,
    queues: Mutex<BTreeSet<u64>>,
}

impl Strict {
    pub fn new(settings: &Settings) -> Self {
        Self {
            seed: settings.seed,
            random: Mutex::new(Rng::with_seed(settings.seed)),
            caches: Mutex::new(Caches::new(settings.gpus.len())),
            signals: Mutex::default(),
            queues: Mutex::default(),
        }
    }

    /// Nanoseconds by which a GPU's clock is ahead, so that no two clocks agree.
    pub fn clock_offset(gpu: usize) -> u64 {
        (gpu as u64 + 1) * 3600 * 1_000_000_000
    }

    /// The choices of the next queue.
    pub fn random(&self) -> Rng {
        self.random.lock().unpoisoned().fork()
    }

    /// The choices of which queue goes first.
    pub fn order(&self) -> Rng {
        Rng::with_seed(!self.seed)
    }

    /// What fresh registers and LDS hold.
    pub fn garbage(&self) -> u32 {
        memory::garbage(self.seed)
    }

    pub fn caches(&self) -> MutexGuard<'_, Caches> {
        self.caches.lock().unpoisoned()
    }

    pub fn signals(&self) -> MutexGuard<'_, Signals> {
        self.signals.lock().unpoisoned()
    }

    /// The addresses of the compute queues' `amd_queue_t`.
    pub fn queues(&self) -> MutexGuard<'_, BTreeSet<u64>> {
        self.queues.lock().unpoisoned()
    }

    /// Reports a finding and ends the process, before the program can see the work complete.
    pub fn enforce(&self, verdict: Verdict) {
        if let Err(finding) = verdict {
            os::report(format_args!("strict: {finding} (seed {})", self.seed));
            os::exit_at_once(FAILURE);
        }
    }
}
