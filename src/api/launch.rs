//! Launching kernels.

use std::borrow::Cow;
use std::ffi::{c_uint, c_void};
use std::slice;
use std::sync::Arc;

use super::entry::{Call, entry, guarded};
use super::{handle, per_thread, pointer, required};
use crate::abi::{self, *};
use crate::queue::{Arguments, Shape};
use crate::runtime::kernel::Grid;
use crate::runtime::{
    Command, Event, Kernel, Launch, LaunchArguments, LaunchConfiguration, Object, Result, Thread,
    bail, error,
};

fn code_of(outcome: std::result::Result<(), hipError_t>) -> hipError_t {
    outcome.err().unwrap_or(hipError_t::hipSuccess)
}

/// The first half of `<<<...>>>`, which the compiler calls.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn __hipPushCallConfiguration(
    grid: dim3,
    block: dim3,
    shared_bytes: usize,
    stream: hipStream_t,
) -> hipError_t {
    code_of(guarded("__hipPushCallConfiguration", (), || {
        let (grid, block, stream) = (grid.into(), block.into(), handle(stream));
        let configuration = LaunchConfiguration {
            grid,
            block,
            shared_bytes,
            stream,
        };
        Thread::with(|thread| {
            thread
                .launch_configurations
                .borrow_mut()
                .push(configuration)
        });
        Ok(())
    }))
}

/// Gives a kernel's stub what `__hipPushCallConfiguration` got. If the stub was called without
/// that, it gets an empty grid, so that its launch fails.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn __hipPopCallConfiguration(
    grid: Option<&mut dim3>,
    block: Option<&mut dim3>,
    shared_bytes: Option<&mut usize>,
    stream: Option<&mut hipStream_t>,
) -> hipError_t {
    code_of(guarded("__hipPopCallConfiguration", (), || {
        let pushed = Thread::with(|thread| thread.launch_configurations.borrow_mut().pop());
        let configuration = pushed.unwrap_or_default();
        *required(grid)? = configuration.grid.into();
        *required(block)? = configuration.block.into();
        *required(shared_bytes)? = configuration.shared_bytes;
        *required(stream)? = pointer(configuration.stream);
        pushed.map(drop).ok_or_else(|| {
            error!(
                hipErrorMissingConfiguration,
                "a kernel was called without <<<...>>>"
            )
        })
    }))
}

/// # Safety
/// `pointers` must be null or hold, for each argument of `kernel`, null or a pointer to its value.
#[inline(always)]
unsafe fn by_pointers<'a>(kernel: &Kernel, pointers: *mut *mut c_void) -> Result<Arguments<'a>> {
    let count = kernel.layout.argument_count();
    if count == 0 {
        return Ok(Arguments::packed(&[]));
    }
    if !pointers.is_null() {
        // SAFETY: the caller's promise.
        let pointers = unsafe { slice::from_raw_parts(pointers.cast::<*const u8>(), count) };
        if !pointers.iter().any(|value| value.is_null()) {
            // SAFETY: the caller's promise, and none is null.
            return Ok(unsafe { Arguments::pointers(pointers) });
        }
    }
    bail!(
        hipErrorInvalidValue,
        "{kernel} takes {count} arguments, and got a null pointer"
    )
}

/// Reads the list `HIP_LAUNCH_PARAM_BUFFER_POINTER, buffer, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
/// HIP_LAUNCH_PARAM_END`.
///
/// # Safety
/// `extra` must be a list of keys and values that has an end, and `buffer` must have `size` bytes.
unsafe fn by_buffer<'a>(kernel: &Kernel, extra: *mut *mut c_void) -> Result<Arguments<'a>> {
    const BUFFER: usize = 1;
    const SIZE: usize = 2;
    const END: usize = 3;
    let (mut buffer, mut size) = (None, None);
    for pair in 0..=2 {
        // SAFETY: each key but the last is followed by its value and another key.
        let (key, value) = unsafe {
            (extra.add(2 * pair).read().addr(), || {
                extra.add(2 * pair + 1).read()
            })
        };
        match (key, buffer, size) {
            (BUFFER, None, _) => buffer = Some(value().cast::<u8>()),
            (SIZE, _, None) => size = Some(value().cast::<usize>()),
            (END, Some(buffer), Some(size)) if !size.is_null() => {
                // SAFETY: the caller's promise.
                let len = unsafe { size.read_unaligned() }.min(kernel.layout.packed_len());
                if len == 0 && kernel.layout.argument_count() == 0 {
                    return Ok(Arguments::packed(&[]));
                }
                if len == 0 || buffer.is_null() {
                    bail!(
                        hipErrorInvalidValue,
                        "{kernel} takes arguments, and their buffer is empty"
                    );
                }
                // SAFETY: the caller's promise.
                return Ok(Arguments::packed(unsafe {
                    slice::from_raw_parts(buffer, len)
                }));
            }
            _ => break,
        }
    }
    bail!(
        { abi::rules().malformed_extra },
        "`extra` must give a buffer and its size, then end"
    )
}

