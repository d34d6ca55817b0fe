//! Why a kernel stopped before its end.

use crate::memory::Fault;

/// A wave stopped its workgroup.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause} (pc {pc:#x}, workgroup {workgroup:?}, wave {wave})")]
pub struct Stop {
    pub cause: Cause,
    /// Address of the instruction.
    pub pc: u64,
    pub workgroup: [u32; 3],
    /// The wave's position in its workgroup.
    pub wave: u32,
}

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Fault(#[from] Fault),
    /// Hardware reports this as a memory violation.
    #[error("misaligned atomic operation at {address:#x}")]
    MisalignedAtomic { address: u64 },
    /// The bytes are no instruction, or one that is not executed.
    #[error("cannot execute `{text}`, encoded as {bytes:02x?}")]
    Instruction { text: String, bytes: Vec<u8> },
    /// `s_trap`. Compilers use 2 for `abort` and failed assertions.
    #[error("s_trap {0}")]
    Trap(u8),
    #[error(transparent)]
    Gws(crate::GwsError),
}
