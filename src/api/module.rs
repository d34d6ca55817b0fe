//! Modules, and the names of kernels.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

use super::entry::{entry, guarded};
use super::{c_string, handle, not_null, path_of, pointer, required, store_if_wanted};
use crate::abi::{self, *};
use crate::foreign::ForeignImage;
use crate::runtime::{Kernel, Module, Object, Result, bail, capture, registry};

/// # Safety
/// `image` must be null, or as [`ForeignImage::new`] needs it.
pub(super) unsafe fn foreign_image(image: *const c_void) -> Result<ForeignImage> {
    not_null(image, "image")?;
    // SAFETY: the caller's promise.
    Ok(unsafe { ForeignImage::new(image) })
}

/// A module's handle, as the runtime takes it.
pub(super) fn given_module(module: hipModule_t) -> Result<u64> {
    if module.is_null() {
        bail!({ abi::rules().null_module }, "the module is null");
    }
    Ok(handle(module))
}

/// The name of something in a module.
///
/// # Safety
/// As for [`c_string`].
unsafe fn symbol_name<'a>(name: *const c_char) -> Result<&'a CStr> {
    // SAFETY: the caller's promise.
    let name = unsafe { c_string(name, "name") }?;
    if name.is_empty() {
        bail!({ abi::rules().empty_name }, "the name is empty");
    }
    Ok(name)
}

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
        let image = Module::read_file(unsafe { path_of(path) }?)?;
        *module = pointer(Module::load(call.device(), Ok(&image))?);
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
        // SAFETY: the call's contract, and the module keeps a copy.
        let image = unsafe { foreign_image(image) }?;
        *module = pointer(Module::load(call.device(), image.checked_bytes())?);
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

/// Another name of `hipModuleLoadData`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleLoadFatBinary(
    module: Option<&mut hipModule_t>,
    image: *const c_void,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe { hipModuleLoadData(module, image) }
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipModuleGetFunctionCount(
    count: Option<&mut c_uint>,
    module: hipModule_t,
) -> hipError_t {
    entry("hipModuleGetFunctionCount", module, |_| {
        let module = Module::get(given_module(module)?)?;
        *required(count)? = module.kernel_names().count() as c_uint;
        Ok(())
    })
}

/// Waits for the module's device, then unloads it. Its function handles become invalid.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipModuleUnload(module: hipModule_t) -> hipError_t {
    entry("hipModuleUnload", module, |call| {
        capture::admit_unloading(call.thread)?;
        Module::unload(call.thread, given_module(module)?)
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
        let (function, name) = (required(function)?, unsafe { symbol_name(name) }?);
        *function = pointer(Module::get(given_module(module)?)?.function(name.to_bytes())?);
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
        let name = unsafe { symbol_name(name) }?;
        let variable = Module::get(given_module(module)?)?.variable(name.to_bytes())?;
        store_if_wanted(address, pointer(variable.address));
        store_if_wanted(size, variable.len);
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
