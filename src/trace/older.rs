//! The protocol of HIP 5.2, in which a tracer registers callbacks call by call. While it has any,
//! an adapter is the hook.

use std::ffi::{c_int, c_void};
use std::ptr::{fn_addr_eq, null_mut};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::activity::Record;
use super::frame::{Frame, Head};
use super::hook::{self, ACCEPT, CALL_DOMAIN, DECLINE, Hook, WORK_DOMAIN, as_tracer};
use crate::lock::RwLock;

/// Hears of a call's entry and exit.
pub type PhaseFunction =
    unsafe extern "C" fn(domain: u32, id: u32, data: *mut Head, argument: *mut c_void);
/// Called first, with no argument, to lend a `hip_api_data_t`; and last, with its argument.
pub type DataFunction = unsafe extern "C" fn(
    id: u32,
    record: *mut Record,
    data: *mut Head,
    argument: *mut c_void,
) -> *mut Head;
/// Hears, inside a call, the id that a record of its work will have.
pub type IdFunction = unsafe extern "C" fn(id: u64);
/// Gets a record of finished work.
pub type RecordFunction =
    unsafe extern "C" fn(operation: u32, record: *mut Record, argument: *mut c_void);

/// The highest id that tracers of this protocol know.
const LAST_CALL: usize = 333;
/// The size of the arguments in their `hip_api_data_t`.
const ARGUMENTS_SIZE: usize = 816;
const PHASE_EXIT: u32 = 1;

/// A function of the tracer, with the argument that it wants back.
#[derive(Clone, Copy)]
pub struct Callback<F> {
    function: F,
    argument: usize,
}

impl<F> Callback<F> {
    /// # Safety
    /// `function` must follow the protocol, on any thread.
    pub unsafe fn new(function: Option<F>, argument: *mut c_void) -> Option<Self> {
        let argument = argument.expose_provenance();
        function.map(|function| Self { function, argument })
    }

    fn argument(&self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.argument)
    }
}

#[derive(Clone, Copy)]
struct CallCallbacks {
    phase: Option<Callback<PhaseFunction>>,
    data: Option<Callback<DataFunction>>,
}

impl CallCallbacks {
    const NONE: Self = Self {
        phase: None,
        data: None,
    };

    fn any(&self) -> bool {
        self.phase.is_some() || self.data.is_some()
    }
}

struct Table {
    /// By id, from 1.
    calls: [CallCallbacks; LAST_CALL],
    /// By [`super::Operation`].
    operations: [bool; 3],
    id: Option<Callback<IdFunction>>,
    record: Option<Callback<RecordFunction>>,
}

/// Never held while the tracer runs, since a callback may change it.
static TABLE: RwLock<Table> = RwLock::new(Table {
    calls: [CallCallbacks::NONE; LAST_CALL],
    operations: [false; 3],
    id: None,
    record: None,
});

/// The one address by which the adapter is known.
static ADAPTER: Hook = adapter;

fn call_index(id: u32) -> usize {
    (id as usize).wrapping_sub(1)
}

/// Makes a change that `adds` something or takes it away. Gives whether `change` found its place.
fn update(adds: bool, change: impl FnOnce(&mut Table) -> Option<()>) -> bool {
    let mut table = TABLE.write();
    if change(&mut table).is_none() {
        return false;
    }
    if adds {
        // SAFETY: the adapter follows the protocol.
        unsafe { hook::register(Some(ADAPTER)) };
    } else if !table.operations.contains(&true) && !table.calls.iter().any(CallCallbacks::any) {
        hook::withdraw(ADAPTER);
    }
    true
}

/// Gives false if no call has that id.
pub fn set_phase_callback(id: u32, callback: Option<Callback<PhaseFunction>>) -> bool {
    update(callback.is_some(), |table| {
        table.calls.get_mut(call_index(id))?.phase = callback;
        Some(())
    })
}

/// Gives false if no call has that id.
pub fn set_data_callback(id: u32, callback: Option<Callback<DataFunction>>) -> bool {
    update(callback.is_some(), |table| {
        table.calls.get_mut(call_index(id))?.data = callback;
        Some(())
    })
}

