//! Writing to stderr so that the program comes to no harm, whatever has become of it.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, ptr};

static WAS_CLOSED: AtomicBool = AtomicBool::new(false);

/// To be called before anything is opened: if stderr is closed, the next file takes its number.
pub fn note_if_closed() {
    // SAFETY: the call takes no pointer.
    let is_closed = unsafe { libc::fcntl(libc::STDERR_FILENO, libc::F_GETFD) } == -1;
    WAS_CLOSED.store(is_closed, Ordering::Relaxed);
}

/// Ignores a failure. It takes no lock, which a thread might hold at a fork.
pub fn write(mut bytes: &[u8]) {
    if WAS_CLOSED.load(Ordering::Relaxed) {
        return;
    }
    without_sigpipe(|| {
        while !bytes.is_empty() {
            // SAFETY: `bytes` has that length.
            let written =
                unsafe { libc::write(libc::STDERR_FILENO, bytes.as_ptr().cast(), bytes.len()) };
            match usize::try_from(written).map_err(|_| io::Error::last_os_error().kind()) {
                Ok(count @ 1..) => bytes = &bytes[count..],
                Err(io::ErrorKind::Interrupted) => {}
                result => return result == Err(io::ErrorKind::BrokenPipe),
            }
        }
        false
    });
}

/// Runs `write`, which gives whether it met a pipe with no reader, and takes the signal for that
/// away before it can end the process.
fn without_sigpipe(write: impl FnOnce() -> bool) {
    let (mut pipe, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let no_time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: each set is filled before it is read, and the thread's mask ends as it began.
    unsafe {
        libc::sigemptyset(pipe.as_mut_ptr());
        libc::sigaddset(pipe.as_mut_ptr(), libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, pipe.as_ptr(), before.as_mut_ptr());
        if write() {
            libc::sigtimedwait(pipe.as_ptr(), ptr::null_mut(), &no_time);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
    }
}
