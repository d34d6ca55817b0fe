//! What programs can ask and set about a kernel.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::Arc;

use super::entry::{Call, entry};
use super::{handle, pointer, required};
use crate::abi::hipFunction_attribute::*;
use crate::abi::{self, *};
use crate::runtime::{Kernel, Object, Result, bail, error};

/// The kernel whose host stub is `function`, on the current device.
pub(super) fn kernel_of_stub(call: Call<'_>, function: *const c_void) -> Result<Arc<Kernel>> {
    find_kernel(call, function, abi::rules().functions.null_stub)
}

/// As [`kernel_of_stub`], with the code for an address that is not null and no stub.
fn find_kernel(
    call: Call<'_>,
    function: *const c_void,
    unknown: hipError_t,
) -> Result<Arc<Kernel>> {
    if function.is_null() {
        bail!({ abi::rules().functions.null_stub }, "the function is null");
    }
    let kernel = Kernel::resolve(call.thread, handle(function), call.device())
        .map_err(|error| error.replacing(hipError_t::hipErrorInvalidDeviceFunction, unknown))?;
    Ok(Arc::clone(&kernel))
}

fn attributes_of(kernel: &Kernel) -> hipFuncAttributes {
    let (major, minor, _) = kernel.device().properties.version;
    let version = (major * 10 + minor) as c_int;
    let [binary, ptx] = abi::rules()
        .functions
        .fixed_versions
        .unwrap_or([version; 2]);
    hipFuncAttributes {
        binaryVersion: binary,
        ptxVersion: ptx,
        cacheModeCA: 0,
        constSizeBytes: 0,
        preferredShmemCarveout: 0,
        localSizeBytes: kernel.private_bytes as usize,
        sharedSizeBytes: kernel.layout.group_bytes as usize,
        maxDynamicSharedSizeBytes: kernel.stated_dynamic_lds() as c_int,
        maxThreadsPerBlock: kernel.max_group_size as c_int,
        numRegs: kernel.registers as c_int,
    }
}

/// The resources and limits, on the current device, of the kernel whose host stub is `function`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipFuncGetAttributes(
    attributes: Option<&mut hipFuncAttributes>,
    function: *const c_void,
) -> hipError_t {
    entry("hipFuncGetAttributes", function, |call| {
        let attributes = required(attributes)?;
        let kernel = find_kernel(call, function, hipError_t::hipErrorInvalidSymbol)?;
        *attributes = attributes_of(&kernel);
        Ok(())
    })
}

/// One resource or limit of a module's kernel.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipFuncGetAttribute(
    value: Option<&mut c_int>,
    attribute: MaybeUninit<hipFunction_attribute>,
    function: hipFunction_t,
) -> hipError_t {
    let number = abi::raw(attribute);
    entry("hipFuncGetAttribute", (number, function), |_| {
        let value = required(value)?;
        if function.is_null() {
            bail!(
                { abi::rules().functions.null_handle },
                "the function is null"
            );
        }
        let kernel = Kernel::get(handle(function))?;
        let all = attributes_of(&kernel);
        let attribute = hipFunction_attribute::from_repr(number);
        *value = match attribute
            .ok_or_else(|| error!(hipErrorInvalidValue, "kernels have no attribute {number}"))?
        {
            HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => all.maxThreadsPerBlock,
            HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => all.sharedSizeBytes as c_int,
            HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => all.constSizeBytes as c_int,
            HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => all.localSizeBytes as c_int,
            HIP_FUNC_ATTRIBUTE_NUM_REGS => all.numRegs,
            HIP_FUNC_ATTRIBUTE_PTX_VERSION => all.ptxVersion,
            HIP_FUNC_ATTRIBUTE_BINARY_VERSION => all.binaryVersion,
            HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA => all.cacheModeCA,
            HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => kernel.max_dynamic_lds() as c_int,
            HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => all.preferredShmemCarveout,
        };
        Ok(())
    })
}

/// The function handle, for the current device, of the kernel whose host stub is `stub`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetFuncBySymbol(
    function: Option<&mut hipFunction_t>,
    stub: *const c_void,
) -> hipError_t {
    entry("hipGetFuncBySymbol", stub, |call| {
        let function = required(function)?;
        *function = pointer(match handle(stub) {
            given if Kernel::is_kind_of(given) => Kernel::get(given).map(|_| given)?,
            _ => kernel_of_stub(call, stub)?.stub_handle()?,
        });
        Ok(())
    })
}