/// # Safety
/// As for [`by_pointers`] and [`by_buffer`].
#[inline(always)]
pub(super) unsafe fn by_either<'a>(
    kernel: &Kernel,
    pointers: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> Result<Arguments<'a>> {
    // SAFETY: the caller's promise.
    unsafe {
        match (pointers.is_null(), extra.is_null()) {
            (_, true) => by_pointers(kernel, pointers),
            (true, false) => by_buffer(kernel, extra),
            (false, false) => bail!(hipErrorInvalidValue, "the arguments are given in both ways"),
        }
    }
}

#[inline(always)]
fn command<'a>(
    function: *const c_void,
    kernel: &'a Arc<Kernel>,
    shape: Shape,
    arguments: Arguments<'a>,
) -> Command<'a> {
    let (kernel, arguments) = (Cow::Borrowed(kernel), LaunchArguments::Borrowed(arguments));
    Command::Launch(Launch {
        function: handle(function),
        kernel,
        shape,
        arguments,
    })
}

/// Launches the kernel whose host stub is `function`. `arguments` has a pointer to each argument.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipLaunchKernel(
    function: *const c_void,
    grid: dim3,
    block: dim3,
    arguments: *mut *mut c_void,
    shared_bytes: usize,
    stream: hipStream_t,
) -> hipError_t {
    entry(
        "hipLaunchKernel",
        (function, &grid, &block, shared_bytes, stream),
        |call| {
            let stream = call.stream(stream)?;
            let kernel = Kernel::resolve(call.thread, handle(function), stream.device())?;
            let shape = kernel.shape(
                Grid::Blocks(grid.into()),
                block.into(),
                shared_bytes,
                || &abi::rules().launch,
            )?;
            // SAFETY: the call's contract.
            let arguments = unsafe { by_pointers(&kernel, arguments) }?;
            stream.submit(command(function, &kernel, shape, arguments))
        },
    )
}

#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipLaunchKernel_spt(
    function: *const c_void,
    grid: dim3,
    block: dim3,
    arguments: *mut *mut c_void,
    shared_bytes: usize,
    stream: hipStream_t,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        hipLaunchKernel(
            function,
            grid,
            block,
            arguments,
            shared_bytes,
            per_thread(stream),
        )
    }
}

/// A launch as the module calls state it.
#[derive(Debug, Clone, Copy)]
struct ModuleLaunch {
    function: hipFunction_t,
    grid: Grid,
    block: [u32; 3],
    shared_bytes: usize,
    stream: hipStream_t,
    pointers: *mut *mut c_void,
    extra: *mut *mut c_void,
}

impl ModuleLaunch {
    /// Launches between the records of two events, either of which may be null.
    ///
    /// # Safety
    /// As for [`by_pointers`] and [`by_buffer`].
    #[inline(always)]
    unsafe fn submit(self, call: Call<'_>, events: [hipEvent_t; 2]) -> Result<()> {
        let stream = call.stream(self.stream)?;
        if self.function.is_null() {
            bail!({ abi::rules().null_function }, "the function is null");
        }
        let kernel = Kernel::resolve(call.thread, handle(self.function), stream.device())?;
        let shape = kernel.shape(self.grid, self.block, self.shared_bytes, || {
            &abi::rules().module_launch
        })?;
        // SAFETY: the caller's promise.
        let arguments = unsafe { by_either(&kernel, self.pointers, self.extra) }?;
        let find = |event: hipEvent_t| {
            (!event.is_null())
                .then(|| Event::get(handle(event)))
                .transpose()
        };
        let (start, stop) = (find(events[0])?, find(events[1])?);
        start.map_or(Ok(()), |event| event.record(&stream, false))?;
        stream.submit(command(self.function.cast(), &kernel, shape, arguments))?;
        stop.map_or(Ok(()), |event| event.record(&stream, false))
    }
}

const NO_EVENTS: [hipEvent_t; 2] = [std::ptr::null_mut(); 2];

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
    let launch = ModuleLaunch {
        function,
        grid,
        block,
        shared_bytes: shared_bytes as usize,
        stream,
        pointers,
        extra,
    };
    // SAFETY: the call's contract.
    entry("hipModuleLaunchKernel", launch, |call| unsafe {
        launch.submit(call, NO_EVENTS)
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
    let launch = ModuleLaunch {
        function,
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
        |call| unsafe { launch.submit(call, [start, stop]) },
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
    // SAFETY: the call's contract.
    unsafe {
        hipExtModuleLaunchKernel(
            function,
            items_x,
            items_y,
            items_z,
            block_x,
            block_y,
            block_z,
            shared_bytes,
            stream,
            pointers,
            extra,
            start,
            stop,
            0,
        )
    }
}

/// `hip_impl::hipLaunchKernelGGLImpl`, which old headers call with a host stub and a buffer.
///
/// cbindgen:ignore
#[traced]
#[unsafe(no_mangle)]
unsafe extern "C" fn hipLaunchKernelGGLImpl(
    function: hipFunction_t,
    grid: &dim3,
    block: &dim3,
    shared_bytes: u32,
    stream: hipStream_t,
    extra: *mut *mut c_void,
) {
    let (dim3 { x, y, z }, pointers) = (*block, std::ptr::null_mut());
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
