//! The program's own `stdout` and `stderr`, so that kernels' output stays in order with its own.

use std::ffi::c_int;
use std::time::Duration;

use libc::FILE;

use super::format::{Arguments, format};

unsafe extern "C" {
    static mut stdout: *mut FILE;
    static mut stderr: *mut FILE;
    fn ftrylockfile(stream: *mut FILE) -> c_int;
    fn funlockfile(stream: *mut FILE);
}

#[derive(Clone, Copy)]
pub enum Destination {
    Output,
    Errors,
}

impl Destination {
    /// Both kinds of `printf` say it in the lowest bit of their first word.
    pub fn of(control: u64) -> Self {
        match control & 1 {
            0 => Self::Output,
            _ => Self::Errors,
        }
    }

    fn stream(self) -> *mut FILE {
        // SAFETY: the C library sets both before any of our code runs.
        unsafe {
            match self {
                Self::Output => stdout,
                Self::Errors => stderr,
            }
        }
    }

    /// Prints in one piece, and gives what `printf` would return.
    pub fn print(self, pattern: &[u8], arguments: Arguments<'_>) -> c_int {
        let mut text = Vec::new();
        let fits = format(pattern, arguments, &mut text).is_ok();
        // SAFETY: the stream is the C library's, and the bytes are ours.
        let written = unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), self.stream()) };
        match fits && written == text.len() {
            true => c_int::try_from(written).unwrap_or(-1),
            false => -1,
        }
    }
}

/// Gives up on a stream that stays locked, since its holder may be waiting for the GPU.
pub fn flush() {
    for stream in [Destination::Output, Destination::Errors].map(Destination::stream) {
        for _ in 0..100 {
            // SAFETY: the stream is the C library's, and is unlocked only if this locked it.
            unsafe {
                if ftrylockfile(stream) == 0 {
                    libc::fflush(stream);
                    funlockfile(stream);
                    break;
                }
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
