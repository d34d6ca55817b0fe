//! Everything that can be put in a stream or a graph, as one type.

use std::borrow::Cow;
use std::sync::Arc;

use super::copy::{CopyJob, FillJob};
use super::graph::Batch;
use super::memory::Region;
use super::transfer::Transfer;
use super::{Device, Event, HostCall, Kernel, Result, ValueOperation, cooperative};
use crate::queue::{Arguments, Dispatch, GridPlace, PackedArguments, Sequence, Shape};

/// Its arguments have been checked. It borrows them until it has to be kept.
#[derive(Clone)]
pub enum Command<'a> {
    Launch(Launch<'a>),
    Copy(CopyJob),
    /// A copy of a few bytes that travel with the command.
    Write {
        to: Region,
        bytes: Cow<'a, [u8]>,
    },
    Fill(FillJob),
    Value(ValueOperation),
    Values(Arc<[ValueOperation]>),
    Host(HostCall),
    /// Unless it is `external`, a capture takes it as an edge and not as a node.
    Record {
        event: Arc<Event>,
        external: bool,
    },
    Wait {
        event: Arc<Event>,
        external: bool,
    },
    /// Part of an executable graph.
    Replay(Arc<Batch>),
}

#[derive(Clone)]
pub struct Launch<'a> {
    /// The host stub or handle by which the program named the kernel.
    pub function: u64,
    pub kernel: Cow<'a, Arc<Kernel>>,
    pub shape: Shape,
    pub arguments: LaunchArguments<'a>,
    /// `Some` if its blocks all run at once, on the cooperative queue.
    pub cooperative: Option<Box<GridPlace>>,
    /// What a checker knows it by, or 0.
    pub label: u64,
}

/// As many as keep a launch about as small as a copy.
const MOST_INLINE_BYTES: usize = 96;

#[derive(Clone)]
pub enum LaunchArguments<'a> {
    Borrowed(Arguments<'a>),
    /// Packed, with zeros behind them. They spare each node of a graph an allocation.
    Inline([u8; MOST_INLINE_BYTES]),
    Owned(PackedArguments),
    /// With the address of a buffer for `printf`, just while it is sent.
    Printing(PackedArguments, usize),
}

impl<'a> Launch<'a> {
    #[inline(always)]
    pub fn new(
        function: u64,
        kernel: &'a Arc<Kernel>,
        shape: Shape,
        arguments: Arguments<'a>,
    ) -> Self {
        Self {
            function,
            kernel: Cow::Borrowed(kernel),
            shape,
            arguments: LaunchArguments::Borrowed(arguments),
            cooperative: None,
            label: 0,
        }
    }

    /// For a kernel that the runtime starts by itself.
    pub(super) fn without_arguments(kernel: Arc<Kernel>, shape: Shape) -> Self {
        Self {
            function: 0,
            kernel: Cow::Owned(kernel),
            shape,
            arguments: LaunchArguments::Owned(PackedArguments::from(&[][..])),
            cooperative: None,
            label: 0,
        }
    }

    /// The explicit arguments, each at its offset.
    pub fn packed_arguments(&self) -> PackedArguments {
        match &self.arguments {
            LaunchArguments::Owned(packed) | LaunchArguments::Printing(packed, _) => packed.clone(),
            _ => self.arguments().pack(&self.kernel.layout),
        }
    }

    /// Takes other arguments, in the memory that it has if nothing shares that.
    #[inline(always)]
    pub(super) fn set_arguments(&mut self, arguments: Arguments<'_>) {
        let layout = &self.kernel.layout;
        let own = match &mut self.arguments {
            LaunchArguments::Inline(bytes) => Some(&mut bytes[..]),
            LaunchArguments::Owned(packed) => PackedArguments::get_mut(packed),
            _ => None,
        };
        match own {
            Some(bytes) => arguments.write(layout, bytes),
            None => self.arguments = LaunchArguments::Owned(arguments.pack(layout)),
        }
    }

    /// Whether both are known to run the same kernel in the same way.
    #[inline]
    pub(super) fn does_the_same_as(&self, other: &Self) -> bool {
        use LaunchArguments::{Inline, Owned};
        Arc::ptr_eq(&self.kernel, &other.kernel)
            && self.shape == other.shape
            && match (&self.arguments, &other.arguments) {
                (Inline(ours), Inline(theirs)) => ours == theirs,
                (Owned(ours), Owned(theirs)) => ours == theirs,
                _ => false,
            }
    }

