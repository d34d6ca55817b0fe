//! Managed memory: ordinary pages that the driver shares with GPUs and moves between them. Where the
//! driver cannot, it is pinned host memory, and advice and prefetches do nothing.

use std::sync::Arc;

use hsa_rs::{Advice, Agent, Coherence, SharedRange};
use memmap2::{MmapOptions, MmapRaw};

use super::host::{self, Caching};
use super::prefetch::{self, Prefetch};
use super::{Backing, Block, HUGE_PAGE_BYTES, Origin, map};
use crate::abi;
use crate::foreign::{self, PAGE_BYTES};
use crate::runtime::check;
use crate::runtime::{Command, Device, HostCall, Result, Runtime, Stream, bail, capture, error};

/// Where managed memory can live.
#[derive(Clone, Copy)]
pub enum Place {
    Device(&'static Device),
    /// A NUMA node, or the one nearest to the first device.
    Host(Option<usize>),
}

impl Place {
    /// The node on which this thread is running.
    pub fn current_node() -> Self {
        let mut node: libc::c_uint = 0;
        // SAFETY: the kernel writes the node's number, and nothing for the null pointers.
        let status = unsafe { libc::syscall(libc::SYS_getcpu, 0usize, &raw mut node, 0usize) };
        Self::Host((status == 0).then_some(node as usize))
    }

    pub fn agent(self, runtime: &Runtime) -> Agent {
        match self {
            Self::Device(device) => device.gpu.agent(),
            Self::Host(node) => {
                let cpu = node.and_then(|node| runtime.cpus.get(node));
                cpu.copied().unwrap_or(runtime.devices[0].cpu)
            }
        }
    }

    fn of(runtime: &'static Runtime, agent: Agent) -> Option<Self> {
        match runtime.device_of(agent) {
            Some(device) => Some(Self::Device(device)),
            None => runtime.cpus.contains(&agent).then_some(Self::Host(None)),
        }
    }
}

fn driver_shares(runtime: &Runtime) -> bool {
    runtime.devices[0].properties.managed_memory
}

/// Anonymous pages. Unmapping them also ends all that the driver knows of them.
impl Backing for MmapRaw {}

/// Gives new pages, and where `len` bytes start in them.
fn map_pages(len: usize) -> Result<(MmapRaw, usize)> {
    let is_huge = len >= HUGE_PAGE_BYTES;
    let align = if is_huge { HUGE_PAGE_BYTES } else { 1 };
    let mut options = MmapOptions::new();
    let pages = options
        .len(len.saturating_add(align - 1))
        .no_reserve_swap()
        .map_anon();
    let pages = MmapRaw::from(pages.map_err(|cause| {
        error!(
            hipErrorOutOfMemory,
            "cannot allocate {len} bytes of managed memory: {cause}"
        )
    })?);
    if is_huge {
        let _ = pages.advise(memmap2::Advice::HugePage);
    }
    let start = pages
        .as_mut_ptr()
        .expose_provenance()
        .next_multiple_of(align);
    Ok((pages, start))
}

fn open_to_all(runtime: &Runtime, address: usize, len: usize) -> Result<()> {
    let advice = runtime.agents.iter().copied().map(Advice::Accessible);
    SharedRange { address, len }
        .advise(advice)
        .map_err(|cause| {
            error!(
                hipErrorOutOfMemory,
                "cannot share {len} bytes with the GPUs: {cause}"
            )
        })
}

/// `hipMallocManaged`, or a managed variable of a module.
pub fn allocate(
    runtime: &Runtime,
    device: &'static Device,
    origin: Origin,
    len: usize,
) -> Result<Block> {
    let room = check::padded(len);
    let (base, backing): (_, Arc<dyn Backing>) = if driver_shares(runtime) {
        let (pages, base) = map_pages(room)?;
        open_to_all(runtime, base, room)?;
        (base, Arc::new(pages))
    } else {
        let allocation = host::pinned(runtime, device.pools.host_cached, room)?;
        (allocation.address(), Arc::new(allocation))
    };
    let block = Block::new(origin, device, base, len);
    map::insert(block, Some(backing));
    Ok(block)
}

/// Makes a managed variable of pages that are never freed. Gives the address at which GPUs see it.
pub(in crate::runtime) fn adopt(
    runtime: &'static Runtime,
    base: usize,
    len: usize,
) -> Result<usize> {
    let block = Block::new(Origin::ManagedVariable, &runtime.devices[0], base, len);
    if !driver_shares(runtime) {
        return host::register(runtime, block, Caching::Coherent);
    }
    open_to_all(runtime, base, len)?;
    map::insert(block, None);
    Ok(base)
}

/// Some of the program's memory, of any kind, that it advises on or asks about.
#[derive(Clone, Copy)]
pub struct Range {
    runtime: &'static Runtime,
    shared: SharedRange,
}

impl Range {
    pub fn new(runtime: &'static Runtime, address: usize, len: usize) -> Result<Self> {
        let is_sound = |end| address != 0 && len != 0 && end <= isize::MAX as usize;
        if !address.checked_add(len).is_some_and(is_sound) {
            bail!(
                hipErrorInvalidValue,
                "{len} bytes at {address:#x} are not memory"
            );
        }
        let shared = SharedRange { address, len };
        Ok(Self { runtime, shared })
    }

