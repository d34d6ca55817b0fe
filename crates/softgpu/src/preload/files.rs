//! The C library's functions that lead to the device nodes and to the topology in sysfs.

use std::ffi::{CStr, c_char, c_int, c_uint, c_ulong, c_void};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::ptr::null_mut;

use libc::{DIR, FILE, dirent64};

use super::next::interpose;
use super::state::{Device, setup};
use super::{listing, ours_or_errno};
use crate::kfd::Driver;
use crate::model::render_minor;
use crate::os::{self, Errno};

const TOPOLOGY_ROOTS: [&str; 2] = [
    "/sys/devices/virtual/kfd/kfd/topology",
    "/sys/class/kfd/kfd/topology",
];

/// A path that the software GPU may stand in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Path<'a> {
    Kfd,
    RenderNode(u32),
    /// `rocminfo` reads this to see whether the driver is loaded.
    ModuleState,
    /// Below the topology's root.
    Topology(&'a str),
}

impl<'a> Path<'a> {
    fn parse(path: &'a CStr) -> Option<Self> {
        let bytes = path.to_bytes();
        if !bytes.starts_with(b"/dev/") && !bytes.starts_with(b"/sys/") {
            return None;
        }
        match path.to_str().ok()? {
            "/dev/kfd" => Some(Self::Kfd),
            "/sys/module/amdgpu/initstate" => Some(Self::ModuleState),
            path if let Some(minor) = path.strip_prefix("/dev/dri/renderD") => minor
                .parse()
                .ok()
                .filter(|&minor| minor >= render_minor(0))
                .map(Self::RenderNode),
            path => {
                let rest = TOPOLOGY_ROOTS
                    .iter()
                    .find_map(|root| path.strip_prefix(root))?;
                (rest.is_empty() || rest.starts_with('/'))
                    .then(|| Self::Topology(rest.trim_matches('/')))
            }
        }
    }

    /// # Safety
    /// `path` must be null or a C string that lasts for `'a`.
    unsafe fn from_c(path: *const c_char) -> Option<Self> {
        // SAFETY: the caller's promise.
        Self::parse((!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })?)
    }

    /// A descriptor that is closed on `exec`, or `None` to leave the path to the system.
    fn open(self, writing: bool) -> Option<Result<OwnedFd, Errno>> {
        let setup = match setup()? {
            Ok(setup) => setup,
            Err(errno) => return Some(Err(errno)),
        };
        // SAFETY: the descriptor is new, so nothing else owns it.
        let node = |gpu| Device::open(setup, gpu).map(|new| unsafe { OwnedFd::from_raw_fd(new) });
        let text_file = |text: Option<&str>| {
            let text = text.ok_or(Errno::NOT_FOUND)?;
            if writing {
                return Err(Errno(libc::EACCES));
            }
            let file = os::memory_file(c"softgpu-sysfs")?;
            file.write_all_at(text.as_bytes(), 0)?;
            Ok(file.into())
        };
        Some(match self {
            Self::Kfd => node(None),
            Self::RenderNode(minor) => node(Some(setup.gpu_at(minor)?)),
            Self::ModuleState => text_file(Some("live\n")),
            Self::Topology(path) => text_file(setup.topology.file(path)),
        })
    }
}

/// # Safety
/// `path` must be null or a C string.
unsafe fn open_descriptor(path: *const c_char, flags: c_int) -> Option<c_int> {
    // SAFETY: the caller's promise.
    let path = unsafe { Path::from_c(path) }?;
    let descriptor = ours_or_errno(-1, || {
        Some(
            path.open(flags & libc::O_ACCMODE != libc::O_RDONLY)?
                .map(OwnedFd::into_raw_fd),
        )
    })?;
    if descriptor >= 0 && flags & libc::O_CLOEXEC == 0 {
        // SAFETY: this only clears a flag of our new descriptor.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, 0) };
    }
    Some(descriptor)
}

/// The stream has a real descriptor, because C++ streams read from that.
///
/// # Safety
/// `path` must be null or a C string, and `mode` a C string.
unsafe fn open_stream(path: *const c_char, mode: *const c_char) -> Option<*mut FILE> {
    // SAFETY: the caller's promise.
    let (path, mode) = unsafe { (Path::from_c(path)?, CStr::from_ptr(mode)) };
    let writing = mode.to_bytes().iter().any(|letter| b"wa+".contains(letter));
    ours_or_errno(null_mut(), || {
        Some(path.open(writing)?.and_then(|descriptor| {
            // SAFETY: the descriptor is open, and the stream takes it over if there is one.
            let stream = unsafe { libc::fdopen(descriptor.as_raw_fd(), mode.as_ptr()) };
            if stream.is_null() {
                return Err(Errno::last());
            }
            _ = descriptor.into_raw_fd();
            Ok(stream)
        }))
    })
}

