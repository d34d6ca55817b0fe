//! The names that exist, so that libraries load, and are not implemented.

use std::sync::Once;

use super::entry::entry_without_gpu;
use crate::abi::hipError_t;
use crate::runtime::bail;

/// Says once, whatever the log level short of `off`, that `name` is not implemented.
fn refuse(name: &'static str, said: &Once) -> hipError_t {
    entry_without_gpu(name, (), |_| {
        crate::log::init();
        said.call_once(|| tracing::error!("{name} is not implemented"));
        bail!(hipErrorNotSupported, "not implemented")
    })
}

/// Defines `$name`. Its arguments do not matter, since the caller removes them.
macro_rules! unsupported {
    ($name:ident) => {
        #[traced(unknown_arguments)]
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> hipError_t {
            static SAID: Once = Once::new();
            refuse(stringify!($name), &SAID)
        }
    };
}

// AMD's dispatch table has entries for these, but its library exports neither.
unsupported!(hipExtHostAlloc);
unsupported!(hipExternalMemoryGetMappedMipmappedArray);

include!(concat!(env!("OUT_DIR"), "/unsupported.rs"));
