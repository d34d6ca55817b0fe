//! The handle tables of `src/runtime`, and the threads' caches of them.

#[path = "../../../src/runtime/cache.rs"]
pub mod cache;
#[path = "../../../src/runtime/handle.rs"]
pub mod handle;
pub mod memory;

use handle::Object;

pub struct Device;

#[derive(Debug, PartialEq, Eq)]
pub struct Error;

pub type Result<T> = std::result::Result<T, Error>;

macro_rules! error {
    ($($ignored:tt)+) => {
        $crate::runtime::Error
    };
}

macro_rules! bail {
    ($($ignored:tt)+) => {
        return Err($crate::runtime::Error)
    };
}

use {bail, error};

mod check {
    pub fn block_entered<Block>(_: &Block) {}
    pub fn block_left<Block, Backing>(_: &Block, _: &Backing) {}
}

mod thread {
    pub fn clean_up_at_exit() {}
}
