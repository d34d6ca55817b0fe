//! A kernel's block of arguments: laid out once, then filled by a few copies for each launch.

use std::mem::offset_of;
use std::ops::Range;

use hsa_rs::SignalHandle;
use rosehip_code_object::{Kernel, ValueKind};
use zerocopy::{Immutable, IntoBytes};

use super::explicit::Explicit;
use super::packet::{DispatchFields, Fences, Packet};

/// The size of a launch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// In work-items; never zero.
    pub grid: [u32; 3],
    /// In work-items; never zero.
    pub group: [u16; 3],
    pub dynamic_lds: u32,
}

impl Shape {
    /// The grid in workgroups.
    pub fn blocks(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.group[axis].into()))
    }

    pub fn block_count(&self) -> u64 {
        self.blocks()
            .into_iter()
            .fold(1, |count, n| count.saturating_mul(n.into()))
    }

    /// The work-items in a whole workgroup.
    pub fn group_size(&self) -> u32 {
        self.group.into_iter().map(u32::from).product()
    }
}

/// One launch, ready to be written to a queue.
#[derive(Clone, Copy)]
pub struct Dispatch<'a> {
    pub kernel: &'a KernelLayout,
    pub shape: Shape,
    /// Bytes of stack for each work-item of a kernel that cannot know its need.
    pub stack_limit: u32,
    /// What a checker knows the launch by, or 0.
    pub label: u64,
    pub arguments: Arguments<'a>,
}

/// A kernel's explicit arguments, each at its offset. With no weak count, it takes no atomic
/// operation to learn that they are not shared.
pub type PackedArguments = triomphe::Arc<[u8]>;

/// The values of a kernel's explicit arguments.
#[derive(Clone, Copy)]
pub struct Arguments<'a>(Values<'a>);

