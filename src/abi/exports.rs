//! The names that this library exports, from `exports.txt`.

use std::ffi::c_void;

struct Export {
    name: &'static str,
    /// Bit N is set if ABI N has the name.
    abis: u8,
    /// Only its address is used, so its type does not matter.
    function: unsafe extern "C" fn(),
}

/// Sorted by name.
static EXPORTS: &[Export] = include!(concat!(env!("OUT_DIR"), "/exports.rs"));

/// The function that this ABI exports as `name`.
pub fn address(name: &[u8]) -> Option<*mut c_void> {
    let index = EXPORTS.binary_search_by_key(&name, |export| export.name.as_bytes());
    let export = &EXPORTS[index.ok()?];
    (export.abis >> super::number() & 1 != 0).then_some(export.function as *mut c_void)
}
