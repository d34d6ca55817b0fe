//! Launches whose size is given ahead of the call, as `<<<...>>>` does.

use std::ffi::c_void;
use std::ptr;

use super::{Manner, Request};
use crate::abi::{self, *};
use crate::api::entry::{entry, entry_without_gpu, guarded, guarded_shortcut};
use crate::api::{code_of, handle, list, pointer, required};
use crate::queue::MAX_KERNARG_BYTES;
use crate::runtime::kernel::Grid;
use crate::runtime::{LaunchConfiguration, Thread, bail, error};

#[inline(always)]
fn configuration(
    [grid, block]: [dim3; 2],
    shared_bytes: usize,
    stream: hipStream_t,
) -> LaunchConfiguration {
    LaunchConfiguration {
        grid: grid.into(),
        block: block.into(),
        shared_bytes,
        stream: handle(stream),
    }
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
    let given = configuration([grid, block], shared_bytes, stream);
    guarded_shortcut(|thread| thread.launch_configurations.push_first(given)).or_else(move || {
        code_of(guarded("__hipPushCallConfiguration", (), || {
            Thread::with(|thread| thread.launch_configurations.push(given));
            Ok(())
        }))
    })
}

/// Gives a kernel's stub what `__hipPushCallConfiguration` got. If the stub was called without
/// that, it gets an empty grid, so that its launch fails.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn __hipPopCallConfiguration(
    mut grid: Option<&mut dim3>,
    mut block: Option<&mut dim3>,
    mut shared_bytes: Option<&mut usize>,
    mut stream: Option<&mut hipStream_t>,
) -> hipError_t {
    guarded_shortcut(
        #[inline(always)]
        |thread| {
            let (grid, block) = (grid.as_deref_mut()?, block.as_deref_mut()?);
            let (shared_bytes, stream) = (shared_bytes.as_deref_mut()?, stream.as_deref_mut()?);
            let only = thread.launch_configurations.pop_only()?;
            (*grid, *block) = (only.grid.into(), only.block.into());
            (*shared_bytes, *stream) = (only.shared_bytes, pointer(only.stream));
            Some(())
        },
    )
    .or_else(move || {
        code_of(guarded("__hipPopCallConfiguration", (), || {
            let pushed = Thread::with(|thread| thread.launch_configurations.pop());
            let configuration = pushed.unwrap_or(LaunchConfiguration::EMPTY);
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
    })
}

/// Gives the size of the launch that `hipLaunchByPtr` will make.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipConfigureCall(
    grid: dim3,
    block: dim3,
    shared_bytes: usize,
    stream: hipStream_t,
) -> hipError_t {
    entry_without_gpu(
        "hipConfigureCall",
        (&grid, &block, shared_bytes, stream),
        |thread| {
            let given = configuration([grid, block], shared_bytes, stream);
            thread.launch_configurations.push(given);
            thread.with_staged_arguments(Vec::clear)
        },
    )
}

/// Copies an argument of the launch that was configured last, to `offset` among its arguments.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipSetupArgument(
    value: *const c_void,
    size: usize,
    offset: usize,
) -> hipError_t {
    entry_without_gpu("hipSetupArgument", (value, size, offset), |thread| {
        let end = offset.saturating_add(size);
        if end > MAX_KERNARG_BYTES {
            bail!(
                hipErrorInvalidValue,
                "a kernel's arguments have {MAX_KERNARG_BYTES} bytes at most"
            );
        }
        // SAFETY: the call's contract.
        let value = unsafe { list(value.cast::<u8>(), size) }?;
        thread.with_staged_arguments(|staged| {
            staged.resize(staged.len().max(end), 0);
            staged[offset..end].copy_from_slice(value);
        })
    })
}

/// Launches the kernel whose host stub is `function`, as `hipConfigureCall` and `hipSetupArgument`
/// have described.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipLaunchByPtr(function: *const c_void) -> hipError_t {
    entry("hipLaunchByPtr", function, |call| {
        let staged = call.thread.with_staged_arguments(std::mem::take)?;
        let configuration = call
            .thread
            .launch_configurations
            .pop()
            .unwrap_or(LaunchConfiguration::EMPTY);
        let len = staged.len();
        let mut extra = super::arguments::extra_for(staged.as_ptr(), &len);
        let request = Request {
            function,
            grid: Grid::Blocks(dim3::from(configuration.grid).into()),
            block: dim3::from(configuration.block).into(),
            shared_bytes: configuration.shared_bytes,
            stream: pointer(configuration.stream),
            pointers: ptr::null_mut(),
            extra: extra.as_mut_ptr(),
        };
        // SAFETY: `extra` names `staged` and its length.
        unsafe { request.submit(call, &abi::rules().module_launch.in_blocks, Manner::PLAIN) }
    })
}
