//! Resources of the program that graphs keep alive.

use std::ffi::{c_uint, c_void};

use crate::abi::*;
use crate::api::callback::host_function;
use crate::api::entry::entry;
use crate::api::{check_flags, handle, pointer, required};
use crate::runtime::graph::{Graph, UserObject};
use crate::runtime::{Object, Result, bail};

fn references(count: c_uint) -> Result<u64> {
    if count == 0 || count > i32::MAX as c_uint {
        bail!(hipErrorInvalidValue, "{count} is not a count of references");
    }
    Ok(count.into())
}

/// Makes an object with `count` references. When the last goes, `destructor` gets `data`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipUserObjectCreate(
    object: Option<&mut hipUserObject_t>,
    data: *mut c_void,
    destructor: hipHostFn_t,
    count: c_uint,
    flags: c_uint,
) -> hipError_t {
    entry(
        "hipUserObjectCreate",
        (data, destructor, count, flags),
        |_| {
            let object = required(object)?;
            if flags != hipUserObjectNoDestructorSync {
                bail!(
                    hipErrorInvalidValue,
                    "the flags must be hipUserObjectNoDestructorSync"
                );
            }
            *object = pointer(UserObject::create(
                host_function(destructor, data)?,
                references(count)?,
            )?);
            Ok(())
        },
    )
}

/// Gives the program more references.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipUserObjectRetain(object: hipUserObject_t, count: c_uint) -> hipError_t {
    entry("hipUserObjectRetain", (object, count), |_| {
        UserObject::retain(handle(object), references(count)?)
    })
}

/// Gives up references of the program.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipUserObjectRelease(object: hipUserObject_t, count: c_uint) -> hipError_t {
    entry("hipUserObjectRelease", (object, count), |_| {
        UserObject::release(handle(object), references(count)?)
    })
}

/// Gives a graph references: new ones, or with `hipGraphUserObjectMove` the program's.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphRetainUserObject(
    graph: hipGraph_t,
    object: hipUserObject_t,
    count: c_uint,
    flags: c_uint,
) -> hipError_t {
    entry(
        "hipGraphRetainUserObject",
        (graph, object, count, flags),
        |_| {
            check_flags(flags, hipGraphUserObjectMove)?;
            UserObject::retain_in(
                handle(object),
                &*Graph::get(handle(graph))?,
                references(count)?,
                flags != 0,
            )
        },
    )
}

/// Gives up references of a graph.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphReleaseUserObject(
    graph: hipGraph_t,
    object: hipUserObject_t,
    count: c_uint,
) -> hipError_t {
    entry("hipGraphReleaseUserObject", (graph, object, count), |_| {
        UserObject::release_in(
            handle(object),
            &*Graph::get(handle(graph))?,
            references(count)?,
        )
    })
}
