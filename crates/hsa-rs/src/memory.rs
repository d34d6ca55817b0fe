//! Memory pools, allocations and pinning.

use std::ptr;

use crate::sys::{self, Handle, call};
use crate::{Agent, Result};

/// One kind of memory of one agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pool(pub(crate) Handle);

/// How coherent a pool of global memory is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grain {
    /// Fine-grained and uncached, meant for kernel arguments.
    Kernarg,
    /// Coherent while kernels run.
    Fine,
    /// Coherent while kernels run, with peers too.
    ExtendedFine,
    /// Coherent only at fences.
    Coarse,
}

/// Whether an agent can reach a pool's memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PoolAccess {
    /// It cannot.
    Never,
    /// It can.
    Always,
    /// After [`Allocation::allow_access`].
    OnRequest,
}

/// A way from an agent to a pool's memory.
#[derive(Debug, Clone, Copy)]
pub struct Link {
    /// `hsa_amd_link_info_type_t`: 2 for PCIe, 4 for xGMI.
    pub kind: u32,
    /// The NUMA distance.
    pub distance: u32,
    /// Whether it carries atomic operations of 32 and 64 bits.
    pub has_atomics: bool,
}

impl Link {
    /// This link and then `next`, as one.
    pub fn followed_by(self, next: Self) -> Self {
        Self {
            kind: self.kind,
            distance: self.distance.saturating_add(next.distance),
            has_atomics: self.has_atomics && next.has_atomics,
        }
    }

    /// How many direct links the distance stands for. ROCr itself reports any path as one.
    pub fn hops(self) -> u32 {
        self.distance / if self.is_xgmi() { 13 } else { 20 }
    }

    pub fn is_xgmi(self) -> bool {
        self.kind == 4
    }
}

const SEGMENT_GLOBAL: u32 = 0;
const SEGMENT_GROUP: u32 = 3;

/// A flag of `hsa_amd_memory_pool_allocate`.
const CONTIGUOUS: u32 = 2;

impl Pool {
    /// # Safety
    /// `T` must be the attribute's type.
    pub(crate) unsafe fn get<T>(self, attribute: u32) -> Result<T> {
        // SAFETY: the caller's promise.
        unsafe { sys::query(|value| call!(hsa_amd_memory_pool_get_info(self.0, attribute, value))) }
    }

