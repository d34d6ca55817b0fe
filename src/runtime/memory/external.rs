//! Device memory that is shared with other interfaces and drivers, as dma-bufs.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;

use hsa_rs::{Agent, MappedDmabuf};

use super::{Backing, Block, Origin, map, require, virtual_memory};
use crate::abi::hipError_t;
use crate::lock::{Mutex, rank};
use crate::runtime::handle::{Kind, Table};
use crate::runtime::{Device, Object, Result, Runtime, bail, check, error};

/// A dma-buf of the driver's buffer that holds `len` bytes at `address`.
pub fn export_range(address: usize, len: usize) -> Result<OwnedFd> {
    let block = require(address)?;
    match block.origin {
        Origin::Mapped => return virtual_memory::export(address, len),
        Origin::Device | Origin::Pooled => block.region(address, len)?,
        origin => bail!(hipErrorInvalidValue, "{address:#x} is {origin}"),
    };
    let Some(start) = block.start_in_rocr(address) else {
        bail!(
            hipErrorInvalidValue,
            "{address:#x} is of a pool that has exports of its own"
        );
    };
    check::sharing(&block);
    block.device.spares.turn_off();
    let (descriptor, offset) =
        hsa_rs::export_dmabuf(start, address - start + len).map_err(|cause| match cause {
            hsa_rs::Error::Missing(_) => error!(hipErrorNotSupported, "{cause}"),
            _ => error!(hipErrorInvalidValue, "cannot export {address:#x}: {cause}"),
        })?;
    let offset = offset as usize + (address - start);
    if offset != 0 {
        tracing::warn!(
            "{address:#x} is {offset} bytes into its dma-buf, which the call cannot tell"
        );
    }
    Ok(descriptor)
}

impl Block {
    /// The address by which to name the device memory at `address` to ROCr. From 6.1 on, ROCr keeps
    /// its record of an import that has gone, and takes later memory there for that import, unless
    /// it is given the very start of the allocation.
    pub(super) fn start_in_rocr(&self, address: usize) -> Option<usize> {
        map::backing(self)?.start_in_rocr(address)
    }
}

/// An imported dma-buf. Its buffers may overlap, so the map has one block for them all, which stays
/// until the handle is destroyed and each buffer is freed.
pub struct ExternalMemory {
    block: Block,
    users: Mutex<Users, rank::Users>,
    _mapping: MappedDmabuf,
}

struct Users {
    has_handle: bool,
    /// The address of each buffer.
    buffers: Vec<usize>,
}

impl Backing for ExternalMemory {}

impl Object for ExternalMemory {
    const KIND: Kind = Kind::ExternalMemory;
    const NAME: &str = "external memory";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<ExternalMemory> = Table::new();
        &TABLE
    }

    fn stale_code() -> hipError_t {
        hipError_t::hipErrorInvalidValue
    }
}

impl ExternalMemory {
    /// Maps the first `len` bytes of a dma-buf for `device` and its peers, and gives a handle.
    pub fn import(device: &'static Device, descriptor: BorrowedFd<'_>, len: usize) -> Result<u64> {
        let mut agents: Vec<Agent> = vec![device.gpu.agent()];
        agents.extend(device.peers.read().iter().map(|peer| peer.gpu.agent()));
        let mapping = MappedDmabuf::new(descriptor, &agents).map_err(|cause| {
            error!(
                hipErrorOutOfMemory,
                "the descriptor cannot be mapped as GPU memory: {cause}"
            )
        })?;
        if len > mapping.size() {
            bail!(
                hipErrorInvalidValue,
                "the memory has only {} bytes",
                mapping.size()
            );
        }
        let memory = Arc::new(Self {
            block: Block::new(Origin::External, device, mapping.address(), len),
            users: Mutex::new(Users {
                has_handle: true,
                buffers: Vec::new(),
            }),
            _mapping: mapping,
        });
        let handle = Self::table().insert(Arc::clone(&memory))?;
        map::insert(memory.block, Some(memory));
        Ok(handle)
    }

    /// The address of `len` bytes from `offset`, which the program frees with `hipFree`.
    pub fn buffer(&self, offset: usize, len: usize) -> Result<usize> {
        let Block {
            base, len: size, ..
        } = self.block;
        if offset >= size || len > size - offset {
            bail!(
                hipErrorInvalidValue,
                "{len} bytes from {offset} are not within the memory's {size}"
            );
        }
        let mut users = self.users.lock();
        if !users.has_handle {
            bail!(hipErrorInvalidValue, "the external memory was destroyed");
        }
        users.buffers.push(base + offset);
        Ok(base + offset)
    }

    pub fn destroy(handle: u64) -> Result<()> {
        let memory = Self::table().remove(handle)?;
        let mut users = memory.users.lock();
        users.has_handle = false;
        memory.leave_if_unused(&users);
        Ok(())
    }

    /// Every buffer was freed after a wait, so no GPU is using the memory then.
    fn leave_if_unused(&self, users: &Users) {
        if !users.has_handle && users.buffers.is_empty() {
            map::take(&self.block);
        }
    }
}

/// Frees the buffer at `address` in `block`, once no GPU can be using it.
pub(super) fn free_buffer(runtime: &'static Runtime, block: &Block, address: usize) -> Result<()> {
    let unknown = || {
        error!(
            hipErrorInvalidValue,
            "no buffer of external memory starts at {address:#x}"
        )
    };
    let memory: Arc<ExternalMemory> = block.backing().ok_or_else(unknown)?;
    runtime.synchronize()?;
    let mut users = memory.users.lock();
    let index = users.buffers.iter().position(|&buffer| buffer == address);
    users.buffers.swap_remove(index.ok_or_else(unknown)?);
    memory.leave_if_unused(&users);
    Ok(())
}