#[derive(Clone, Copy)]
enum Values<'a> {
    Pointers(&'a [*const u8]),
    Packed(&'a [u8]),
    PackedWithData { packed: &'a [u8], data: &'a [u8] },
    Printing { packed: &'a [u8], buffer: usize },
}

// SAFETY: the pointers are only read, and what they point to is borrowed for as long.
unsafe impl Send for Arguments<'_> {}
// SAFETY: as above.
unsafe impl Sync for Arguments<'_> {}

impl<'a> Arguments<'a> {
    /// One pointer for each argument.
    ///
    /// # Safety
    /// Each must point to as many readable bytes as that argument of the launched kernel has.
    pub unsafe fn pointers(pointers: &'a [*const u8]) -> Self {
        Self(Values::Pointers(pointers))
    }

    /// The arguments, already at their offsets. Bytes that are missing at the end are zero.
    pub fn packed(bytes: &'a [u8]) -> Self {
        Self(Values::Packed(bytes))
    }

    /// The explicit arguments of `kernel`, copied to their offsets.
    pub fn pack(self, kernel: &KernelLayout) -> PackedArguments {
        let mut packed: PackedArguments = std::iter::repeat_n(0, kernel.explicit.len()).collect();
        self.write(
            kernel,
            PackedArguments::get_mut(&mut packed).expect("it is new"),
        );
        packed
    }

    /// Copies them to their offsets in `block`.
    #[inline(always)]
    pub fn write(self, kernel: &KernelLayout, block: &mut [u8]) {
        match self.0 {
            // SAFETY: the promise of `Arguments::pointers`.
            Values::Pointers(pointers) => unsafe { kernel.explicit.gather(pointers, block) },
            Values::Packed(packed) | Values::Printing { packed, .. } => {
                copy_padded(&mut block[..kernel.explicit.len()], packed);
            }
            Values::PackedWithData { packed, data } => {
                let (arguments, behind) = block.split_at_mut(kernel.len);
                copy_padded(&mut arguments[..kernel.explicit.len()], packed);
                arguments[..8].copy_from_slice(&behind.as_ptr().addr().to_ne_bytes());
                behind.copy_from_slice(data);
            }
        }
    }

    /// As [`packed`](Self::packed), but `data` travels in the block too, and its address there
    /// becomes the first argument.
    pub fn packed_with_data(packed: &'a [u8], data: &'a [u8]) -> Self {
        Self(Values::PackedWithData { packed, data })
    }

    /// As [`packed`](Self::packed), with the address of the launch's buffer for `printf`.
    pub fn printing(packed: &'a [u8], buffer: usize) -> Self {
        Self(Values::Printing { packed, buffer })
    }

    #[inline(always)]
    fn printf_buffer(self) -> u64 {
        match self.0 {
            Values::Printing { buffer, .. } => buffer as u64,
            _ => 0,
        }
    }
}

/// The hidden arguments that belong to a hardware queue.
#[derive(Debug, Clone, Copy, Default, IntoBytes, Immutable)]
#[repr(C)]
pub struct QueueArguments {
    pub private_base: u32,
    pub shared_base: u32,
    pub queue: u64,
}

/// The hidden arguments that belong to a device: addresses, or 0 for what a kernel does not use.
#[derive(Debug, Clone, Copy, Default, IntoBytes, Immutable)]
#[repr(C)]
pub struct ServiceArguments {
    pub hostcall: u64,
    pub heap: u64,
}

/// All hidden arguments that are not zero, in the order in which compilers lay them out.
#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct Hidden {
    block_count: [u32; 3],
    group_size: [u16; 3],
    remainder: [u16; 3],
    grid_dims: u32,
    dynamic_lds: u32,
    queue: QueueArguments,
    printf_buffer: u64,
    services: ServiceArguments,
}

impl Hidden {
    #[inline]
    fn new(dispatch: &Dispatch<'_>, queue: QueueArguments) -> Self {
        let shape = &dispatch.shape;
        let along = |axis: usize| (shape.grid[axis], u32::from(shape.group[axis]).max(1));
        let axes = [along(0), along(1), along(2)];
        Self {
            block_count: axes.map(|(grid, group)| grid / group),
            group_size: shape.group,
            remainder: axes.map(|(grid, group)| (grid % group) as u16),
            grid_dims: 3,
            dynamic_lds: shape.dynamic_lds,
            queue,
            printf_buffer: dispatch.arguments.printf_buffer(),
            services: dispatch.kernel.services,
        }
    }

    /// The offset and size of the value of `kind`, or `None` if it is zero.
    fn field(kind: ValueKind) -> Option<(usize, usize)> {
        Some(match kind {
            ValueKind::HiddenBlockCount(axis) => {
                (offset_of!(Self, block_count) + 4 * axis as usize, 4)
            }
            ValueKind::HiddenGroupSize(axis) => {
                (offset_of!(Self, group_size) + 2 * axis as usize, 2)
            }
            ValueKind::HiddenRemainder(axis) => {
                (offset_of!(Self, remainder) + 2 * axis as usize, 2)
            }
            ValueKind::HiddenGridDims => (offset_of!(Self, grid_dims), 4),
            ValueKind::HiddenDynamicLdsSize => (offset_of!(Self, dynamic_lds), 4),
            ValueKind::HiddenPrivateBase => (offset_of!(Self, queue.private_base), 4),
            ValueKind::HiddenSharedBase => (offset_of!(Self, queue.shared_base), 4),
            ValueKind::HiddenQueuePtr => (offset_of!(Self, queue.queue), 8),
            ValueKind::HiddenPrintfBuffer => (offset_of!(Self, printf_buffer), 8),
            ValueKind::HiddenHostcallBuffer => (offset_of!(Self, services.hostcall), 8),
            ValueKind::HiddenHeapV1 => (offset_of!(Self, services.heap), 8),
            _ => return None,
        })
    }
}

/// Neighbouring hidden arguments that one copy from [`Hidden`] fills.
#[derive(Debug, PartialEq, Eq)]
struct Run {
    to: usize,
    from: Range<usize>,
}

/// All that a launch needs to know of a loaded kernel.
#[derive(Debug)]
pub struct KernelLayout {
    pub descriptor: u64,
    pub group_bytes: u32,
    private_bytes: u32,
    dynamic_stack: bool,
    names_its_queue: bool,
    /// Whether each launch needs a buffer for `printf`.
    pub prints_to_buffer: bool,
    services: ServiceArguments,
    /// The offset of the argument that leads a cooperative launch to the state of its grid.
    pub(super) grid_state: Option<usize>,
    len: usize,
    align: usize,
    explicit: Explicit,
    /// The span of all hidden arguments, which is zeroed before the runs are copied.
    hidden: Range<usize>,
    runs: Box<[Run]>,
}

impl KernelLayout {
    /// What each work-item needs.
    #[inline(always)]
    pub fn scratch_bytes(&self, stack_limit: u32) -> u32 {
        let stack = if self.dynamic_stack { stack_limit } else { 0 };
        self.private_bytes.max(stack)
    }

    pub fn new(kernel: &Kernel, descriptor: u64, services: ServiceArguments) -> Self {
        let (mut explicit, mut runs) = (Vec::new(), Vec::<Run>::new());
        let mut hidden: Option<Range<usize>> = None;
        for arg in &kernel.args {
            let (start, size) = (arg.offset as usize, arg.size as usize);
            if !arg.kind.is_hidden() {
                explicit.push(start..start + size);
                continue;
            }
            let span = hidden.unwrap_or(start..start);
            hidden = Some(span.start.min(start)..span.end.max(start + size));
            let Some((offset, len)) = Hidden::field(arg.kind) else {
                continue;
            };
            let from = offset..offset + len.min(size);
            match runs.last_mut() {
                Some(run) if run.from.end == offset && run.to + run.from.len() == start => {
                    run.from.end = from.end;
                }
                _ => runs.push(Run { to: start, from }),
            }
        }
        Self {
            descriptor,
            group_bytes: kernel.group_segment_size,
            private_bytes: kernel.private_segment_size,
            dynamic_stack: kernel.uses_dynamic_stack,
            names_its_queue: kernel.args.iter().any(|arg| {
                use ValueKind::{HiddenPrivateBase, HiddenQueuePtr, HiddenSharedBase};
                matches!(
                    arg.kind,
                    HiddenQueuePtr | HiddenPrivateBase | HiddenSharedBase
                )
            }),
            prints_to_buffer: kernel
                .args
                .iter()
                .any(|arg| arg.kind == ValueKind::HiddenPrintfBuffer),
            services,
            grid_state: kernel.args.iter().find_map(|arg| {
                let is_it = arg.kind == ValueKind::HiddenMultigridSyncArg && arg.size == 8;
                is_it.then_some(arg.offset as usize)
            }),
            // Kernels load their arguments in pieces of up to 64 bytes, past the end if need be.
            len: (kernel.kernarg_size as usize).next_multiple_of(64).max(64),
            align: kernel.kernarg_align as usize,
            explicit: Explicit::new(explicit),
            hidden: hidden.unwrap_or_default(),
            runs: runs.into(),
        }
    }

    /// How many explicit arguments the kernel has.
    pub fn argument_count(&self) -> usize {
        self.explicit.ranges().len()
    }

    /// The bytes of each explicit argument.
    pub fn arguments(&self) -> &[Range<usize>] {
        self.explicit.ranges()
    }

    /// Whether a launch is the same on every queue, and whatever the stack limit.
    pub fn can_be_recorded(&self) -> bool {
        !self.names_its_queue && !self.dynamic_stack
    }

    /// Where the last explicit argument ends.
    pub fn packed_len(&self) -> usize {
        self.explicit.len()
    }
}

impl Dispatch<'_> {
    /// The size and alignment of the block.
    #[inline]
    pub(super) fn block(&self) -> (usize, usize) {
        let data = match self.arguments.0 {
            Values::PackedWithData { data, .. } => data.len(),
            _ => 0,
        };
        (self.kernel.len + data, self.kernel.align)
    }

    /// The packet, for arguments at `kernargs`.
    #[inline(always)]
    pub(super) fn packet(&self, fences: Fences, kernargs: usize, signal: SignalHandle) -> Packet {
        let Self { kernel, shape, .. } = self;
        let fields = DispatchFields {
            group: shape.group,
            grid: shape.grid,
            private_bytes: kernel.scratch_bytes(self.stack_limit),
            group_bytes: kernel.group_bytes + shape.dynamic_lds,
            descriptor: kernel.descriptor,
            kernargs,
            label: self.label,
            signal,
        };
        Packet::dispatch(fences, &fields)
    }

    /// Fills `block`, at the address where the kernel will read it.
    #[inline(always)]
    pub(super) fn write_arguments(&self, block: &mut [u8], queue: &QueueArguments) {
        let kernel = self.kernel;
        self.arguments.write(kernel, block);
        if !kernel.hidden.is_empty() {
            block[kernel.hidden.clone()].fill(0);
            let hidden = Hidden::new(self, *queue);
            for Run { to, from } in &kernel.runs {
                copy(
                    &mut block[*to..][..from.len()],
                    &hidden.as_bytes()[from.clone()],
                );
            }
        }
    }
}

