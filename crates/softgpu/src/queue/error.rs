//! What stops an AQL queue.

use rosehip_isa::{Cause, DispatchError, Fault, Stop};

use crate::compute::kernel_name;
use crate::memory::View;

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
    MemoryViolation = 0x2000_0000,
    IllegalInstruction = 0x4000_0000,
    Trap = 0x8000_0000,
}

/// Why a packet cannot be finished.
pub enum Error {
    /// Stops the whole GPU.
    Fault(Fault),
    /// Stops one queue. The runtime gets the code, and the user the text.
    Queue(Code, String),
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
            Cause::MisalignedAtomic { .. } => Code::MemoryViolation,
            Cause::Instruction { .. } => Code::IllegalInstruction,
            Cause::Trap(_) => Code::Trap,
        };
        let name = kernel_name(view, kernel).unwrap_or_else(|| format!("at {kernel:#x}"));
        Self::Queue(code, format!("kernel {name}: {stop}"))
    }
}
