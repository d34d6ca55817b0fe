//! Host stacks. Taking one is cheap; finding the files of its frames waits until it is reported.

use std::ffi::{CStr, c_int, c_void};
use std::sync::{Arc, OnceLock};
use std::{env, slice};

use crate::finding::Frame;

const MOST_FRAMES: usize = 64;
/// The libraries whose frames are on top of every stack.
const OWN_LIBRARIES: [&str; 2] = ["librosehip-softgpu.so", "libamdhip64.so"];

/// The path of the runtime, if its file has none of those names. Wheels rename what they bundle.
static RENAMED_RUNTIME: OnceLock<String> = OnceLock::new();

/// Takes the library that has called this one for the runtime.
pub fn note_runtime() {
    let stack = Stack::capture();
    let mut files = stack.all_frames().map(|frame| frame.object);
    let own = files.next();
    if let Some(caller) = files.find(|file| Some(file) != own.as_ref())
        && !is_own(&caller)
        && env::current_exe().is_ok_and(|program| program != *caller)
    {
        let _ = RENAMED_RUNTIME.set(caller);
    }
}

fn is_own(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    OWN_LIBRARIES.iter().any(|own| name.starts_with(own))
        || RENAMED_RUNTIME.get().is_some_and(|runtime| runtime == path)
}

/// Return addresses, innermost first.
#[derive(Clone, Debug, Default)]
pub struct Stack(Arc<[usize]>);

impl Stack {
    pub fn capture() -> Self {
        let mut addresses = [std::ptr::null_mut(); MOST_FRAMES];
        // SAFETY: it writes at most as many addresses as it is told.
        let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), MOST_FRAMES as c_int) };
        let addresses = addresses.iter().take(count as usize);
        Self(addresses.map(|address| address.addr()).collect())
    }

    /// From the program's call on.
    pub fn frames(&self) -> Vec<Frame> {
        let frames = self.all_frames();
        frames.skip_while(|frame| is_own(&frame.object)).collect()
    }

    fn all_frames(&self) -> impl Iterator<Item = Frame> {
        self.0.iter().filter_map(|&address| frame_at(address))
    }
}

/// Not with `dladdr`, whose lock a library's constructor holds while it may wait for a kernel.
fn frame_at(address: usize) -> Option<Frame> {
    type Search = (u64, Option<Frame>);

    unsafe extern "C" fn visit(
        file: *mut libc::dl_phdr_info,
        _: usize,
        data: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes a loaded file, and passes on the search that it was given.
        let (file, headers, name, (address, found)) = unsafe {
            let file = &*file;
            let headers = slice::from_raw_parts(file.dlpi_phdr, file.dlpi_phnum.into());
            let name = CStr::from_ptr(file.dlpi_name);
            (file, headers, name, &mut *data.cast::<Search>())
        };
        let offset = address.wrapping_sub(file.dlpi_addr);
        let holds = |header: &libc::Elf64_Phdr| {
            header.p_type == libc::PT_LOAD && offset.wrapping_sub(header.p_vaddr) < header.p_memsz
        };
        if headers.iter().any(holds) {
            let path = match name.is_empty() {
                true => env::current_exe(),
                false => std::path::absolute(&*name.to_string_lossy()),
            };
            *found = Some(Frame {
                object: path.unwrap_or_default().to_string_lossy().into_owned(),
                offset,
                source: Vec::new(),
            });
        }
        found.is_some().into()
    }

    let mut search: Search = (address as u64, None);
    // SAFETY: `visit` gets the type that it expects, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}
