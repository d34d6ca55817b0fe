//! One GPU, with its memory pools and what the program has set for it.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use crossbeam::atomic::AtomicCell;
use hsa_rs::{Agent, Grain, Pool, PoolAccess, agent_info};

use super::check::{self, Awaited};
use super::code::Resident;
use super::copy::StoreChoice;
use super::graph::memory::Ledger;
use super::memory::Spares;
use super::memory::budget::Budget;
use super::pool::{Free, MemoryPool, PoolList};
use super::services::Services;
use super::settings::{Serializes, Settings};
use super::staging::Staging;
use super::stream::{NullOrder, Point};
use super::substitute::Substitution;
use super::transfer::TransferKernels;
use super::{Properties, Result, Stream, Thread, activity, bail, error, fault};
use crate::lock::{RwLock, rank};
use crate::queue::{DeviceKernargs, Gpu, GpuSettings, KernargMemory, WaitMode};
use crate::seldom::Seldom;

/// The stack of a work-item whose kernel cannot know its need, until the program sets another.
const DEFAULT_STACK_BYTES: u32 = 1024;
/// The hardware gives a wavefront of 64 at most 8 MiB, less 1 KiB, of scratch.
const MAX_STACK_BYTES: usize = 128 * 1024 - 16;

/// What programs are used to reading before they set any. Until they do, a wait spins and then sleeps.
const FIRST_FLAGS: u32 = crate::abi::hipDeviceScheduleSpin;

pub struct Device {
    index: usize,
    pub properties: Properties,
    pub(super) gpu: Gpu,
    /// The CPU whose memory is closest.
    pub(super) cpu: Agent,
    pub(super) pools: Pools,
    pub(super) budget: Budget,
    pub(super) spares: Spares,
    /// The devices that have enabled access to what `hipMalloc` gives on this one.
    pub(super) peers: RwLock<Vec<&'static Device>, rank::Addresses>,
    pub(super) pool_list: PoolList,
    pub graph_ledger: Ledger,
    pub(super) null_order: NullOrder,
    /// The streams that have work held back on the host.
    pub(super) held_streams: Seldom<Vec<Arc<Stream>>>,
    pub(super) serializes: Serializes,
    /// Whether a debugging setting or a checker wants to see every command.
    pub(super) watches_streams: bool,
    pub(super) resets: AtomicU64,
    pub(super) substitution: Substitution,
    pub(super) staging: Staging,
    pub(super) store_choice: StoreChoice,
    pub services: Services,
    null_stream: OnceLock<Arc<Stream>>,
    transfer_kernels: OnceLock<TransferKernels>,
    pub(super) gws_kernel: OnceLock<Option<Arc<super::Kernel>>>,
    /// Unloaded code that may still be running.
    retired_code: Seldom<Vec<Resident>>,
    wait_mode: AtomicCell<WaitMode>,
    /// As given to `hipSetDeviceFlags`.
    pub flags: AtomicU32,
    stack_limit: AtomicU32,
}

pub(super) struct Pools {
    pub device: Pool,
    pub device_fine: Option<Pool>,
    pub device_uncached: Option<Pool>,
    pub host_coherent: Pool,
    pub host_cached: Pool,
    pub host_uncached: Pool,
}

/// AMD's library puts them there on the same GPUs. Only those from gfx90a on are known to keep the
/// CPU's stores in order, which the flush relies on.
fn takes_device_kernargs(properties: &Properties, settings: &Settings) -> bool {
    let by_default = match properties.version {
        (9, 4.., _) => true,
        (9, 0, 10) => false,
        _ => return false,
    };
    properties.large_bar && settings.device_kernargs.unwrap_or(by_default)
}

