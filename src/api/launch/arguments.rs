//! The two forms in which programs give a kernel's arguments.

use std::ffi::c_void;
use std::{ptr, slice};

use crate::abi;
use crate::queue::Arguments;
use crate::runtime::{Kernel, Result, bail, error};

/// `None` if a pointer is missing.
///
/// # Safety
/// `pointers` must be null or hold, for each argument of `kernel`, null or a pointer to its value.
#[inline(always)]
pub(super) unsafe fn all_pointers<'a>(
    kernel: &Kernel,
    pointers: *mut *mut c_void,
) -> Option<Arguments<'a>> {
    let pointers = match kernel.layout.argument_count() {
        0 => &[],
        _ if pointers.is_null() => return None,
        // SAFETY: the caller's promise.
        count => unsafe { slice::from_raw_parts(pointers.cast::<*const u8>(), count) },
    };
    // Of the addresses that a program can have, only null has the top bit when it is 1 less.
    let lessened = pointers
        .iter()
        .fold(0, |all, value| all | value.addr().wrapping_sub(1));
    let is_whole = lessened.cast_signed() >= 0;
    // SAFETY: the caller's promise, and none is null.
    is_whole.then(|| unsafe { Arguments::pointers(pointers) })
}

/// # Safety
/// As for [`all_pointers`].
#[inline(always)]
pub(super) unsafe fn by_pointers<'a>(
    kernel: &Kernel,
    pointers: *mut *mut c_void,
) -> Result<Arguments<'a>> {
    // SAFETY: the caller's promise.
    unsafe { all_pointers(kernel, pointers) }.ok_or_else(|| {
        let count = kernel.layout.argument_count();
        error!(
            hipErrorInvalidValue,
            "{kernel} takes {count} arguments, and got a null pointer"
        )
    })
}

/// cbindgen:ignore
const BUFFER: usize = 1;
/// cbindgen:ignore
const SIZE: usize = 2;
/// cbindgen:ignore
const END: usize = 3;

/// The list that [`by_buffer`] reads.
pub(in crate::api) fn extra_for(buffer: *const u8, size: &usize) -> [*mut c_void; 5] {
    let key = ptr::without_provenance_mut;
    let size = ptr::from_ref(size).cast_mut().cast();
    [
        key(BUFFER),
        buffer.cast_mut().cast(),
        key(SIZE),
        size,
        key(END),
    ]
}

/// Reads the list `HIP_LAUNCH_PARAM_BUFFER_POINTER, buffer, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
/// HIP_LAUNCH_PARAM_END`.
///
/// # Safety
/// `extra` must be a list of keys and values that has an end, and `buffer` must have `size` bytes.
unsafe fn by_buffer<'a>(kernel: &Kernel, extra: *mut *mut c_void) -> Result<Arguments<'a>> {
    let (mut buffer, mut size) = (None, None);
    for pair in 0..=2 {
        // SAFETY: each key but the last is followed by its value and another key.
        let (key, value) = unsafe {
            (extra.add(2 * pair).read().addr(), || {
                extra.add(2 * pair + 1).read()
            })
        };
        match (key, buffer, size) {
            (BUFFER, None, _) => buffer = Some(value().cast::<u8>()),
            (SIZE, _, None) => size = Some(value().cast::<usize>()),
            (END, Some(buffer), Some(size)) if !size.is_null() => {
                // SAFETY: the caller's promise.
                let size = unsafe { size.read_unaligned() };
                let len = size.min(kernel.layout.packed_len());
                if kernel.layout.argument_count() == 0 {
                    if size > 0 && abi::rules().module_launch.refuses_surplus_buffer {
                        bail!(
                            hipErrorLaunchOutOfResources,
                            "{kernel} takes no arguments, and got {size} bytes"
                        );
                    }
                    return Ok(Arguments::packed(&[]));
                }
                if len == 0 || buffer.is_null() {
                    bail!(
                        hipErrorInvalidValue,
                        "{kernel} takes arguments, and their buffer is empty"
                    );
                }
                // SAFETY: the caller's promise.
                return Ok(Arguments::packed(unsafe {
                    slice::from_raw_parts(buffer, len)
                }));
            }
            _ => break,
        }
    }
    bail!(
        { abi::rules().malformed_extra },
        "`extra` must give a buffer and its size, then end"
    )
}

/// # Safety
/// As for [`by_pointers`] and [`by_buffer`].
#[inline(always)]
pub(in crate::api) unsafe fn by_either<'a>(
    kernel: &Kernel,
    pointers: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> Result<Arguments<'a>> {
    // SAFETY: the caller's promise.
    unsafe {
        match (pointers.is_null(), extra.is_null()) {
            (_, true) => by_pointers(kernel, pointers),
            (true, false) => by_buffer(kernel, extra),
            (false, false) => bail!(hipErrorInvalidValue, "the arguments are given in both ways"),
        }
    }
}
