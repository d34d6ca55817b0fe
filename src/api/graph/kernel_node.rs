//! Kernel nodes.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use zerocopy::IntoBytes;

use super::{Spec, add_node, get_node, set_node, spec_of, stated, with_stated};
use crate::abi::hipLaunchAttributeID::*;
use crate::abi::{self, *};
use crate::api::entry::{Call, entry, shortcut};
use crate::api::launch::{by_either, extra_for};
use crate::api::stream::{HIGHEST_PRIORITY, LOWEST_PRIORITY};
use crate::api::{given, handle, pointer, required};
use crate::queue::UncheckedPointers;
use crate::runtime::graph::{
    Body, ExecutableGraph, KernelAttributes, Node, NodeData, NodeKind, StatedSize,
};
use crate::runtime::kernel::Grid;
use crate::runtime::{Command, Kernel, Launch, Object, Result, bail};

/// Has `use_it` take the launch that `parameters` describe.
///
/// # Safety
/// The arguments in `parameters` must be as for `hipModuleLaunchKernel`.
#[inline(always)]
unsafe fn with_launch<R>(
    call: Call<'_>,
    parameters: &hipKernelNodeParams,
    use_it: impl FnOnce(Launch<'_>) -> Result<R>,
) -> Result<R> {
    let function = handle(parameters.func);
    if function == 0 {
        bail!(hipErrorInvalidValue, "the function is null");
    }
    let device = if Kernel::is_kind_of(function) {
        Kernel::get(function)?.device()
    } else {
        call.device()
    };
    let kernel = Kernel::resolve(call.thread, function, device)?;
    let (grid, block) = (
        Grid::Blocks(parameters.gridDim.into()),
        parameters.blockDim.into(),
    );
    let shape = kernel.shape(grid, block, parameters.sharedMemBytes as usize, || {
        &abi::rules().graphs.kernel_node
    })?;
    // SAFETY: the caller's promise.
    let arguments = unsafe { by_either(&kernel, parameters.kernelParams, parameters.extra) }?;
    use_it(Launch::new(function, &kernel, shape, arguments))
}

/// # Safety
/// As for [`with_launch`].
pub(super) unsafe fn spec(
    call: Call<'_>,
    parameters: Option<&hipKernelNodeParams>,
) -> Result<Spec> {
    let parameters = given(parameters)?;
    let keep = |launch: Launch<'_>| Ok(spec_of(Command::Launch(launch)));
    // SAFETY: the caller's promise.
    let spec = unsafe { with_launch(call, parameters, keep) }?;
    Ok(match parameters.extra.is_null() {
        true => spec,
        false => with_stated(spec, InOneBuffer),
    })
}

/// Says that the program gave the arguments by `extra`.
#[derive(Clone, Copy)]
struct InOneBuffer;

/// A copy of a node's arguments for the program to read and change. Programs keep its pointers and
/// pass them in again and again, so it stays in place for as long as it is large enough.
#[derive(Default)]
struct LentArguments {
    /// In units that are aligned for any value.
    values: Vec<u128>,
    pointers: Vec<usize>,
    size: usize,
    extra: [usize; 5],
}

fn read(node: &mut NodeData<'_>) -> Option<hipKernelNodeParams> {
    let Body::Command(Command::Launch(launch)) = &node.spec.body else {
        return None;
    };
    let is_in_one_buffer = stated::<InOneBuffer>(node).is_some();
    let lent = node
        .lent
        .get_or_insert_with(|| Box::new(LentArguments::default()));
    let LentArguments {
        values,
        pointers,
        size,
        extra,
    } = lent.downcast_mut()?;
    let packed = launch.packed_arguments();
    values.resize(packed.len().div_ceil(size_of::<u128>()), 0);
    values.as_mut_bytes()[..packed.len()].copy_from_slice(&packed);
    pointers.clear();
    pointers.extend(
        launch
            .kernel
            .layout
            .arguments()
            .iter()
            .map(|bytes| values.as_ptr().addr() + bytes.start),
    );
    *size = packed.len();
    *extra = extra_for(values.as_ptr().cast(), size).map(|word| word.expose_provenance());
    Some(hipKernelNodeParams {
        func: pointer(launch.function),
        gridDim: launch.shape.blocks().into(),
        blockDim: launch.shape.group.map(u32::from).into(),
        sharedMemBytes: launch.shape.dynamic_lds,
        kernelParams: if pointers.is_empty() || is_in_one_buffer {
            ptr::null_mut()
        } else {
            pointers.as_mut_ptr().cast::<*mut c_void>()
        },
        extra: if is_in_one_buffer {
            extra.as_mut_ptr().cast()
        } else {
            ptr::null_mut()
        },
    })
}

/// Adds a kernel node, with its own copy of the arguments.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphAddKernelNode(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    parameters: Option<&hipKernelNodeParams>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        add_node(
            "hipGraphAddKernelNode",
            (node, graph, dependencies, count),
            |call| spec(call, parameters),
        )
    }
}

/// Changes a kernel node.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphKernelNodeSetParams(
    node: hipGraphNode_t,
    parameters: Option<&hipKernelNodeParams>,
) -> hipError_t {
    // SAFETY: the call's contract.
    unsafe {
        set_node("hipGraphKernelNodeSetParams", node, |call| {
            spec(call, parameters)
        })
    }
}

