//! Files, by raw x86-64 Linux system calls.

use core::arch::asm;
use core::ffi::CStr;

const WRITE: usize = 1;
const OPEN: usize = 2;
const CLOSE: usize = 3;
const FSTAT: usize = 5;
const PREAD: usize = 17;
const READLINK: usize = 89;

/// `O_RDONLY | O_NONBLOCK | O_CLOEXEC`
const OPEN_FLAGS: usize = 0o2004000;

/// # Safety
/// The arguments must be valid for the call.
unsafe fn syscall(number: usize, args: [usize; 4]) -> Option<usize> {
    let result: isize;
    // SAFETY: the caller vouches for the call; the kernel changes only these registers.
    unsafe {
        asm!("syscall", inlateout("rax") number => result,
            in("rdi") args[0], in("rsi") args[1], in("rdx") args[2], in("r10") args[3],
            lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    result.try_into().ok()
}

/// A file that is open for reading.
pub(crate) struct File(usize);

impl File {
    pub(crate) fn open(path: &CStr) -> Option<Self> {
        // SAFETY: `path` is a C string.
        unsafe { syscall(OPEN, [path.as_ptr() as usize, OPEN_FLAGS, 0, 0]) }.map(Self)
    }

    /// The `N` bytes at `offset`, with zeros for those past the end. `None` if all are.
    pub(crate) fn read<const N: usize>(&self, offset: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        // SAFETY: `bytes` has room for `N` bytes.
        let len = unsafe {
            syscall(
                PREAD,
                [self.0, bytes.as_mut_ptr() as usize, N, offset as usize],
            )
        }?;
        (len > 0).then_some(bytes)
    }

    /// The device and inode numbers.
    pub(crate) fn identity(&self) -> Option<(u64, u64)> {
        let mut stat = [0u64; 18];
        // SAFETY: `stat` has the 144 bytes of a `struct stat`.
        unsafe { syscall(FSTAT, [self.0, stat.as_mut_ptr() as usize, 0, 0]) }?;
        Some((stat[0], stat[1]))
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is this value's alone.
        unsafe { syscall(CLOSE, [self.0, 0, 0, 0]) };
    }
}

pub(crate) fn read_link<'a>(link: &CStr, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let args = [
        link.as_ptr() as usize,
        buffer.as_mut_ptr() as usize,
        buffer.len(),
        0,
    ];
    // SAFETY: `link` is a C string, and the call writes no more than the buffer's length.
    buffer.get(..unsafe { syscall(READLINK, args) }?)
}

pub(crate) fn write_to_stderr(text: &[u8]) {
    // SAFETY: the call only reads `text`.
    unsafe { syscall(WRITE, [2, text.as_ptr() as usize, text.len(), 0]) };
}
