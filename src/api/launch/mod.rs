//! Launching kernels.

mod arguments;
mod attributed;
mod configuration;
mod cooperative;
mod module;
mod multi_device;

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;

use arguments::{all_pointers, by_pointers};
pub(super) use arguments::{by_either, extra_for};

use super::entry::{Call, entry, shortcut};
use super::{handle, per_thread};
use crate::abi::{self, *};
use crate::queue::GridPlace;
use crate::runtime::kernel::Grid;
use crate::runtime::{Command, Event, Kernel, Launch, Object, Result, bail, capture};

/// A launch as a call states it.
#[derive(Debug, Clone, Copy)]
struct Request {
    /// A host stub or a function handle.
    function: *const c_void,
    grid: Grid,
    block: [u32; 3],
    shared_bytes: usize,
    stream: hipStream_t,
    pointers: *mut *mut c_void,
    extra: *mut *mut c_void,
}

/// What a call adds to a launch.
#[derive(Clone, Copy)]
struct Manner {
    /// Recorded before and after it, unless they are null. A capture makes nodes of them.
    events: [hipEvent_t; 2],
    is_cooperative: bool,
}

/// cbindgen:ignore
impl Manner {
    const PLAIN: Self = Self::between(ptr::null_mut(), ptr::null_mut());
    const COOPERATIVE: Self = Self {
        is_cooperative: true,
        ..Self::PLAIN
    };

    const fn between(start: hipEvent_t, stop: hipEvent_t) -> Self {
        Self {
            events: [start, stop],
            is_cooperative: false,
        }
    }
}

impl Request {
    fn new(
        function: *const c_void,
        grid: impl Into<[u32; 3]>,
        block: impl Into<[u32; 3]>,
        shared_bytes: usize,
        stream: hipStream_t,
        pointers: *mut *mut c_void,
    ) -> Self {
        let (grid, block, extra) = (Grid::Blocks(grid.into()), block.into(), ptr::null_mut());
        Self {
            function,
            grid,
            block,
            shared_bytes,
            stream,
            pointers,
            extra,
        }
    }

    /// Checks the size and the arguments. `rules` has the codes of the call.
    ///
    /// # Safety
    /// As for [`by_either`].
    #[inline(always)]
    unsafe fn check<'a>(
        &self,
        kernel: &'a Arc<Kernel>,
        rules: &'static LaunchRules,
        is_cooperative: bool,
    ) -> Result<Launch<'a>> {
        let shape = kernel.shape(self.grid, self.block, self.shared_bytes, || rules)?;
        // SAFETY: the caller's promise.
        let arguments = unsafe { by_either(kernel, self.pointers, self.extra) }?;
        let mut launch = Launch::new(handle(self.function), kernel, shape, arguments);
        if is_cooperative {
            launch.make_cooperative(GridPlace::default())?;
        }
        Ok(launch)
    }

    /// # Safety
    /// As for [`by_either`].
    #[inline(always)]
    unsafe fn submit(
        self,
        call: Call<'_>,
        rules: &'static LaunchRules,
        manner: Manner,
    ) -> Result<()> {
        let stream = call.stream_or(self.stream, || rules.bad_stream)?;
        let kernel = Kernel::resolve(call.thread, handle(self.function), stream.device())?;
        // SAFETY: the caller's promise.
        let check = |rules| unsafe { self.check(&kernel, rules, manner.is_cooperative) };
        let launch = check(rules).map_err(|error| {
            // What a capture refuses is a kernel node, which has codes of its own.
            let is_node = !manner.is_cooperative && capture::is_capturing(&stream);
            let of_node = is_node.then(|| check(&abi::rules().graphs.kernel_node).err());
            of_node.flatten().unwrap_or(error)
        })?;
        let find = |event: hipEvent_t| {
            (!event.is_null())
                .then(|| Event::get(handle(event)))
                .transpose()
        };
        let (start, stop) = (find(manner.events[0])?, find(manner.events[1])?);
        start.map_or(Ok(()), |event| event.record(&stream, true))?;
        stream.submit(Command::Launch(launch))?;
        stop.map_or(Ok(()), |event| event.record(&stream, true))
    }

    #[inline(always)]
    fn check_handle(&self) -> Result<()> {
        if self.function.is_null() {
            bail!({ abi::rules().null_function }, "the function is null");
        }
        Ok(())
    }

    /// As [`submit`](Self::submit), for a call that takes a function handle.
    ///
    /// # Safety
    /// As for [`by_either`].
    #[inline(always)]
    unsafe fn submit_handle(
        self,
        call: Call<'_>,
        rules: &'static LaunchRules,
        manner: Manner,
    ) -> Result<()> {
        self.check_handle()?;
        // SAFETY: the caller's promise.
        unsafe { self.submit(call, rules, manner) }
    }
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
    let tried = shortcut(
        #[inline(always)]
        |call| {
            call.with_unwatched(
                stream,
                #[inline(always)]
                |stream| {
                    let kernel =
                        Kernel::recall(call.thread, handle(function), stream.device().index())?;
                    let size = Grid::Blocks(grid.into());
                    let shape = kernel.check_shape(size, block.into(), shared_bytes).ok()?;
                    // SAFETY: the call's contract.
                    let arguments = unsafe { all_pointers(&kernel, arguments) }?;
                    stream.launch_unwatched(&kernel, shape, arguments)
                },
            )
        },
    );
    if tried.is_done() {
        return hipError_t::hipSuccess;
    }
    // SAFETY: the call's contract.
    unsafe { launch_in_full(function, grid, block, arguments, shared_bytes, stream) }
}

/// Not a closure, which would be filled with its six arguments even when the shortcut succeeds.
///
/// # Safety
/// As for [`hipLaunchKernel`].
#[inline(never)]
unsafe extern "C" fn launch_in_full(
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
            let stream = call.stream_or(stream, || abi::rules().launch.bad_stream)?;
            let kernel = Kernel::resolve(call.thread, handle(function), stream.device())?;
            let shape = kernel.shape(
                Grid::Blocks(grid.into()),
                block.into(),
                shared_bytes,
                || &abi::rules().launch,
            )?;
            // SAFETY: the caller's promise.
            let arguments = unsafe { by_pointers(&kernel, arguments) }?;
            stream.launch(handle(function), &kernel, shape, arguments)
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

/// As `hipLaunchKernel`, between the records of two events that may be null. `flags` may allow the
/// kernel to run out of order; it runs in order all the same.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipExtLaunchKernel(
    function: *const c_void,
    grid: dim3,
    block: dim3,
    arguments: *mut *mut c_void,
    shared_bytes: usize,
    stream: hipStream_t,
    start: hipEvent_t,
    stop: hipEvent_t,
    flags: c_int,
) -> hipError_t {
    let request = Request::new(function, grid, block, shared_bytes, stream, arguments);
    entry(
        "hipExtLaunchKernel",
        (&request, start, stop, flags),
        |call| {
            for event in [start, stop].into_iter().filter(|event| !event.is_null()) {
                Event::get(handle(event))
                    .map_err(|error| error.with_code(hipError_t::hipErrorInvalidValue))?;
            }
            // SAFETY: the call's contract.
            unsafe { request.submit(call, &abi::rules().launch, Manner::between(start, stop)) }
        },
    )
}
