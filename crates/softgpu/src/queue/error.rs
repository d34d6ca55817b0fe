//! What stops an AQL queue.

use std::sync::atomic::{AtomicU64, Ordering};

use rosehip_isa::{Access, Cause, DispatchError, Fault, GwsError, Stop};

use super::Context;
use crate::compute::kernel_name;
use crate::memory::View;
use crate::strict::{Finding, Rule};

/// The values that firmware and the trap handler leave in a queue's inactive signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Code {
    NeedScratch = 1,
    BadDimensions = 2,
    BadGroupSegment = 4,
    BadKernel = 8,
    BadPacket = 32,
    BadWorkgroup = 64,
    BadVendorPacket = 256,
    ReclaimScratch = 512,
    NeedScratchForWave32 = 0x401,
    MemoryViolation = 0x2000_0000,
    IllegalInstruction = 0x4000_0000,
    Trap = 0x8000_0000,
}

impl Code {
    /// KFD's exception number (`EC_QUEUE_*`), if this is an error.
    pub fn exception(self) -> Option<u32> {
        Some(match self {
            Self::NeedScratch | Self::NeedScratchForWave32 | Self::ReclaimScratch => return None,
            Self::Trap => 2,
            Self::IllegalInstruction => 4,
            Self::MemoryViolation => 6,
            Self::BadDimensions => 16,
            Self::BadGroupSegment => 17,
            Self::BadKernel => 18,
            Self::BadPacket => 20,
            Self::BadWorkgroup => 21,
            Self::BadVendorPacket => 23,
        })
    }

    /// Sends an error to the word and the event that the header of a queue's save area names.
    ///
    /// Returns false if it names none, as in ROCr 5, which expects the inactive signal.
    pub fn send_exception(
        self,
        context: &Context,
        view: &View<'_>,
        save_area: u64,
    ) -> Result<bool, Fault> {
        let Some(exception) = self.exception().filter(|_| save_area != 0) else {
            return Ok(false);
        };
        let reasons = view.load64(save_area.wrapping_add(24))?;
        if reasons != 0 {
            let reasons = view.object::<AtomicU64>(reasons, Access::Write)?;
            reasons.fetch_or(1 << (exception - 1), Ordering::Release);
            context
                .machine
                .events
                .interrupt(view.load32(save_area + 32)?);
        }
        Ok(reasons != 0)
    }
}

/// Why a packet cannot be finished.
pub enum Error {
    /// Stops the whole GPU.
    Fault(Fault),
    /// Stops one queue. The runtime gets the code, and the user the text.
    Queue(Code, String),
    /// Ends the process.
    Strict(Finding),
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        Self::Strict(finding)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<DispatchError> for Error {
    fn from(error: DispatchError) -> Self {
        match error {
            DispatchError::Descriptor(fault) => Self::Fault(fault),
            DispatchError::WorkgroupSize(_) => Self::Queue(Code::BadWorkgroup, error.to_string()),
            DispatchError::GroupSegmentSize(_) => {
                Self::Queue(Code::BadGroupSegment, error.to_string())
            }
        }
    }
}

impl Error {
    /// The error for a wave that stopped in the kernel whose descriptor is at `kernel`.
    pub fn from_stop(view: &View<'_>, kernel: u64, stop: &Stop) -> Self {
        let code = match stop.cause {
            Cause::Fault(fault) => return Self::Fault(fault),
            Cause::MisalignedAtomic { .. } | Cause::Gws(GwsError::NotAllocated) => {
                Code::MemoryViolation
            }
            Cause::Gws(error) => {
                let name = kernel_name(view, kernel);
                return Self::Strict(Rule::GridSync.finding(format!("kernel {name}: {error}")));
            }
            Cause::Instruction { .. } => Code::IllegalInstruction,
            Cause::Trap(_) => Code::Trap,
        };
        let name = kernel_name(view, kernel);
        Self::Queue(code, format!("kernel {name}: {stop}"))
    }
}
