//! File descriptors, as programs give and get them.

use std::ffi::{c_int, c_void};
use std::os::fd::{BorrowedFd, IntoRawFd, OwnedFd};

use super::not_null;
use crate::foreign;
use crate::runtime::{Result, error};

/// A descriptor of the program's, if that number is open.
///
/// # Safety
/// The program must not close it while the result is in use.
pub(super) unsafe fn open_descriptor<'a>(number: c_int) -> Option<BorrowedFd<'a>> {
    // SAFETY: `fcntl` takes any number, and the caller vouches for one that is open.
    unsafe { (libc::fcntl(number, libc::F_GETFD) >= 0).then(|| BorrowedFd::borrow_raw(number)) }
}

/// Hands the program the descriptor that `export` makes.
///
/// # Safety
/// `result` must be null or have room for an `int`.
pub(super) unsafe fn store_descriptor(
    result: *mut c_void,
    export: impl FnOnce() -> Result<OwnedFd>,
) -> Result<()> {
    not_null(result, "pointer for the result")?;
    let descriptor = export()?.into_raw_fd();
    // SAFETY: the caller's promise.
    unsafe { result.cast::<c_int>().write_unaligned(descriptor) };
    Ok(())
}

/// Some releases of HIP take a descriptor cast to a pointer, and others a pointer to one. No
/// program has a descriptor whose number is also an address, so both work here.
///
/// # Safety
/// The program must not close the descriptor while the result is in use.
pub(super) unsafe fn shared_descriptor<'a>(shared: *mut c_void) -> Result<BorrowedFd<'a>> {
    let address = shared.addr();
    let number = c_int::try_from(address).ok().filter(|&number| number > 0);
    // SAFETY: the caller's promise.
    let by_value = number.and_then(|number| unsafe { open_descriptor(number) });
    let by_address = || {
        let end = address.checked_add(size_of::<c_int>())?;
        if shared.is_null() || !foreign::is_readable(address..end) {
            return None;
        }
        // SAFETY: the bytes can be read, and the caller vouches for the descriptor.
        unsafe { open_descriptor(shared.cast::<c_int>().read_unaligned()) }
    };
    by_value.or_else(by_address).ok_or_else(|| {
        error!(
            hipErrorInvalidValue,
            "{shared:p} is neither an open descriptor nor the address of one"
        )
    })
}
