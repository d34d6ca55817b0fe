//! Keeps ROCr's allocations out of LeakSanitizer's report on the program.
//!
//! ROCr keeps the only pointer to each signal and queue in memory that it shares with the GPU,
//! where the sanitizer does not look. Every sanitized program would end with a list of false leaks.

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::ptr::NonNull;

type Switch = unsafe extern "C" fn();

/// The sanitizer's switches for the calling thread, if the process has it.
pub struct LeakChecker(Option<(Switch, Switch)>);

impl LeakChecker {
    pub fn find() -> Self {
        let switch = |name: &CStr| {
            // SAFETY: `name` is a C string, and names a function of this type in every sanitizer.
            unsafe {
                let Some(address) = NonNull::new(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()))
                else {
                    // The failure is not for the program to find.
                    libc::dlerror();
                    return None;
                };
                Some(std::mem::transmute::<NonNull<c_void>, Switch>(address))
            }
        };
        Self(switch(c"__lsan_disable").and_then(|off| Some((off, switch(c"__lsan_enable")?))))
    }

    /// What this thread allocates while the result lives is never reported.
    #[inline]
    pub fn pause(&self) -> Option<Paused> {
        let (disable, enable) = self.0?;
        // SAFETY: it only counts up, and the drop counts down again.
        unsafe { disable() };
        Some(Paused(enable, PhantomData))
    }
}

/// Stays on its thread.
pub struct Paused(Switch, PhantomData<*const ()>);

impl Drop for Paused {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this matches the call in `pause`.
        unsafe { self.0() }
    }
}
