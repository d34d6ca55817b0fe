//! The names that exist, so that libraries load, and are not implemented.

use std::ffi::{c_char, c_uint};
use std::sync::Once;

use super::entry::entry_without_gpu;
use super::store_if_wanted;
use crate::abi::hipError_t;
use crate::runtime::bail;
use crate::trace::Traced;

/// Says once, whatever the log level short of `off`, that `name` is not implemented.
fn refuse(name: &'static str, said: &Once) -> hipError_t {
    let _traced = Traced::enter(name, &[]);
    entry_without_gpu(name, (), |_| {
        crate::log::init();
        said.call_once(|| tracing::error!("{name} is not implemented"));
        bail!(hipErrorNotSupported, "not implemented")
    })
}

/// Defines `$name`, whose result is `$convert` of the error. Its arguments do not matter, since
/// the caller removes them.
macro_rules! unsupported {
    ($name:ident, $result:ty, $convert:expr) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> $result {
            static SAID: Once = Once::new();
            $convert(refuse(stringify!($name), &SAID))
        }
    };
}

fn hip_result(error: hipError_t) -> hipError_t {
    error
}

/// hiprtc has no code for "not supported".
fn hiprtc_result(_: hipError_t) -> u32 {
    const HIPRTC_ERROR_INTERNAL_ERROR: u32 = 11;
    HIPRTC_ERROR_INTERNAL_ERROR
}

/// The precompiled header for run-time compilation. It has no way to fail but to be empty.
#[unsafe(no_mangle)]
extern "C" fn __hipGetPCH(header: Option<&mut *const c_char>, size: Option<&mut c_uint>) {
    static SAID: Once = Once::new();
    store_if_wanted(header, std::ptr::null());
    store_if_wanted(size, 0);
    refuse("__hipGetPCH", &SAID);
}

include!(concat!(env!("OUT_DIR"), "/unsupported.rs"));
