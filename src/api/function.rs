//! What programs can ask and set about a kernel.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use super::entry::entry;
use super::{handle, required};
use crate::abi::hipFunction_attribute::*;
use crate::abi::{self, *};
use crate::runtime::{Kernel, Object, error};

fn attributes_of(kernel: &Kernel) -> hipFuncAttributes {
    let (major, minor, _) = kernel.device().properties.version;
    let version = (major * 10 + minor) as c_int;
    hipFuncAttributes {
        binaryVersion: version,
        ptxVersion: version,
        cacheModeCA: 0,
        constSizeBytes: 0,
        preferredShmemCarveout: 0,
        localSizeBytes: kernel.private_bytes as usize,
        sharedSizeBytes: kernel.layout.group_bytes as usize,
        maxDynamicSharedSizeBytes: kernel.max_dynamic_lds() as c_int,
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
        let kernel = Kernel::resolve(call.thread, handle(function), call.device())?;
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
        let (value, all) = (
            required(value)?,
            attributes_of(&*Kernel::get(handle(function))?),
        );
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
            HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => all.maxDynamicSharedSizeBytes,
            HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => all.preferredShmemCarveout,
        };
        Ok(())
    })
}
