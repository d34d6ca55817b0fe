//! Launches of our own copy and fill kernels.

use std::sync::Arc;

use zerocopy::{Immutable, IntoBytes};

use super::code::Code;
use super::copy::{CopyJob, Extent, FillJob, Pitches};
use super::memory::Region;
use super::{Device, Kernel, Result, error};
use crate::kernels::{self, GROUP_SIZE, VECTOR_BYTES};
use crate::queue::{Arguments, Dispatch, Sequence, Shape};

/// What a fill repeats.
#[derive(Debug, Clone, Copy)]
pub enum Pattern {
    Byte(u8),
    Half(u16),
    Word(u32),
}

impl Pattern {
    pub fn size(self) -> usize {
        match self {
            Self::Byte(_) => 1,
            Self::Half(_) => 2,
            Self::Word(_) => 4,
        }
    }

    pub fn value(self) -> u32 {
        match self {
            Self::Byte(byte) => byte.into(),
            Self::Half(half) => half.into(),
            Self::Word(word) => word,
        }
    }

    /// The first four bytes of a row.
    fn word(self) -> u32 {
        match self {
            Self::Byte(byte) => u32::from(byte) * 0x0101_0101,
            Self::Half(half) => u32::from(half) * 0x0001_0001,
            Self::Word(word) => word,
        }
    }
}

pub struct TransferKernels {
    copy: Arc<Kernel>,
    copy_rows: Arc<Kernel>,
    fill: Arc<Kernel>,
    fill_rows: Arc<Kernel>,
    store: Arc<Kernel>,
    /// Only GPUs with image hardware have it.
    copy_texels: Result<Arc<Kernel>>,
}

impl TransferKernels {
    pub(super) fn load(device: &'static Device) -> Result<Self> {
        let target = &device.properties.target;
        let image = kernels::image_for(target).ok_or_else(|| {
            error!(
                hipErrorNoBinaryForGpu,
                "rosehip has no copy and fill kernels for {target}"
            )
        })?;
        let code = Code::load_from(device, image)?;
        Ok(Self {
            copy: code.kernel(b"rosehip_copy")?,
            copy_rows: code.kernel(b"rosehip_copy_rows")?,
            fill: code.kernel(b"rosehip_fill")?,
            fill_rows: code.kernel(b"rosehip_fill_rows")?,
            store: code.kernel(b"rosehip_store")?,
            copy_texels: code.kernel(b"rosehip_copy_texels"),
        })
    }

    pub(super) fn copy_texels(&self) -> Result<&Kernel> {
        self.copy_texels.as_deref().map_err(Clone::clone)
    }
}

/// One launch of one of our kernels.
pub(super) struct Transfer<'a> {
    kernel: fn(&TransferKernels) -> &Kernel,
    /// An address or a value.
    source: usize,
    /// Bytes that travel with the launch, and are the source.
    data: Option<&'a [u8]>,
    to: usize,
    extent: Extent,
    /// Of the source and the destination.
    pitches: [Pitches; 2],
}

impl<'a> Transfer<'a> {
    pub fn copy(job: &CopyJob) -> Self {
        Self {
            kernel: if job.extent.is_one_row() {
                |all| &all.copy
            } else {
                |all| &all.copy_rows
            },
            source: job.from.gpu_address,
            data: None,
            to: job.to.gpu_address,
            extent: job.extent,
            pitches: [job.from.pitches, job.to.pitches],
        }
    }

    pub fn fill(job: &FillJob) -> Self {
        Self {
            kernel: if job.extent.is_one_row() {
                |all| &all.fill
            } else {
                |all| &all.fill_rows
            },
            source: job.pattern.word() as usize,
            data: None,
            to: job.to.gpu_address,
            extent: job.extent,
            pitches: [job.to.pitches; 2],
        }
    }

    #[inline(always)]
    pub fn copy_row(to: Region, from: Region) -> Self {
        Self::row(|all| &all.copy, to, from.address)
    }

    #[inline(always)]
    pub fn fill_row(to: Region, pattern: Pattern) -> Self {
        Self::row(|all| &all.fill, to, pattern.word() as usize)
    }

