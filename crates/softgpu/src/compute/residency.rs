//! How many workgroups of a kernel a GPU holds at once.

use rosehip_isa::{Fault, Launch};

use super::KernelDescriptor;
use crate::memory::View;
use crate::model::Model;

/// The workgroups of `waves` waves for which there are enough wave slots, vector registers and LDS.
pub fn resident_workgroups(
    view: &View<'_>,
    model: &Model,
    launch: &Launch,
    waves: u32,
) -> Result<u64, Fault> {
    // The descriptor counts blocks of 8 registers, or of 4 in wave64 on RDNA, where a SIMD has half
    // as many. There a workgroup may spread over two compute units.
    let blocks = KernelDescriptor(launch.kernel_object).register_blocks(view)?;
    let (blocks_per_simd, units) = match model.wavefront_size {
        64 => (512 / 8, 1),
        _ => (1536 / 8, 2),
    };
    let waves_per_simd = model.waves_per_simd.min(blocks_per_simd / blocks);
    let by_waves = units * model.simds_per_unit * waves_per_simd / waves;
    let by_lds = (units * model.lds_kib * 1024).checked_div(launch.group_segment_size);
    Ok((by_waves.min(by_lds.unwrap_or(u32::MAX)) * (model.compute_units / units)).into())
}
