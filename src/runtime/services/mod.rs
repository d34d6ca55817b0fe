//! What kernels ask of the host: `printf`, `assert`, `malloc` and calls of host functions.
//!
//! A device sets each service up when it first loads a kernel that names it, and keeps it for good.
//! The addresses are the same on all of its queues, so they are part of a kernel's layout.

mod buffered;
mod exit;
mod format;
mod heap;
mod hostcall;
mod message;
mod output;

pub use exit::wait_at_exit;

use std::ops::Range;
use std::sync::OnceLock;

use rosehip_code_object::{Kernel, Metadata, ValueKind};

pub(super) use buffered::Printing;

use super::{Device, Result, error};
use crate::lock::{Mutex, rank};
use crate::queue::ServiceArguments;

#[derive(Default)]
pub struct Services {
    hostcall: Address,
    heap: Address,
    printf: buffered::Buffers,
    /// `hipLimitMallocHeapSize`, if the program has set it.
    heap_limit: Mutex<Option<usize>>,
}

/// Where a service is, once it has been set up. A failure leaves it for the next kernel to try.
#[derive(Default)]
struct Address(Mutex<Option<usize>, rank::SetUp>);

impl Address {
    fn get_or_set_up(&self, set_up: impl FnOnce() -> Result<usize>) -> Result<u64> {
        let mut known = self.0.lock();
        let address = known.map_or_else(set_up, Ok)?;
        Ok(*known.insert(address) as u64)
    }
}

impl Services {
    /// The heap grows on need, so this bounds nothing.
    pub fn heap_limit(&self) -> Option<usize> {
        *self.heap_limit.lock()
    }

    pub fn set_heap_limit(&self, bytes: Option<usize>) {
        *self.heap_limit.lock() = bytes;
    }
}

/// Sets up the services that `kernel`, of the code with this `metadata`, asks for.
pub(super) fn prepare(
    device: &'static Device,
    metadata: &Metadata,
    kernel: &Kernel,
) -> Result<ServiceArguments> {
    let services = &device.services;
    let mut arguments = ServiceArguments::default();
    for argument in &kernel.args {
        if let ValueKind::HiddenHostcallBuffer | ValueKind::HiddenPrintfBuffer = argument.kind {
            wait_at_exit();
        }
        match argument.kind {
            ValueKind::HiddenHostcallBuffer if !device.properties.host_atomics => {
                arguments.hostcall = lay_trap()? as u64;
            }
            ValueKind::HiddenHostcallBuffer => {
                arguments.hostcall = services
                    .hostcall
                    .get_or_set_up(|| hostcall::listen(device))?;
            }
            ValueKind::HiddenHeapV1 => {
                arguments.heap = services.heap.get_or_set_up(|| heap::create(device))?;
            }
            ValueKind::HiddenPrintfBuffer => buffered::learn(metadata.printf_formats()),
            _ => {}
        }
    }
    Ok(arguments)
}

/// Writes all that kernels have printed so far, for when the GPUs will do no more.
pub(super) fn save_output(devices: &[Device]) {
    for device in devices {
        device.services.printf.print_unfinished();
    }
    output::flush();
}

/// Addresses that no GPU can use. Without PCIe atomics there can be no hostcall, but most kernels
/// that could make one never do. So they run with this as their buffer, and the fault of one that
/// does can be told from others.
static TRAP: OnceLock<std::io::Result<Range<usize>>> = OnceLock::new();

fn lay_trap() -> Result<usize> {
    const LEN: usize = 1 << 16;
    let trap = TRAP.get_or_init(|| {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new mapping that nothing can read or write.
        match unsafe { libc::mmap(std::ptr::null_mut(), LEN, libc::PROT_NONE, flags, -1, 0) } {
            libc::MAP_FAILED => Err(std::io::Error::last_os_error()),
            mapping => Ok(mapping.addr()..mapping.addr() + LEN),
        }
    });
    match trap {
        Ok(range) => Ok(range.start),
        Err(cause) => Err(error!(
            hipErrorOutOfMemory,
            "cannot reserve addresses: {cause}"
        )),
    }
}

/// The reason for a fault at `address`, if it is a service's.
pub(super) fn explain_fault(address: usize) -> Option<&'static str> {
    TRAP.get()?.as_ref().ok()?.contains(&address).then_some(
        "a kernel called printf or malloc, or failed an assert. These need PCIe atomics, which the \
         link to this GPU lacks; printf works without them if built with -mprintf-kind=buffered",
    )
}