impl Device {
    pub(super) fn open(
        hsa: &hsa_rs::Runtime,
        index: usize,
        agent: Agent,
        first_cpu: Agent,
        settings: &Settings,
    ) -> Result<Self> {
        // A NUMA node may have processors and no memory.
        let has_memory = |cpu: &Agent| cpu.pool(Grain::Fine).is_some();
        let cpu = agent
            .get(agent_info::NEAREST_CPU)
            .ok()
            .filter(has_memory)
            .unwrap_or(first_cpu);
        let host_coherent = cpu
            .pool(Grain::Fine)
            .or_else(|| cpu.pool(Grain::Kernarg))
            .ok_or_else(|| error!(hipErrorNoDevice, "ROCr lists no pool of host memory"))?;
        let host_pool = |grain| cpu.pool(grain).unwrap_or(host_coherent);
        let pools = Pools {
            device: agent
                .pool(Grain::Coarse)
                .unwrap_or(host_pool(Grain::Coarse)),
            device_fine: agent.pool(Grain::Fine),
            device_uncached: agent.pool(Grain::ExtendedFine),
            host_coherent,
            host_cached: host_pool(Grain::Coarse),
            host_uncached: host_pool(Grain::ExtendedFine),
        };
        let mut properties = Properties::query(hsa, agent, cpu, pools.device, host_coherent)?;
        properties.offers_pools = settings.offers_pools;
        if let Some(limit) = settings.memory_limit {
            properties.memory_bytes = properties.memory_bytes.min(limit);
        }
        tracing::info!(
            "device {index} is {} ({})",
            properties.name,
            properties.target
        );
        let to_host = host_coherent.links_from(agent).unwrap_or_default();
        let is_on_xgmi = matches!(to_host[..], [link] if link.is_xgmi());
        let gpu = Gpu::new(GpuSettings {
            agent,
            generation: properties.version.0,
            cache_line: agent.get(agent_info::CACHE_LINE_SIZE)? as usize,
            kernarg_memory: KernargMemory {
                // As in AMD's library: ROCr's pool for arguments is uncached, so that each wave
                // would fetch them over the bus.
                host: pools.host_cached,
                device: takes_device_kernargs(&properties, settings).then_some(DeviceKernargs {
                    pool: pools.device,
                    cpu,
                    needs_flush: !is_on_xgmi,
                }),
            },
            device_pool: pools.device,
            ticks_per_second: hsa.timestamp_frequency()?,
            queues_per_priority: settings.queues_per_priority,
            ring_slots: settings
                .ring_slots
                .min(agent.get(agent_info::QUEUE_MAX_SIZE)?),
            ring_in_device_memory: settings.ring_in_device_memory,
            on_queue_error: fault::on_queue_error,
        });
        Ok(Self {
            index,
            properties,
            gpu,
            cpu,
            pools,
            budget: Budget::new(settings.memory_limit),
            spares: Spares::new(settings.keeps_spares),
            peers: RwLock::default(),
            pool_list: PoolList::default(),
            graph_ledger: Ledger::default(),
            null_order: NullOrder::default(),
            held_streams: Seldom::default(),
            serializes: settings.serializes,
            watches_streams: settings.serializes.any() || check::is_on(),
            resets: AtomicU64::new(0),
            substitution: Substitution::new(settings.substitutes_code),
            staging: Staging::default(),
            store_choice: StoreChoice::default(),
            services: Services::default(),
            null_stream: OnceLock::new(),
            transfer_kernels: OnceLock::new(),
            gws_kernel: OnceLock::new(),
            retired_code: Seldom::default(),
            wait_mode: AtomicCell::new(WaitMode::SpinThenSleep),
            flags: AtomicU32::new(FIRST_FLAGS),
            stack_limit: AtomicU32::new(DEFAULT_STACK_BYTES),
        })
    }

    #[inline]
    pub fn index(&self) -> usize {
        self.index
    }

