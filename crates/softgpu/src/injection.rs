//! Failing on request, to test how programs and runtimes cope.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use rosehip_softgpu_settings::{Failure, Injection};

use crate::os::{self, Errno};

/// Decides which requests and packets fail.
#[derive(Default)]
pub struct Injector {
    planned: Option<Injection>,
    /// How many requests or packets of the planned kind there have been.
    count: AtomicU64,
    is_stopped: AtomicBool,
    has_lost_gpu: AtomicBool,
}

impl Injector {
    pub fn new(planned: Option<Injection>) -> Self {
        Self {
            planned,
            ..Self::default()
        }
    }

    /// Counts a request to the driver, and gives its error if it is to fail.
    pub fn admit(&self, request: Failure) -> Result<(), Errno> {
        if self.has_lost_gpu.load(Ordering::Relaxed) {
            return Err(Errno(libc::ENODEV));
        }
        let failure = self.next(|planned| planned == request);
        failure.map_or(Ok(()), |_| Err(Errno::NO_MEMORY))
    }

    /// Counts a packet that is about to run, and gives what happens instead.
    #[inline]
    pub fn strike_packet(&self) -> Option<Failure> {
        let failure = self.next(Failure::strikes_packet)?;
        self.has_lost_gpu
            .store(failure == Failure::Loss, Ordering::Relaxed);
        Some(failure)
    }

    /// Lets nothing more fail. A GPU that has stopped stays so.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    /// Has the planned failure strike the next request or packet of its kind, even after a stop.
    pub fn hasten(&self) {
        let first = self.planned.map_or(1, |planned| planned.number.get());
        self.count.store(first - 1, Ordering::Relaxed);
        self.is_stopped.store(false, Ordering::Relaxed);
    }

    #[inline]
    fn next(&self, is_counted: impl FnOnce(Failure) -> bool) -> Option<Failure> {
        let planned = self.planned.filter(|it| is_counted(it.failure))?;
        if self.is_stopped.load(Ordering::Relaxed) {
            return None;
        }
        let number = self.count.fetch_add(1, Ordering::Relaxed) + 1;
        let first = planned.number.get();
        if number == first {
            os::report(format_args!("injecting {}:{first}", planned.failure.name()));
        }
        (number == first || (planned.lasts && number > first)).then_some(planned.failure)
    }
}

#[cfg(test)]
mod tests {
    use rosehip_softgpu_settings::parse_injection;

    use super::*;

    fn injector(text: &str) -> Injector {
        Injector::new(Some(parse_injection(text).unwrap()))
    }

    fn queues_refused(injector: &Injector) -> [bool; 3] {
        [(); 3].map(|()| injector.admit(Failure::Queue).is_err())
    }

    #[test]
    fn only_the_numbered_request_of_its_kind_fails() {
        let injector = injector("queue:2");
        assert_eq!(injector.admit(Failure::Event), Ok(()));
        assert_eq!(injector.strike_packet(), None);
        assert_eq!(queues_refused(&injector), [false, true, false]);
    }

    #[test]
    fn a_shortage_lasts_until_it_is_stopped() {
        let injector = injector("queue:2+");
        assert_eq!(queues_refused(&injector), [false, true, true]);
        injector.stop();
        assert_eq!(queues_refused(&injector), [false; 3]);
    }

    #[test]
    fn after_a_loss_the_driver_refuses_for_good() {
        let injector = injector("loss:1");
        assert_eq!(queues_refused(&injector), [false; 3]);
        assert_eq!(injector.strike_packet(), Some(Failure::Loss));
        injector.stop();
        assert_eq!(queues_refused(&injector), [true; 3]);
    }
}
