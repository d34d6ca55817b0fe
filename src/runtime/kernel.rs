//! A kernel on a device: finding it, and checking a launch against it.

use std::cell::Ref;
use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::cache::Cached;
use super::code::Code;
use super::handle::{Kind, Object, Table};
use super::occupancy::Occupancy;
use super::registry::{self, FatBinary};
use super::{Device, Error, Result, Thread, bail, error, services};
use crate::abi::{LaunchFault, LaunchRules};
use crate::lock::{Mutex, rank};
use crate::queue::{KernelLayout, MAX_KERNARG_BYTES, Shape};
use crate::trace;

pub struct Kernel {
    pub layout: KernelLayout,
    device: &'static Device,
    name: CString,
    lasting_name: OnceLock<&'static CStr>,
    demangled_name: OnceLock<String>,
    /// From its launch bounds.
    pub max_group_size: u32,
    /// Whether its code assumes that the grid is a whole number of groups.
    needs_whole_groups: bool,
    pub registers: u32,
    pub private_bytes: u32,
    occupancy: Occupancy,
    /// The most dynamic LDS that the program has said it will ask for.
    stated_dynamic_lds: AtomicUsize,
    /// The function handle of a kernel that has a host stub, once the program has asked for one.
    stub_handle: Mutex<Option<u64>, rank::Index>,
    code: Arc<Code>,
}

/// The size of a grid, as a call gives it.
#[derive(Debug, Clone, Copy)]
pub enum Grid {
    Blocks([u32; 3]),
    WorkItems([u32; 3]),
}

/// Two that are equal stand for the same kernel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Meaning {
    pub function: u64,
    device_index: usize,
    epoch: u64,
}

impl Object for Kernel {
    const KIND: Kind = Kind::Function;
    const NAME: &str = "function";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<Kernel> = Table::new();
        &TABLE
    }
}

impl Kernel {
    pub(super) fn new(
        code: Arc<Code>,
        metadata: &rosehip_code_object::Kernel,
        descriptor: u64,
    ) -> Result<Self> {
        let (name, len) = (&metadata.name, metadata.kernarg_size);
        if len.max(metadata.kernarg_align) as usize > MAX_KERNARG_BYTES {
            bail!(
                hipErrorInvalidImage,
                "{name:?} has {len} bytes of arguments, over {MAX_KERNARG_BYTES}"
            );
        }
        let device = code.device;
        let services = services::prepare(device, &code.metadata, metadata)?;
        let device_limit = device.properties.max_group_size;
        Ok(Self {
            layout: KernelLayout::new(metadata, descriptor, services),
            device,
            name: CString::new(name.as_str()).unwrap_or_default(),
            lasting_name: OnceLock::new(),
            demangled_name: OnceLock::new(),
            max_group_size: match metadata.max_flat_workgroup_size {
                0 => device_limit,
                bound => bound.min(device_limit),
            },
            needs_whole_groups: metadata.uniform_workgroup_size,
            registers: metadata.vgpr_count,
            private_bytes: metadata.private_segment_size,
            occupancy: Occupancy::new(metadata, &device.properties),
            stated_dynamic_lds: AtomicUsize::new(usize::MAX),
            stub_handle: Mutex::new(None),
            code,
        })
    }

    /// The ELF file that it is from.
    pub(super) fn code_object(&self) -> &[u8] {
        self.code.bytes()
    }

    pub fn demangled_name(&self) -> &str {
        (self.demangled_name)
            .get_or_init(|| rosehip_code_object::demangled(&self.name.to_string_lossy()))
    }

