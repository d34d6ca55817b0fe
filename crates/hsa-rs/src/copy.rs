//! The copy engines.

use std::ptr;

use crate::sys::call;
use crate::{Agent, Result, Signal, SignalHandle};

/// The source or the destination of a copy.
#[derive(Debug, Clone, Copy)]
pub struct CopyEnd {
    /// The address as GPUs see it.
    pub address: usize,
    /// The agent whose memory it is. The pair of agents selects the engine.
    pub agent: Agent,
}

/// Has a copy engine copy `len` bytes once all of `after` are 0, then lower `done` by one.
///
/// # Safety
/// Both ranges, and all the signals, must stay alive until then.
pub unsafe fn copy_async(
    to: CopyEnd,
    from: CopyEnd,
    len: usize,
    after: &[SignalHandle],
    done: &Signal,
) -> Result<()> {
    let list = if after.is_empty() {
        ptr::null()
    } else {
        after.as_ptr().cast()
    };
    let (count, done) = (after.len() as u32, done.handle().0);
    // SAFETY: the caller's promise; `list` holds `count` handles.
    unsafe {
        call!(hsa_amd_memory_async_copy(
            to.address,
            to.agent.0,
            from.address,
            from.agent.0,
            len,
            count,
            list,
            done
        ))
    }
}
