//! Modules, and questions about kernels.

use std::ffi::{OsStr, c_char, c_int, c_uint, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use super::entry::{entry, guarded};
use super::{c_string, handle, pointer, required, store_if_wanted};
use crate::abi::hipFunction_attribute::*;
use crate::abi::{self, *};
use crate::foreign::ForeignImage;
use crate::runtime::{Kernel, Module, Object, bail, capture, error, registry};

/// Loads a code object or a bundle of them from a file, onto the current device.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleLoad(
    module: Option<&mut hipModule_t>,
    path: *const c_char,
) -> hipError_t {
    entry("hipModuleLoad", path, |call| {
        let module = required(module)?;
        // SAFETY: the call's contract.
        let path = OsStr::from_bytes(unsafe { c_string(path, "path") }?.to_bytes());
        *module = pointer(Module::load_file(call.device(), path.as_ref())?);
        Ok(())
    })
}

/// As `hipModuleLoad`, from memory, which may be reused on return.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleLoadData(
    module: Option<&mut hipModule_t>,
    image: *const c_void,
) -> hipError_t {
    entry("hipModuleLoadData", image, |call| {
        let module = required(module)?;
        if image.is_null() {
            bail!(hipErrorInvalidValue, "the image is null");
        }
        // SAFETY: the call's contract, and the module keeps a copy.
        let image = unsafe { ForeignImage::new(image) };
        *module = pointer(Module::load(call.device(), image.bytes())?);
        Ok(())
    })
}

/// As `hipModuleLoadData`. The options are for a compiler, and machine code needs none.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleLoadDataEx(
    module: Option<&mut hipModule_t>,
    image: *const c_void,
    _option_count: c_uint,
    _options: *mut c_int,
    _values: *mut *mut c_void,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe { hipModuleLoadData(module, image) }
}

/// Waits for the module's device, then unloads it. Its function handles become invalid.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipModuleUnload(module: hipModule_t) -> hipError_t {
    entry("hipModuleUnload", module, |call| {
        capture::admit_unsafe_call(call.thread)?;
        Module::unload(call.thread, handle(module))
    })
}

/// A module's kernel, by its name in the code object.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleGetFunction(
    function: Option<&mut hipFunction_t>,
    module: hipModule_t,
    name: *const c_char,
) -> hipError_t {
    entry("hipModuleGetFunction", (module, name), |_| {
        // SAFETY: the call's contract.
        let (function, name) = (required(function)?, unsafe { c_string(name, "name") }?);
        *function = pointer(Module::get(handle(module))?.function(name.to_bytes())?);
        Ok(())
    })
}

/// A module's variable. Either pointer for a result may be null.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleGetGlobal(
    address: Option<&mut hipDeviceptr_t>,
    size: Option<&mut usize>,
    module: hipModule_t,
    name: *const c_char,
) -> hipError_t {
    entry("hipModuleGetGlobal", (module, name), |_| {
        // SAFETY: the call's contract.
        let name = unsafe { c_string(name, "name") }?;
        let variable = Module::get(handle(module))?.variable(name.to_bytes())?;
        store_if_wanted(address, pointer(variable.address));
        store_if_wanted(size, variable.len);
        Ok(())
    })
}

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

/// The name of a module's kernel, which lasts until the module is unloaded; or null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipKernelNameRef(function: hipFunction_t) -> *const c_char {
    guarded("hipKernelNameRef", function, || {
        Ok(Kernel::get(handle(function))?.name().as_ptr())
    })
    .unwrap_or(ptr::null())
}

/// The name of the kernel whose host stub is `function`, or null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipKernelNameRefByPtr(
    function: *const c_void,
    stream: hipStream_t,
) -> *const c_char {
    guarded("hipKernelNameRefByPtr", (function, stream), || {
        Ok(registry::kernel_name(function.addr())?.as_ptr())
    })
    .unwrap_or(ptr::null())
}
