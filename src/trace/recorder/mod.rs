//! The tracer behind `rosehip trace`: a hook like any other, which writes what it hears to logs.

mod keys;
mod log;
mod threads;

use std::ffi::{c_int, c_void};
use std::io::{self, ErrorKind};
use std::ptr::fn_addr_eq;
use std::sync::OnceLock;

use rosehip_trace_log::{Clock, FOLDER_VARIABLE, Folder};

use super::activity::{Operation, Record};
use super::dispatch::Calls;
use super::frame::Frame;
use super::hook::{self, ACCEPT, CALL_DOMAIN, DECLINE, Hook};
use log::Log;
use threads::with_log;

struct Recorder {
    folder: Folder,
    clock: Clock,
}

static RECORDER: OnceLock<Recorder> = OnceLock::new();

/// The one address by which the hook is known.
static HOOK: Hook = hook;

/// Starts to record, in a process that runs under `rosehip trace`.
pub fn start_if_asked() {
    let Some(path) = std::env::var_os(FOLDER_VARIABLE).filter(|path| !path.is_empty()) else {
        return;
    };
    // SAFETY: `getauxval` has no preconditions.
    let is_privileged = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    let recorder = Recorder {
        folder: Folder::at(path.into()),
        clock: Clock::fastest(),
    };
    if !is_privileged && RECORDER.set(recorder).is_ok() {
        threads::start();
        // SAFETY: the hook follows the protocol.
        unsafe { hook::register_for(Some(HOOK), Calls::OfProgram) };
    }
}

pub(super) fn is_recorder(hook: Hook) -> bool {
    fn_addr_eq(hook, HOOK)
}

/// Tells the command that this process's records end here, or else the user.
#[cold]
pub(super) fn note_loss(reason: std::fmt::Arguments<'_>) {
    let reason = format!("process {} {reason}", std::process::id());
    let noted = RECORDER.get().map(|it| it.folder.note_loss(&reason));
    // The folder goes when the program ends, which one of its children may outlive.
    if noted.is_some_and(|noted| noted.is_err_and(|error| error.kind() != ErrorKind::NotFound)) {
        crate::log::write_line(format_args!("the trace is incomplete: {reason}"));
    }
}

#[cold]
fn give_up(error: &io::Error) {
    hook::withdraw(HOOK);
    note_loss(format_args!("could not write its records: {error}"));
}

unsafe extern "C" fn hook(domain: u32, operation: u32, data: *mut c_void) -> c_int {
    let is_wanted = match (domain, Frame::from_data(data)) {
        (CALL_DOMAIN, Some(frame)) => with_log(|log| log.enter(operation))
            // SAFETY: in this domain the data is a live frame.
            .map(|correlation| unsafe {
                (*frame.head()).correlation_id = correlation;
                (*frame.tail()).exit = Some(exit);
            })
            .is_some(),
        (_, None) => operation != Operation::Barrier as u32,
        // SAFETY: in the other domain the data is a record.
        (_, Some(_)) => with_log(|log| log.work(unsafe { &*data.cast::<Record>() })).is_some(),
    };
    if is_wanted { ACCEPT } else { DECLINE }
}

extern "C" fn exit(_: u32, _: Frame) {
    with_log(Log::exit);
}
