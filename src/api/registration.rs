//! What the constructors and destructors that the compiler writes call. None of it starts the
//! runtime, and none can report a failure, which therefore shows when the kernel is used.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr;

use super::entry::guarded;
use super::{handle, list, pointer, required};
use crate::foreign::{ForeignImage, ForeignName};
use crate::runtime::registry::{FatBinary, Symbol};
use crate::runtime::{self, Managed, bail};

/// What the compiler puts in `.hipFatBinSegment`.
#[repr(C)]
struct Wrapper {
    magic: u32,
    version: u32,
    image: *const c_void,
}

#[traced]
#[unsafe(no_mangle)]
unsafe extern "C" fn __hipRegisterFatBinary(wrapper: Option<&Wrapper>) -> *mut c_void {
    let register = || {
        const MAGIC: u32 = u32::from_be_bytes(*b"HIPF");
        let Some(&Wrapper {
            magic: MAGIC,
            version: 1,
            image,
        }) = wrapper
        else {
            bail!(
                hipErrorInvalidImage,
                "this is not the wrapper of a HIP fat binary"
            );
        };
        // The program still reaches `main`, where its first call gets the error.
        let _ = runtime::wrong_abi::check();
        hsa_rs::Runtime::load_early();
        // SAFETY: the image is part of the caller's file, which unregisters it before it goes.
        FatBinary::register(unsafe { ForeignImage::new(image) })
    };
    guarded("__hipRegisterFatBinary", (), register).map_or(ptr::null_mut(), pointer)
}

#[traced]
#[unsafe(no_mangle)]
extern "C" fn __hipUnregisterFatBinary(binary: *mut c_void) {
    let _ = guarded("__hipUnregisterFatBinary", binary, || {
        FatBinary::unregister(handle(binary))
    });
}

/// Compilers leave the last six arguments empty.
#[traced]
#[unsafe(no_mangle)]
unsafe extern "C" fn __hipRegisterFunction(
    binary: *mut c_void,
    stub: *const c_void,
    _host_name: *const c_char,
    name: *const c_char,
    _thread_limit: c_uint,
    _thread: *mut c_void,
    _block: *mut c_void,
    _block_size: *mut c_void,
    _grid_size: *mut c_void,
    _wave_size: *mut c_int,
) {
    // SAFETY: the name is part of the caller's file.
    let symbol = Symbol::Kernel(unsafe { ForeignName::new(name) });
    let _ = guarded("__hipRegisterFunction", (binary, stub), || {
        FatBinary::add(handle(binary), stub.addr(), symbol)
    });
}

/// Textures and surfaces register as variables do. What else each passes is in the code object too.
///
/// # Safety
/// `name` must be part of the file that registered `binary`.
unsafe fn register_variable(
    call: &'static str,
    binary: *mut c_void,
    shadow: *const c_void,
    name: *const c_char,
) {
    // SAFETY: the caller's promise.
    let symbol = Symbol::Variable(unsafe { ForeignName::new(name) });
    let _ = guarded(call, (binary, shadow), || {
        FatBinary::add(handle(binary), shadow.addr(), symbol)
    });
}

#[traced]
#[unsafe(no_mangle)]
unsafe extern "C" fn __hipRegisterVar(
    binary: *mut c_void,
    shadow: *const c_void,
    _host_name: *const c_char,
    name: *const c_char,
    _is_extern: c_int,
    _size: usize,
    _is_constant: c_int,
    _is_global: c_int,
) {
    // SAFETY: the call's contract.
    unsafe { register_variable("__hipRegisterVar", binary, shadow, name) }
}

#[traced]
#[unsafe(no_mangle)]
unsafe extern "C" fn __hipRegisterTexture(
    binary: *mut c_void,
    shadow: *const c_void,
    _host_name: *const c_char,
    name: *const c_char,
    _kind: c_int,
    _is_normalised: c_int,
    _is_extern: c_int,
) {
    // SAFETY: the call's contract.
    unsafe { register_variable("__hipRegisterTexture", binary, shadow, name) }
}

#[traced]
#[unsafe(no_mangle)]
unsafe extern "C" fn __hipRegisterSurface(
    binary: *mut c_void,
    shadow: *const c_void,
    _host_name: *const c_char,
    name: *const c_char,
    _kind: c_int,
    _is_extern: c_int,
) {
    // SAFETY: the call's contract.
    unsafe { register_variable("__hipRegisterSurface", binary, shadow, name) }
}

/// Host code reaches the variable through `*memory`, and passes that address as its symbol.
#[traced]
#[unsafe(no_mangle)]
unsafe extern "C" fn __hipRegisterManagedVar(
    binary: *mut c_void,
    memory: Option<&mut *mut c_void>,
    initial: *const u8,
    name: *const c_char,
    size: usize,
    align: c_uint,
) {
    let _ = guarded("__hipRegisterManagedVar", (binary, size, align), || {
        let memory = required(memory)?;
        if initial.is_null() {
            bail!(hipErrorInvalidValue, "the variable has no initial value");
        }
        // SAFETY: the name and the `size` bytes of the value are part of the caller's file.
        let (name, initial) = unsafe { (ForeignName::new(name), list(initial, size)?) };
        let managed = Managed::new(name, initial, align as usize)?;
        let address = managed.variable().address;
        *memory = pointer(address);
        FatBinary::add(handle(binary), address, Symbol::Managed(managed))
    });
}