    #[inline]
    pub fn null_stream(&'static self) -> &'static Arc<Stream> {
        self.null_stream.get_or_init(|| Stream::null(self))
    }

    /// Loads our own kernels on first use.
    #[inline(always)]
    pub(super) fn transfer_kernels(&'static self) -> Result<&'static TransferKernels> {
        let loaded = self.transfer_kernels.get();
        loaded.map_or_else(|| self.load_transfer_kernels(), Ok)
    }

    #[cold]
    fn load_transfer_kernels(&'static self) -> Result<&'static TransferKernels> {
        let kernels = TransferKernels::load(self)?;
        Ok(self.transfer_kernels.get_or_init(|| kernels))
    }

    /// Waits for all work on all streams. A callback waits only for work that has been sent, since
    /// what is held back may be waiting for it.
    #[inline]
    pub fn synchronize(&self) -> Result<()> {
        // In this order, since work leaves a stream's backlog for the GPU.
        let is_idle =
            self.held_streams.is_empty() && self.retired_code.is_empty() && self.gpu.is_idle();
        if !is_idle || self.watches_streams {
            check::waiting(Awaited::Device(self), || self.wait_for_work())?;
        }
        activity::deliver();
        Ok(())
    }

    fn wait_for_work(&self) -> Result<()> {
        let mode = self.wait_mode();
        if Thread::with(|thread| thread.serving.get().is_none()) {
            let points = self.held_work()?;
            points.iter().try_for_each(|point| point.wait(mode))?;
        }
        let retired = self.retired_code.with_any(std::mem::take);
        if let Err(error) = self.gpu.synchronize(mode) {
            self.retired_code.with(|all| all.extend(retired));
            return Err(error.into());
        }
        Ok(())
    }

    /// Whether it has been given work, or holds memory of the program.
    pub fn is_in_use(&self) -> bool {
        check::empty_quarantine();
        self.spares.give_back();
        self.gpu.has_had_work() || self.budget.held() > 0
    }

    /// What has to pass for all work so far to have finished.
    pub(super) fn pending(&self) -> Result<Vec<Point>> {
        let mut points = self.held_work()?;
        points.extend(self.gpu.pending()?.into_iter().map(Point::Sent));
        Ok(points)
    }

    /// The ends of the streams that have work held back.
    fn held_work(&self) -> Result<Vec<Point>> {
        let held = self.held_streams.with_any(|held| held.clone());
        held.iter().map(Stream::point).collect()
    }

    pub fn default_pool(&'static self) -> Result<Arc<MemoryPool>> {
        self.pool_list.default_pool(self)
    }

    /// The pool that `hipMallocAsync` uses.
    pub fn current_pool(&'static self) -> Result<Arc<MemoryPool>> {
        self.pool_list.current(self)
    }

    pub fn set_current_pool(&self, pool: Arc<MemoryPool>) -> Result<()> {
        self.pool_list.set_current(self, pool)
    }

    pub fn graph_pool(&'static self) -> &'static Arc<MemoryPool> {
        self.pool_list.for_graphs(self)
    }

    /// For when the program has waited for a stream, an event or the device: pools give back what
    /// is beyond their thresholds.
    #[inline]
    pub fn settle_pools(&self) {
        self.pool_list.settle();
    }

    /// As [`PoolList::make_room`], and the spare allocations go back before each attempt.
    pub(super) fn make_room<T>(
        &self,
        is_awaited: impl Fn(&Free) -> bool,
        mut attempt: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        check::empty_quarantine();
        self.pool_list.make_room(is_awaited, || {
            self.spares.give_back();
            attempt()
        })
    }

    /// Gives what the program can set its first value again.
    pub(super) fn reset_settings(&self) {
        self.set_wait_mode(WaitMode::SpinThenSleep);
        self.flags.store(FIRST_FLAGS, Ordering::Relaxed);
        self.stack_limit
            .store(DEFAULT_STACK_BYTES, Ordering::Relaxed);
        self.services.set_heap_limit(None);
    }

    /// Keeps `code` loaded until the device is next known to be idle.
    pub(super) fn retire(&self, code: Resident) {
        self.retired_code.with(|all| all.push(code));
    }

    /// Free and total bytes of device memory.
    pub fn memory_info(&self) -> (usize, usize) {
        check::empty_quarantine();
        self.spares.give_back();
        let total = self.properties.memory_bytes;
        (
            self.vacant_bytes().min(total).min(self.budget.room()),
            total,
        )
    }

    /// The memory that nobody has, whatever the program's limit.
    pub(super) fn vacant_bytes(&self) -> usize {
        match self.gpu.agent().get(agent_info::MEMORY_AVAILABLE) {
            Ok(available) => available as usize,
            Err(_) => self
                .pools
                .device
                .size()
                .unwrap_or(0)
                .saturating_sub(self.budget.held()),
        }
    }

    /// Whether this GPU can be given access to the memory of `other`.
    pub fn can_reach(&self, other: &Self) -> bool {
        let access = other.pools.device.access_from(self.gpu.agent());
        access.is_ok_and(|access| access != PoolAccess::Never)
    }

    #[inline]
    pub(super) fn wait_mode(&self) -> WaitMode {
        self.wait_mode.load()
    }

    pub fn set_wait_mode(&self, mode: WaitMode) {
        self.wait_mode.store(mode);
    }

    /// The scratch that ROCr lets queues keep between launches, and the most that this can be.
    pub fn scratch_limits(&self) -> Result<[u64; 2]> {
        let get = |info| {
            self.gpu
                .agent()
                .get(info)
                .map_err(|cause| error!(hipErrorUnsupportedLimit, "{cause}"))
        };
        Ok([
            get(agent_info::SCRATCH_LIMIT)?,
            get(agent_info::MAX_SCRATCH_LIMIT)?,
        ])
    }

    pub fn set_scratch_limit(&self, bytes: usize) -> Result<()> {
        self.gpu.agent().set_scratch_limit(bytes).map_err(|cause| {
            error!(
                hipErrorInvalidValue,
                "the scratch limit cannot be {bytes}: {cause}"
            )
        })
    }

    #[inline]
    pub fn stack_limit(&self) -> u32 {
        self.stack_limit.load(Ordering::Relaxed)
    }

    pub fn set_stack_limit(&self, bytes: usize) -> Result<()> {
        if bytes > MAX_STACK_BYTES {
            bail!(
                hipErrorInvalidValue,
                "a stack of {bytes} bytes is over {MAX_STACK_BYTES}"
            );
        }
        let bytes = bytes.next_multiple_of(crate::abi::rules().stack_granule);
        self.stack_limit.store(bytes as u32, Ordering::Relaxed);
        Ok(())
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