    pub fn store(to: Region, value: u64) -> Self {
        Self::row(|all| &all.store, to, value as usize)
    }

    #[inline(always)]
    fn row(kernel: fn(&TransferKernels) -> &Kernel, to: Region, source: usize) -> Self {
        let extent = Extent::row(to.len);
        Self {
            kernel,
            source,
            data: None,
            to: to.address,
            extent,
            pitches: [extent.dense(); 2],
        }
    }

    pub fn write(to: Region, bytes: &'a [u8]) -> Self {
        Self {
            data: Some(bytes),
            ..Self::row(|all| &all.copy, to, 0)
        }
    }

    /// Adds the launch to a `sequence` of `device`.
    #[inline(always)]
    pub fn send(self, device: &'static Device, sequence: &mut Sequence) -> Result<()> {
        self.with_dispatch(device, |dispatch| Ok(sequence.dispatch(dispatch)?))
    }

    #[inline(always)]
    pub fn with_dispatch(
        self,
        device: &'static Device,
        use_it: impl FnOnce(&Dispatch<'_>) -> Result<()>,
    ) -> Result<()> {
        const GROUPS_PER_PROCESSOR: usize = 4;
        let most_groups = device.properties.processors.max(1) as usize * GROUPS_PER_PROCESSOR;
        let (extent, [from, to]) = (self.extent, self.pitches);
        let shape = shape_for(extent, most_groups);
        let [threads, grid_height, grid_depth] = shape.grid.map(|side| side as usize);
        let (first, rows) = (
            [self.source, self.to, extent.width, threads],
            [
                extent.height,
                extent.depth,
                shape.group[1].into(),
                grid_height,
                grid_depth,
            ],
        );
        // As `transfer.hip` declares them. The kernels for one row take only the first.
        let values = Values {
            first,
            pitches: [from.row, from.slice, to.row, to.slice],
            rows,
        };
        let values = if extent.is_one_row() {
            first.as_bytes()
        } else {
            values.as_bytes()
        };
        let arguments = match self.data {
            Some(data) => Arguments::packed_with_data(values, data),
            None => Arguments::packed(values),
        };
        use_it(&Dispatch {
            kernel: &(self.kernel)(device.transfer_kernels()?).layout,
            shape,
            stack_limit: 0,
            label: 0,
            arguments,
        })
    }
}

#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct Values {
    first: [usize; 4],
    pitches: [usize; 4],
    rows: [usize; 5],
}

/// A work-item for each vector, as far as `most_groups` go. Short rows share a workgroup.
#[inline(always)]
fn shape_for(extent: Extent, most_groups: usize) -> Shape {
    let vectors = extent.width.div_ceil(VECTOR_BYTES);
    let group = vectors.clamp(VECTOR_BYTES, GROUP_SIZE);
    let across = vectors.div_ceil(GROUP_SIZE).clamp(1, most_groups);
    let (mut group_height, mut down, mut deep) = (1, 1, 1);
    if !extent.is_one_row() {
        group_height = (GROUP_SIZE / group).min(extent.height);
        down = extent
            .height
            .div_ceil(group_height)
            .min(most_groups / across);
        deep = extent.depth.min(most_groups / (across * down));
    }
    Shape {
        grid: [across * group, down * group_height, deep].map(|side| side as u32),
        group: [group as u16, group_height as u16, 1],
        dynamic_lds: 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_grows_with_the_extent_up_to_its_limit() {
        let shape = |width, height, depth| {
            let shape = shape_for(
                Extent {
                    width,
                    height,
                    depth,
                },
                100,
            );
            (shape.group, shape.blocks())
        };
        assert_eq!(shape(1, 1, 1), ([16, 1, 1], [1, 1, 1]));
        assert_eq!(shape(1 << 40, 1, 1), ([256, 1, 1], [100, 1, 1]));
        assert_eq!(shape(4, 33, 5), ([16, 16, 1], [1, 3, 5]));
        assert_eq!(shape(8192, 20, 1 << 33), ([256, 1, 1], [2, 20, 2]));
    }
}