/// Copies without a call for the sizes that most arguments have.
#[inline(always)]
fn copy(to: &mut [u8], from: &[u8]) {
    match to.len() {
        8 => to[..8].copy_from_slice(&from[..8]),
        4 => to[..4].copy_from_slice(&from[..4]),
        _ => to.copy_from_slice(from),
    }
}

/// An empty `memcpy` or `memset` is left out: some make a masked store, which is slow on a page that
/// has never been touched.
fn copy_padded(to: &mut [u8], from: &[u8]) {
    let (given, missing) = to.split_at_mut(from.len().min(to.len()));
    if !given.is_empty() {
        given.copy_from_slice(&from[..given.len()]);
    }
    if !missing.is_empty() {
        missing.fill(0);
    }
}

#[cfg(test)]
mod tests {
    use rosehip_code_object::{Arg, Axis};

    use super::*;

    const SHAPE: Shape = Shape {
        grid: [1000, 6, 1],
        group: [256, 2, 1],
        dynamic_lds: 48,
    };
    const QUEUE: QueueArguments = QueueArguments {
        private_base: 1,
        shared_base: 2,
        queue: 0x1100,
    };
    const SERVICES: ServiceArguments = ServiceArguments {
        hostcall: 0x2200,
        heap: 0x3300,
    };

