//! Launching a module's kernels.

use std::ffi::{c_uint, c_void};

use super::{Manner, Request};
use crate::abi::{self, *};
use crate::api::entry::entry;
use crate::runtime::kernel::Grid;
use crate::runtime::{bail, capture};

/// Launches a module's kernel. Its arguments are in `pointers`, one pointer each, or else in the
/// buffer that `extra` names.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleLaunchKernel(
    function: hipFunction_t,
    grid_x: c_uint,
    grid_y: c_uint,
    grid_z: c_uint,
    block_x: c_uint,
    block_y: c_uint,
    block_z: c_uint,
    shared_bytes: c_uint,
    stream: hipStream_t,
    pointers: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> hipError_t {
    let (grid, block) = (
        Grid::Blocks([grid_x, grid_y, grid_z]),
        [block_x, block_y, block_z],
    );
    let launch = Request {
        function: function.cast(),
        grid,
        block,
        shared_bytes: shared_bytes as usize,
        stream,
        pointers,
        extra,
    };
    entry("hipModuleLaunchKernel", launch, |call| {
        let rules = &abi::rules().module_launch;
        let is_too_long = |[x, y, z]: [u32; 3]| grid_x > x || grid_y > y || grid_z > z;
        if rules.max_grid.is_some_and(is_too_long) && !capture::is_capturing(&*call.stream(stream)?)
        {
            bail!(hipErrorInvalidValue, "the grid is too long on one axis");
        }
        // SAFETY: the call's contract.
        unsafe { launch.submit_handle(call, &rules.in_blocks, Manner::PLAIN) }
    })
}

/// As `hipModuleLaunchKernel`, with the grid in work-items, between the records of two events that
/// may be null. `flags` may allow the kernel to run out of order; it runs in order all the same.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipExtModuleLaunchKernel(
    function: hipFunction_t,
    items_x: u32,
    items_y: u32,
    items_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: usize,
    stream: hipStream_t,
    pointers: *mut *mut c_void,
    extra: *mut *mut c_void,
    start: hipEvent_t,
    stop: hipEvent_t,
    flags: u32,
) -> hipError_t {
    let (grid, block) = (
        Grid::WorkItems([items_x, items_y, items_z]),
        [block_x, block_y, block_z],
    );
    let launch = Request {
        function: function.cast(),
        grid,
        block,
        shared_bytes,
        stream,
        pointers,
        extra,
    };
    // SAFETY: the call's contract.
    entry(
        "hipExtModuleLaunchKernel",
        (&launch, start, stop, flags),
        |call| unsafe {
            launch.submit_handle(
                call,
                &abi::rules().module_launch.ext,
                Manner::between(start, stop),
            )
        },
    )
}

/// `hipExtModuleLaunchKernel` without flags.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipHccModuleLaunchKernel(
    function: hipFunction_t,
    items_x: u32,
    items_y: u32,
    items_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: usize,
    stream: hipStream_t,
    pointers: *mut *mut c_void,
    extra: *mut *mut c_void,
    start: hipEvent_t,
    stop: hipEvent_t,
) -> hipError_t {
    let launch = Request {
        function: function.cast(),
        grid: Grid::WorkItems([items_x, items_y, items_z]),
        block: [block_x, block_y, block_z],
        shared_bytes,
        stream,
        pointers,
        extra,
    };
    let rules = &abi::rules().module_launch.hcc;
    // SAFETY: the call's contract.
    entry(
        "hipHccModuleLaunchKernel",
        (&launch, start, stop),
        |call| unsafe { launch.submit_handle(call, rules, Manner::between(start, stop)) },
    )
}

/// `hip_impl::hipLaunchKernelGGLImpl`, which old headers call with a host stub and a buffer.
///
/// cbindgen:ignore
#[traced]
#[unsafe(no_mangle)]
unsafe extern "C" fn hipLaunchKernelGGLImpl(
    function: hipFunction_t,
    grid: Option<&dim3>,
    block: Option<&dim3>,
    shared_bytes: u32,
    stream: hipStream_t,
    extra: *mut *mut c_void,
) {
    // A size that is missing is refused like one that is empty.
    let [grid, dim3 { x, y, z }] =
        [grid, block].map(|size| *size.unwrap_or(&dim3 { x: 0, y: 0, z: 0 }));
    let pointers = std::ptr::null_mut();
    // SAFETY: the call's contract. A failure is left as the thread's last error.
    unsafe {
        hipModuleLaunchKernel(
            function,
            grid.x,
            grid.y,
            grid.z,
            x,
            y,
            z,
            shared_bytes,
            stream,
            pointers,
            extra,
        )
    };
}
