//! Shows each dispatch to a function of the program, so that a test can compare what two HIP
//! libraries ask of the GPU.

use std::ffi::{CString, c_char};
use std::sync::OnceLock;

use super::packet::Packet;
use crate::compute::{KernelDescriptor, kernel_name};
use crate::memory::View;

const MOST_ARGUMENT_BYTES: u32 = 1 << 20;

/// A dispatch as it begins. The pointers last for the watcher's call.
#[repr(C)]
pub struct SeenDispatch {
    packet: Packet,
    /// The address of its `amd_queue_t`.
    queue: u64,
    gpu: u32,
    is_cooperative: u32,
    kernel: *const c_char,
    arguments: *const u8,
    /// As the kernel's descriptor says, or 0 if the GPU cannot read them.
    argument_bytes: usize,
}

/// It runs on the command processor's thread, and must not call into ROCr.
pub type Watcher = extern "C" fn(&SeenDispatch);

pub static WATCHER: OnceLock<Watcher> = OnceLock::new();

pub(super) fn show(
    watcher: Watcher,
    view: &View<'_>,
    packet: Packet,
    queue: u64,
    gpu: usize,
    is_cooperative: bool,
) {
    let launch = packet.launch();
    let len = KernelDescriptor(launch.kernel_object).argument_bytes(view);
    let mut arguments = vec![0; len.unwrap_or(0).min(MOST_ARGUMENT_BYTES) as usize];
    if view.read(launch.kernarg_address, &mut arguments).is_err() {
        arguments.clear();
    }
    let kernel = CString::new(kernel_name(view, launch.kernel_object)).unwrap_or_default();
    watcher(&SeenDispatch {
        packet,
        queue,
        gpu: gpu as u32,
        is_cooperative: is_cooperative.into(),
        kernel: kernel.as_ptr(),
        arguments: arguments.as_ptr(),
        argument_bytes: arguments.len(),
    });
}
