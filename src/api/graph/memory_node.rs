//! Nodes that allocate and free, and the memory that graphs hold on a device.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;

use super::{Place, Stated, add_with, get_node, stated, strict_node_list};
use crate::abi::{self, *};
use crate::api::access::flags_of;
use crate::api::entry::{Call, entry};
use crate::api::pool::{Field, grants, owner};
use crate::api::{pointer, required};
use crate::runtime::graph::memory::{MemoryNode, Request};
use crate::runtime::graph::{Body, Node, NodeData, NodeKind};
use crate::runtime::{Device, Result, bail};

/// # Safety
/// The lists in `place` and `parameters` must be as long as they say.
pub(super) unsafe fn add_allocation(
    name: &'static str,
    place: Place,
    parameters: Option<&mut hipMemAllocNodeParams>,
) -> hipError_t {
    // SAFETY: the caller's promise.
    unsafe {
        add_with(name, place, |call, graph, dependencies| {
            let parameters = required(parameters)?;
            if parameters.bytesize == 0 {
                bail!(hipErrorInvalidValue, "a node cannot allocate 0 bytes");
            }
            let request = Request {
                device: owner(call, &parameters.poolProps)?,
                len: parameters.bytesize,
                guests: grants(call, parameters.accessDescs, parameters.accessDescCount)?,
            };
            let (node, address) = graph.add_allocation(request, dependencies)?;
            parameters.dptr = pointer(address);
            Node::state(node, Arc::new(Stated(*parameters)))?;
            Ok(node)
        })
    }
}

/// With `is_strict`, an empty list must be null.
///
/// # Safety
/// The list in `place` must be as long as it says.
pub(super) unsafe fn add_free(
    name: &'static str,
    place: Place,
    memory: *mut c_void,
    is_strict: bool,
) -> hipError_t {
    let (_, _, list, count) = place;
    // SAFETY: the caller's promise.
    unsafe {
        add_with(name, place, |_, graph, dependencies| {
            if is_strict {
                strict_node_list(list, count)?;
            }
            graph.add_free(MemoryNode::free_of(memory.addr(), false)?, dependencies)
        })
    }
}

/// Adds a node that allocates, and stores in `parameters` the address that every launch gives.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddMemAllocNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    parameters: Option<&mut hipMemAllocNodeParams>,
) -> hipError_t {
    let place = (node, graph, dependencies, count);
    // SAFETY: the call's contract.
    unsafe { add_allocation("hipGraphAddMemAllocNode", place, parameters) }
}

/// Adds the one node that frees what a node of this graph or of another allocates.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddMemFreeNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    memory: *mut c_void,
) -> hipError_t {
    let place = (node, graph, dependencies, count);
    // SAFETY: the call's contract.
    unsafe { add_free("hipGraphAddMemFreeNode", place, memory, true) }
}

/// Another name of `hipGraphAddMemFreeNode`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDrvGraphAddMemFreeNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    memory: hipDeviceptr_t,
) -> hipError_t {
    let place = (node, graph, dependencies, count);
    // SAFETY: the call's contract.
    unsafe { add_free("hipDrvGraphAddMemFreeNode", place, memory, true) }
}

fn location_of(device: &Device) -> hipMemLocation {
    hipMemLocation {
        r#type: hipMemLocationTypeDevice,
        id: device.index() as c_int,
    }
}

fn allocation_parameters(node: &mut NodeData<'_>) -> Option<hipMemAllocNodeParams> {
    if let Some(given) = stated(node) {
        return Some(given);
    }
    let Body::Memory(MemoryNode::Allocate(allocation)) = &node.spec.body else {
        return None;
    };
    let request = &allocation.request;
    let describe = |&(guest, permission)| hipMemAccessDesc {
        location: location_of(guest),
        flags: flags_of(permission),
    };
    let list = || Box::new(request.guests.iter().map(describe).collect::<Vec<_>>()) as _;
    let list: &Vec<hipMemAccessDesc> = node.lent.get_or_insert_with(list).downcast_ref()?;
    Some(hipMemAllocNodeParams {
        poolProps: hipMemPoolProps {
            allocType: hipMemAllocationTypePinned,
            handleTypes: hipMemHandleTypeNone,
            location: location_of(request.device),
            win32SecurityAttributes: ptr::null_mut(),
            maxSize: 0,
            reserved: [0; _],
        },
        accessDescs: list.first().map_or(ptr::null(), |_| list.as_ptr()),
        accessDescCount: list.len(),
        bytesize: request.len,
        dptr: pointer(allocation.address),
    })
}

/// The list of access in the result is the one that the program gave; a captured node has its own.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphMemAllocNodeGetParams(
    node: hipGraphNode_t,
    parameters: Option<&mut hipMemAllocNodeParams>,
) -> hipError_t {
    get_node(
        "hipGraphMemAllocNodeGetParams",
        (node, NodeKind::Allocate),
        parameters,
        allocation_parameters,
    )
}

/// The address that a node frees.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphMemFreeNodeGetParams(
    node: hipGraphNode_t,
    memory: Option<&mut *mut c_void>,
) -> hipError_t {
    get_node(
        "hipGraphMemFreeNodeGetParams",
        (node, NodeKind::Free),
        memory,
        |node| match &node.spec.body {
            Body::Memory(free) => Some(pointer(free.address())),
            _ => None,
        },
    )
}

fn with_field(
    call: Call<'_>,
    (device, attribute): (c_int, hipGraphMemAttributeType),
    use_it: impl FnOnce(Field<'_>) -> Result<()>,
) -> Result<()> {
    let device = call.runtime.device(device)?;
    let (ledger, pool) = (&device.graph_ledger, device.graph_pool());
    match attribute {
        abi::hipGraphMemAttrUsedMemCurrent => ledger.with_used(|used| use_it(Field::Now(used))),
        abi::hipGraphMemAttrUsedMemHigh => ledger.with_used(|used| use_it(Field::High(used))),
        abi::hipGraphMemAttrReservedMemCurrent => {
            pool.with_attributes(|all| use_it(Field::Now(&mut all.reserved)))
        }
        abi::hipGraphMemAttrReservedMemHigh => {
            pool.with_attributes(|all| use_it(Field::High(&mut all.reserved)))
        }
        other => bail!(hipErrorInvalidValue, "graphs have no attribute {other}"),
    }
}

/// Stores 64 bits: what launches have allocated on a device, or what graphs hold there.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDeviceGetGraphMemAttribute(
    device: c_int,
    attribute: hipGraphMemAttributeType,
    value: *mut c_void,
) -> hipError_t {
    let which = (device, attribute);
    entry("hipDeviceGetGraphMemAttribute", which, |call| {
        // SAFETY: the call's contract.
        with_field(call, which, |field| unsafe { field.get(value) })
    })
}

/// Sets a high mark to 0.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDeviceSetGraphMemAttribute(
    device: c_int,
    attribute: hipGraphMemAttributeType,
    value: *mut c_void,
) -> hipError_t {
    let which = (device, attribute);
    entry("hipDeviceSetGraphMemAttribute", which, |call| {
        // SAFETY: the call's contract.
        with_field(call, which, |field| unsafe { field.set(value) })
    })
}

/// Gives back the idle memory of graphs that have been destroyed.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGraphMemTrim(device: c_int) -> hipError_t {
    entry("hipDeviceGraphMemTrim", device, |call| {
        call.runtime.device(device)?.graph_pool().trim(0);
        Ok(())
    })
}
