//! Everything that can be put in a stream, as one type.

use super::memory::Region;
use super::{Device, Event, Kernel, Pattern, Result, transfer};
use crate::queue::{Arguments, Dispatch, Sequence, Shape};

/// Its arguments have been checked, and all memory in it is mapped for the GPU.
#[derive(Clone, Copy)]
pub enum Command<'a> {
    Launch {
        kernel: &'a Kernel,
        shape: Shape,
        arguments: Arguments<'a>,
    },
    /// The regions are of one size, and no two different devices own them.
    Copy {
        to: Region,
        from: Region,
    },
    /// A copy of a few bytes that travel with the command.
    Write {
        to: Region,
        bytes: &'a [u8],
    },
    Fill {
        to: Region,
        pattern: Pattern,
    },
    Record(&'a Event),
    Wait(&'a Event),
}

impl Command<'_> {
    #[inline(always)]
    pub(super) fn encode(self, device: &'static Device, sequence: &mut Sequence) -> Result<()> {
        match self {
            Self::Launch {
                kernel,
                shape,
                arguments,
            } => {
                let (kernel, stack_limit) = (&kernel.layout, device.stack_limit());
                Ok(sequence.dispatch(&Dispatch {
                    kernel,
                    shape,
                    stack_limit,
                    arguments,
                })?)
            }
            Self::Copy { to, from } => transfer::copy(device, sequence, to, from),
            Self::Write { to, bytes } => transfer::write(device, sequence, to, bytes),
            Self::Fill { to, pattern } => transfer::fill(device, sequence, to, pattern),
            Self::Record(event) => event.encode_record(sequence),
            Self::Wait(event) => Ok(event
                .completion()
                .map_or(Ok(()), |record| sequence.wait_for(record))?),
        }
    }
}