/// Gives false if there is no such operation.
pub fn enable_records(operation: u32, enable: bool) -> bool {
    update(enable, |table| {
        *table.operations.get_mut(operation as usize)? = enable;
        Some(())
    })
}

pub fn set_record_callbacks(
    id: Option<Callback<IdFunction>>,
    record: Option<Callback<RecordFunction>>,
) {
    let mut table = TABLE.write();
    (table.id, table.record) = (id, record);
}

#[inline]
pub(super) fn is_adapter(hook: Hook) -> bool {
    fn_addr_eq(hook, ADAPTER)
}

fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// Each record has an id of its own, which the tracer ties to the call that it hears it in.
pub(super) fn announce_record() -> u64 {
    let (id, callback) = (next_id(), TABLE.read().id);
    if let Some(callback) = callback {
        // SAFETY: the promise of `Callback::new`.
        as_tracer(|| unsafe { (callback.function)(id) });
    }
    id
}

/// A record that was announced is delivered even if the tracer has asked for no more.
pub(super) fn deliver(operation: u32, record: &mut Record) {
    let callback = TABLE.read().record;
    if let Some(callback) = callback {
        // SAFETY: the promise of `Callback::new`.
        as_tracer(|| unsafe { (callback.function)(operation, record, callback.argument()) });
    }
}

unsafe extern "C" fn adapter(domain: u32, operation: u32, data: *mut c_void) -> c_int {
    let is_wanted = match (domain, Frame::from_data(data)) {
        // SAFETY: in this domain the data is a live frame.
        (CALL_DOMAIN, Some(frame)) => unsafe { accept(operation, frame) }.is_some(),
        (WORK_DOMAIN, None) => TABLE.read().operations.get(operation as usize) == Some(&true),
        _ => false,
    };
    if is_wanted { ACCEPT } else { DECLINE }
}

/// A call in progress. It keeps the callbacks that it began with, so that each entry has its exit.
struct OpenCall {
    callbacks: CallCallbacks,
    /// What the tracer lent, or else the frame's own.
    data: *mut Head,
}

impl OpenCall {
    /// # Safety
    /// The call must not have ended.
    unsafe fn tell_phase(&self, id: u32) {
        if let Some(callback) = self.callbacks.phase {
            // SAFETY: the promise of `Callback::new`.
            unsafe { (callback.function)(CALL_DOMAIN, id, self.data, callback.argument()) };
        }
    }
}

/// # Safety
/// `frame` must be live.
unsafe fn accept(id: u32, frame: Frame) -> Option<()> {
    let callbacks = TABLE.read().calls.get(call_index(id)).copied();
    let callbacks = callbacks.filter(CallCallbacks::any)?;
    // SAFETY: the caller's promise, and that of `Callback::new`.
    unsafe {
        let data = match callbacks.data {
            Some(callback) => (callback.function)(id, null_mut(), null_mut(), null_mut()),
            None => {
                (*frame.head()).correlation_id = next_id();
                frame.head()
            }
        };
        if data.is_null() {
            return None;
        }
        let tail = &mut *frame.tail();
        tail.state = Box::into_raw(Box::new(OpenCall { callbacks, data })).cast();
        tail.enter = Some(enter);
        tail.exit = Some(exit);
    }
    Some(())
}

unsafe extern "C" fn enter(id: u32, frame: Frame) {
    // SAFETY: `accept` set the state. Both the frame and the data have arguments after their heads.
    unsafe {
        let call = &*(*frame.tail()).state.cast::<OpenCall>();
        let arguments = |head: *mut Head| head.add(1).cast::<u8>();
        arguments(frame.head()).copy_to(arguments(call.data), ARGUMENTS_SIZE);
        call.tell_phase(id);
    }
}

unsafe extern "C" fn exit(id: u32, frame: Frame) {
    // SAFETY: `accept` set the state, and this is its last use. The data is lent until the last
    // callback.
    unsafe {
        let call = Box::from_raw((*frame.tail()).state.cast::<OpenCall>());
        (*call.data).phase = PHASE_EXIT;
        call.tell_phase(id);
        if let Some(callback) = call.callbacks.data {
            (callback.function)(id, null_mut(), null_mut(), callback.argument());
        }
    }
}
