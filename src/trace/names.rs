//! The names of kernels that tracers have been told of. They are kept for good, so that a record
//! need not keep its kernel loaded.

use std::collections::BTreeSet;
use std::ffi::CStr;

use crate::lock::Mutex;

/// Equal names give the same address.
pub fn lasting_name(name: &CStr) -> &'static CStr {
    static NAMES: Mutex<BTreeSet<&CStr>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock();
    names.get(name).copied().unwrap_or_else(|| {
        let lasting = &*Box::leak(name.into());
        names.insert(lasting);
        lasting
    })
}
