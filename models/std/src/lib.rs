//! The standard library, with loom's atomics in place of its own. The models depend on this under
//! the name `std`, so the runtime's files need no change.

mod atomic;
pub mod execution;

pub use std::*;

pub mod hint {
    pub use loom::hint::spin_loop;
}

pub mod sync {
    pub use std::sync::*;

    pub mod atomic {
        pub use crate::atomic::*;
    }
}
