//! Records of the work that devices have done.

use std::ffi::{CStr, c_int};
use std::ptr;

use super::hook::{self, ACCEPT, CURRENT_CALL, Hook, WORK_DOMAIN, as_tracer};
use super::older;

/// The classes of work, which a tracer asks for separately.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Dispatch = 0,
    /// Copies and fills, whether a kernel or a copy engine does them.
    Copy = 1,
    Barrier = 2,
}

/// What ties a record to the call that asked for the work.
#[derive(Debug, Clone, Copy)]
pub struct Correlation {
    id: u64,
    /// Whether the record is for a tracer that used [`older`] calls.
    is_older: bool,
}

impl Correlation {
    pub(super) fn id(self) -> u64 {
        self.id
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    HostToHost,
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
}

#[derive(Debug, Clone, Copy)]
pub enum Work {
    /// With the [lasting](super::lasting_name) name that the code object has for it.
    Kernel(&'static CStr),
    Copy {
        direction: Direction,
        bytes: usize,
    },
    Fill {
        bytes: usize,
    },
    Marker,
}

impl Work {
    pub fn operation(&self) -> Operation {
        match self {
            Self::Kernel(_) => Operation::Dispatch,
            Self::Copy { .. } | Self::Fill { .. } => Operation::Copy,
            Self::Marker => Operation::Barrier,
        }
    }

    /// The number that `hipGetCmdName` names.
    fn kind(&self) -> u32 {
        match self {
            Self::Kernel(_) => 0x11f0,
            Self::Copy { direction, .. } => match direction {
                Direction::DeviceToHost => 0x11f3,
                Direction::HostToDevice => 0x11f4,
                // Tracers have no number for a copy within the host.
                Direction::DeviceToDevice | Direction::HostToHost => 0x11f5,
            },
            Self::Fill { .. } => 0x1207,
            Self::Marker => 0x11fe,
        }
    }
}

/// One piece of finished work.
#[derive(Debug, Clone, Copy)]
pub struct Activity {
    pub correlation: Correlation,
    pub work: Work,
    /// The device's index in HIP.
    pub device: usize,
    /// The device's node in the driver's topology.
    pub node: u32,
    /// A small number that tells the device's streams apart.
    pub queue: u64,
    /// On the clock of `HSA_SYSTEM_INFO_TIMESTAMP`, which tracers use for calls.
    pub begin_ns: u64,
    pub end_ns: u64,
}

/// `activity_record_t`, and behind it what only our own recorder knows of.
#[repr(C)]
pub struct Record<'a> {
    domain: u32,
    kind: u32,
    operation: u32,
    correlation_id: u64,
    begin_ns: u64,
    end_ns: u64,
    device: c_int,
    queue: u64,
    /// A count of bytes, or the address of a kernel's name.
    detail: usize,
    pub(super) activity: &'a Activity,
}

const _: () = assert!(std::mem::offset_of!(Record<'_>, activity) == 64);

/// Whether the tracer wants a record of work that this thread's call is about to submit. Ask once
/// for each record. With no tracer it costs one load.
#[inline(always)]
pub fn wants(operation: Operation) -> Option<Correlation> {
    ask(hook::current()?, operation)
}

#[inline(always)]
fn ask(hook: Hook, operation: Operation) -> Option<Correlation> {
    // Outside a call, a worker is carrying out steps of work that has a record of its own.
    let call = CURRENT_CALL.get()?;
    // SAFETY: the hook follows the protocol, in which no data means a question.
    if as_tracer(|| unsafe { hook(WORK_DOMAIN, operation as u32, ptr::null_mut()) }) != ACCEPT {
        return None;
    }
    let is_older = older::is_adapter(hook);
    let id = if is_older {
        older::announce_record()
    } else {
        call
    };
    Some(Correlation { id, is_older })
}

/// Gives the tracer a record, on this thread, which may be any.
#[inline]
pub fn report(activity: &Activity) {
    let Correlation { id, is_older } = activity.correlation;
    let operation = activity.work.operation() as u32;
    let mut record = Record {
        domain: WORK_DOMAIN,
        kind: activity.work.kind(),
        operation,
        correlation_id: id,
        begin_ns: activity.begin_ns,
        end_ns: activity.end_ns,
        device: if is_older {
            activity.device as c_int
        } else {
            activity.node as c_int
        },
        queue: activity.queue,
        detail: match activity.work {
            Work::Kernel(name) if !is_older => name.as_ptr().expose_provenance(),
            Work::Copy { bytes, .. } | Work::Fill { bytes } => bytes,
            Work::Kernel(_) | Work::Marker => 0,
        },
        activity,
    };
    if is_older {
        older::deliver(operation, &mut record);
    } else if let Some(hook) = hook::current() {
        // SAFETY: the hook follows the protocol, in which it copies what it keeps of a record.
        as_tracer(|| unsafe { hook(WORK_DOMAIN, operation, (&raw mut record).cast()) });
    }
}