/// # Safety
/// `path` must be null or a C string.
unsafe fn open_directory(path: *const c_char) -> Option<*mut DIR> {
    // SAFETY: the caller's promise.
    let Path::Topology(path) = (unsafe { Path::from_c(path) })? else {
        return None;
    };
    ours_or_errno(null_mut(), || {
        Some(setup()?.and_then(|setup| listing::open(setup.topology.directory(path))))
    })
}

/// `rocminfo` 5 runs `lsmod` to see whether the driver is loaded.
///
/// # Safety
/// As for `popen`.
unsafe fn open_pipe(command: *const c_char, mode: *const c_char) -> Option<*mut FILE> {
    // SAFETY: the caller's promise.
    if command.is_null() || unsafe { CStr::from_ptr(command) } != c"lsmod | grep amdgpu" {
        return None;
    }
    setup()?.ok()?;
    // SAFETY: both are C strings.
    Some(unsafe { libc::popen(c"echo amdgpu".as_ptr(), mode) })
}

/// # Safety
/// As for `ioctl`.
unsafe fn control(descriptor: c_int, request: u32, argument: *mut c_void) -> Option<c_int> {
    if !Driver::handles(request) {
        return None;
    }
    ours_or_errno(-1, || {
        let driver = &Device::behind(descriptor)?.driver;
        // SAFETY: the caller's promise.
        Some(unsafe { driver.ioctl(request, argument.expose_provenance() as u64) }.map(|()| 0))
    })
}

// All of our paths are absolute, so the directory of `openat` makes no difference.
interpose! {
    fn open(path: *const c_char, flags: c_int; mode: c_uint) -> c_int,
    else -1 => open_descriptor(path, flags);
    fn open64(path: *const c_char, flags: c_int; mode: c_uint) -> c_int,
    else -1 => open_descriptor(path, flags);
    fn __open_2(path: *const c_char, flags: c_int) -> c_int,
    else -1 => open_descriptor(path, flags);
    fn __open64_2(path: *const c_char, flags: c_int) -> c_int,
    else -1 => open_descriptor(path, flags);
    fn openat(directory: c_int, path: *const c_char, flags: c_int; mode: c_uint) -> c_int,
    else -1 => open_descriptor(path, flags);
    fn openat64(directory: c_int, path: *const c_char, flags: c_int; mode: c_uint) -> c_int,
    else -1 => open_descriptor(path, flags);
    fn __openat_2(directory: c_int, path: *const c_char, flags: c_int) -> c_int,
    else -1 => open_descriptor(path, flags);
    fn __openat64_2(directory: c_int, path: *const c_char, flags: c_int) -> c_int,
    else -1 => open_descriptor(path, flags);
    fn fopen(path: *const c_char, mode: *const c_char) -> *mut FILE,
    else null_mut() => open_stream(path, mode);
    fn fopen64(path: *const c_char, mode: *const c_char) -> *mut FILE,
    else null_mut() => open_stream(path, mode);
    fn popen(command: *const c_char, mode: *const c_char) -> *mut FILE,
    else null_mut() => open_pipe(command, mode);
    fn opendir(path: *const c_char) -> *mut DIR,
    else null_mut() => open_directory(path);
    fn readdir(directory: *mut DIR) -> *mut dirent64,
    else null_mut() => listing::read(directory);
    fn readdir64(directory: *mut DIR) -> *mut dirent64,
    else null_mut() => listing::read(directory);
    fn closedir(directory: *mut DIR) -> c_int,
    else -1 => { listing::forget(directory); None };
    fn ioctl(descriptor: c_int, request: c_ulong; argument: *mut c_void) -> c_int,
    else -1 => control(descriptor, request as u32, argument);
}

/// Looks the hidden functions up at load. Later on, `dlsym` could be unsafe (in a signal handler)
/// or visible (it clears `dlerror`).
#[used]
#[unsafe(link_section = ".init_array")]
static LOOK_UP_AT_LOAD: extern "C" fn() = {
    extern "C" fn look_up() {
        for function in hidden::ALL {
            function.get();
        }
        super::mappings::look_up();
    }
    look_up
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_gpus_paths_are_taken() {
        for (path, expected) in [
            (c"/dev/kfd", Some(Path::Kfd)),
            (c"/dev/kfd2", None),
            (c"dev/kfd", None),
            (c"/dev/dri/renderD128", None),
            (c"/dev/dri/renderD249", Some(Path::RenderNode(249))),
            (c"/sys/class/kfd/kfd/topology", Some(Path::Topology(""))),
            (c"/sys/class/kfd/kfd/topology2", None),
            (
                c"/sys/devices/virtual/kfd/kfd/topology/nodes/",
                Some(Path::Topology("nodes")),
            ),
            (c"/sys/\xff", None),
        ] {
            assert_eq!(Path::parse(path), expected, "{path:?}");
        }
    }
}
