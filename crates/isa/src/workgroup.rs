//! A workgroup in flight.

use crate::{CodeCache, Dispatch, GpuMemory, Stop};

/// What a running kernel needs from the GPU around it.
pub trait Device: GpuMemory {
    /// The constant-rate counter that `s_memrealtime` reads.
    fn realtime(&self) -> u64;

    /// `s_sendmsg sendmsg(MSG_INTERRUPT)`. Device code that signals the host passes the low bits
    /// of the signal's event id, having stored the whole id in the signal's mailbox.
    fn interrupt(&self, payload: u32);
}

/// How a slice of a workgroup ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Every wave has ended.
    Done,
    /// The budget ran out. A loop that spins without `s_sleep` ends its slices this way.
    Preempted,
    /// Every wave that could run executed `s_sleep`: the workgroup waits for someone else.
    Sleeping,
}

/// The registers and LDS of one workgroup. Reuse it, since making one allocates.
#[derive(Default)]
pub struct Workgroup {}

impl Workgroup {
    pub fn new() -> Self {
        Self::default()
    }

    /// Becomes workgroup `index` of `dispatch`, counted with x fastest.
    ///
    /// Its waves use the scratch of waves `scratch_slot * waves_per_workgroup` onwards, so
    /// workgroups that are in flight on one queue at the same time need different slots.
    pub fn start(&mut self, _dispatch: &Dispatch, _index: u64, _scratch_slot: u32) {}

    /// Runs about `budget` instructions, shared between the waves.
    ///
    /// The next slice may run on another thread. After an error, only `start` makes sense.
    pub fn run(
        &mut self,
        _device: &dyn Device,
        _code: &CodeCache,
        _budget: u32,
    ) -> Result<Progress, Stop> {
        Err(Stop {
            cause: crate::Cause::Instruction {
                text: "any instruction".into(),
                bytes: Vec::new(),
            },
            pc: 0,
            workgroup: [0; 3],
            wave: 0,
        })
    }
}
