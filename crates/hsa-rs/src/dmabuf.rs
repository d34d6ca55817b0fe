//! Ordinary device memory as dma-bufs, which other drivers and interfaces take and give.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;

use crate::sys::{call, call_if_present};
use crate::{Agent, Result};

/// A dma-buf that holds `len` bytes at `address`, and their offset in it. They must be within one
/// [`Allocation`](crate::Allocation) of a GPU.
pub fn export_dmabuf(address: usize, len: usize) -> Result<(OwnedFd, u64)> {
    let (mut descriptor, mut offset) = (-1, 0);
    let (out, at) = (&raw mut descriptor, &raw mut offset);
    // SAFETY: ROCr checks the range, and success gives a new descriptor that is ours to close.
    unsafe {
        call_if_present!(hsa_amd_portable_export_dmabuf(address, len, out, at))?;
        Ok((OwnedFd::from_raw_fd(descriptor), offset))
    }
}

/// A whole dma-buf at an address of its own, unmapped on drop.
#[derive(Debug)]
pub struct MappedDmabuf {
    address: usize,
    len: usize,
}

impl MappedDmabuf {
    /// Maps the buffer for `agents`. The descriptor may be closed afterwards.
    pub fn new(descriptor: BorrowedFd<'_>, agents: &[Agent]) -> Result<Self> {
        let (list, count) = (agents.as_ptr().cast(), agents.len() as u32);
        let (mut address, mut len) = (0, 0);
        // SAFETY: `list` holds `count` handles, both results have room, and metadata is optional.
        unsafe {
            call!(hsa_amd_interop_map_buffer(
                count,
                list,
                descriptor.as_raw_fd(),
                0,
                &raw mut len,
                &raw mut address,
                null_mut(),
                null_mut()
            ))
        }?;
        Ok(Self { address, len })
    }

    /// Where the agents see the buffer.
    pub fn address(&self) -> usize {
        self.address
    }

    /// The buffer's size in bytes.
    pub fn size(&self) -> usize {
        self.len
    }
}

impl Drop for MappedDmabuf {
    fn drop(&mut self) {
        // SAFETY: we own the mapping.
        let _ = unsafe { call!(hsa_amd_interop_unmap_buffer(self.address)) };
    }
}
