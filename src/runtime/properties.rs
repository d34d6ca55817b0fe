//! The facts about a GPU that never change.

use hsa_rs::{Agent, Grain, Pool, PoolAccess, agent_info as info};
use rosehip_code_object::TargetId;

use super::{Result, error};

#[derive(Debug)]
pub struct Properties {
    pub name: String,
    /// The 16 hexadecimal digits of ROCr's id, as characters.
    pub uuid: [u8; 16],
    pub target: TargetId,
    /// (9, 0, 10) for gfx90a.
    pub version: (u32, u32, u32),
    pub memory_bytes: usize,
    pub lds_bytes: usize,
    pub l2_bytes: u32,
    pub wavefront_size: u32,
    pub max_group_size: u32,
    pub max_group_dims: [u32; 3],
    /// Compute units, or on RDNA their pairs, which is where a workgroup runs.
    pub processors: u32,
    /// As `processors`, counting those that a cooperative launch cannot use.
    pub physical_processors: u32,
    pub simds_per_processor: u32,
    pub waves_per_processor: u32,
    pub chiplets: u32,
    pub clock_khz: u32,
    pub memory_clock_khz: u32,
    pub wall_clock_khz: u32,
    pub memory_bus_bits: u32,
    pub pci: PciAddress,
    pub chip_id: u32,
    pub revision: u32,
    pub hdp_flush: [usize; 2],
    pub integrated: bool,
    pub shares_page_tables: bool,
    pub reaches_pageable_memory: bool,
    /// Whether the driver shares and moves managed memory, which is otherwise pinned.
    pub managed_memory: bool,
    /// Whether the GPU has memory that is coherent while kernels run.
    pub fine_grained_memory: bool,
    /// Whether the CPU can use the GPU's memory as its own, coherently.
    pub host_reaches_memory: bool,
    /// That of the nearest CPU.
    pub numa_node: u32,
    /// The driver's number for the GPU.
    pub driver_node: u32,
    /// Whether programs are told that there are stream-ordered pools.
    pub offers_pools: bool,
    /// Whether it can run cooperative launches.
    pub cooperative: bool,
    pub large_bar: bool,
    pub host_atomics: bool,
    pub virtual_memory: bool,
    /// `None` with no image hardware.
    pub images: Option<hsa_rs::ImageLimits>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PciAddress {
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    pub function: u32,
}

fn units_per_processor(generation: u32) -> u32 {
    if generation >= 10 { 2 } else { 1 }
}

impl Properties {
    /// From gfx10, what HIP calls a multiprocessor is two compute units.
    pub fn units_per_processor(&self) -> u32 {
        units_per_processor(self.version.0)
    }

