//! What the device needs from the operating system: error numbers, locks, threads, time and stderr.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Write};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{LockResult, PoisonError};
use std::{fmt, ptr, thread};

/// The page size of the GPUs, and of the host.
pub const PAGE: u64 = 4096;

/// An error as the kernel would return it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub i32);

impl Errno {
    pub const INVALID: Self = Self(libc::EINVAL);
    pub const NO_MEMORY: Self = Self(libc::ENOMEM);
    pub const BAD_ADDRESS: Self = Self(libc::EFAULT);
    pub const ADDRESS_IN_USE: Self = Self(libc::EADDRINUSE);
    pub const BUSY: Self = Self(libc::EBUSY);
    pub const NO_SPACE: Self = Self(libc::ENOSPC);
    pub const NOT_FOUND: Self = Self(libc::ENOENT);

    /// The calling thread's `errno`.
    pub fn last() -> Self {
        io::Error::last_os_error().into()
    }

    /// Makes this the calling thread's `errno`.
    pub fn set(self) {
        // SAFETY: the C library returns the address of this thread's own variable.
        unsafe { *libc::__errno_location() = self.0 }
    }
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        Self(error.raw_os_error().unwrap_or(libc::EIO))
    }
}

/// Takes a lock whether or not a thread once panicked under it.
///
/// The locks here are the standard library's: they never call `sched_yield`, which costs a whole
/// time slice beside a runtime thread that spins, and they share no state that a fork could break.
pub trait Unpoisoned<Guard> {
    fn unpoisoned(self) -> Guard;
}

impl<Guard> Unpoisoned<Guard> for LockResult<Guard> {
    fn unpoisoned(self) -> Guard {
        self.unwrap_or_else(PoisonError::into_inner)
    }
}

/// Prints one line on stderr, in one write. A closed stderr is no error.
pub fn report(message: fmt::Arguments<'_>) {
    let line = format!("rosehip software GPU: {message}\n");
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Ends the process from any thread. Exit handlers do not run: they might wait for the device.
pub fn exit_at_once(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

/// Nanoseconds on the clock that KFD calls the system clock.
pub fn now() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for the write.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The number of cores that this process may use.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Bytes of memory in the host.
pub fn host_memory() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) }.max(0) as u64
}

/// An empty file in memory, closed on `exec`.
pub fn memory_file(name: &CStr) -> io::Result<File> {
    // SAFETY: `name` is a C string.
    match unsafe { libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // A clone has a number above those of the standard streams. If the program has closed one,
        // what it prints must not land in this file.
        // SAFETY: the descriptor is new, so nothing else owns it.
        descriptor => unsafe { File::from_raw_fd(descriptor) }.try_clone(),
    }
}

/// Runs `body` on a descriptor of the caller's, which stays open.
pub fn with_file<T>(
    descriptor: RawFd,
    body: impl FnOnce(&File) -> Result<T, Errno>,
) -> Result<T, Errno> {
    if descriptor < 0 {
        return Err(Errno(libc::EBADF));
    }
    // SAFETY: it is not closed here, and calls on one that is not open only fail.
    body(&ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) }))
}

/// Frees the pages of `range`, which then reads as zeros.
pub fn punch(file: &File, range: &Range<u64>) {
    let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
    let (start, length) = (range.start as i64, (range.end - range.start) as i64);
    // SAFETY: the call takes no pointer.
    unsafe { libc::fallocate(file.as_raw_fd(), mode, start, length) };
}

/// Starts a thread named `softgpu-{role}` that takes none of the program's signals.
///
/// A panic in it ends the process, which would otherwise wait for the device for ever.
pub fn spawn(role: &str, body: impl FnOnce() + Send + 'static) -> io::Result<thread::Thread> {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: the first call fills `all` and the second `before`. New threads inherit the mask.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let builder = thread::Builder::new().name(format!("softgpu-{role}"));
    let spawned = builder.spawn(|| {
        reset_floating_point();
        if catch_unwind(AssertUnwindSafe(body)).is_err() {
            std::process::abort();
        }
    });
    // SAFETY: `before` was filled above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    Ok(spawned?.thread().clone())
}

/// Undoes any rounding mode or flush-to-zero (`-ffast-math`) inherited from the program's thread.
fn reset_floating_point() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this is the state that Rust code assumes.
    unsafe {
        std::arch::asm!("ldmxcsr [{}]", in(reg) &0x1f80_u32, options(nostack, readonly));
    }
}

/// Asks that this thread's naps end on time, even beside a thread that spins. Failure is harmless.
pub fn prefer_punctual_naps() {
    // SAFETY: the calls change only this thread's scheduling, and `attributes` outlives them.
    unsafe {
        libc::prctl(libc::PR_SET_TIMERSLACK, 1000_usize);
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        let size = size_of_val(&attributes);
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0
            && attributes.sched_policy == libc::SCHED_OTHER as u32
        {
            // From Linux 6.12, a thread with a short time slice preempts others when it wakes.
            attributes.sched_runtime = 100_000;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_is_named_and_takes_no_signals() {
        let (reply, status) = std::sync::mpsc::channel();
        let read_status = move || {
            reply
                .send(std::fs::read_to_string("/proc/thread-self/status").unwrap())
                .unwrap()
        };
        spawn("queues", read_status).unwrap();
        let status = status.recv().unwrap();
        let field = |name| {
            status
                .lines()
                .find_map(|line| line.strip_prefix(name))
                .unwrap()
                .trim()
        };
        assert_eq!(field("Name:"), "softgpu-queues");
        let blocked = u64::from_str_radix(field("SigBlk:"), 16).unwrap();
        for signal in [libc::SIGINT, libc::SIGALRM, libc::SIGCHLD, libc::SIGUSR1] {
            assert_eq!(blocked >> (signal - 1) & 1, 1);
        }
    }
}
