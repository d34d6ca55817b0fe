//! Compilation by AMD's libhiprtc, where the machine has this ABI's.
//!
//! It is always told the architecture, so it never looks for a HIP runtime. Its functions are
//! taken from its own handle, since the process's names for them are ours.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use super::comgr::Comgr;
use super::{Compiled, Job, SOURCE_FILE, c_text, declarations, functions, names};
use crate::runtime::{Result, bail};
use crate::{abi, environment};

type Handle = *mut c_void;
type Texts = *const *const c_char;
type Status = u32;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> Status;
type GetBytes = unsafe extern "C" fn(Handle, *mut u8) -> Status;

functions!(Api {
    fn hiprtcCreateProgram(*mut Handle, *const c_char, *const c_char, c_int, Texts, Texts) -> Status;
    fn hiprtcDestroyProgram(*mut Handle) -> Status;
    fn hiprtcAddNameExpression(Handle, *const c_char) -> Status;
    fn hiprtcCompileProgram(Handle, c_int, Texts) -> Status;
    fn hiprtcGetLoweredName(Handle, *const c_char, *mut *const c_char) -> Status;
    fn hiprtcGetProgramLogSize(Handle, *mut usize) -> Status;
    fn hiprtcGetProgramLog(Handle, *mut u8) -> Status;
    fn hiprtcGetCodeSize(Handle, *mut usize) -> Status;
    fn hiprtcGetCode(Handle, *mut u8) -> Status;
    fn hiprtcGetBitcodeSize(Handle, *mut usize) -> Status;
    fn hiprtcGetBitcode(Handle, *mut u8) -> Status;
});

pub struct Libhiprtc(Api);

/// A program of AMD's library.
struct Foreign<'a>(&'a Api, Handle);

impl Drop for Foreign<'_> {
    fn drop(&mut self) {
        // SAFETY: the program is live, and this is its only owner.
        unsafe { (self.0.hiprtcDestroyProgram)(&raw mut self.1) };
    }
}

impl Foreign<'_> {
    /// # Safety
    /// `get_size` must give the size of what `get` writes.
    unsafe fn bytes(&self, get_size: GetSize, get: GetBytes) -> Result<Vec<u8>> {
        let mut len = 0;
        // SAFETY: the program is live; the caller's promise. Some releases add a zero to a log.
        unsafe {
            check(get_size(self.1, &raw mut len))?;
            let mut bytes = vec![0; len + 1];
            check(get(self.1, bytes.as_mut_ptr()))?;
            bytes.pop();
            Ok(bytes)
        }
    }
}

fn check(status: Status) -> Result<()> {
    if status != 0 {
        let name = abi::names::hiprtc_result_name(status).to_string_lossy();
        bail!(hipErrorInvalidSource, "libhiprtc gave {name}");
    }
    Ok(())
}

fn pointers<'a>(texts: impl IntoIterator<Item = &'a CString>) -> Vec<*const c_char> {
    texts.into_iter().map(|text| text.as_ptr()).collect()
}

/// The source, and the name to ask for in place of each expression. AMD's library pastes a name
/// into a string literal and cuts casts apart, so such a one goes in as a macro.
fn with_plain_names(job: &Job<'_>) -> (CString, Vec<CString>) {
    let mut source = job.source.to_vec();
    let plain = job
        .expressions
        .iter()
        .enumerate()
        .map(|(index, expression)| {
            if !expression.iter().any(|byte| b"\"\\\r\n)".contains(byte)) {
                return c_text(&expression[..]);
            }
            c_text(names::alias(index, expression, &mut source))
        });
    let plain = plain.collect();
    (c_text(source), plain)
}

impl Libhiprtc {
    /// Opens the library on first use, unless a setting asks for comgr.
    pub fn get() -> Option<&'static Self> {
        static LIBRARY: OnceLock<Option<Libhiprtc>> = OnceLock::new();
        let is_comgr = |text: &str| match text {
            "comgr" => Some(true),
            "auto" => Some(false),
            _ => None,
        };
        let open = || {
            if environment::read("ROSEHIP_HIPRTC", "auto or comgr", is_comgr) == Some(true)
                || declarations::chosen_folder().is_some()
            {
                return None;
            }
            let name = format!("libhiprtc.so.{}", abi::number());
            let library = hsa_rs::open_companion(&[&name]).ok()?;
            let api = Api::bind(&library).ok()?;
            tracing::info!("using libhiprtc from {}", library.path().display());
            Some(Self(api))
        };
        LIBRARY.get_or_init(open).as_ref()
    }

    pub fn compile(&self, job: &Job<'_>, log: &mut Vec<u8>) -> Result<Compiled> {
        // AMD's library corrupts its heap over an architecture that comgr does not know.
        Comgr::get()?.check_architecture(job.architecture)?;
        let api = &self.0;
        let (source, expressions) = with_plain_names(job);
        let texts: Vec<_> = job.headers.iter().map(|it| c_text(&*it.text)).collect();
        let texts = pointers(&texts);
        let names = pointers(job.headers.iter().map(|header| &header.name));
        let architecture = c_text(format!("--offload-arch={}", job.architecture));
        let mut options = pointers([&architecture].into_iter().chain(&job.options.for_clang));
        if job.options.without_declarations {
            options.push(c"--hiprtc-no-builtin-header".as_ptr());
        }

        let mut handle = ptr::null_mut();
        // SAFETY: the lists have the lengths given, all strings outlive the program, and each pair
        // of functions belongs together.
        unsafe {
            check((api.hiprtcCreateProgram)(
                &raw mut handle,
                source.as_ptr(),
                SOURCE_FILE.as_ptr(),
                texts.len() as c_int,
                texts.as_ptr(),
                names.as_ptr(),
            ))?;
            let program = Foreign(api, handle);
            for expression in &expressions {
                check((api.hiprtcAddNameExpression)(handle, expression.as_ptr()))?;
            }
            let status =
                (api.hiprtcCompileProgram)(handle, options.len() as c_int, options.as_ptr());
            let said = program.bytes(api.hiprtcGetProgramLogSize, api.hiprtcGetProgramLog)?;
            log.extend(said.into_iter().filter(|&byte| byte != 0));
            check(status)?;

            let symbol = |expression: &CString| {
                let mut name = ptr::null();
                let status = (api.hiprtcGetLoweredName)(handle, expression.as_ptr(), &raw mut name);
                check(status).map(|()| CStr::from_ptr(name).into())
            };
            Ok(Compiled {
                symbols: expressions.iter().map(symbol).collect::<Result<_>>()?,
                image: if job.options.relocatable {
                    program.bytes(api.hiprtcGetBitcodeSize, api.hiprtcGetBitcode)?
                } else {
                    program.bytes(api.hiprtcGetCodeSize, api.hiprtcGetCode)?
                },
            })
        }
    }
}