    /// `vram` is the GPU's own pool, and `host` one of `cpu`'s.
    pub(super) fn query(
        hsa: &hsa_rs::Runtime,
        gpu: Agent,
        cpu: Agent,
        vram: Pool,
        host: Pool,
    ) -> Result<Self> {
        let target = TargetId::from_isa_name(&gpu.isa_name()?)?;
        let version = version_of(target.processor())
            .ok_or_else(|| error!(hipErrorNoDevice, "ROCr calls a GPU {target}"))?;
        let units_per_processor = units_per_processor(version.0);
        let units = gpu.get(info::COMPUTE_UNITS)?;
        let lds = gpu.pools()?.into_iter().find(|pool| pool.is_group());
        let max_group_size = gpu.get(info::WORKGROUP_MAX_SIZE)?;
        let location = gpu.get(info::PCI_LOCATION)?;
        let shares_page_tables = gpu.get(info::PROFILE)? == 1;
        let is_apu = gpu
            .get(info::MEMORY_PROPERTIES)
            .is_ok_and(|flags| flags[0] & 2 != 0);
        let integrated = is_apu || shares_page_tables;
        let available = gpu.get(info::MEMORY_AVAILABLE).ok().filter(|_| integrated);
        Ok(Self {
            name: gpu.product_name()?,
            uuid: std::array::from_fn({
                let text = gpu.get(info::UUID)?;
                move |index| text["GPU-".len() + index]
            }),
            target,
            version,
            memory_bytes: usable_bytes(vram.size()?, host.size()?, available),
            lds_bytes: lds.map_or(Ok(0), Pool::size)?,
            l2_bytes: gpu.get(info::CACHE_SIZE)?[1],
            wavefront_size: gpu.get(info::WAVEFRONT_SIZE)?,
            max_group_size,
            max_group_dims: gpu
                .get(info::WORKGROUP_MAX_DIM)?
                .map(|n| max_group_size.min(n.into())),
            processors: gpu.get(info::COOPERATIVE_COMPUTE_UNITS).unwrap_or(units)
                / units_per_processor,
            physical_processors: units / units_per_processor,
            simds_per_processor: gpu.get(info::SIMDS_PER_UNIT)? * units_per_processor,
            waves_per_processor: gpu.get(info::MAX_WAVES_PER_UNIT)? * units_per_processor,
            chiplets: gpu.get(info::XCC_COUNT).unwrap_or(1),
            clock_khz: gpu.get(info::MAX_CLOCK)? * 1000,
            memory_clock_khz: gpu.get(info::MEMORY_MAX_CLOCK)? * 1000,
            wall_clock_khz: (gpu.get(info::TIMESTAMP_FREQUENCY).unwrap_or(0) / 1000) as u32,
            memory_bus_bits: gpu.get(info::MEMORY_WIDTH)?,
            pci: PciAddress {
                domain: gpu.get(info::PCI_DOMAIN)?,
                bus: location >> 8 & 0xff,
                device: location >> 3 & 0x1f,
                function: location & 7,
            },
            chip_id: gpu.get(info::CHIP_ID)?,
            revision: gpu.get(info::ASIC_REVISION)?,
            hdp_flush: gpu.get(info::HDP_FLUSH).unwrap_or_default(),
            integrated,
            shares_page_tables,
            reaches_pageable_memory: hsa.pageable_memory_accessible(),
            managed_memory: hsa.has_shared_virtual_memory(),
            fine_grained_memory: gpu.pool(Grain::Fine).is_some(),
            host_reaches_memory: gpu
                .get(info::DIRECT_HOST_ACCESS)
                .is_ok_and(|flag| flag != 0),
            numa_node: cpu.get(info::NODE)?,
            driver_node: gpu.get(info::NODE)?,
            offers_pools: true,
            cooperative: version.0 >= 9
                && gpu
                    .get(info::COOPERATIVE_QUEUES)
                    .is_ok_and(|flag| flag != 0),
            large_bar: vram.access_from(cpu)? != PoolAccess::Never,
            virtual_memory: hsa.has_virtual_memory(),
            images: gpu.image_limits(),
            host_atomics: host.has_atomics_from(gpu).unwrap_or(false),
        })
    }

    /// A mask with a bit for each processor that there is.
    pub fn all_processors(&self) -> Vec<u32> {
        let word = |first: u32| u32::MAX >> (32 - (self.processors - first).min(32));
        (0..self.processors).step_by(32).map(word).collect()
    }

    /// The mask of compute units for a mask of processors.
    pub(super) fn unit_mask(&self, processors: &[u32]) -> Vec<u32> {
        if self.version.0 < 10 {
            processors.to_vec()
        } else {
            double_bits(processors)
        }
    }

    /// The vector registers that each lane of a SIMD has for all its wavefronts.
    pub fn registers_per_simd_lane(&self) -> u32 {
        match self.version {
            (11, 0, 0 | 1) | (11, 5, 1) | (12.., _, _) => 1536,
            (10.., _, _) => 1024,
            _ => self.registers_per_thread(),
        }
    }

    /// A workgroup's LDS is a multiple of this.
    pub fn lds_block_bytes(&self) -> usize {
        match self.version {
            (9, 5, _) => 1280,
            (10, 3, _) | (11.., _, _) => 1024,
            _ => 512,
        }
    }

