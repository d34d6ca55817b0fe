//! The definitions that ours hide.

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::os::Errno;

/// A function of another library, looked up once.
pub struct Next {
    name: &'static CStr,
    address: AtomicPtr<c_void>,
}

impl Next {
    /// `name` ends with a null byte.
    pub const fn new(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else {
            panic!("not a C string");
        };
        Self {
            name,
            address: AtomicPtr::new(ptr::null_mut()),
        }
    }

    pub fn get(&self) -> Option<NonNull<c_void>> {
        NonNull::new(self.address.load(Ordering::Relaxed)).or_else(|| {
            let errno = Errno::last();
            let found = self.look_up();
            errno.set();
            self.address.store(found?.as_ptr(), Ordering::Relaxed);
            found
        })
    }

    fn look_up(&self) -> Option<NonNull<c_void>> {
        // SAFETY: `library` is a handle from `dlopen`, or `RTLD_NEXT`, and the name is a C string.
        let find = |library| NonNull::new(unsafe { libc::dlsym(library, self.name.as_ptr()) });
        find(libc::RTLD_NEXT).or_else(|| {
            // `RTLD_NEXT` does not see a libdrm that came in under a local `dlopen`, as ROCr's
            // usually does. The reference is kept, so that the address stays good.
            let names = [c"libdrm_amdgpu.so.1", c"libdrm_amdgpu.so", c"libdrm.so.2"];
            names.into_iter().find_map(|name| {
                // SAFETY: with `RTLD_NOLOAD` nothing new is loaded.
                let library =
                    unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
                find(NonNull::new(library)?.as_ptr())
            })
        })
    }
}

/// Defines exported functions. Each body gives `Some` result, or `None` to pass the call on.
///
/// After `else` comes the result for when nothing else defines the function. Arguments after a
/// semicolon are variadic in C, which on Linux are passed as any others. The functions may be
/// unwound through, since some of the C library's are cancellation points.
macro_rules! interpose {
    ($(
        fn $name:ident($($arg:ident: $type:ty),* $(; $extra:ident: $extra_type:ty)?) -> $result:ty,
        else $missing:expr => $body:expr;
    )*) => {
        mod hidden {
            $(
                #[allow(non_upper_case_globals)]
                pub static $name: $crate::preload::next::Next =
                    $crate::preload::next::Next::new(concat!(stringify!($name), "\0"));
            )*

            /// Every function that this module hides.
            #[allow(dead_code)]
            pub static ALL: &[&$crate::preload::next::Next] = &[$(&$name),*];
        }
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn $name($($arg: $type,)* $($extra: $extra_type)?) -> $result {
                type Function = $crate::preload::next::signature!(($($type),*) ($($extra)?) $result);
                // SAFETY: the caller keeps the contract of the C function of this name, which is
                // all that the body relies on; and the hidden function has that C type.
                unsafe {
                    if let Some(result) = $body {
                        return result;
                    }
                    match hidden::$name.get() {
                        Some(address) => {
                            let function = std::mem::transmute::<std::ptr::NonNull<libc::c_void>, Function>(address);
                            function($($arg,)* $($extra)?)
                        }
                        None => {
                            $crate::os::Errno(libc::ENOSYS).set();
                            $missing
                        }
                    }
                }
            }
        )*
    };
}

/// The type of a C function, variadic if the second list is not empty.
macro_rules! signature {
    (($($type:ty),*) () $result:ty) => { unsafe extern "C-unwind" fn($($type),*) -> $result };
    (($($type:ty),*) ($extra:ident) $result:ty) => { unsafe extern "C-unwind" fn($($type),*, ...) -> $result };
}

pub(super) use {interpose, signature};
