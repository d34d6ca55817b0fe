//! Copies and fills of GPU-mapped memory, by our own kernels or by a copy engine.

use std::sync::Arc;

use hsa_rs::CopyEnd;
use zerocopy::IntoBytes;

use super::code::Code;
use super::memory::Region;
use super::{Device, Kernel, Result, error};
use crate::kernels;
use crate::queue::{Arguments, Dispatch, Sequence, Shape};

/// Up to here, AMD's library copies between host and device with a kernel.
pub const LARGEST_KERNEL_COPY: usize = 16 << 10;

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

    /// What each aligned word holds when the pattern starts at `address`.
    fn aligned_word(self, address: usize) -> u32 {
        let word = match self {
            Self::Byte(byte) => u32::from(byte) * 0x0101_0101,
            Self::Half(half) => u32::from(half) * 0x0001_0001,
            Self::Word(word) => word,
        };
        word.rotate_left(address as u32 % 4 * 8)
    }
}

pub struct TransferKernels {
    copy: Arc<Kernel>,
    fill: Arc<Kernel>,
    store: Arc<Kernel>,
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
            fill: code.kernel(b"rosehip_fill")?,
            store: code.kernel(b"rosehip_store")?,
        })
    }
}

/// One launch of one of our kernels. Each takes a source, the destination, its size and the size
/// of the grid.
pub(super) struct Transfer<'a> {
    kernel: fn(&TransferKernels) -> &Kernel,
    source: u64,
    /// Bytes that travel with the launch, and are the source.
    data: Option<&'a [u8]>,
    to: Region,
}

impl<'a> Transfer<'a> {
    /// `None` for a copy that `device` leaves to an engine.
    pub fn copy(device: &Device, to: Region, from: Region) -> Option<Self> {
        let is_own = to
            .device
            .or(from.device)
            .is_none_or(|owner| owner == device);
        let crosses_the_bus = to.device.is_some() != from.device.is_some();
        let copy = Self {
            kernel: |all| &all.copy,
            source: from.address as u64,
            data: None,
            to,
        };
        (is_own && !(crosses_the_bus && to.len > LARGEST_KERNEL_COPY)).then_some(copy)
    }

    pub fn write(to: Region, bytes: &'a [u8]) -> Self {
        Self {
            kernel: |all| &all.copy,
            source: 0,
            data: Some(bytes),
            to,
        }
    }

    pub fn fill(to: Region, pattern: Pattern) -> Self {
        Self {
            kernel: |all| &all.fill,
            source: pattern.aligned_word(to.address).into(),
            data: None,
            to,
        }
    }

    pub fn store(to: Region, value: u64) -> Self {
        Self {
            kernel: |all| &all.store,
            source: value,
            data: None,
            to,
        }
    }

    pub fn with_dispatch(
        self,
        device: &'static Device,
        use_it: impl FnOnce(&Dispatch<'_>) -> Result<()>,
    ) -> Result<()> {
        const GROUPS_PER_PROCESSOR: usize = 4;
        let Self {
            kernel,
            source,
            data,
            to,
        } = self;
        let most = device.properties.processors.max(1) as usize * GROUPS_PER_PROCESSOR;
        let vectors = to.len.div_ceil(kernels::VECTOR_BYTES);
        let group = vectors.clamp(kernels::VECTOR_BYTES, kernels::GROUP_SIZE);
        let threads = vectors.div_ceil(group).clamp(1, most) * group;
        let values = [source, to.address as u64, to.len as u64, threads as u64];
        let arguments = match data {
            Some(data) => Arguments::packed_with_data(values.as_bytes(), data),
            None => Arguments::packed(values.as_bytes()),
        };
        let shape = Shape {
            grid: [threads as u32, 1, 1],
            group: [group as u16, 1, 1],
            dynamic_lds: 0,
        };
        let kernel = &kernel(device.transfer_kernels()?).layout;
        use_it(&Dispatch {
            kernel,
            shape,
            stack_limit: 0,
            arguments,
        })
    }
}

pub(super) fn copy_by_engine(
    device: &'static Device,
    sequence: &mut Sequence,
    to: Region,
    from: Region,
) -> Result<()> {
    let owner = to.device.or(from.device).unwrap_or(device);
    let end = |region: Region| CopyEnd {
        address: region.address,
        agent: region.device.map_or(owner.cpu, |device| device.gpu.agent()),
    };
    // SAFETY: the regions are mapped, and freeing them waits for the device first.
    Ok(unsafe { sequence.copy(&owner.gpu, end(to), end(from), to.len) }?)
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    #[test]
    fn a_pattern_starts_at_its_address_whatever_the_alignment() {
        let word = |pattern: Pattern, address| pattern.aligned_word(address).to_le_bytes();
        assert_eq!(word(Pattern::Byte(7), 3), [7; 4]);
        assert_eq!(word(Pattern::Half(0x0201), 1), [2, 1, 2, 1]);
        assert_eq!(word(Pattern::Word(0x0403_0201), 8), [1, 2, 3, 4]);
        assert_eq!(word(Pattern::Word(0x0403_0201), 9), [4, 1, 2, 3]);
    }
}
