//! Host memory that GPUs can reach: allocated pinned, or the program's own and registered.

use std::sync::Arc;

use hsa_rs::{Allocation, Pinned, Pool};

use super::{Backing, Block, Origin, map, release};
use crate::abi;
use crate::lock::{Mutex, rank};
use crate::runtime::{Device, Error, Result, Runtime, bail, check, error};

impl Backing for Allocation {}

/// How GPUs may cache host memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caching {
    /// What `HIP_HOST_COHERENT` says.
    Unspecified,
    Coherent,
    Cached,
    Uncached,
}

/// The pool of the CPU that is nearest to `device`, or else of the NUMA node `node`.
fn pool(runtime: &Runtime, device: &Device, caching: Caching, node: Option<usize>) -> Pool {
    use hsa_rs::Grain::{Coarse, ExtendedFine, Fine};
    let pools = &device.pools;
    let (nearest, grain) = match caching {
        Caching::Unspecified if runtime.settings.host_coherent => (pools.host_coherent, Fine),
        Caching::Coherent => (pools.host_coherent, Fine),
        Caching::Unspecified | Caching::Cached => (pools.host_cached, Coarse),
        Caching::Uncached => (pools.host_uncached, ExtendedFine),
    };
    let cpu = node.and_then(|node| runtime.cpus.get(node));
    cpu.and_then(|cpu| cpu.pool(grain)).unwrap_or(nearest)
}

/// The first NUMA node to which this thread's policy binds or steers its memory.
fn node_of_policy() -> Option<usize> {
    const MODE_FLAGS: libc::c_int = 0b111 << 13;
    let (mut mode, mut nodes): (libc::c_int, _) = (0, [0u64; 16]);
    let (mask, bits) = (nodes.as_mut_ptr(), 8 * size_of_val(&nodes));
    // SAFETY: the kernel writes a mode, and at most `bits` bits.
    let status = unsafe { libc::syscall(libc::SYS_get_mempolicy, &raw mut mode, mask, bits, 0, 0) };
    if status != 0 || !matches!(mode & !MODE_FLAGS, libc::MPOL_BIND | libc::MPOL_PREFERRED) {
        return None;
    }
    (0..bits).find(|node| nodes[node / 64] >> (node % 64) & 1 != 0)
}

/// Memory from one of the host's pools, for all GPUs.
pub(in crate::runtime) fn pinned(runtime: &Runtime, pool: Pool, len: usize) -> Result<Allocation> {
    // ROCr rounds a size up before it checks it.
    let allocation = pool
        .allocate(len.min(isize::MAX as usize))
        .map_err(|cause| {
            error!(
                hipErrorOutOfMemory,
                "cannot allocate {len} bytes of pinned host memory: {cause}"
            )
        })?;
    allocation.allow_access(&runtime.agents)?;
    Ok(allocation)
}

/// `hipHostMalloc`
pub fn allocate_host(
    runtime: &Runtime,
    device: &'static Device,
    len: usize,
    caching: Caching,
    flags: u32,
) -> Result<usize> {
    let follows_policy = flags & abi::hipHostMallocNumaUser != 0;
    let node = follows_policy.then(node_of_policy).flatten();
    let allocation = pinned(
        runtime,
        pool(runtime, device, caching, node),
        check::padded(len),
    )?;
    let block = Block {
        flags,
        ..Block::new(Origin::Pinned, device, allocation.address(), len)
    };
    map::insert(block, Some(Arc::new(allocation)));
    Ok(block.base)
}

/// Keeps a range pinned, and its alias in the map.
struct Registration {
    alias: Option<Block>,
    _pinned: Pinned,
}

impl Backing for Registration {}

impl Drop for Registration {
    fn drop(&mut self) {
        self.alias.as_ref().and_then(map::take);
    }
}

/// The backing of an [`Origin::Alias`].
struct AliasOf {
    host_base: usize,
}

impl Backing for AliasOf {
    fn open_to(&self, _: &'static Device) -> Result<bool> {
        Ok(true)
    }
}

/// The registered block of which `alias` is the view that GPUs have.
pub(super) fn behind_alias(alias: &Block) -> Option<Block> {
    map::find(alias.backing::<AliasOf>()?.host_base)
}

/// Pins the range of `block` for all GPUs and enters it. Gives the address at which they see it.
pub fn register(runtime: &Runtime, block: Block, caching: Caching) -> Result<usize> {
    let Block { base, len, .. } = block;
    let end = base
        .checked_add(len)
        .filter(|&end| end <= isize::MAX as usize);
    let end =
        end.ok_or_else(|| error!(hipErrorInvalidValue, "{len} bytes at {base:#x} wrap around"))?;
    static REGISTERING: Mutex<(), rank::Addresses> = Mutex::new(());
    let _one_at_a_time = REGISTERING.lock();
    let is_repeated = |other: &Block| {
        other.origin == Origin::Registered && other.base == base && other.len >= len
    };
    crate::runtime::pool::complete_map();
    match map::overlapping(base..end) {
        Some(other) if is_repeated(&other) => return Ok(other.device_base),
        Some(other) if other.origin == Origin::Registered => bail!(
            hipErrorHostMemoryAlreadyRegistered,
            "the range overlaps {} bytes at {:#x}",
            other.len,
            other.base
        ),
        Some(Block { origin, .. }) => bail!(hipErrorInvalidValue, "the range overlaps {origin}"),
        None => {}
    }
    let pinned = pool(runtime, block.device, caching, None).pin(base, len, &runtime.agents);
    let pinned =
        pinned.map_err(|cause| Error::from(cause).with_code(abi::rules().memory.unpinnable))?;
    let device_base = pinned.device_address();
    let alias = (device_base != base).then(|| Block {
        // The host sees what is copied here as soon as the copy's call returns.
        synchronous: true,
        ..Block::new(Origin::Alias, block.device, device_base, len)
    });
    if let Some(alias) = alias {
        map::insert(alias, Some(Arc::new(AliasOf { host_base: base })));
    }
    let registration = Registration {
        alias,
        _pinned: pinned,
    };
    let block = Block {
        device_base,
        ..block
    };
    map::insert(block, Some(Arc::new(registration)));
    Ok(device_base)
}

pub fn unregister(runtime: &'static Runtime, address: usize) -> Result<()> {
    if !release(runtime, address, |origin| origin == Origin::Registered)? {
        bail!(
            hipErrorHostMemoryNotRegistered,
            "{address:#x} is not the start of a registered range"
        );
    }
    Ok(())
}
