//! CPUs and GPUs, and their attributes.

use std::marker::PhantomData;

use crate::sys::{self, Handle, call, call_if_present};
use crate::{Grain, Pool, Result};

/// A CPU or a GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Agent(pub(crate) Handle);

/// An attribute of agents, whose value is a `T`.
pub struct AgentInfo<T>(u32, PhantomData<T>);

macro_rules! attributes {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $value:literal;)*) => {
        /// The attributes, for [`Agent::get`]. An older ROCr fails on those that it does not know.
        pub mod agent_info {
            use super::{AgentInfo, PhantomData};
            $($(#[$doc])* pub const $name: AgentInfo<$type> = AgentInfo($value, PhantomData);)*
        }
    };
}

attributes! {
    /// 1 for the full profile, in which the GPU shares the CPU's page tables.
    PROFILE: u32 = 4;
    /// Lanes in a wavefront.
    WAVEFRONT_SIZE: u32 = 6;
    /// The largest workgroup along each axis.
    WORKGROUP_MAX_DIM: [u16; 3] = 7;
    /// The most work-items in a workgroup.
    WORKGROUP_MAX_SIZE: u32 = 8;
    /// The most packets in a queue.
    QUEUE_MAX_SIZE: u32 = 14;
    /// The NUMA node.
    NODE: u32 = 16;
    /// 0 for a CPU, 1 for a GPU.
    DEVICE: u32 = 17;
    /// Bytes of data cache at each level.
    CACHE_SIZE: [u32; 4] = 18;
    /// A bit for each extension.
    EXTENSIONS: [u8; 128] = 20;
    /// The widest image. This and the next six have room to spare: ROCr's releases store words or
    /// double words, and a word for each side.
    IMAGE_1D: [u32; 6] = 0x3000;
    /// The widest layer of one dimension.
    IMAGE_1D_LAYERED: [u32; 6] = 0x3001;
    /// The most texels in a buffer.
    IMAGE_BUFFER: [u32; 6] = 0x3002;
    /// The longest sides of two dimensions.
    IMAGE_2D: [u32; 6] = 0x3003;
    /// Those of a layer.
    IMAGE_2D_LAYERED: [u32; 6] = 0x3004;
    /// The longest sides of three dimensions.
    IMAGE_3D: [u32; 6] = 0x3007;
    /// The most layers.
    IMAGE_LAYERS: [u32; 6] = 0x3008;
    /// How many images a kernel may write; 0 with no image hardware.
    WRITABLE_IMAGES: u64 = 0x300a;
    /// The PCI device id.
    CHIP_ID: u32 = 0xa000;
    /// Bytes in a cache line.
    CACHE_LINE_SIZE: u32 = 0xa001;
    /// Compute units.
    COMPUTE_UNITS: u32 = 0xa002;
    /// In MHz.
    MAX_CLOCK: u32 = 0xa003;
    /// PCI bus, device and function, in 8, 5 and 3 bits.
    PCI_LOCATION: u32 = 0xa006;
    /// In bits.
    MEMORY_WIDTH: u32 = 0xa007;
    /// In MHz.
    MEMORY_MAX_CLOCK: u32 = 0xa008;
    /// The marketing name, ending in a zero.
    PRODUCT_NAME: [u8; 64] = 0xa009;
    /// Wavefronts that a compute unit holds at once.
    MAX_WAVES_PER_UNIT: u32 = 0xa00a;
    /// SIMDs in a compute unit.
    SIMDS_PER_UNIT: u32 = 0xa00b;
    /// The addresses of the HDP memory flush and register flush controls.
    HDP_FLUSH: [usize; 2] = 0xa00e;
    /// The PCI domain.
    PCI_DOMAIN: u32 = 0xa00f;
    /// Whether the GPU has a queue for cooperative launches.
    COOPERATIVE_QUEUES: u8 = 0xa010;
    /// `GPU-` and 16 hexadecimal digits, ending in a zero.
    UUID: [u8; 32] = 0xa011;
    /// The chip's revision.
    ASIC_REVISION: u32 = 0xa012;
    /// Whether the host can use the GPU's memory without moving it.
    DIRECT_HOST_ACCESS: u8 = 0xa013;
    /// Compute units that a cooperative launch may use.
    COOPERATIVE_COMPUTE_UNITS: u32 = 0xa014;
    /// Free bytes of device memory.
    MEMORY_AVAILABLE: u64 = 0xa015;
    /// Of the GPU's constant clock, in Hz.
    TIMESTAMP_FREQUENCY: u64 = 0xa016;
    /// The most that the scratch limit can be, in bytes.
    MAX_SCRATCH_LIMIT: u64 = 0xa116;
    /// The bytes of scratch that queues may keep between launches.
    SCRATCH_LIMIT: u64 = 0xa117;
    /// Chiplets.
    XCC_COUNT: u32 = 0xa111;
    /// The CPU whose memory is closest.
    NEAREST_CPU: super::Agent = 0xa113;
    /// Flags; bit 1 of the first byte marks an APU: ROCr uses its constant, 1, as an index.
    MEMORY_PROPERTIES: [u8; 8] = 0xa114;
}

impl Agent {
    /// Reads one attribute.
    pub fn get<T>(self, AgentInfo(attribute, _): AgentInfo<T>) -> Result<T> {
        // SAFETY: every `AgentInfo` is declared above with its attribute's type.
        unsafe { sys::query(|value| call!(hsa_agent_get_info(self.0, attribute, value))) }
    }

    /// Sets [`agent_info::SCRATCH_LIMIT`], on the GPUs that allow it.
    pub fn set_scratch_limit(self, bytes: usize) -> Result<()> {
        // SAFETY: the call takes no pointer.
        unsafe { call_if_present!(hsa_amd_agent_set_async_scratch_limit(self.0, bytes)) }
    }

    /// The tick of the system clock at which this GPU's clock was at `tick`.
    pub fn system_tick(self, tick: u64) -> Result<u64> {
        let mut converted = 0;
        // SAFETY: `converted` has room for the result.
        unsafe {
            call!(hsa_amd_profiling_convert_tick_to_system_domain(
                self.0,
                tick,
                &raw mut converted
            ))
        }?;
        Ok(converted)
    }

    /// Whether this is a CPU.
    pub fn is_cpu(self) -> bool {
        self.get(agent_info::DEVICE).is_ok_and(|kind| kind == 0)
    }

    /// Whether this is a GPU.
    pub fn is_gpu(self) -> bool {
        self.get(agent_info::DEVICE).is_ok_and(|kind| kind == 1)
    }

    /// The marketing name.
    pub fn product_name(self) -> Result<String> {
        self.get(agent_info::PRODUCT_NAME).map(|name| text(&name))
    }

    /// The unique id, such as `GPU-0123456789abcdef`.
    pub fn uuid(self) -> Result<String> {
        self.get(agent_info::UUID).map(|uuid| text(&uuid))
    }

    /// The GPU's own instruction set, such as `amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-`.
    pub fn isa_name(self) -> Result<String> {
        // SAFETY: `collect` gives a visitor and the data that it expects.
        let isas = sys::collect(|visit, data| unsafe {
            call!(hsa_agent_iterate_isas(self.0, visit, data))
        })?;
        let Some(&isa) = isas.first() else {
            return Ok(String::new());
        };
        // SAFETY: attribute 0 is the name's length in 32 bits, and attribute 1 that many bytes.
        unsafe {
            let len: u32 = sys::query(|len| call!(hsa_isa_get_info_alt(isa, 0, len)))?;
            let mut name = vec![0u8; len as usize + 1];
            call!(hsa_isa_get_info_alt(isa, 1, name.as_mut_ptr().cast()))?;
            Ok(text(&name))
        }
    }

    /// The agent's first pool of that grain.
    pub fn pool(self, grain: Grain) -> Option<Pool> {
        let mut pools = self.pools().ok()?.into_iter();
        pools.find(|pool| pool.grain() == Some(grain))
    }

    /// The agent's memory pools.
    pub fn pools(self) -> Result<Vec<Pool>> {
        // SAFETY: `collect` gives a visitor and the data that it expects.
        let handles = sys::collect(|visit, data| unsafe {
            call!(hsa_amd_agent_iterate_memory_pools(self.0, visit, data))
        });
        Ok(handles?.into_iter().map(Pool).collect())
    }
}

fn text(bytes: &[u8]) -> String {
    let before_zero = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(before_zero).into_owned()
}
