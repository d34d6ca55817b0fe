//! A kernel dispatch: the AQL packet's fields joined with the kernel's descriptor.

use crate::Arch;
use crate::exec::AddressSpace;
use crate::instruction::{Field, register};
use crate::lanes::{ALL_LANES, LANES, join};
use crate::memory::{Fault, GpuMemory};
use crate::wave::{Wave, mode};

/// Among a descriptor's properties.
const WAVE_32: u32 = 1 << 10;
/// The words of arguments that are put in registers, and the first of them.
const PRELOAD_LENGTH: Field = Field::new(16, 7);
const PRELOAD_OFFSET: Field = Field::new(23, 9);
/// Such a kernel starts with this many bytes of code that load them, for firmware that does not.
const PRELOAD_PROLOGUE: u64 = 256;

/// What the command processor knows about a dispatch before it reads the kernel's descriptor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Launch {
    /// Address of a 64-byte kernel descriptor or a 256-byte `amd_kernel_code_t`.
    pub kernel_object: u64,
    pub kernarg_address: u64,
    /// Work-items in each dimension; unused dimensions are 1.
    pub grid_size: [u32; 3],
    pub workgroup_size: [u16; 3],
    /// Bytes of LDS for each workgroup.
    pub group_segment_size: u32,
    /// Bytes of scratch for each work-item.
    pub private_segment_size: u32,
    /// GPU address of the AQL packet, which the kernel may read until it ends.
    pub packet_address: u64,
    /// GPU address of the queue's `amd_queue_t`.
    pub queue_address: u64,
    /// The packet's index in its queue.
    pub dispatch_id: u64,
    pub apertures: Apertures,
    pub scratch: Scratch,
    /// A word to fill LDS with, and the registers that the kernel does not ask to have set.
    pub garbage: Option<u32>,
}

/// Where LDS and scratch appear among flat addresses. Each is 4 GiB long and aligned to that.
#[derive(Clone, Copy, Debug)]
pub struct Apertures {
    pub shared_base: u64,
    pub private_base: u64,
}

impl Default for Apertures {
    fn default() -> Self {
        Self {
            shared_base: 1 << 48,
            private_base: 2 << 48,
        }
    }
}

/// A queue's scratch memory, which must be mapped in [`GpuMemory`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Scratch {
    /// `amd_queue_t::scratch_resource_descriptor`, which holds the base address.
    pub descriptor: [u32; 4],
    /// The distance between two waves' scratch: at least the bytes of all its lanes.
    pub bytes_per_wave: u32,
}

impl Scratch {
    /// The address of the first wave's scratch.
    pub fn base(&self) -> u64 {
        join(self.descriptor[0], self.descriptor[1] & 0xffff)
    }
}

/// Why a packet cannot be dispatched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DispatchError {
    #[error("cannot read the kernel descriptor: {0}")]
    Descriptor(#[from] Fault),
    #[error("a workgroup of {0:?} work-items is empty or larger than 1024")]
    WorkgroupSize([u16; 3]),
    #[error("{0} bytes of LDS are more than the 65536 that a workgroup can have")]
    GroupSegmentSize(u32),
}

/// A checked dispatch, shared by all the threads that run its workgroups.
#[derive(Clone, Debug)]
pub struct Dispatch {
    pub(crate) launch: Launch,
    arch: Arch,
    wave_size: u32,
    entry: u64,
    mode: u32,
    /// `COMPUTE_PGM_RSRC2`, which says what follows the user registers.
    resources: u32,
    /// The first scalar registers, which all waves start with.
    user_registers: [u32; 32],
}

impl Dispatch {
    /// [`for_arch`](Self::for_arch) on gfx90a.
    pub fn new(launch: Launch, memory: &dyn GpuMemory) -> Result<Self, DispatchError> {
        Self::for_arch(Arch::Gfx90a, launch, memory)
    }

