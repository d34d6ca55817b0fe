//! The signals that packets in flight complete or wait for, by their handles.

use std::collections::BTreeMap;

use super::{Rule, Verdict};

/// The handle of the signal whose value is at `address`, if the alignment allows one.
pub fn signal_with_value_at(address: u64) -> Option<u64> {
    (address % 64 == 8).then(|| address - 8)
}

#[derive(Default)]
struct Uses {
    completers: i64,
    waiters: u32,
    /// Whether it has been 0 since its first waiter was submitted.
    has_fired: bool,
}

#[derive(Default)]
pub struct Signals(BTreeMap<u64, Uses>);

impl Signals {
    /// A packet that will complete `signal` was submitted.
    pub fn add_completer(&mut self, signal: u64, value: i64) -> Verdict {
        let uses = self.0.entry(signal).or_default();
        uses.completers += 1;
        if uses.completers > value.max(1) {
            return Rule::SignalReuse.broken(format!(
                "signal {signal:#x} is given to a packet while an earlier one has yet to complete it"
            ));
        }
        self.observe(signal, value)
    }

    /// A barrier or a copy that waits for `signal` was submitted.
    pub fn add_waiter(&mut self, signal: u64, value: i64) -> Verdict {
        self.0.entry(signal).or_default().waiters += 1;
        self.observe(signal, value)
    }

    /// Notes the present value of `signal`.
    pub fn observe(&mut self, signal: u64, value: i64) -> Verdict {
        let Some(uses) = self.0.get_mut(&signal).filter(|uses| uses.waiters > 0) else {
            return Ok(());
        };
        if uses.has_fired && value != 0 {
            return Rule::SignalReuse.broken(format!(
                "signal {signal:#x} was armed again before a barrier or copy that waits for it had passed"
            ));
        }
        uses.has_fired = value == 0;
        Ok(())
    }

    /// A packet is about to take 1 from `value`.
    pub fn complete(&mut self, signal: u64, value: i64) -> Verdict {
        if value < 1 {
            return Rule::SignalCount.broken(format!(
                "signal {signal:#x} is {value} before its completion, which takes it below 0"
            ));
        }
        self.observe(signal, value)?;
        self.observe(signal, value - 1)
    }

    /// A copy engine is about to take 1 from the `value` at `address`.
    pub fn complete_copy(&mut self, address: u64, value: i64) -> Verdict {
        let Some(signal) = signal_with_value_at(address) else {
            return Ok(());
        };
        if value > 1 {
            return Rule::SignalCount.broken(format!(
                "a copy completes signal {signal:#x} at {value}, not 1; without PCIe atomics, \
                 copy engines cannot share a counter"
            ));
        }
        self.complete(signal, value)
    }

    pub fn remove_completer(&mut self, signal: u64) {
        self.remove(signal, |uses| uses.completers -= 1);
    }

    pub fn remove_waiter(&mut self, signal: u64) {
        self.remove(signal, |uses| uses.waiters -= 1);
    }

    fn remove(&mut self, signal: u64, change: impl FnOnce(&mut Uses)) {
        if let Some(uses) = self.0.get_mut(&signal) {
            change(uses);
            uses.has_fired &= uses.waiters > 0;
            if (uses.completers, uses.waiters) == (0, 0) {
                self.0.remove(&signal);
            }
        }
    }
}