    /// The vector registers that one work-item can name, accumulation registers included.
    pub fn registers_per_thread(&self) -> u32 {
        match self.version {
            (9, 0, 10) | (9, 4 | 5, _) => 512,
            _ => 256,
        }
    }
}

/// An APU borrows host memory, so its own pool may be far smaller than what the driver says is
/// `available`. That figure is a limit, which may in turn be more than the machine has.
fn usable_bytes(own: usize, host: usize, available: Option<u64>) -> usize {
    available.map_or(own, |bytes| {
        (bytes as usize).clamp(own, own.saturating_add(host))
    })
}

fn double_bits(mask: &[u32]) -> Vec<u32> {
    let double = |half: u32| {
        (0..16)
            .map(|bit| ((half >> bit & 1) * 3) << (2 * bit))
            .sum::<u32>()
    };
    mask.iter()
        .flat_map(|&word| [double(word), double(word >> 16)])
        .collect()
}

/// In a processor's name the last two characters are hexadecimal, and those before are decimal.
pub(super) fn version_of(processor: &str) -> Option<(u32, u32, u32)> {
    let digits = processor.strip_prefix("gfx")?;
    let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
    let rest = u32::from_str_radix(rest, 16).ok()?;
    Some((major.parse().ok()?, rest >> 4, rest & 0xf))
}

impl std::fmt::Display for PciAddress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            domain,
            bus,
            device,
            function,
        } = self;
        write!(f, "{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
    }
}

impl PciAddress {
    /// Reads `domain:bus:device.function` from the start of `text`. Without `has_function`, it stops
    /// before the function and takes 0.
    pub fn parse(mut text: &str, has_function: bool) -> Option<Self> {
        let mut field = |separator: &str, most_digits: usize| {
            text = text.strip_prefix(separator)?.trim_start();
            let digits = text.bytes().take(most_digits);
            let (number, rest) = text.split_at(digits.take_while(u8::is_ascii_hexdigit).count());
            text = rest;
            u32::from_str_radix(number, 16).ok()
        };
        Some(Self {
            domain: field("", 8)?,
            bus: field(":", 2)?,
            device: field(":", 2)?,
            function: if has_function { field(".", 1)? } else { 0 },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn processor_names_give_their_version() {
        assert_eq!(version_of("gfx90a"), Some((9, 0, 10)));
        assert_eq!(version_of("gfx1151"), Some((11, 5, 1)));
        assert_eq!(version_of("gfx11-generic"), None);
        assert_eq!(version_of("gfx"), None);
    }

    #[test]
    fn an_apu_has_what_it_can_borrow() {
        assert_eq!(usable_bytes(16, 128, None), 16);
        assert_eq!(usable_bytes(16, 128, Some(96)), 96);
        assert_eq!(usable_bytes(16, 128, Some(10)), 16);
        assert_eq!(usable_bytes(2, 60, Some(120)), 62);
    }

    #[test]
    fn a_pair_of_compute_units_has_two_bits() {
        assert_eq!(double_bits(&[0x8001_0005]), [0x33, 0xc000_0003]);
    }

    #[test]
    fn pci_addresses_are_read_from_the_start_of_a_text() {
        let address = PciAddress {
            domain: 0,
            bus: 0xc3,
            device: 1,
            function: 0,
        };
        assert_eq!(address.to_string(), "0000:c3:01.0");
        for text in ["0000:c3:01.0", "0:C3:1.0", "0000:c3:01.0\n"] {
            assert_eq!(PciAddress::parse(text, true), Some(address));
        }
        assert_eq!(PciAddress::parse("0000:c3:01", false), Some(address));
        for text in ["0000:c3:zz.0", "0000:c3:01", "c3:01.0", "0000:é"] {
            assert_eq!(PciAddress::parse(text, true), None);
        }
    }
}
