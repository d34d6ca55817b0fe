//! Libraries: modules that are loaded on each device when that first needs them.

use std::ffi::{c_char, c_uint, c_void};

use super::entry::entry;
use super::module::foreign_image;
use super::{c_string, handle, list_mut, not_null, path_of, pointer, required};
use crate::abi::*;
use crate::runtime::{Kernel, Library, Module, Object, Result, bail, capture};

fn check_no_compiler_options(count: c_uint) -> Result<()> {
    if count > 0 {
        bail!(
            hipErrorInvalidValue,
            "machine code takes no options for a compiler"
        );
    }
    Ok(())
}

fn given_handle<T>(pointer: *mut T) -> Result<u64> {
    not_null(pointer, "handle").map(|_| handle(pointer))
}

/// Copies a code object or a bundle of them. The options of the library are hints, and unused.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipLibraryLoadData(
    library: Option<&mut hipLibrary_t>,
    image: *const c_void,
    _compiler_options: *mut c_void,
    _compiler_values: *mut *mut c_void,
    compiler_option_count: c_uint,
    _options: *mut c_void,
    _values: *mut *mut c_void,
    _option_count: c_uint,
) -> hipError_t {
    entry("hipLibraryLoadData", image, |_| {
        let library = required(library)?;
        check_no_compiler_options(compiler_option_count)?;
        // SAFETY: the call's contract, and the library keeps a copy.
        let image = unsafe { foreign_image(image) }?.checked_bytes()?;
        *library = pointer(Library::create(image.to_vec())?);
        Ok(())
    })
}

/// As `hipLibraryLoadData`, from a file.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipLibraryLoadFromFile(
    library: Option<&mut hipLibrary_t>,
    path: *const c_char,
    _compiler_options: *mut c_void,
    _compiler_values: *mut *mut c_void,
    compiler_option_count: c_uint,
    _options: *mut c_void,
    _values: *mut *mut c_void,
    _option_count: c_uint,
) -> hipError_t {
    entry("hipLibraryLoadFromFile", path, |_| {
        let library = required(library)?;
        check_no_compiler_options(compiler_option_count)?;
        // SAFETY: the call's contract.
        let image = Module::read_file(unsafe { path_of(path) }?);
        let image = image.map_err(|error| {
            error.replacing(
                hipError_t::hipErrorFileNotFound,
                hipError_t::hipErrorInvalidValue,
            )
        })?;
        *library = pointer(Library::create(image)?);
        Ok(())
    })
}

/// Waits for the devices that have loaded it. Its kernels' handles become invalid.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipLibraryUnload(library: hipLibrary_t) -> hipError_t {
    entry("hipLibraryUnload", library, |call| {
        capture::admit_unloading(call.thread)?;
        Library::unload(call.thread, handle(library))
    })
}

/// A kernel for the current device. The handle is also a `hipFunction_t`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipLibraryGetKernel(
    kernel: Option<&mut hipKernel_t>,
    library: hipLibrary_t,
    name: *const c_char,
) -> hipError_t {
    entry("hipLibraryGetKernel", (library, name), |call| {
        // SAFETY: the call's contract.
        let (kernel, name) = (required(kernel)?, unsafe { c_string(name, "name") }?);
        let module = Library::get(given_handle(library)?)?.on(call.device())?;
        *kernel = pointer(module.function(name.to_bytes())?);
        Ok(())
    })
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipLibraryGetKernelCount(
    count: Option<&mut c_uint>,
    library: hipLibrary_t,
) -> hipError_t {
    entry("hipLibraryGetKernelCount", library, |call| {
        let (count, library) = (required(count)?, Library::get(given_handle(library)?)?);
        *count = library.on(call.device())?.kernel_names().count() as c_uint;
        Ok(())
    })
}

/// Stores up to `room` kernels for the current device, in the order of their names.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipLibraryEnumerateKernels(
    kernels: *mut hipKernel_t,
    room: c_uint,
    library: hipLibrary_t,
) -> hipError_t {
    entry("hipLibraryEnumerateKernels", (room, library), |call| {
        // SAFETY: the call's contract.
        let kernels = unsafe { list_mut(kernels, room as usize) }?;
        let module = Library::get(given_handle(library)?)?.on(call.device())?;
        for (kernel, name) in kernels.iter_mut().zip(module.kernel_names()) {
            *kernel = pointer(module.function(name.as_bytes())?);
        }
        Ok(())
    })
}

#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipKernelGetLibrary(
    library: Option<&mut hipLibrary_t>,
    kernel: hipKernel_t,
) -> hipError_t {
    entry("hipKernelGetLibrary", kernel, |_| {
        *required(library)? = pointer(Library::owner_of(given_handle(kernel)?)?);
        Ok(())
    })
}

/// The name in the code object, which lasts until the library is unloaded.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipKernelGetName(
    name: Option<&mut *const c_char>,
    kernel: hipKernel_t,
) -> hipError_t {
    entry("hipKernelGetName", kernel, |_| {
        *required(name)? = Kernel::get(given_handle(kernel)?)?.name().as_ptr();
        Ok(())
    })
}