    fn layout(args: &[(u32, u32, ValueKind)], kernarg_size: u32) -> KernelLayout {
        let args = args
            .iter()
            .map(|&(offset, size, kind)| Arg { offset, size, kind })
            .collect();
        KernelLayout::new(
            &Kernel {
                args,
                kernarg_size,
                ..Kernel::default()
            },
            0,
            SERVICES,
        )
    }

    fn written(kernel: &KernelLayout, arguments: Arguments<'_>) -> Vec<u8> {
        let dispatch = Dispatch {
            kernel,
            shape: SHAPE,
            stack_limit: 0,
            label: 0,
            arguments,
        };
        let mut block = vec![0xee; dispatch.block().0];
        dispatch.write_arguments(&mut block, &QUEUE);
        block
    }

    /// The offsets are those of code object version 5.
    #[test]
    fn hidden_arguments_go_where_the_metadata_says() {
        let mut args = vec![(0, 8, ValueKind::GlobalBuffer)];
        let axes = || [Axis::X, Axis::Y, Axis::Z].into_iter().zip(0..);
        args.extend(axes().map(|(axis, i)| (8 + 4 * i, 4, ValueKind::HiddenBlockCount(axis))));
        args.extend(axes().map(|(axis, i)| (20 + 2 * i, 2, ValueKind::HiddenGroupSize(axis))));
        args.extend(axes().map(|(axis, i)| (26 + 2 * i, 2, ValueKind::HiddenRemainder(axis))));
        args.extend(axes().map(|(axis, i)| (48 + 8 * i, 8, ValueKind::HiddenGlobalOffset(axis))));
        args.push((72, 2, ValueKind::HiddenGridDims));
        args.push((80, 8, ValueKind::HiddenPrintfBuffer));
        args.push((88, 8, ValueKind::HiddenHostcallBuffer));
        args.push((104, 8, ValueKind::HiddenHeapV1));
        args.push((128, 4, ValueKind::HiddenDynamicLdsSize));
        args.push((208, 8, ValueKind::HiddenQueuePtr));
        let kernel = layout(&args, 264);
        assert_eq!(kernel.runs[0], Run { to: 8, from: 0..24 });

        let block = written(&kernel, Arguments::printing(&[7; 8], 0x4400));
        assert_eq!(block[..8], [7; 8]);
        assert_eq!(block[8..20], *[3u32, 3, 1].as_bytes());
        assert_eq!(block[20..32], *[256u16, 2, 1, 232, 0, 0].as_bytes());
        assert_eq!(block[48..72], [0; 24]);
        assert_eq!(block[72..76], [3, 0, 0, 0]);
        assert_eq!(block[80..112], *[0x4400u64, 0x2200, 0, 0x3300].as_bytes());
        assert_eq!(block[128..132], *48u32.as_bytes());
        assert_eq!(block[208..216], *0x1100u64.as_bytes());
    }

    #[test]
    fn explicit_arguments_are_read_at_their_own_sizes() {
        let kernel = layout(&[(0, 1, ValueKind::ByValue), (4, 4, ValueKind::ByValue)], 8);
        let pointers = [[1u8].as_ptr(), [2u8, 3, 4, 5].as_ptr()];
        // SAFETY: the two arrays are constants of the arguments' sizes.
        let block = written(&kernel, unsafe { Arguments::pointers(&pointers) });
        assert_eq!(block[..9], [1, 0xee, 0xee, 0xee, 2, 3, 4, 5, 0xee]);
        assert_eq!(
            written(&kernel, Arguments::packed(&[9; 5]))[..8],
            [9, 9, 9, 9, 9, 0, 0, 0]
        );
    }

    #[test]
    fn data_follows_the_arguments_and_is_named_by_the_first() {
        let kernel = layout(
            &[(0, 8, ValueKind::GlobalBuffer), (8, 8, ValueKind::ByValue)],
            16,
        );
        let block = written(&kernel, Arguments::packed_with_data(&[1; 16], b"data"));
        assert_eq!(block[..8], block[64..].as_ptr().addr().to_ne_bytes());
        assert_eq!((&block[8..16], &block[64..]), (&[1; 8][..], &b"data"[..]));
    }
}