    /// Reads the kernel's descriptor and checks the launch.
    pub fn for_arch(
        arch: Arch,
        launch: Launch,
        memory: &dyn GpuMemory,
    ) -> Result<Self, DispatchError> {
        if !(1..=1024).contains(
            &launch
                .workgroup_size
                .iter()
                .map(|&n| u64::from(n))
                .product::<u64>(),
        ) {
            return Err(DispatchError::WorkgroupSize(launch.workgroup_size));
        }
        if launch.group_segment_size > 65536 {
            return Err(DispatchError::GroupSegmentSize(launch.group_segment_size));
        }
        // Both kinds of descriptor keep these fields in the same places.
        let mut descriptor = [0; 16];
        let mut space = AddressSpace::new(memory, &mut []);
        space.read_words(launch.kernel_object, &mut descriptor)?;
        let [
            _,
            _,
            _,
            _,
            entry_low,
            entry_high,
            ..,
            resources_1,
            resources,
            properties,
            _,
        ] = descriptor;
        let flag = |bit: u32, mode: u32| if resources_1 >> bit & 1 != 0 { mode } else { 0 };
        let mut entry = launch
            .kernel_object
            .wrapping_add(join(entry_low, entry_high))
            & !3;
        let (mut user_registers, used) = user_registers(&launch, properties);
        let preloaded = PRELOAD_LENGTH.extract(properties) as usize;
        if arch == Arch::Gfx942 && preloaded > 0 {
            let offset = 4 * u64::from(PRELOAD_OFFSET.extract(properties));
            let end = (used + preloaded).min(user_registers.len());
            space.read_words(
                launch.kernarg_address.wrapping_add(offset),
                &mut user_registers[used..end],
            )?;
            entry = entry.wrapping_add(PRELOAD_PROLOGUE);
        }
        Ok(Self {
            launch,
            arch,
            wave_size: if !arch.is_gfx9() && properties & WAVE_32 != 0 {
                32
            } else {
                64
            },
            entry,
            mode: resources_1 >> 12 & 0xff
                | flag(21, mode::DX10_CLAMP)
                | flag(23, mode::IEEE)
                | flag(26, mode::SATURATE_16),
            resources,
            user_registers,
        })
    }

    /// The number of workgroups, which is 0 for an empty grid.
    pub fn workgroup_count(&self) -> u64 {
        self.workgroups()
            .into_iter()
            .fold(1, |count, n| count.saturating_mul(n.into()))
    }

    /// The number of lanes in each wave: 32 or 64.
    pub fn wave_size(&self) -> u32 {
        self.wave_size
    }

    /// The number of waves in a full workgroup.
    pub fn waves_per_workgroup(&self) -> u32 {
        self.launch
            .workgroup_size
            .iter()
            .map(|&n| u32::from(n))
            .product::<u32>()
            .div_ceil(self.wave_size)
    }