    /// The allocation that it starts in, and must not run past.
    fn block(self) -> Result<Option<Block>> {
        let SharedRange { address, len } = self.shared;
        let block = super::identify(address);
        block.map(|block| block.region(address, len)).transpose()?;
        Ok(block)
    }

    fn ask<T>(self, question: impl FnOnce(SharedRange) -> hsa_rs::Result<T>) -> Result<T> {
        if !driver_shares(self.runtime) {
            bail!(
                hipErrorInvalidValue,
                "the driver has no shared virtual memory"
            );
        }
        let SharedRange { address, len } = self.shared;
        let last_page_end = |block: Block| (block.base + block.len).next_multiple_of(PAGE_BYTES);
        if super::identify(address).is_some_and(|block| address + len > last_page_end(block)) {
            bail!(
                hipErrorInvalidValue,
                "{len} bytes at {address:#x} run past their allocation"
            );
        }
        question(self.shared).map_err(|cause| error!(hipErrorInvalidValue, "{cause}"))
    }

    pub fn advise(self, advice: Advice) -> Result<()> {
        self.block()?;
        if !driver_shares(self.runtime) {
            return Ok(());
        }
        self.ask(|range| range.advise([advice]))
    }

    /// Moves the pages to `place` in the order of `stream`. No graph can hold this, so in a capture
    /// they move at once.
    pub fn prefetch(self, place: Place, stream: &Arc<Stream>) -> Result<()> {
        let moves = match self.block()? {
            Some(block) => block.is_managed(),
            None => self.check_pageable_prefetch(place).map(|()| true)?,
        };
        let in_capture = capture::admit_work(stream)?;
        if !moves || !driver_shares(self.runtime) {
            return Ok(());
        }
        let prefetch = Prefetch::request(self.shared, place.agent(self.runtime));
        if in_capture {
            prefetch.run();
            return Ok(());
        }
        let submitted = stream.submit(Command::Host(HostCall::Prefetch(prefetch)));
        submitted.inspect_err(|_| prefetch.forget())
    }

    fn check_pageable_prefetch(self, place: Place) -> Result<()> {
        let (SharedRange { address, len }, rules) = (self.shared, &abi::rules().memory);
        let is_allowed = match place {
            Place::Device(device) => device.properties.reaches_pageable_memory,
            Place::Host(_) => rules.prefetches_pageable_to_host,
        };
        if !is_allowed {
            bail!(
                { rules.pageable_prefetch },
                "{address:#x} is not managed, and GPUs cannot reach ordinary memory"
            );
        }
        if !foreign::is_readable(address..address + len) {
            bail!(
                hipErrorInvalidValue,
                "{len} bytes at {address:#x} are not mapped"
            );
        }
        Ok(())
    }

    pub fn is_read_mostly(self) -> Result<bool> {
        self.ask(SharedRange::is_read_mostly)
    }

    pub fn preferred(self) -> Result<Option<Place>> {
        let agent = self.ask(SharedRange::preferred)?;
        Ok(agent.and_then(|agent| Place::of(self.runtime, agent)))
    }

    pub fn prefetched(self) -> Result<Option<Place>> {
        let agent = self.ask(prefetch::last_target)?;
        Ok(agent.and_then(|agent| Place::of(self.runtime, agent)))
    }

    /// The devices that were advised to use it where it is. The driver keeps no such advice for
    /// the host.
    pub fn accessed_by(self) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        for device in &self.runtime.devices {
            if self.ask(|range| range.is_accessible_in_place(device.gpu.agent()))? {
                places.push(Place::Device(device));
            }
        }
        Ok(places)
    }

    pub fn coherence(self) -> Result<Coherence> {
        let address = self.shared.address;
        let start = super::find(address).and_then(|block| block.start_in_rocr(address));
        match hsa_rs::pointer_info(start.unwrap_or(address)) {
            Some(info) if info.is_coarse => Ok(Coherence::Coarse),
            Some(_) => Ok(Coherence::Fine),
            None => self.ask(SharedRange::coherence),
        }
    }
}
