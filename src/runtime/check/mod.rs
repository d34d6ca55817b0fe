//! What the runtime tells the checker of `rosehip check`, if the process has one.
//!
//! Without one, each hook is a load and a branch. Commands need none of their own, since a checker
//! makes every stream [watched](super::Stream::is_watched).

mod host_frees;
mod memory;
mod order;
mod quarantine;
mod work;

use std::ffi::c_void;

use crossbeam::atomic::AtomicCell;
use rosehip_check_interface::{LookUp, SYMBOL, Table, VERSION};

pub(super) use memory::{
    block_entered, block_left, code_loaded, code_unloading, giving_back, padded, sharing,
};
pub(super) use order::{Awaited, Lane, Moment, Name, forget, waiting};
pub(super) use quarantine::{empty_quarantine, hold_back, is_held_back};
pub(super) use work::{copy, submit};

use super::Error;
use crate::abi::hipError_t;
use crate::linkage;

static TABLE: AtomicCell<Option<&'static Table>> = AtomicCell::new(None);

/// Before the runtime has any device.
pub(super) fn look_up() {
    // SAFETY: a symbol of that name is a `LookUp`.
    let look_up = linkage::global_symbol(SYMBOL)
        .map(|symbol| unsafe { std::mem::transmute::<*mut c_void, LookUp>(symbol.as_ptr()) });
    TABLE.store(look_up.and_then(|look_up| look_up(VERSION)));
}

#[inline(always)]
pub(super) fn is_on() -> bool {
    TABLE.load().is_some()
}

/// Whether it matters to a checker which launches are ordered behind each other.
pub(super) fn judges_races() -> bool {
    TABLE.load().is_some_and(|table| (table.judges_races)())
}

/// Runs `hook` if there is a checker, out of the caller's way.
#[inline(always)]
fn tell(hook: impl FnOnce(&'static Table)) {
    #[cold]
    #[inline(never)]
    fn run(table: &'static Table, hook: impl FnOnce(&'static Table)) {
        hook(table);
    }
    if let Some(table) = TABLE.load() {
        run(table, hook);
    }
}

/// The call `name` is about to return `error`. The answer to a poll is no failure.
pub fn call_failed(name: &str, error: &Error) {
    tell(|table| {
        if let (code, Some(cause)) = (error.code, error.cause()) {
            let description = format!("{name} returned {code:?}: {cause}");
            (table.failed)(code as u32, description.as_str().into());
        }
    });
}

/// The program has asked for the thread's last error, and gets `code`.
#[inline(always)]
pub fn error_read(code: hipError_t) {
    if code != hipError_t::hipSuccess {
        tell(move |table| (table.error_read)(code as u32));
    }
}
