//! How many blocks of a kernel a device runs at once, reckoned as AMD's library does.

use super::Properties;
use crate::abi;

#[derive(Debug, Clone, Copy)]
pub struct Occupancy {
    /// The work-items for which one processor has wave slots and registers.
    threads: u32,
    wave: u32,
    /// Pairs of compute units, for a kernel whose workgroups may spread over one; else single ones.
    processors: u32,
    largest_block: u32,
    lds_bytes: usize,
    static_lds: usize,
}

impl Occupancy {
    pub(super) fn new(kernel: &rosehip_code_object::Kernel, device: &Properties) -> Self {
        let rules = &abi::rules().functions;
        let is_rdna = device.version.0 >= 10;
        let is_wide = is_rdna && kernel.wavefront_size == 64 && rules.knows_wave64;
        let widening = if is_wide { 2 } else { 1 };
        let register_block = match (device.version, device.registers_per_simd_lane()) {
            ((10, 3, _), _) => rules.gfx103_register_block,
            ((10, ..), _) | (_, 512) => 8,
            (_, 1024) => 16,
            (_, 1536) => 24,
            _ => 4,
        };
        // AMD's library rounds with a mask even to blocks of 24, which gives other multiples of 8.
        let waves_in = |file: u32, used: u32, block: u32| {
            file.checked_div(used.saturating_add(block - 1) & !(block - 1))
        };
        let by_vectors = waves_in(
            device.registers_per_simd_lane() / widening,
            kernel.vgpr_count,
            register_block / widening,
        );
        let by_scalars = match device.version.0 {
            ..8 => waves_in(512, kernel.sgpr_count, 16),
            8 | 9 => waves_in(800, kernel.sgpr_count, 16),
            _ => None,
        };
        let slots = if is_rdna { 16 } else { 8 };
        let waves = by_vectors
            .into_iter()
            .chain(by_scalars)
            .fold(slots, u32::min);
        let spreads = kernel
            .workgroup_processor_mode
            .unwrap_or(rules.assumes_unit_pairs);
        let parts = if is_rdna && !spreads { 2 } else { 1 };
        let wave = (device.wavefront_size * widening).max(1);
        Self {
            threads: device.simds_per_processor / parts * waves * wave,
            wave,
            processors: device.processors * parts,
            largest_block: device.max_group_size,
            lds_bytes: device.lds_bytes,
            static_lds: kernel.group_segment_size as usize,
        }
    }

    pub fn blocks_per_processor(&self, threads: u32, dynamic_lds: usize) -> u32 {
        if !(1..=self.largest_block).contains(&threads) {
            return 0;
        }
        let by_threads = self.threads / threads.next_multiple_of(self.wave);
        let by_lds = self
            .lds_bytes
            .checked_div(self.static_lds.saturating_add(dynamic_lds));
        by_lds.map_or(by_threads, |blocks| by_threads.min(blocks as u32))
    }

    /// On the whole device.
    pub fn blocks(&self, threads: u32, dynamic_lds: usize) -> u32 {
        self.processors * self.blocks_per_processor(threads, dynamic_lds)
    }

    /// The largest block that fits a processor, up to `limit` rounded up to whole waves.
    pub fn best_block(&self, limit: u32) -> u32 {
        limit
            .min(self.largest_block)
            .next_multiple_of(self.wave)
            .min(self.threads)
    }
}