    /// # Safety
    /// `value` must have room for the attribute.
    unsafe fn get_for<T>(self, agent: Agent, attribute: u32, value: *mut T) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            call!(hsa_amd_agent_memory_pool_get_info(
                agent.0,
                self.0,
                attribute,
                value.cast()
            ))
        }
    }

    fn segment(self) -> Option<u32> {
        // SAFETY: the segment is a 32-bit enumeration.
        unsafe { self.get(0) }.ok()
    }

    /// Whether this stands for a workgroup's local memory.
    pub fn is_group(self) -> bool {
        self.segment() == Some(SEGMENT_GROUP)
    }

    /// The grain, if this is global memory.
    pub fn grain(self) -> Option<Grain> {
        if self.segment()? != SEGMENT_GLOBAL {
            return None;
        }
        // SAFETY: the global flags are 32 bits.
        let flags: u32 = unsafe { self.get(1) }.ok()?;
        [
            (1, Grain::Kernarg),
            (8, Grain::ExtendedFine),
            (2, Grain::Fine),
            (4, Grain::Coarse),
        ]
        .into_iter()
        .find_map(|(flag, grain)| (flags & flag != 0).then_some(grain))
    }

    /// The pool's size in bytes.
    pub fn size(self) -> Result<usize> {
        // SAFETY: the size is a `size_t`.
        unsafe { self.get(2) }
    }

    /// Whether `agent` can reach this memory.
    pub fn access_from(self, agent: Agent) -> Result<PoolAccess> {
        let mut access = 0u32;
        // SAFETY: the access is a 32-bit enumeration.
        unsafe { self.get_for(agent, 0, &raw mut access) }?;
        Ok(match access {
            0 => PoolAccess::Never,
            1 => PoolAccess::Always,
            _ => PoolAccess::OnRequest,
        })
    }

    /// Whether every link between `agent` and this memory carries atomic operations.
    pub fn has_atomics_from(self, agent: Agent) -> Result<bool> {
        Ok(self.links_from(agent)?.iter().all(|link| link.has_atomics))
    }

    /// The links between `agent` and this memory: none if it is its own, or out of its reach.
    pub fn links_from(self, agent: Agent) -> Result<Vec<Link>> {
        /// `hsa_amd_memory_pool_link_info_t`
        #[repr(C)]
        #[derive(Clone, Copy, Default)]
        struct RawLink {
            latency_and_bandwidth: [u32; 4],
            atomics: [u8; 2],
            coherent: u8,
            kind: u32,
            distance: u32,
        }
        let mut hops = 0u32;
        // SAFETY: the hop count is 32 bits.
        unsafe { self.get_for(agent, 1, &raw mut hops) }?;
        let mut links = vec![RawLink::default(); hops.max(1) as usize];
        // SAFETY: there is one record for each hop.
        unsafe { self.get_for(agent, 2, links.as_mut_ptr()) }?;
        let link = |raw: &RawLink| Link {
            kind: raw.kind,
            distance: raw.distance,
            has_atomics: raw.atomics == [1, 1],
        };
        Ok(links[..hops as usize].iter().map(link).collect())
    }

    /// Allocates `len` bytes, aligned to a page at least.
    pub fn allocate(self, len: usize) -> Result<Allocation> {
        self.allocate_with(len, 0)
    }

    /// Allocates memory that the command processor may read as well. A ROCr that refuses the flag
    /// predates the firmware that needs it.
    pub fn allocate_executable(self, len: usize) -> Result<Allocation> {
        const EXECUTABLE: u32 = 4;
        self.allocate_with(len, EXECUTABLE)
            .or_else(|_| self.allocate(len))
    }

    /// Allocates memory that is in one piece physically, too.
    pub fn allocate_contiguous(self, len: usize) -> Result<Allocation> {
        self.allocate_with(len, CONTIGUOUS)
    }

    /// Allocates memory that the GPU does not cache, whatever the pool is like. A ROCr before 7
    /// ignores the wish or refuses it, and then gives the pool's usual memory.
    pub fn allocate_uncached(self, len: usize, is_contiguous: bool) -> Result<Allocation> {
        const UNCACHED: u32 = 8;
        let placement = if is_contiguous { CONTIGUOUS } else { 0 };
        self.allocate_with(len, placement | UNCACHED)
            .or_else(|_| self.allocate_with(len, placement))
    }

    fn allocate_with(self, len: usize, flags: u32) -> Result<Allocation> {
        let mut address = 0;
        // SAFETY: `address` has room for a pointer.
        unsafe {
            call!(hsa_amd_memory_pool_allocate(
                self.0,
                len,
                flags,
                &raw mut address
            ))
        }?;
        Ok(Allocation { address, len })
    }

    /// Pins host memory so that `agents` can use it as if it were this pool's.
    pub fn pin(self, address: usize, len: usize, agents: &[Agent]) -> Result<Pinned> {
        let (list, count) = (agents.as_ptr().cast(), agents.len() as i32);
        let mut device_address = 0;
        // SAFETY: `list` holds `count` handles. The driver checks the range; nothing reads it here.
        unsafe {
            call!(hsa_amd_memory_lock_to_pool(
                address,
                len,
                list,
                count,
                self.0,
                0,
                &raw mut device_address
            ))
        }?;
        Ok(Pinned {
            address,
            device_address,
        })
    }
}

/// Memory from a pool, freed on drop.
#[derive(Debug)]
pub struct Allocation {
    address: usize,
    len: usize,
}

impl Allocation {
    /// The address, which is the same for the host and all GPUs.
    pub fn address(&self) -> usize {
        self.address
    }

    /// The size that was asked for.
    pub fn size(&self) -> usize {
        self.len
    }

    /// Has [`pointer_info`](crate::pointer_info) give `mark` for this memory.
    pub fn mark(&self, mark: usize) -> Result<()> {
        // SAFETY: the allocation is alive, and ROCr never follows the value.
        unsafe { call!(hsa_amd_pointer_info_set_userdata(self.address, mark)) }
    }

    /// Sets the agents that may use this memory, besides its owner.
    pub fn allow_access(&self, agents: &[Agent]) -> Result<()> {
        let (list, count) = (agents.as_ptr().cast(), agents.len() as u32);
        // SAFETY: `list` holds `count` handles, and the allocation is alive.
        unsafe {
            call!(hsa_amd_agents_allow_access(
                count,
                list,
                ptr::null(),
                self.address
            ))
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: we own the allocation.
        let _ = unsafe { call!(hsa_amd_memory_pool_free(self.address)) };
    }
}

/// Pinned host memory, unpinned on drop.
#[derive(Debug)]
pub struct Pinned {
    address: usize,
    device_address: usize,
}

impl Pinned {
    /// Where GPUs see the memory, which may differ from where the host does.
    pub fn device_address(&self) -> usize {
        self.device_address
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: we own this pin.
        let _ = unsafe { call!(hsa_amd_memory_unlock(self.address)) };
    }
}