    fn workgroups(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| {
            self.launch.grid_size[axis].div_ceil(self.launch.workgroup_size[axis].into())
        })
    }

    /// The coordinates and the size of workgroup `index`. Those at the grid's far edges are cut
    /// short, and those beyond it are empty.
    pub(crate) fn locate(&self, index: u64) -> ([u32; 3], [u32; 3]) {
        if index >= self.workgroup_count() {
            return ([0; 3], [0; 3]);
        }
        let [width, height, _] = self.workgroups().map(u64::from);
        let id = [
            index % width,
            index / width % height,
            index / width / height,
        ]
        .map(|n| n as u32);
        let size = [0, 1, 2].map(|axis| {
            let full = u32::from(self.launch.workgroup_size[axis]);
            full.min(self.launch.grid_size[axis] - id[axis] * full)
        });
        (id, size)
    }

    /// The bits of the packed work-item id that the kernel asked for.
    pub(crate) fn work_item_id_mask(&self) -> u32 {
        (1 << (10 * ((self.resources >> 11 & 3).min(2) + 1))) - 1
    }

    /// Gives wave `index` of `waves`, in workgroup `id`, its first scalar state.
    pub(crate) fn start_wave(
        &self,
        wave: &mut Wave,
        id: [u32; 3],
        index: u32,
        waves: u32,
        scratch_slot: u32,
    ) {
        (wave.pc, wave.mode, wave.scc) = (self.entry, self.mode, false);
        wave.lanes = ALL_LANES >> (LANES as u32 - self.wave_size);
        wave.scalar[..self.user_registers.len()].copy_from_slice(&self.user_registers);
        let user_count = (self.resources >> 1 & 31) as u8;
        if let Some(word) = self.launch.garbage {
            wave.spoil(user_count, word);
        }
        let scratch_wave = scratch_slot
            .wrapping_mul(self.waves_per_workgroup())
            .wrapping_add(index);
        let scratch_offset = scratch_wave.wrapping_mul(self.launch.scratch.bytes_per_wave);
        let start = self.launch.scratch.base() + u64::from(scratch_offset);
        let lane_bytes = u64::from(self.launch.private_segment_size).next_multiple_of(4);
        wave.scratch = start..start + lane_bytes * u64::from(self.wave_size);
        // Later GPUs set flat scratch up themselves, and so give the wave no offset.
        let offset = (self.arch == Arch::Gfx90a).then_some((0, scratch_offset));
        if offset.is_none() {
            wave.set_double(register::FLAT_SCRATCH, start);
        }
        let number = index << if self.arch.is_gfx9() { 6 } else { 20 };
        let system = [
            (7, id[0]),
            (8, id[1]),
            (9, id[2]),
            (10, u32::from(index == 0) << 31 | number | waves),
        ];
        let wanted = system
            .into_iter()
            .chain(offset)
            .filter(|(bit, _)| self.resources >> bit & 1 != 0);
        for (register, (_, value)) in (user_count..).zip(wanted) {
            wave.set_word(register, value);
        }
        let Apertures {
            shared_base,
            private_base,
        } = self.launch.apertures;
        wave.set_double(register::SHARED_BASE, shared_base);
        wave.set_double(register::SHARED_LIMIT, shared_base | u64::from(u32::MAX));
        wave.set_double(register::PRIVATE_BASE, private_base);
        wave.set_double(register::PRIVATE_LIMIT, private_base | u64::from(u32::MAX));
        let (place, simd) = (index / 4, index % 4);
        wave.placement = match self.arch {
            // Then the compute unit and the shader engine.
            Arch::Gfx90a | Arch::Gfx942 => {
                place | simd << 4 | (scratch_slot / 8 % 13) << 8 | (scratch_slot % 8) << 13
            }
            // Then the pair of compute units, the shader array and the shader engine.
            Arch::Gfx1100 => {
                place
                    | simd << 8
                    | (scratch_slot / 8 % 5) << 10
                    | (scratch_slot / 4 % 2) << 16
                    | (scratch_slot % 4) << 18
            }
        };
    }
}

/// Bit `n` of `properties` asks for the `n`th of these values. Also gives the number of words.
fn user_registers(launch: &Launch, properties: u32) -> ([u32; 32], usize) {
    let split = |value: u64| [value as u32, (value >> 32) as u32];
    let scratch = &launch.scratch.descriptor;
    let values: [&[u32]; 7] = [
        scratch,
        &split(launch.packet_address),
        &split(launch.queue_address),
        &split(launch.kernarg_address),
        &split(launch.dispatch_id),
        &[scratch[0], scratch[1] & 0xffff],
        &[launch.private_segment_size.wrapping_add(3) & !3],
    ];
    let mut wanted = (0..)
        .zip(values)
        .filter(|(bit, _)| properties >> bit & 1 != 0)
        .flat_map(|(_, words)| words);
    let count = wanted.clone().count();
    (
        std::array::from_fn(|_| wanted.next().copied().unwrap_or(0)),
        count,
    )
}
