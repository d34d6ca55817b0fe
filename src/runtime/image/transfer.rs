//! Launches of our kernel that copies to, from and between arrays.

use hsa_rs::Geometry;
use zerocopy::{Immutable, IntoBytes};

use super::Array;
use crate::kernels::GROUP_SIZE;
use crate::queue::{Arguments, Dispatch, Shape};
use crate::runtime::copy::{CopyJob, End};
use crate::runtime::{Device, Result};

/// As `texels.h` declares it.
#[derive(IntoBytes, Immutable, Default)]
#[repr(C)]
struct Texels {
    words: [u32; 8],
    corner: [u32; 3],
    geometry: u32,
    address: usize,
    pitches: [usize; 2],
}

#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct TexelCopy {
    ends: [Texels; 2],
    texel_bytes: u32,
    size: [u32; 2],
    group: [u32; 3],
}

impl Texels {
    /// Fails if the array has been freed since the copy was made.
    fn of(end: &End) -> Result<Self> {
        let Some((handle, corner)) = end.in_array() else {
            return Ok(Self {
                geometry: Geometry::Buffer as u32,
                address: end.gpu_address,
                pitches: [end.pitches.row, end.pitches.slice],
                ..Self::default()
            });
        };
        let array = Array::get(handle)?;
        Ok(Self {
            words: std::array::from_fn(|index| array.raw_words[index]),
            corner: corner.map(|at| at as u32),
            geometry: array.geometry() as u32,
            ..Self::default()
        })
    }
}

/// Has `use_it` take the launch that does `job` on `device`, which owns its arrays.
pub(in crate::runtime) fn with_dispatch(
    job: &CopyJob,
    device: &'static Device,
    use_it: impl FnOnce(&Dispatch<'_>) -> Result<()>,
) -> Result<()> {
    /// A workgroup is a square where it can be, as tiles are.
    const GROUP_HEIGHT: usize = 16;
    let texel_bytes = job.texel_bytes();
    let (width, height) = (job.extent.width / texel_bytes, job.extent.height);
    let group_height = height.min(GROUP_HEIGHT);
    let group_width = width.min(GROUP_SIZE / group_height);
    let group = [group_width, group_height, 1];
    let grid = [
        width.next_multiple_of(group_width),
        height.next_multiple_of(group_height),
        job.extent.depth,
    ];
    let values = TexelCopy {
        ends: [Texels::of(&job.from)?, Texels::of(&job.to)?],
        texel_bytes: texel_bytes as u32,
        size: [width as u32, height as u32],
        group: group.map(|side| side as u32),
    };
    use_it(&Dispatch {
        kernel: &device.transfer_kernels()?.copy_texels()?.layout,
        shape: Shape {
            grid: grid.map(|side| side as u32),
            group: group.map(|side| side as u16),
            dynamic_lds: 0,
        },
        stack_limit: 0,
        label: 0,
        arguments: Arguments::packed(values.as_bytes()),
    })
}
