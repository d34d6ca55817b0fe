//! The copies that a GPU's engines have been given, and the completions that they leave behind.

use std::collections::VecDeque;
use std::sync::Arc;

use super::completion::{Completion, Source, Wake};
use crate::seldom::Contents;

struct InFlight {
    done: Arc<Completion>,
    /// What the engine waits for, which must keep its signal until then.
    after: Option<Arc<Completion>>,
}

#[derive(Default)]
pub(super) struct EngineCopies {
    /// Those not yet known to have finished, oldest first.
    in_flight: VecDeque<InFlight>,
    /// For each kind of [`Wake`], the completions of finished copies that nobody else holds.
    spare: [Vec<Arc<Completion>>; 2],
}

impl Contents for EngineCopies {
    #[inline(always)]
    fn is_empty(&self) -> bool {
        self.in_flight.is_empty()
    }
}

impl EngineCopies {
    /// A completion for another copy, if one is left over.
    #[inline(always)]
    pub fn take_spare(&mut self, wake: Wake) -> Option<Arc<Completion>> {
        if self.spare[wake as usize].is_empty() {
            self.retire();
        }
        let mut spare = self.spare[wake as usize].pop()?;
        Arc::get_mut(&mut spare)?.reuse(Source::Engine);
        spare.signal().rearm(1);
        Some(spare)
    }

    #[inline(always)]
    pub fn add(&mut self, done: Arc<Completion>, after: Option<Arc<Completion>>) {
        self.in_flight.push_back(InFlight { done, after });
    }

    /// The completions of all copies that may not have finished.
    #[inline]
    pub fn in_flight(&mut self) -> impl Iterator<Item = &Arc<Completion>> {
        self.retire();
        self.in_flight.iter().map(|copy| &copy.done)
    }

    #[inline(always)]
    fn retire(&mut self) {
        while let Some(InFlight { done, after }) =
            self.in_flight.pop_front_if(|copy| copy.done.is_done())
        {
            let is_own_copy =
                |it: &Arc<Completion>| it.position().is_none() && it.belongs_to(done.gpu());
            if let Some(earlier) = after.filter(is_own_copy) {
                self.keep_if_unshared(earlier);
            }
            self.keep_if_unshared(done);
        }
    }

    #[inline(always)]
    fn keep_if_unshared(&mut self, finished: Arc<Completion>) {
        if Arc::strong_count(&finished) == 1 {
            self.spare[finished.wake() as usize].push(finished);
        }
    }
}
