//! The dynamic loader's view of the process.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};

use crate::{Error, Result};

/// A counted reference to a shared object.
pub struct Library(NonNull<c_void>);

impl Library {
    /// Loads `name` for good, or gives the loader's reason.
    pub fn open(name: &Path) -> std::result::Result<Self, String> {
        // ROCr opens its own plug-ins, and tools look it up, through the global scope.
        Self::dlopen(
            name,
            libc::RTLD_LAZY | libc::RTLD_GLOBAL | libc::RTLD_NODELETE,
        )
    }

    /// As [`Self::open`], but no other object can bind to its symbols.
    pub fn open_privately(name: &Path) -> std::result::Result<Self, String> {
        Self::dlopen(name, libc::RTLD_LAZY | libc::RTLD_NODELETE)
    }

    /// Finds `name` only if it is in the process already. The empty name is the program. During
    /// the start of a process, this runs the object's constructors if they are still to come.
    pub fn already_loaded(name: &Path) -> Option<Self> {
        Self::dlopen(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD).ok()
    }

    fn dlopen(name: &Path, flags: c_int) -> std::result::Result<Self, String> {
        let name = CString::new(name.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: `name` is a C string.
        let handle = unsafe { libc::dlopen(name.as_ptr(), flags) };
        NonNull::new(handle).map(Self).ok_or_else(|| {
            // SAFETY: `dlerror` gives null or a C string that lives until this thread's next call.
            unsafe { path_at(libc::dlerror()) }.display().to_string()
        })
    }

    /// The address of the function whose name, with its terminating zero, is `name`.
    pub fn function(&self, name: &'static str) -> Result<*mut c_void> {
        let symbol = CStr::from_bytes_with_nul(name.as_bytes()).expect("names end in a zero");
        // SAFETY: the handle is open and `symbol` is a C string.
        let address = unsafe { libc::dlsym(self.0.as_ptr(), symbol.as_ptr()) };
        if address.is_null() {
            let (path, symbol) = (self.path(), symbol.to_string_lossy());
            return Err(Error::NotLoaded(format!(
                "{} has no {symbol}",
                path.display()
            )));
        }
        Ok(address)
    }

    /// The file that the loader mapped.
    pub fn path(&self) -> PathBuf {
        let mut map: *const LinkMap = ptr::null();
        // SAFETY: the request writes one pointer, to a map that lives as long as the handle.
        unsafe {
            libc::dlinfo(
                self.0.as_ptr(),
                libc::RTLD_DI_LINKMAP,
                (&raw mut map).cast(),
            );
            map.as_ref()
                .map(|map| path_at(map.name))
                .unwrap_or_default()
        }
    }

    /// The folders in which the loader looks for what this object needs, in order.
    pub fn search_path(&self) -> Vec<PathBuf> {
        // SAFETY: the handle is open.
        unsafe { search_path(self.0.as_ptr()) }
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and nothing taken from it outlives it unless `open` pinned it.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}

/// The public head of `struct link_map`.
#[repr(C)]
struct LinkMap {
    base: usize,
    name: *const c_char,
    dynamic: *const c_void,
    next: *mut LinkMap,
}

/// An object in the process, which stays loaded while it is visited.
pub struct Object(*mut LinkMap);

impl Object {
    /// Empty for the program.
    pub fn path(&self) -> PathBuf {
        // SAFETY: the object is loaded.
        unsafe { path_at((*self.0).name) }
    }

    /// The folders in which the loader looks for what this object needs, in order.
    pub fn search_path(&self) -> Vec<PathBuf> {
        // SAFETY: the object is loaded, and in glibc its map is its handle.
        unsafe { search_path(self.0.cast()) }
    }
}

/// Shows `visit` all objects in the process, the program first. None is opened, so no constructor
/// runs early. `visit` must not load or unload any.
pub fn visit_objects(mut visit: impl FnMut(&Object)) {
    struct Walk<'a> {
        next: *mut LinkMap,
        visit: &'a mut dyn FnMut(&Object),
    }
    unsafe extern "C" fn walk(_: *mut libc::dl_phdr_info, _: usize, walk: *mut c_void) -> c_int {
        // SAFETY: `walk` is the one below, and no object comes or goes during this callback.
        unsafe {
            let Walk { next, visit } = &mut *walk.cast();
            while !next.is_null() {
                visit(&Object(*next));
                *next = (**next).next;
            }
        }
        1
    }
    let Some(program) = Library::already_loaded("".as_ref()) else {
        return;
    };
    let mut state = Walk {
        next: program.0.as_ptr().cast(),
        visit: &mut visit,
    };
    // SAFETY: `state` outlives the iteration.
    unsafe { libc::dl_iterate_phdr(Some(walk), (&raw mut state).cast()) };
}

/// # Safety
/// `handle` must be that of an object which stays loaded.
unsafe fn search_path(handle: *mut c_void) -> Vec<PathBuf> {
    // `Dl_serinfo` is a size and a count, then a name and flags for each folder: two words each.
    let request = |request, words: &mut [usize]| {
        // SAFETY: `words` has the size that the request needs, as the first one reports.
        unsafe { libc::dlinfo(handle, request, words.as_mut_ptr().cast()) == 0 }
    };
    let mut words = vec![0; 4];
    if !request(libc::RTLD_DI_SERINFOSIZE, &mut words) {
        return Vec::new();
    }
    words.resize(words[0].div_ceil(size_of::<usize>()).max(4), 0);
    if !request(libc::RTLD_DI_SERINFO, &mut words) {
        return Vec::new();
    }
    let entries = words[2..].chunks_exact(2).take(words[1] as u32 as usize);
    // SAFETY: each name points to a C string inside `words`.
    entries
        .map(|entry| unsafe { path_at(entry[0] as *const c_char) })
        .collect()
}

/// # Safety
/// `name` must be null or a C string.
unsafe fn path_at(name: *const c_char) -> PathBuf {
    if name.is_null() {
        return PathBuf::new();
    }
    // SAFETY: the caller's promise.
    OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()).into()
}
