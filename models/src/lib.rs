//! The runtime's own files, each in its place among stand-ins for what it uses. `tests/` has the
//! models that drive them.

// A stand-in has only what its users need, and a model uses only a part of each file.
#![allow(unused, clippy::new_without_default, clippy::missing_safety_doc)]

extern crate self as hsa_rs;
extern crate self as parking_lot;

#[path = "../../src/brief_lock.rs"]
pub mod brief_lock;
#[path = "../../src/lock/mod.rs"]
pub mod lock;
#[path = "../../src/prefetch.rs"]
mod prefetch;
#[path = "../../src/seldom.rs"]
pub mod seldom;

mod locks;
pub mod queue;
mod rocr;
pub mod runtime;

pub use locks::*;
pub use rocr::*;

mod abi {
    #[allow(non_camel_case_types)]
    pub enum hipError_t {
        hipErrorInvalidHandle,
    }
}

mod foreign {
    pub const PAGE_BYTES: usize = 4 << 10;
}

mod nap {
    use std::time::Duration;

    pub fn nap(_waited: Duration, _shortest: Duration) {
        loom::thread::yield_now();
    }
}
