//! Device memory that other processes use through ROCr's IPC handles.

use crate::sys::call;
use crate::{Agent, Result};

/// `hsa_amd_ipc_memory_t`.
pub type IpcHandle = [u32; 8];

/// A handle for the whole [`Allocation`](crate::Allocation) of `len` bytes at `address`. It must
/// have been made in whole pages, or ROCr 7 may take it for part of a block of its own, and abort.
pub fn export_ipc(address: usize, len: usize) -> Result<IpcHandle> {
    let mut handle = IpcHandle::default();
    // SAFETY: `handle` has room, and ROCr checks the range.
    unsafe { call!(hsa_amd_ipc_memory_create(address, len, &raw mut handle)) }?;
    Ok(handle)
}

/// Another process's allocation, detached on drop.
#[derive(Debug)]
pub struct Attached(usize);

impl Attached {
    /// Maps an allocation of `len` bytes for `agents`. No agent can be added later.
    ///
    /// # Safety
    /// `handle` must come from [`export_ipc`]: ROCr indexes its tables with parts of it.
    pub unsafe fn new(handle: &IpcHandle, len: usize, agents: &[Agent]) -> Result<Self> {
        let (list, count) = (agents.as_ptr().cast(), agents.len() as u32);
        let mut address = 0;
        // SAFETY: the caller's promise, and `list` holds `count` handles.
        unsafe {
            call!(hsa_amd_ipc_memory_attach(
                handle,
                len,
                count,
                list,
                &raw mut address
            ))
        }?;
        Ok(Self(address))
    }

    /// Where the agents see the allocation.
    pub fn address(&self) -> usize {
        self.0
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        // SAFETY: we own the mapping.
        let _ = unsafe { call!(hsa_amd_ipc_memory_detach(self.0)) };
    }
}