/// Changes a kernel node for the later launches of an executable graph.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphExecKernelNodeSetParams(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    parameters: Option<&hipKernelNodeParams>,
) -> hipError_t {
    shortcut(
        #[inline(always)]
        |call| {
            let parameters = parameters.filter(|parameters| parameters.extra.is_null())?;
            let executable = ExecutableGraph::recall(call.thread, handle(executable))?;
            let size = || StatedSize {
                blocks: parameters.gridDim.into(),
                block: parameters.blockDim.into(),
                dynamic_lds: parameters.sharedMemBytes,
            };
            let kernel = || Kernel::meaning(call.thread, handle(parameters.func));
            // SAFETY: the call's contract.
            let arguments = unsafe { UncheckedPointers::new(parameters.kernelParams.cast()) };
            executable.set_arguments(handle(node), kernel, size, arguments)
        },
    )
    .or_else(move || {
        entry(
            "hipGraphExecKernelNodeSetParams",
            (executable, node),
            |call| {
                let executable = ExecutableGraph::resolve(call.thread, handle(executable))?;
                let parameters = given(parameters)?;
                let kernel = Kernel::meaning(call.thread, handle(parameters.func));
                let set = |launch: Launch<'_>| executable.set_launch(handle(node), kernel, &launch);
                // SAFETY: the call's contract.
                unsafe { with_launch(call, parameters, set) }
            },
        )
    })
}

/// A kernel node's parameters. The arguments belong to the node.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphKernelNodeGetParams(
    node: hipGraphNode_t,
    parameters: Option<&mut hipKernelNodeParams>,
) -> hipError_t {
    get_node(
        "hipGraphKernelNodeGetParams",
        (node, NodeKind::Kernel),
        parameters,
        read,
    )
}

fn with_attributes<R>(
    node: hipGraphNode_t,
    use_them: impl FnOnce(&mut KernelAttributes) -> Result<R>,
) -> Result<R> {
    Node::with(handle(node), |node| {
        node.spec.body.check_kind(NodeKind::Kernel)?;
        use_them(node.attributes())
    })
}

/// Sets a kernel node's access policy, priority, or whether it is cooperative.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphKernelNodeSetAttribute(
    node: hipGraphNode_t,
    attribute: MaybeUninit<hipLaunchAttributeID>,
    value: Option<&hipLaunchAttributeValue>,
) -> hipError_t {
    const PERSISTING: u32 = 2;
    let number = abi::raw(attribute);
    entry("hipGraphKernelNodeSetAttribute", (node, number), |_| {
        let value = given(value)?;
        with_attributes(node, |all| {
            // SAFETY: the attribute says which member the program has set.
            unsafe {
                match hipLaunchAttributeID::from_repr(number) {
                    Some(hipLaunchAttributeCooperative) => all.cooperative = value.cooperative,
                    Some(hipLaunchAttributePriority)
                        if (HIGHEST_PRIORITY..=LOWEST_PRIORITY).contains(&value.priority) =>
                    {
                        all.priority = value.priority;
                    }
                    Some(hipLaunchAttributeAccessPolicyWindow)
                        if let window = value.accessPolicyWindow
                            && (0.0..=1.0).contains(&window.hitRatio)
                            && window.missProp != PERSISTING
                            && window.num_bytes <= abi::rules().graphs.max_window_bytes
                            && (window.num_bytes == 0 || window.hitRatio > 0.0) =>
                    {
                        (all.window_base, all.window_bytes) =
                            (window.base_ptr.addr(), window.num_bytes);
                        (all.hit, all.hit_ratio, all.miss) =
                            (window.hitProp, window.hitRatio, window.missProp);
                    }
                    _ => bail!(
                        hipErrorInvalidValue,
                        "a kernel node cannot have this as attribute {number}"
                    ),
                }
            }
            all.in_use = number;
            Ok(())
        })
    })
}

/// Reads the attribute that was set last, or any if none was.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphKernelNodeGetAttribute(
    node: hipGraphNode_t,
    attribute: MaybeUninit<hipLaunchAttributeID>,
    value: Option<&mut hipLaunchAttributeValue>,
) -> hipError_t {
    let number = abi::raw(attribute);
    entry("hipGraphKernelNodeGetAttribute", (node, number), |_| {
        let (value, all) = (required(value)?, with_attributes(node, |all| Ok(*all))?);
        if ![0, number].contains(&all.in_use) {
            bail!(
                hipErrorInvalidValue,
                "only attribute {}, which was set last, can be read",
                all.in_use
            );
        }
        match hipLaunchAttributeID::from_repr(number) {
            Some(hipLaunchAttributeCooperative) => value.cooperative = all.cooperative,
            Some(hipLaunchAttributePriority) => value.priority = all.priority,
            Some(hipLaunchAttributeAccessPolicyWindow) => {
                value.accessPolicyWindow = hipAccessPolicyWindow {
                    base_ptr: pointer(all.window_base),
                    hitProp: all.hit,
                    hitRatio: all.hit_ratio,
                    missProp: all.miss,
                    num_bytes: all.window_bytes,
                };
            }
            _ => bail!(
                hipErrorInvalidValue,
                "kernel nodes have no attribute {number}"
            ),
        }
        Ok(())
    })
}

/// Gives one kernel node the attributes of another.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGraphKernelNodeCopyAttributes(
    from: hipGraphNode_t,
    to: hipGraphNode_t,
) -> hipError_t {
    entry("hipGraphKernelNodeCopyAttributes", (from, to), |_| {
        let copied = with_attributes(from, |all| Ok(*all))?;
        with_attributes(to, |all| {
            if ![0, copied.in_use].contains(&all.in_use) {
                bail!(
                    hipErrorInvalidContext,
                    "the nodes have different attributes in use"
                );
            }
            *all = copied;
            Ok(())
        })
    })
}