    /// The kernel for a function handle, or for the address of a kernel's host stub on `device`.
    #[inline(always)]
    pub fn resolve<'a>(
        thread: &'a Thread,
        function: u64,
        device: &'static Device,
    ) -> Result<Cached<'a, Self>> {
        thread
            .kernels
            .get((function, device.index()), Self::epoch(), || {
                if !Self::is_kind_of(function) {
                    return registry::kernel(function as usize, device);
                }
                let kernel = Self::get(function)?;
                if kernel.device != device {
                    let (loaded, used) = (kernel.device.index(), device.index());
                    bail!(
                        hipErrorInvalidDevice,
                        "{kernel} is loaded on device {loaded}, not {used}"
                    );
                }
                Ok(kernel)
            })
    }

    /// As [`resolve`](Self::resolve), but only if the thread has used it lately.
    #[inline(always)]
    pub fn recall(
        thread: &Thread,
        function: u64,
        device_index: usize,
    ) -> Option<Ref<'_, Arc<Self>>> {
        thread
            .kernels
            .recall((function, device_index), Self::epoch())
    }

    /// What decides which kernel the thread means by `function`. To be taken before that is resolved.
    #[inline(always)]
    pub fn meaning(thread: &Thread, function: u64) -> Meaning {
        Meaning {
            function,
            device_index: thread.device_index(),
            epoch: Self::epoch(),
        }
    }

    #[inline(always)]
    fn epoch() -> u64 {
        Self::table().removals() + FatBinary::table().removals()
    }

    pub fn device(&self) -> &'static Device {
        self.device
    }

    /// The name in the code object.
    pub fn name(&self) -> &CStr {
        &self.name
    }

    /// The same name, for a tracer that may hear of it when the kernel is gone.
    #[inline]
    pub(super) fn lasting_name(&self) -> &'static CStr {
        self.lasting_name
            .get_or_init(|| trace::lasting_name(&self.name))
    }

    /// The most dynamic LDS that a launch can have.
    #[inline]
    pub fn max_dynamic_lds(&self) -> usize {
        self.device
            .properties
            .lds_bytes
            .saturating_sub(self.layout.group_bytes as usize)
    }

    pub fn stated_dynamic_lds(&self) -> usize {
        self.stated_dynamic_lds
            .load(Ordering::Relaxed)
            .min(self.max_dynamic_lds())
    }

    /// Launches are not held to it.
    pub fn state_dynamic_lds(&self, bytes: usize) -> Result<()> {
        let most = self.max_dynamic_lds();
        if bytes > most {
            bail!(
                hipErrorInvalidValue,
                "{self} can have 0 to {most} bytes of dynamic shared memory"
            );
        }
        self.stated_dynamic_lds.store(bytes, Ordering::Relaxed);
        Ok(())
    }

    /// The dynamic LDS that each of `blocks` blocks on one processor can have, or each of as many as
    /// its wave slots allow.
    pub fn available_dynamic_lds(&self, blocks: u32, threads: u32) -> Result<usize> {
        let device = &self.device.properties;
        let blocks = blocks.min(device.waves_per_processor * device.wavefront_size / threads);
        let Some(share) = device.lds_bytes.checked_div(blocks as usize) else {
            bail!(
                hipErrorInvalidValue,
                "no multiprocessor holds {threads} threads"
            );
        };
        let bytes = share
            .saturating_sub(self.layout.group_bytes as usize)
            .min(self.stated_dynamic_lds());
        Ok(bytes - bytes % device.lds_block_bytes())
    }

    pub fn occupancy(&self) -> Occupancy {
        self.occupancy
    }

    /// A function handle for a kernel that has a host stub; the same each time.
    pub fn stub_handle(self: Arc<Self>) -> Result<u64> {
        let mut known = self.stub_handle.lock();
        let handle = known.map_or_else(|| Self::table().insert(Arc::clone(&self)), Ok)?;
        Ok(*known.insert(handle))
    }

    /// For when its module or fat binary goes.
    pub(super) fn withdraw(&self) {
        if let Some(handle) = self.stub_handle.lock().take() {
            let _ = Self::table().remove(handle);
        }
    }

    /// Checks the size of a launch. `rules` gives the codes of the call that asked for it.
    #[inline(always)]
    pub fn shape(
        &self,
        grid: Grid,
        block: [u32; 3],
        dynamic_lds: usize,
        rules: impl FnOnce() -> &'static LaunchRules,
    ) -> Result<Shape> {
        self.check_shape(grid, block, dynamic_lds)
            .map_err(|fault| self.explain(fault, grid, block, dynamic_lds, rules()))
    }

    /// As [`shape`](Self::shape), with no explanation.
    #[inline(always)]
    pub fn check_shape(
        &self,
        grid: Grid,
        block: [u32; 3],
        dynamic_lds: usize,
    ) -> std::result::Result<Shape, LaunchFault> {
        let properties = &self.device.properties;
        let along = |axis: usize| match grid {
            Grid::Blocks(blocks) => u64::from(blocks[axis]) * u64::from(block[axis]),
            Grid::WorkItems(items) => items[axis].into(),
        };
        // An array's `map` is not always inlined.
        let items = [along(0), along(1), along(2)];
        let threads = (u64::from(block[0]) * u64::from(block[1])).saturating_mul(block[2].into());
        if threads == 0 {
            return Err(LaunchFault::EmptyBlock);
        }
        if items[0] == 0 || items[1] == 0 || items[2] == 0 {
            return Err(LaunchFault::EmptyGrid);
        }
        if items[0] | items[1] | items[2] > u32::MAX.into() {
            return Err(LaunchFault::GridTooLarge);
        }
        if dynamic_lds > self.max_dynamic_lds() {
            return Err(if dynamic_lds > properties.lds_bytes {
                LaunchFault::TooMuchSharedMemory
            } else {
                LaunchFault::SharedMemoryTaken
            });
        }
        if threads > self.max_group_size.into() {
            let is_over_device = threads > properties.max_group_size.into();
            return Err(if is_over_device {
                LaunchFault::BlockTooLarge
            } else {
                LaunchFault::OverLaunchBounds
            });
        }
        let items = [items[0] as u32, items[1] as u32, items[2] as u32];
        let mut group = block;
        if let Grid::WorkItems(_) = grid {
            group = [0, 1, 2].map(|i| block[i].min(items[i]));
            if self.needs_whole_groups && (0..3).any(|i| !items[i].is_multiple_of(group[i])) {
                return Err(LaunchFault::PartialBlock);
            }
        }
        // From gfx12 a workgroup's second and third ids have 16 bits.
        let is_long = |items: u32, group: u32| u64::from(items) > u64::from(group) << 16;
        if properties.version.0 >= 12
            && (is_long(items[1], group[1]) || is_long(items[2], group[2]))
        {
            return Err(LaunchFault::GridTooLarge);
        }
        Ok(Shape {
            grid: items,
            group: group.map(|n| n as u16),
            dynamic_lds: dynamic_lds as u32,
        })
    }

    #[cold]
    fn explain(
        &self,
        fault: LaunchFault,
        grid: Grid,
        block: [u32; 3],
        dynamic_lds: usize,
        rules: &LaunchRules,
    ) -> Error {
        let reason = match fault {
            LaunchFault::EmptyBlock => "the block is empty".into(),
            LaunchFault::EmptyGrid => "the grid is empty".into(),
            LaunchFault::GridTooLarge => "the grid is too long on one axis".into(),
            LaunchFault::PartialBlock => "the kernel needs a whole number of blocks".into(),
            LaunchFault::BlockTooLarge | LaunchFault::OverLaunchBounds => {
                format!(
                    "its blocks can have {} threads at most",
                    self.max_group_size
                )
            }
            LaunchFault::TooMuchSharedMemory | LaunchFault::SharedMemoryTaken => format!(
                "{dynamic_lds} bytes of dynamic shared memory are over the {} that are left",
                self.max_dynamic_lds()
            ),
        };
        error!(
            { rules.code(fault) },
            "cannot launch {self} on {grid:?} of {block:?}: {reason}"
        )
    }
}

impl std::fmt::Display for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.demangled_name())
    }
}