/// States how much dynamic shared memory a kernel will need, or its share of the cache. No AMD GPU
/// needs either: the first is only reported by `hipFuncGetAttributes`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipFuncSetAttribute(
    function: *const c_void,
    attribute: MaybeUninit<hipFuncAttribute>,
    value: c_int,
) -> hipError_t {
    use hipFuncAttribute::*;
    let number = abi::raw(attribute);
    entry("hipFuncSetAttribute", (function, number, value), |call| {
        if !abi::rules().functions.checks_settings {
            return Ok(());
        }
        let kernel = kernel_of_stub(call, function)?;
        match hipFuncAttribute::from_repr(number) {
            Some(hipFuncAttributeMaxDynamicSharedMemorySize) => {
                kernel.state_dynamic_lds(value as usize)
            }
            Some(hipFuncAttributePreferredSharedMemoryCarveout) if !(-1..=100).contains(&value) => {
                bail!(hipErrorInvalidValue, "{value} is not a percentage, nor -1")
            }
            None if number > hipFuncAttributeMax as usize => {
                bail!(hipErrorInvalidValue, "kernels have no attribute {number}")
            }
            _ => Ok(()),
        }
    })
}

/// Checks a preference for a kernel or the device. AMD GPUs have nothing for it to change.
fn take_preference(
    name: &'static str,
    function: Option<*const c_void>,
    number: usize,
    is_known: bool,
) -> hipError_t {
    entry(name, (function, number), |_| {
        let rules = &abi::rules().functions;
        if rules.checks_settings && function.is_some_and(<*const c_void>::is_null) {
            bail!({ rules.null_stub }, "the function is null");
        }
        if rules.checks_settings && !is_known {
            bail!(hipErrorInvalidValue, "there is no configuration {number}");
        }
        Ok(())
    })
}

/// Has no effect: the cache and shared memory are separate.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipFuncSetCacheConfig(
    function: *const c_void,
    configuration: MaybeUninit<hipFuncCache_t>,
) -> hipError_t {
    let number = abi::raw(configuration);
    let is_known = hipFuncCache_t::from_repr(number).is_some();
    take_preference("hipFuncSetCacheConfig", Some(function), number, is_known)
}

/// Has no effect: the cache and shared memory are separate.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceSetCacheConfig(
    configuration: MaybeUninit<hipFuncCache_t>,
) -> hipError_t {
    let number = abi::raw(configuration);
    let is_known = hipFuncCache_t::from_repr(number).is_some();
    take_preference("hipDeviceSetCacheConfig", None, number, is_known)
}

/// Has no effect: banks are always four bytes wide.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipFuncSetSharedMemConfig(
    function: *const c_void,
    configuration: MaybeUninit<hipSharedMemConfig>,
) -> hipError_t {
    let number = abi::raw(configuration);
    let is_known = hipSharedMemConfig::from_repr(number).is_some();
    take_preference(
        "hipFuncSetSharedMemConfig",
        Some(function),
        number,
        is_known,
    )
}

/// Has no effect: banks are always four bytes wide.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceSetSharedMemConfig(
    configuration: MaybeUninit<hipSharedMemConfig>,
) -> hipError_t {
    let number = abi::raw(configuration);
    entry("hipDeviceSetSharedMemConfig", number, |_| {
        let is_known = hipSharedMemConfig::from_repr(number).is_some();
        if abi::rules().functions.checks_device_banks && !is_known {
            bail!(hipErrorInvalidValue, "there is no configuration {number}");
        }
        Ok(())
    })
}

/// Always no preference.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetCacheConfig(
    configuration: Option<&mut MaybeUninit<hipFuncCache_t>>,
) -> hipError_t {
    entry("hipDeviceGetCacheConfig", (), |_| {
        required(configuration)?.write(hipFuncCache_t::hipFuncCachePreferNone);
        Ok(())
    })
}

/// Always banks of four bytes.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetSharedMemConfig(
    configuration: Option<&mut MaybeUninit<hipSharedMemConfig>>,
) -> hipError_t {
    entry("hipDeviceGetSharedMemConfig", (), |_| {
        required(configuration)?.write(hipSharedMemConfig::hipSharedMemBankSizeFourByte);
        Ok(())
    })
}
