//! The calls by which a tracer registers. They need no GPU, and leave the last error alone.

use std::ffi::c_void;
use std::ptr::null_mut;

use super::code_of;
use super::entry::guarded;
use crate::abi::hipError_t;
use crate::runtime::error;
use crate::trace::older::{
    self, Callback, DataFunction, IdFunction, PhaseFunction, RecordFunction,
};
use crate::trace::{self, Hook};

/// Makes `hook` the tracer; null removes it.
#[unsafe(no_mangle)]
unsafe extern "C" fn hipRegisterTracerCallback(hook: Option<Hook>) {
    let _ = guarded("hipRegisterTracerCallback", hook, || {
        // SAFETY: the call's contract.
        unsafe { trace::register(hook) };
        Ok(())
    });
}

/// Runs `set`, which gives whether a call has that id.
fn set_for_call(name: &'static str, id: u32, set: impl FnOnce() -> bool) -> hipError_t {
    let unknown = || error!(hipErrorInvalidValue, "no call has the id {id}");
    let outcome = guarded(name, id, || set().then_some(()).ok_or_else(unknown));
    code_of(outcome)
}

/// Has `function` hear of each entry into the call `id`, and each exit.
#[unsafe(no_mangle)]
unsafe extern "C" fn hipRegisterApiCallback(
    id: u32,
    function: Option<PhaseFunction>,
    argument: *mut c_void,
) -> hipError_t {
    // SAFETY: the call's contract.
    let callback = unsafe { Callback::new(function, argument) };
    set_for_call("hipRegisterApiCallback", id, || {
        older::set_phase_callback(id, callback)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipRemoveApiCallback(id: u32) -> hipError_t {
    set_for_call("hipRemoveApiCallback", id, || {
        older::set_phase_callback(id, None)
    })
}

/// Has `function` lend the memory in which each call `id` is described, and take it back.
#[unsafe(no_mangle)]
unsafe extern "C" fn hipRegisterActivityCallback(
    id: u32,
    function: Option<DataFunction>,
    argument: *mut c_void,
) -> hipError_t {
    // SAFETY: the call's contract.
    let callback = unsafe { Callback::new(function, argument) };
    set_for_call("hipRegisterActivityCallback", id, || {
        older::set_data_callback(id, callback)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipRemoveActivityCallback(id: u32) -> hipError_t {
    set_for_call("hipRemoveActivityCallback", id, || {
        older::set_data_callback(id, None)
    })
}

/// Says who hears the id of a record when its work is submitted, and who gets the record.
#[unsafe(no_mangle)]
unsafe extern "C" fn hipInitActivityCallback(
    on_id: Option<IdFunction>,
    on_record: Option<RecordFunction>,
    argument: *mut c_void,
) {
    let _ = guarded("hipInitActivityCallback", (on_id, on_record), || {
        // SAFETY: the call's contract.
        unsafe {
            older::set_record_callbacks(
                Callback::new(on_id, null_mut()),
                Callback::new(on_record, argument),
            );
        }
        Ok(())
    });
}

/// Turns records of one class of work on or off. Gives whether there is such a class.
#[unsafe(no_mangle)]
extern "C" fn hipEnableActivityCallback(operation: u32, enable: bool) -> bool {
    guarded("hipEnableActivityCallback", (operation, enable), || {
        Ok(older::enable_records(operation, enable))
    }) == Ok(true)
}