    /// A copy that borrows nothing.
    #[inline(always)]
    pub fn to_kept(&self) -> Launch<'static> {
        let layout = &self.kernel.layout;
        let arguments = if layout.packed_len() <= MOST_INLINE_BYTES {
            let mut bytes = [0; _];
            self.arguments().write(layout, &mut bytes);
            LaunchArguments::Inline(bytes)
        } else {
            LaunchArguments::Owned(self.packed_arguments())
        };
        Launch {
            arguments,
            kernel: Cow::Owned(Arc::clone(&self.kernel)),
            function: self.function,
            shape: self.shape,
            cooperative: self.cooperative.clone(),
            label: self.label,
        }
    }

    #[inline(always)]
    pub(super) fn arguments(&self) -> Arguments<'_> {
        match &self.arguments {
            LaunchArguments::Borrowed(arguments) => *arguments,
            LaunchArguments::Inline(bytes) => Arguments::packed(bytes),
            LaunchArguments::Owned(packed) => Arguments::packed(packed),
            LaunchArguments::Printing(packed, buffer) => Arguments::printing(packed, *buffer),
        }
    }

    /// What each of its work-items needs.
    #[inline(always)]
    pub(super) fn scratch_bytes(&self) -> u32 {
        let stack_limit = self.kernel.device().stack_limit();
        self.kernel.layout.scratch_bytes(stack_limit)
    }

    #[inline(always)]
    pub(super) fn dispatch(&self, device: &Device) -> Dispatch<'_> {
        Dispatch {
            kernel: &self.kernel.layout,
            shape: self.shape,
            stack_limit: device.stack_limit(),
            label: self.label,
            arguments: self.arguments(),
        }
    }
}

impl Command<'_> {
    /// A copy that borrows nothing.
    #[inline]
    pub fn to_kept(&self) -> Command<'static> {
        match *self {
            Self::Launch(ref launch) => Command::Launch(launch.to_kept()),
            Self::Copy(job) => Command::Copy(job),
            Self::Write { to, ref bytes } => Command::Write {
                to,
                bytes: Cow::Owned(bytes.to_vec()),
            },
            Self::Fill(job) => Command::Fill(job),
            Self::Value(operation) => Command::Value(operation),
            Self::Values(ref operations) => Command::Values(Arc::clone(operations)),
            Self::Host(call) => Command::Host(call),
            Self::Record {
                ref event,
                external,
            } => Command::Record {
                event: Arc::clone(event),
                external,
            },
            Self::Wait {
                ref event,
                external,
            } => Command::Wait {
                event: Arc::clone(event),
                external,
            },
            Self::Replay(ref batch) => Command::Replay(Arc::clone(batch)),
        }
    }

    #[inline(always)]
    pub(super) fn scratch_bytes(&self) -> u32 {
        match self {
            Self::Launch(launch) => launch.scratch_bytes(),
            _ => 0,
        }
    }

    /// The one device whose kernels can do this, if not any.
    #[inline(always)]
    pub(super) fn home(&self) -> Option<&'static Device> {
        match self {
            Self::Launch(launch) => Some(launch.kernel.device()),
            Self::Write { to, .. } => to.device,
            Self::Fill(job) => job.to.device(),
            Self::Value(operation) => operation.word.device,
            Self::Replay(batch) => Some(batch.device()),
            _ => None,
        }
    }

    /// Whether a stream of `device` needs a host thread to do this, or to have it done elsewhere.
    #[inline(always)]
    pub(super) fn needs_host(&self, device: &Device) -> bool {
        match self {
            Self::Host(_) => true,
            Self::Launch(launch) if launch.kernel.layout.prints_to_buffer => true,
            Self::Value(operation) if operation.is_wait() => true,
            Self::Copy(job) => !job.is_direct,
            Self::Fill(_) => false,
            _ => self.home().is_some_and(|home| home != device),
        }
    }

    /// Has `use_it` take the one launch on `device` that does all of this, if there is such a one.
    #[inline(always)]
    pub(super) fn with_dispatch(
        &self,
        device: &'static Device,
        use_it: impl FnOnce(&Dispatch<'_>) -> Result<()>,
    ) -> Option<Result<()>> {
        let transfer = match self {
            Self::Launch(launch) => return Some(use_it(&launch.dispatch(device))),
            Self::Copy(job) => job.as_launch(device)?,
            Self::Write { to, bytes } => Transfer::write(*to, bytes),
            Self::Fill(job) => job.as_launch(device)?,
            _ => return None,
        };
        Some(transfer.with_dispatch(device, use_it))
    }

    /// Sends a command that is no event's and does not need the host.
    #[inline(always)]
    pub(super) fn encode(&self, device: &'static Device, sequence: &mut Sequence) -> Result<()> {
        if let Self::Launch(launch) = self {
            let dispatch = launch.dispatch(device);
            return match &launch.cooperative {
                None => Ok(sequence.dispatch(&dispatch)?),
                Some(place) => cooperative::encode(device, sequence, &dispatch, place),
            };
        }
        self.encode_other(device, sequence)
    }

    fn encode_other(&self, device: &'static Device, sequence: &mut Sequence) -> Result<()> {
        match self {
            Self::Copy(job) => job.encode(device, sequence),
            Self::Fill(job) => job.encode(device, sequence),
            Self::Write { to, bytes } => Transfer::write(*to, bytes).send(device, sequence),
            Self::Value(operation) => operation.encode_write(device, sequence),
            Self::Replay(batch) => Ok(sequence.replay(batch.recording())?),
            _ => unreachable!("a stream deals with the other commands itself"),
        }
    }
}
