//! What a code object's metadata says about a kernel.

/// One kernel of a code object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    /// The (mangled) name that programs ask for.
    pub name: String,
    /// The symbol of the kernel descriptor: usually the name with `.kd` added.
    pub symbol: String,
    /// When the kernel is meant to run.
    pub kind: KernelKind,
    /// The size of the kernarg segment in bytes. Every argument lies within it.
    pub kernarg_size: u32,
    /// The alignment of the kernarg segment: a power of two.
    pub kernarg_align: u32,
    /// Static shared memory (LDS) for each workgroup, in bytes.
    pub group_segment_size: u32,
    /// Scratch memory for each work-item, in bytes, not counting a dynamic stack.
    pub private_segment_size: u32,
    /// Whether the kernel needs stack beyond `private_segment_size`, as for recursion.
    pub uses_dynamic_stack: bool,
    /// The most work-items that a workgroup may have.
    pub max_flat_workgroup_size: u32,
    /// The only workgroup size that the kernel may be launched with, if there is one.
    pub required_workgroup_size: Option<[u32; 3]>,
    /// Whether the grid must be a whole number of workgroups.
    pub uniform_workgroup_size: bool,
    /// From gfx10, whether a workgroup may spread over a pair of compute units, if that is stated.
    pub workgroup_processor_mode: Option<bool>,
    /// Lanes in a wavefront: 32 or 64.
    pub wavefront_size: u32,
    /// Scalar registers for each wavefront.
    pub sgpr_count: u32,
    /// Vector registers for each work-item.
    pub vgpr_count: u32,
    /// Accumulator registers for each work-item.
    pub agpr_count: u32,
    /// The arguments, explicit and hidden, in the order of the metadata.
    pub args: Vec<Arg>,
}

/// When a kernel is meant to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KernelKind {
    /// When the program launches it.
    #[default]
    Normal,
    /// After the code object is loaded, to run its constructors.
    Init,
    /// Before the code object is unloaded, to run its destructors.
    Fini,
}

/// One argument's place in the kernarg segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arg {
    /// Bytes from the start of the segment.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
    /// What belongs there.
    pub kind: ValueKind,
}

/// A dimension of the grid. `axis as usize` indexes `[x, y, z]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Axis {
    X,
    Y,
    Z,
}

/// What an argument holds. The program passes the explicit ones; the runtime fills in the hidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// Bytes copied as they are.
    ByValue,
    /// A pointer to global memory.
    GlobalBuffer,
    /// An offset into dynamic shared memory (OpenCL).
    DynamicSharedPointer,
    /// A sampler (OpenCL).
    Sampler,
    /// An image (OpenCL).
    Image,
    /// A pipe (OpenCL).
    Pipe,
    /// A device queue (OpenCL).
    Queue,
    /// The number of whole workgroups along an axis.
    HiddenBlockCount(Axis),
    /// The size of a whole workgroup along an axis.
    HiddenGroupSize(Axis),
    /// The size of the last, partial workgroup along an axis, or 0.
    HiddenRemainder(Axis),
    /// The first work-item's index along an axis.
    HiddenGlobalOffset(Axis),
    /// The number of dimensions of the grid.
    HiddenGridDims,
    /// Padding.
    HiddenNone,
    /// The buffer for buffered `printf`.
    HiddenPrintfBuffer,
    /// The buffer for calls to the host.
    HiddenHostcallBuffer,
    /// The heap of device `malloc`.
    HiddenHeapV1,
    /// The default device queue (OpenCL).
    HiddenDefaultQueue,
    /// The link to the parent of a kernel enqueued from the device (OpenCL).
    HiddenCompletionAction,
    /// The state for synchronising a cooperative launch.
    HiddenMultigridSyncArg,
    /// The launch's dynamic shared memory, in bytes.
    HiddenDynamicLdsSize,
    /// The high half of the scratch aperture's address.
    HiddenPrivateBase,
    /// The high half of the shared memory aperture's address.
    HiddenSharedBase,
    /// The HSA queue that the kernel was dispatched on.
    HiddenQueuePtr,
    /// A hidden argument of a kind that is newer than this list.
    HiddenUnknown,
}

impl ValueKind {
    /// Whether the runtime, not the program, supplies the value.
    pub fn is_hidden(self) -> bool {
        !matches!(
            self,
            Self::ByValue
                | Self::GlobalBuffer
                | Self::DynamicSharedPointer
                | Self::Sampler
                | Self::Image
                | Self::Pipe
                | Self::Queue
        )
    }

    pub(crate) fn from_name(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"by_value" => Self::ByValue,
            b"global_buffer" => Self::GlobalBuffer,
            b"dynamic_shared_pointer" => Self::DynamicSharedPointer,
            b"sampler" => Self::Sampler,
            b"image" => Self::Image,
            b"pipe" => Self::Pipe,
            b"queue" => Self::Queue,
            _ => Self::hidden(name.strip_prefix(b"hidden_")?),
        })
    }

    fn hidden(name: &[u8]) -> Self {
        match name {
            b"grid_dims" => Self::HiddenGridDims,
            b"none" => Self::HiddenNone,
            b"printf_buffer" => Self::HiddenPrintfBuffer,
            b"hostcall_buffer" => Self::HiddenHostcallBuffer,
            b"heap_v1" => Self::HiddenHeapV1,
            b"default_queue" => Self::HiddenDefaultQueue,
            b"completion_action" => Self::HiddenCompletionAction,
            b"multigrid_sync_arg" => Self::HiddenMultigridSyncArg,
            b"dynamic_lds_size" => Self::HiddenDynamicLdsSize,
            b"private_base" => Self::HiddenPrivateBase,
            b"shared_base" => Self::HiddenSharedBase,
            b"queue_ptr" => Self::HiddenQueuePtr,
            [stem @ .., b'_', axis @ b'x'..=b'z'] => {
                let axis = [Axis::X, Axis::Y, Axis::Z][usize::from(axis - b'x')];
                match stem {
                    b"block_count" => Self::HiddenBlockCount(axis),
                    b"group_size" => Self::HiddenGroupSize(axis),
                    b"remainder" => Self::HiddenRemainder(axis),
                    b"global_offset" => Self::HiddenGlobalOffset(axis),
                    _ => Self::HiddenUnknown,
                }
            }
            _ => Self::HiddenUnknown,
        }
    }
}
