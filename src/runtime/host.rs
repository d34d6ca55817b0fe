//! The commands that a host thread carries out, between a stream's earlier and later work, and those
//! that the runtime makes for itself.

use std::ffi::c_void;

use super::copy::{self, Return};
use super::error::patiently;
use super::memory::prefetch::Prefetch;
use super::{Command, Device, Result, Runtime, Stream, activity};
use crate::abi::{hipError_t, hipHostFn_t, hipStreamCallback_t};

/// A function of the program, with the address that it is to get, or a request to the driver.
#[derive(Clone, Copy)]
pub enum HostCall {
    Function {
        function: hipHostFn_t,
        data: usize,
    },
    /// It is told its stream's handle and how the work before it went.
    Callback {
        function: hipStreamCallback_t,
        stream: u64,
        data: usize,
    },
    Prefetch(Prefetch),
}

impl HostCall {
    /// Only a callback can be told of a failure, so only a callback runs after one.
    pub(super) fn call(self, status: hipError_t) {
        crate::lock::check_none_held();
        // SAFETY: the program gave the function, to be called with these values.
        unsafe {
            match self {
                Self::Function {
                    function: Some(function),
                    data,
                } if status == hipError_t::hipSuccess => {
                    function(data as *mut c_void);
                }
                Self::Callback {
                    function: Some(function),
                    stream,
                    data,
                } => {
                    function(stream as _, status, data as *mut c_void);
                }
                Self::Prefetch(prefetch) if status == hipError_t::hipSuccess => prefetch.run(),
                _ => {}
            }
        }
    }
}

/// Does `command` for a stream of `device`, whose earlier work ended with `before`.
pub(super) fn run(device: &'static Device, command: Command<'_>, before: Result<()>) -> Result<()> {
    if let Command::Host(call) = command {
        call.call(
            before
                .as_ref()
                .map_or_else(|error| error.code, |()| hipError_t::hipSuccess),
        );
        return before;
    }
    before?;
    patiently(|| run_aside(device, command.to_kept()))
}

/// Does a command that the program has not asked for, and waits for it. No tracer or checker hears of it.
pub(super) fn run_own(device: &'static Device, command: Command<'_>) -> Result<()> {
    let stream = Stream::internal(device);
    activity::untraced(|| stream.submit(command))?;
    stream.synchronize()
}

/// Does `command` on a stream of the runtime's own, and waits for it.
fn run_aside(device: &'static Device, command: Command<'_>) -> Result<()> {
    let (runtime, stream) = (
        Runtime::get()?,
        Stream::internal(command.home().unwrap_or(device)),
    );
    match command {
        Command::Value(operation) if operation.is_wait() => {
            return operation.wait(runtime, &stream);
        }
        Command::Copy(job) => {
            // SAFETY: the program keeps the ends of a graph's copy valid while the graph runs.
            unsafe { copy::run(runtime, &stream, job, Return::Early) }?
        }
        _ => stream.submit(command)?,
    }
    stream.synchronize()
}
