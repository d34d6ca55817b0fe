//! rocprofiler-register, the library that passes dispatch tables on to rocprofv3 and its kin.

use std::env;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::NonNull;
use std::sync::atomic::AtomicPtr;

use crate::abi::Release;
use crate::linkage::global_symbol;

const FILE_NAMES: [&str; 2] = ["librocprofiler-register.so.0", "librocprofiler-register.so"];
const FUNCTION: &CStr = c"rocprofiler_register_library_api_table";

/// The signs by which the registrar itself knows that there is a profiler, or may be one later.
const PROFILER_FUNCTION: &CStr = c"rocprofiler_configure";
const PROFILER_VARIABLES: [&str; 4] = [
    "ROCP_TOOL_LIBRARIES",
    "ROCP_TOOL_ATTACH",
    "ROCPROFILER_REGISTER_LIBRARY",
    "ROCPROFILER_REGISTER_FORCE_LOAD",
];

const SUCCESS: c_int = 0;
const NO_TOOLS: c_int = 1;

#[repr(transparent)]
pub struct Registrar(
    unsafe extern "C" fn(
        name: *const c_char,
        version_function: extern "C" fn() -> u32,
        version: u32,
        tables: *mut *const AtomicPtr<c_void>,
        table_count: u64,
        id: *mut u64,
    ) -> c_int,
);

impl Registrar {
    /// The one in the process. To keep the start short, it is loaded only for a profiler.
    pub fn find() -> Option<Self> {
        // AMD's builds of ROCr bring it with them.
        hsa_rs::Runtime::load_early();
        let function = global_symbol(FUNCTION).or_else(|| is_profiler_in_sight().then(load)?)?;
        // SAFETY: this is the function's type in `rocprofiler-register.h`.
        Some(unsafe { std::mem::transmute::<NonNull<c_void>, Self>(function) })
    }

    pub fn register(&self, name: &CStr, table: &'static [AtomicPtr<c_void>]) {
        let (mut table, mut id) = (table.as_ptr(), 0);
        // SAFETY: the table has AMD's layout, lasts for good, and may be written to.
        let status = unsafe { self.0(name.as_ptr(), version, version(), &mut table, 1, &mut id) };
        crate::log::init();
        match status {
            SUCCESS => tracing::info!("a profiler has the dispatch table {name:?}"),
            NO_TOOLS => {}
            _ => tracing::warn!("rocprofiler-register refuses the table {name:?}: status {status}"),
        }
    }
}

/// In its secure mode, the registrar checks that this function lies in a `libamdhip64`.
extern "C" fn version() -> u32 {
    Release::current().number_for_profilers()
}

fn is_profiler_in_sight() -> bool {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    PROFILER_VARIABLES.iter().any(is_set) || global_symbol(PROFILER_FUNCTION).is_some()
}

fn load() -> Option<NonNull<c_void>> {
    let function = hsa_rs::open_companion(&FILE_NAMES).and_then(|library| {
        let name = str::from_utf8(FUNCTION.to_bytes_with_nul()).unwrap_or_default();
        library.function(name).map_err(|error| error.to_string())
    });
    let function = function.inspect_err(|reason| {
        crate::log::init();
        tracing::warn!("the profiler will see no HIP calls: {reason}");
    });
    NonNull::new(function.ok()?)
}
