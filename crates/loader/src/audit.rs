//! The entry points that the dynamic loader calls; see `rtld-audit(7)`.

use core::cell::UnsafeCell;
use core::ffi::{CStr, c_char, c_int, c_uint};
use core::ptr;

use crate::redirect::{Redirector, Stage};

const LA_SER_ORIG: c_uint = 0x01;
const LA_SER_DEFAULT: c_uint = 0x40;

/// The start of glibc's `struct link_map`.
#[repr(C)]
pub struct LinkMap {
    base: usize,
    name: *const c_char,
}

struct LoaderLocked(UnsafeCell<Redirector>);

// SAFETY: the loader calls in before there are threads, or while it holds its own lock.
unsafe impl Sync for LoaderLocked {}

static REDIRECTOR: LoaderLocked = LoaderLocked(UnsafeCell::new(Redirector::new()));

/// Reads the settings, which programs may later overwrite. This is the shim's constructor.
///
/// # Safety
/// Only the loader may call this, with the null-terminated environment.
pub unsafe extern "C" fn start(
    _: c_int,
    _: *const *const c_char,
    mut environment: *const *const c_char,
) {
    // SAFETY: no other call is under way, and each entry before the null is a C string.
    unsafe {
        let redirector = &mut *REDIRECTOR.0.get();
        while !(*environment).is_null() {
            redirector.read_variable(CStr::from_ptr(*environment).to_bytes());
            environment = environment.add(1);
        }
    }
}

/// Agrees on the interface. Its first version has all that is used here.
#[unsafe(no_mangle)]
pub extern "C" fn la_version(_: c_uint) -> c_uint {
    1
}

/// Gives the name or path that the loader should use in place of `name`, or null to refuse.
///
/// # Safety
/// Only the loader may call this. The answer lasts until its next call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn la_objsearch(
    name: *const c_char,
    cookie: *const *const LinkMap,
    flag: c_uint,
) -> *const c_char {
    let stage = match flag {
        LA_SER_ORIG => Stage::Request,
        LA_SER_DEFAULT => Stage::LastResort,
        _ => Stage::Candidate,
    };
    // SAFETY: no other call is under way, and `name` is a C string of the loader's.
    let (redirector, name) = unsafe { (&mut *REDIRECTOR.0.get(), CStr::from_ptr(name)) };
    // SAFETY: a cookie that `la_objopen` has not changed is the link map of the object that asks.
    let requester = unsafe {
        (*cookie)
            .as_ref()
            .map_or(c"", |map| CStr::from_ptr(map.name))
    };
    redirector
        .redirect(name, stage, requester.to_bytes())
        .map_or(ptr::null(), CStr::as_ptr)
}
