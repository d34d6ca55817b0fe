//! Whether the GPUs can still be used. After a failure, pending signals may never fire, so every
//! wait looks here.

use std::sync::OnceLock;

use super::{Error, Result};

/// What ended the use of the GPUs in this process.
#[derive(Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailureKind {
    BadAddress,
    /// A kernel trapped or had an illegal instruction, or the GPU was lost.
    Stopped,
    /// A queue could not get scratch memory or registers for a kernel, or a signal.
    OutOfResources,
    /// This is the child of a process that had opened the GPUs.
    Forked,
    /// Code that was built for another ABI calls this library.
    WrongAbi,
}

static FAILURE: OnceLock<Failure> = OnceLock::new();

/// Records `failure`, unless there was one before.
pub fn fail(failure: Failure) {
    let _ = FAILURE.set(failure);
}

#[inline(always)]
pub fn is_well() -> bool {
    FAILURE.get().is_none()
}

#[inline]
pub fn check() -> Result<()> {
    FAILURE
        .get()
        .map_or(Ok(()), |failure| Err(Error::Failed(failure)))
}
