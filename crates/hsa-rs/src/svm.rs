//! Shared virtual memory: the program's own pages, which the driver maps and moves for GPUs.

use std::ptr;
use std::sync::{Mutex, PoisonError};

use crate::sys::call;
use crate::{Agent, Result, Signal};

const COHERENCE: u64 = 0;
const PREFERRED_LOCATION: u64 = 4;
const PREFETCH_LOCATION: u64 = 5;
const READ_MOSTLY: u64 = 6;
const ACCESSIBLE: u64 = 0x200;
const ACCESSIBLE_IN_PLACE: u64 = 0x201;
const ACCESS_QUERY: u64 = 0x203;

/// The signal of all prefetches. ROCr's thread still reads it after it has lowered it, so a waiter
/// must not destroy it.
static PREFETCHED: Mutex<Option<Signal>> = Mutex::new(None);

/// A range of the process's addresses. The driver widens it to whole pages.
#[derive(Debug, Clone, Copy)]
pub struct SharedRange {
    /// Its start.
    pub address: usize,
    /// Its size in bytes.
    pub len: usize,
}

/// What the driver can be told of a range.
#[derive(Debug, Clone, Copy)]
pub enum Advice {
    /// Whether it may keep several copies.
    ReadMostly(bool),
    /// Where the pages should live, if anywhere.
    Preferred(Option<Agent>),
    /// The agent may use the range, and pages may move to it when it does.
    Accessible(Agent),
    /// The agent may use the range where it is.
    AccessibleInPlace(Agent),
    /// Whether it need be coherent only at fences.
    Coarse(bool),
}

/// How coherent a range is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coherence {
    /// While kernels run.
    Fine,
    /// Only at fences.
    Coarse,
    /// Parts of it differ.
    Mixed,
}

impl SharedRange {
    /// Applies all of `advice`, which names no agent twice.
    pub fn advise(self, advice: impl IntoIterator<Item = Advice>) -> Result<()> {
        let pair = |advice| match advice {
            Advice::ReadMostly(on) => [READ_MOSTLY, u64::from(on)],
            Advice::Preferred(agent) => [PREFERRED_LOCATION, agent.map_or(0, |agent| agent.0)],
            Advice::Accessible(agent) => [ACCESSIBLE, agent.0],
            Advice::AccessibleInPlace(agent) => [ACCESSIBLE_IN_PLACE, agent.0],
            Advice::Coarse(on) => [COHERENCE, u64::from(on)],
        };
        let mut pairs: Vec<_> = advice.into_iter().map(pair).collect();
        // SAFETY: the list has that many pairs. The driver checks the range.
        unsafe {
            call!(hsa_amd_svm_attributes_set(
                self.address,
                self.len,
                pairs.as_mut_ptr(),
                pairs.len()
            ))
        }
    }

    fn ask(self, mut pair: [u64; 2]) -> Result<[u64; 2]> {
        // SAFETY: the list has one pair. The driver checks the range.
        unsafe {
            call!(hsa_amd_svm_attributes_get(
                self.address,
                self.len,
                &raw mut pair,
                1
            ))
        }?;
        Ok(pair)
    }

    /// Fails if the driver refuses the range: a part is not mapped, or is a GPU's buffer. ROCr may
    /// abort for that in a prefetch or a question about one, but not in this question.
    fn check(self) -> Result<()> {
        self.is_read_mostly().map(drop)
    }

    fn location(self, attribute: u64) -> Result<Option<Agent>> {
        let [_, handle] = self.ask([attribute, 0])?;
        Ok((handle != 0).then_some(Agent(handle)))
    }

    /// Whether all of it is mostly read.
    pub fn is_read_mostly(self) -> Result<bool> {
        Ok(self.ask([READ_MOSTLY, 0])?[1] != 0)
    }

    /// Where all of it should live.
    pub fn preferred(self) -> Result<Option<Agent>> {
        self.location(PREFERRED_LOCATION)
    }

    /// Where all of it was last sent.
    pub fn prefetched(self) -> Result<Option<Agent>> {
        self.check()?;
        self.location(PREFETCH_LOCATION)
    }

    /// Whether `agent` uses all of it where it is.
    pub fn is_accessible_in_place(self, agent: Agent) -> Result<bool> {
        Ok(self.ask([ACCESS_QUERY, agent.0])?[0] == ACCESSIBLE_IN_PLACE)
    }

    /// How coherent it is.
    pub fn coherence(self) -> Result<Coherence> {
        Ok(match self.ask([COHERENCE, 0])?[1] {
            0 => Coherence::Fine,
            1 => Coherence::Coarse,
            _ => Coherence::Mixed,
        })
    }

    /// Moves the pages to `agent`, and waits for that.
    pub fn prefetch(self, agent: Agent) -> Result<()> {
        self.check()?;
        let mut kept = PREFETCHED.lock().unwrap_or_else(PoisonError::into_inner);
        let done = match &mut *kept {
            Some(done) => done,
            none => none.insert(Signal::with_interrupt(1)?),
        };
        done.rearm(1);
        // SAFETY: there are no dependencies, and `done` lasts as long as ROCr.
        unsafe {
            call!(hsa_amd_svm_prefetch_async(
                self.address,
                self.len,
                agent.0,
                0,
                ptr::null(),
                done.handle().0
            ))
        }?;
        while done.sleep_until_zero(u64::MAX) > 0 {}
        Ok(())
    }
}
