//! The codes that a thread keeps for `hipGetLastError` and its like.

use std::cell::Cell;

use super::threadless::{Ever, Roll};
use crate::abi::{self, hipError_t};

/// Whether some thread has ever had a code other than success. Until then, even a thread with no
/// place in [`CLEAR`] is known to have none.
static ANY_CODE: Ever = Ever::new();
/// Threads that have none now.
static CLEAR: Roll = Roll::new();

/// What a thread's calls have returned. Each function that reads a code clears only its own.
// The first two are in one word, which a call that succeeds writes with one store.
#[repr(C, align(8))]
pub struct LastCodes {
    /// For `hipGetLastError` before ABI 7.
    pub of_call: Cell<hipError_t>,
    /// For `hipExtGetLastError`.
    pub of_call_for_ext: Cell<hipError_t>,
    /// For `hipGetLastError` from ABI 7. It stays clear on earlier ones, where nothing would clear it.
    pub of_failure: Cell<hipError_t>,
}

impl LastCodes {
    pub(super) const fn new() -> Self {
        Self {
            of_call: Cell::new(hipError_t::hipSuccess),
            of_call_for_ext: Cell::new(hipError_t::hipSuccess),
            of_failure: Cell::new(hipError_t::hipSuccess),
        }
    }

    #[inline(always)]
    pub fn are_clear(&self) -> bool {
        let all = [&self.of_call, &self.of_call_for_ext, &self.of_failure];
        all.iter().fold(0, |any, code| any | code.get() as u32) == 0
    }

    /// Whether it is known, without finding the calling thread's codes, that they are clear.
    #[inline(always)]
    pub fn are_known_clear() -> bool {
        !ANY_CODE.has_been() || CLEAR.has_caller()
    }

    /// Makes that known, if they are.
    #[inline(always)]
    pub fn announce_if_clear(&self) {
        if self.are_clear() {
            CLEAR.join();
        }
    }

    /// Notes that a call returns `code`, and gives that.
    #[inline(always)]
    pub fn note(&self, code: hipError_t) -> hipError_t {
        if code != hipError_t::hipSuccess {
            ANY_CODE.note();
            CLEAR.leave();
        }
        self.of_call.set(code);
        self.of_call_for_ext.set(code);
        if !matches!(code, hipError_t::hipSuccess | hipError_t::hipErrorNotReady)
            && abi::rules().keeps_last_error
        {
            self.of_failure.set(code);
        }
        code
    }
}
