//! Address ranges and physical memory, made apart and joined by mapping. ROCr 5.2 has none of it.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::{Arc, Mutex, PoisonError};

use crate::runtime::system_info;
use crate::sys::{Handle, call_if_present};
use crate::{Agent, Pool, Result, Runtime};

impl Runtime {
    /// Whether both ROCr and the driver can do virtual memory management.
    pub fn has_virtual_memory(&self) -> bool {
        // SAFETY: the attribute is one byte.
        unsafe { system_info::<u8>(0x205) }.is_ok_and(|flag| flag != 0)
    }
}

impl Pool {
    /// The unit in which physical memory is made and mapped.
    pub fn granularity(self) -> Result<usize> {
        // SAFETY: the granule is a `size_t`.
        unsafe { self.get(6) }
    }
}

/// A range of addresses that nothing else will use, freed on drop.
#[derive(Debug)]
pub struct Reservation {
    address: usize,
    len: usize,
}

impl Reservation {
    /// Reserves `len` bytes, at `hint` if that is free and not 0. `alignment` is 0 or a power of two.
    pub fn new(len: usize, alignment: usize, hint: usize) -> Result<Self> {
        let mut address = 0;
        let out = &raw mut address;
        // SAFETY: `address` has room for a pointer. The first of these calls is the older.
        unsafe {
            match alignment {
                0 => call_if_present!(hsa_amd_vmem_address_reserve(out, len, hint, 0)),
                _ => call_if_present!(hsa_amd_vmem_address_reserve_align(
                    out, len, hint, alignment, 0
                )),
            }
        }?;
        Ok(Self { address, len })
    }

    /// The first address, which is the same for the host and all GPUs.
    pub fn address(&self) -> usize {
        self.address
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.len
    }

    /// Puts the first `len` bytes of `memory` at `address`, which is inside this range. No agent
    /// has access yet. One piece of memory can be at several addresses.
    pub fn map(self: &Arc<Self>, address: usize, len: usize, memory: &Physical) -> Result<Mapping> {
        // SAFETY: ROCr checks that the addresses are reserved and vacant.
        unsafe { call_if_present!(hsa_amd_vmem_map(address, len, 0, memory.0, 0)) }?;
        Ok(Mapping {
            address,
            len,
            grants: Mutex::default(),
            _reservation: Arc::clone(self),
        })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: we own the range, and each mapping in it has kept it alive.
        let _ = unsafe { call_if_present!(hsa_amd_vmem_address_free(self.address, self.len)) };
    }
}

/// Memory without an address. It is freed once this and all its mappings and exports are gone.
#[derive(Debug)]
pub struct Physical(Handle);

impl Physical {
    /// Takes `len` bytes from `pool`, a multiple of its granularity.
    pub fn new(pool: Pool, len: usize) -> Result<Self> {
        const PINNED: u32 = 1;
        let mut handle = 0;
        // SAFETY: `handle` has room for one.
        unsafe {
            call_if_present!(hsa_amd_vmem_handle_create(
                pool.0,
                len,
                PINNED,
                0,
                &raw mut handle
            ))
        }?;
        Ok(Self(handle))
    }

    /// The memory that any process has exported as `descriptor`, which may be closed afterwards.
    pub fn import(descriptor: BorrowedFd<'_>) -> Result<Self> {
        let (descriptor, mut handle) = (descriptor.as_raw_fd(), 0);
        // SAFETY: `handle` has room for one.
        unsafe {
            call_if_present!(hsa_amd_vmem_import_shareable_handle(
                descriptor,
                &raw mut handle
            ))
        }?;
        Ok(Self(handle))
    }

    /// A dma-buf of the whole memory.
    pub fn export(&self) -> Result<OwnedFd> {
        let mut descriptor = -1;
        // SAFETY: the handle is alive, and success gives a new descriptor that is ours to close.
        unsafe {
            call_if_present!(hsa_amd_vmem_export_shareable_handle(
                &raw mut descriptor,
                self.0,
                0
            ))?;
            Ok(OwnedFd::from_raw_fd(descriptor))
        }
    }

    /// A pool of the agent whose memory this is.
    pub fn pool(&self) -> Result<Pool> {
        let (mut pool, mut kind) = (0, 0);
        // SAFETY: the handle is alive, and both results have room.
        unsafe {
            call_if_present!(hsa_amd_vmem_get_alloc_properties_from_handle(
                self.0,
                &raw mut pool,
                &raw mut kind
            ))
        }?;
        Ok(Pool(pool))
    }
}

impl Drop for Physical {
    fn drop(&mut self) {
        // SAFETY: we own one reference to the handle.
        let _ = unsafe { call_if_present!(hsa_amd_vmem_handle_release(self.0)) };
    }
}

/// What an agent may do with a mapping: `hsa_access_permission_t`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
pub enum Permission {
    /// Nothing.
    #[default]
    None = 0,
    /// Read it.
    Read = 1,
    /// Read and write it.
    ReadWrite = 3,
}

/// `hsa_amd_memory_access_desc_t`
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(crate) struct Grant {
    permission: Permission,
    agent: Handle,
}

/// Physical memory at an address, unmapped on drop. It keeps the memory and the addresses alive.
#[derive(Debug)]
pub struct Mapping {
    address: usize,
    len: usize,
    /// What ROCr has been told.
    grants: Mutex<Vec<Grant>>,
    _reservation: Arc<Reservation>,
}

impl Mapping {
    /// The first address.
    pub fn address(&self) -> usize {
        self.address
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.len
    }

    /// Sets the permission of `agents`, and leaves that of others alone. To change an agent's
    /// earlier permission ROCr unmaps and maps again, so that agent must be idle.
    pub fn set_access(&self, agents: &[Agent], permission: Permission) -> Result<()> {
        let grant = |agent: &Agent| Grant {
            permission,
            agent: agent.0,
        };
        // Before 6.4, ROCr takes the memory from agents that the list leaves out. No version
        // touches one whose permission stays the same.
        let mut known = self.grants.lock().unwrap_or_else(PoisonError::into_inner);
        let others = known.iter().filter(|it| !agents.contains(&Agent(it.agent)));
        let grants: Vec<Grant> = others.copied().chain(agents.iter().map(grant)).collect();
        // SAFETY: the list is as long as we say, and the mapping is alive.
        unsafe {
            call_if_present!(hsa_amd_vmem_set_access(
                self.address,
                self.len,
                grants.as_ptr(),
                grants.len()
            ))
        }?;
        *known = grants;
        Ok(())
    }

    /// Makes the addresses what they were before the mapping. ROCr 7.2 leaves the memory mapped for
    /// the CPU, so that the driver cannot free it. Earlier ones leave a hole where the CPU had
    /// access, which the process would fill with something else.
    fn reserve_again(&self) {
        let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the addresses are in our reservation, and nothing may use them any more.
        unsafe {
            libc::mmap(
                self.address as *mut _,
                self.len,
                libc::PROT_NONE,
                flags,
                -1,
                0,
            )
        };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: we own the mapping.
        if unsafe { call_if_present!(hsa_amd_vmem_unmap(self.address, self.len)) }.is_ok() {
            self.reserve_again();
        }
    }
}
