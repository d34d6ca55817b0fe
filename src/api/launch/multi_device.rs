//! One launch on each of several devices.

use std::ffi::{c_int, c_uint};
use std::sync::Arc;

use super::Request;
use super::cooperative::as_bad_symbol;
use crate::abi::{self, *};
use crate::api::entry::{Call, entry};
use crate::api::{check_list, handle, list};
use crate::runtime::{Command, Kernel, Launch, Result, Stream, bail, capture, cooperative};

/// An element of the list of launches.
trait Parameters {
    /// Whether the function is a host stub, and so the same for every device.
    const HAS_STUB: bool;

    fn request(&self) -> Result<Request>;
}

impl Parameters for hipLaunchParams {
    const HAS_STUB: bool = true;

    fn request(&self) -> Result<Request> {
        Ok(Request::new(
            self.func,
            self.gridDim,
            self.blockDim,
            self.sharedMem,
            self.stream,
            self.args,
        ))
    }
}

impl Parameters for hipFunctionLaunchParams {
    const HAS_STUB: bool = false;

    fn request(&self) -> Result<Request> {
        let request = Request::new(
            self.function.cast(),
            [self.gridDimX, self.gridDimY, self.gridDimZ],
            [self.blockDimX, self.blockDimY, self.blockDimZ],
            self.sharedMemBytes as usize,
            self.hStream,
            self.kernelParams,
        );
        request.check_handle().map(|()| request)
    }
}

/// # Safety
/// As for [`Request::check`].
unsafe fn check(
    call: Call<'_>,
    request: Request,
    is_cooperative: bool,
) -> Result<(Arc<Stream>, Launch<'static>)> {
    if request.stream.is_null() {
        bail!(hipErrorInvalidHandle, "the null stream names no device");
    }
    let stream = call.stream_or(request.stream, || hipError_t::hipErrorInvalidValue)?;
    let kernel = Kernel::resolve(call.thread, handle(request.function), stream.device())
        .map_err(as_bad_symbol)?;
    let rules = &abi::rules().cooperative;
    let rules = if is_cooperative {
        &rules.multi_device
    } else {
        &rules.plain_multi_device
    };
    // SAFETY: the caller's promise.
    let launch = unsafe { request.check(&kernel, rules, is_cooperative) }?;
    Ok((Arc::clone(&stream), launch.to_kept()))
}

/// Checks all launches before it makes any.
///
/// # Safety
/// `all` must be null or have `count` elements, each as [`Request::check`] needs it.
unsafe fn launch_all<P: Parameters>(
    call: Call<'_>,
    all: *const P,
    count: usize,
    flags: c_uint,
    is_cooperative: bool,
) -> Result<()> {
    let rules = abi::rules();
    let known =
        hipCooperativeLaunchMultiDeviceNoPreSync | hipCooperativeLaunchMultiDeviceNoPostSync;
    check_list(all, count)?;
    if rules.checks_flags && (count == 0 || flags & !known != 0) {
        bail!(
            hipErrorInvalidValue,
            "there is no launch, or an unknown flag"
        );
    }
    if count > call.runtime.devices().len() {
        let code = if P::HAS_STUB {
            rules.cooperative.too_many_devices
        } else {
            hipError_t::hipErrorInvalidValue
        };
        bail!({ code }, "there are not {count} devices");
    }
    let mut launches = Vec::<(Arc<Stream>, Launch<'_>)>::new();
    // SAFETY: the caller's promise.
    for parameters in unsafe { list(all, count) }? {
        // SAFETY: the caller's promise.
        let (stream, launch) = unsafe { check(call, parameters.request()?, is_cooperative) }?;
        if launches
            .iter()
            .any(|(other, _)| other.device() == stream.device())
        {
            bail!(
                hipErrorInvalidDevice,
                "device {} has two launches",
                stream.device().index()
            );
        }
        capture::refuse_in_capture(&stream)?;
        let matches = |first: &Launch<'_>| {
            first.shape == launch.shape && (!P::HAS_STUB || first.function == launch.function)
        };
        if rules.cooperative.needs_equal_launches
            && launches.first().is_some_and(|(_, first)| !matches(first))
        {
            bail!(
                hipErrorInvalidValue,
                "the launches differ in their kernel or their size"
            );
        }
        launches.push((stream, launch));
    }
    let synchronize_unless = |flag| {
        let mut streams = launches.iter().map(|(stream, _)| stream);
        if flags & flag == 0 {
            streams.try_for_each(Stream::synchronize)
        } else {
            Ok(())
        }
    };
    synchronize_unless(hipCooperativeLaunchMultiDeviceNoPreSync)?;
    if is_cooperative {
        cooperative::launch_together(call.runtime, &launches)?;
    } else {
        for (stream, launch) in &launches {
            stream.submit(Command::Launch(launch.clone()))?;
        }
    }
    synchronize_unless(hipCooperativeLaunchMultiDeviceNoPostSync)
}

/// Launches a cooperative grid on each stream's device; together they are a multi-grid group.
/// Unless `flags` say otherwise, it waits for the streams before and after.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipLaunchCooperativeKernelMultiDevice(
    launches: *mut hipLaunchParams,
    count: c_int,
    flags: c_uint,
) -> hipError_t {
    // SAFETY: the call's contract. A negative count becomes too large for a list.
    entry(
        "hipLaunchCooperativeKernelMultiDevice",
        (launches, count, flags),
        |call| unsafe { launch_all(call, launches, count as usize, flags, true) },
    )
}

/// `hipLaunchCooperativeKernelMultiDevice` for modules' kernels.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleLaunchCooperativeKernelMultiDevice(
    launches: *mut hipFunctionLaunchParams,
    count: c_uint,
    flags: c_uint,
) -> hipError_t {
    // SAFETY: the call's contract.
    entry(
        "hipModuleLaunchCooperativeKernelMultiDevice",
        (launches, count, flags),
        |call| unsafe { launch_all(call, launches, count as usize, flags, true) },
    )
}

/// As `hipLaunchCooperativeKernelMultiDevice`, but the launches are ordinary ones.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipExtLaunchMultiKernelMultiDevice(
    launches: *mut hipLaunchParams,
    count: c_int,
    flags: c_uint,
) -> hipError_t {
    // SAFETY: the call's contract. A negative count becomes too large for a list.
    entry(
        "hipExtLaunchMultiKernelMultiDevice",
        (launches, count, flags),
        |call| unsafe { launch_all(call, launches, count as usize, flags, false) },
    )
}
