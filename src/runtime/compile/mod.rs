//! Run-time compilation and linking.
//!
//! A [`Program`] or a [`Linker`] only collects what it is given. No compiler is opened until one of
//! them is asked for code.

mod comgr;
mod declarations;
mod forward;
mod link;
mod names;
mod options;
mod program;
mod steps;

use std::ffi::CString;

pub use link::{InputKind, LinkOptions, Linker, LogBuffer};
pub use program::{Header, Program};
pub use steps::precompiled_header;

use super::{Result, Runtime, Thread};
use rosehip_code_object::TargetId;

/// What a compiler is asked to do.
struct Job<'a> {
    /// The text, which starts by giving itself the program's name.
    source: &'a [u8],
    headers: &'a [Header],
    expressions: &'a [Vec<u8>],
    options: &'a options::Options,
    /// A target id, or whatever else the options name as the architecture.
    architecture: &'a str,
}

/// What a compiler gives back.
struct Compiled {
    /// Bitcode if the options ask for relocatable code, else a code object.
    image: Vec<u8>,
    /// The symbol of each name expression.
    symbols: Vec<CString>,
}

/// The file name under which a compiler sees every source. Compilers make a file of that name, so
/// it cannot be the program's own.
const SOURCE_FILE: &std::ffi::CStr = c"source.hip";

fn current_target() -> Result<&'static TargetId> {
    let runtime = Runtime::get()?;
    Ok(&Thread::with(|thread| runtime.current_device(thread))
        .properties
        .target)
}

/// `text` up to its first zero, if it has one.
fn c_text(text: impl Into<Vec<u8>>) -> CString {
    let mut text = text.into();
    text.truncate(text.iter().take_while(|&&byte| byte != 0).count());
    CString::new(text).unwrap_or_default()
}

/// Defines a struct of C functions, and `bind`, which looks all of them up.
macro_rules! functions {
    ($api:ident { $(fn $name:ident($($argument:ty),*) $(-> $result:ty)?;)* }) => {
        #[allow(non_snake_case)]
        struct $api {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $api {
            fn bind(library: &hsa_rs::Library) -> std::result::Result<Self, String> {
                let missing = |name| format!("{} has no {name}", library.path().display());
                Ok(Self {$($name: {
                    let address = library.function(concat!(stringify!($name), "\0"));
                    let address = address.map_err(|_| missing(stringify!($name)))?;
                    // SAFETY: this is the function's type in the library's header.
                    unsafe {
                        std::mem::transmute::<
                            *mut std::ffi::c_void,
                            unsafe extern "C" fn($($argument),*) $(-> $result)?,
                        >(address)
                    }
                },)*})
            }
        }
    };
}
use functions;
