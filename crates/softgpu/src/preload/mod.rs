//! The functions that this library interposes. With [`watch`], they are its only exports.
//!
//! It is loaded into every process of a tree, so each function passes a call on untouched unless
//! the call is plainly about the GPU. Until one is, nothing is read, allocated or locked.

mod drm;
mod files;
mod listing;
mod mappings;
mod next;
mod state;
#[cfg(test)]
mod tests;
mod watch;

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::os::Errno;

/// Runs our side of a call, so that no panic reaches C and `errno` is left alone.
///
/// `None` means that the call is not ours after all.
fn ours<T>(body: impl FnOnce() -> Option<Result<T, Errno>>) -> Option<Result<T, Errno>> {
    let errno = Errno::last();
    let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or(Some(Err(Errno(libc::EIO))));
    errno.set();
    result
}

/// As [`ours`], for a function that fails by setting `errno` and returning `failure`.
fn ours_or_errno<T>(failure: T, body: impl FnOnce() -> Option<Result<T, Errno>>) -> Option<T> {
    Some(ours(body)?.unwrap_or_else(|errno| {
        errno.set();
        failure
    }))
}
