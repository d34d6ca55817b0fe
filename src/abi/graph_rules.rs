//! Where the ABIs differ in graphs, and in what a capture forbids.

use super::hipError_t::{self, *};
use super::launch_rules::*;
use super::{
    hipGraphInstantiateFlagAutoFreeOnLaunch as AUTO_FREE,
    hipGraphInstantiateFlagUseNodePriority as NODE_PRIORITY,
};

pub struct GraphRules {
    pub kernel_node: LaunchRules,
    /// Whether `hipGraphGetNodes` lists nodes behind their dependencies, rather than as added.
    pub sorts_nodes: bool,
    /// Whether linear copies and those of variables have node types of their own.
    pub has_types_of_copies: bool,
    /// Whether a copy's direction is checked, and a new linear copy or fill must have a size.
    pub checks_nodes: bool,
    /// Whether an update must keep the shape of a fill of several rows.
    pub keeps_fill_shape: bool,
    /// Whether an update must keep a copy's direction.
    pub checks_updates: bool,
    /// Whether `hipGraphExecNodeSetParams` must keep a direction too.
    pub checks_generic_updates: bool,
    /// Whether a change, or a new driver-style node, may be a shaped copy of no bytes.
    pub takes_empty_shapes: bool,
    /// Whether a linear copy reads back with its size as its pitch, rather than with none.
    pub states_pitch_of_row: bool,
    /// Whether a batch's node needs a context, operations, and no flags.
    pub checks_batches: bool,
    /// Whether a host node that is changed must get data that is not null.
    pub host_node_needs_data: bool,
    /// The same, for the calls that take a node of any type.
    pub generic_host_node_needs_data: bool,
    /// Whether `hipGraphRemoveDependencies` needs its arrays even for no edges.
    pub needs_edge_arrays: bool,
    /// The largest access policy window of a kernel node. It has no effect on any device.
    pub max_window_bytes: usize,
    /// What `hipGraphInstantiateWithFlags` takes.
    pub instantiate_flags: u64,
    /// For a null function in the calls that take a node of any type.
    pub no_generic_function: hipError_t,
    pub bad_stream: hipError_t,
}

pub(super) const GRAPHS_5_2: GraphRules = GraphRules {
    kernel_node: LAUNCH_5,
    sorts_nodes: false,
    has_types_of_copies: true,
    checks_nodes: false,
    keeps_fill_shape: false,
    checks_updates: false,
    checks_generic_updates: false,
    takes_empty_shapes: true,
    states_pitch_of_row: true,
    checks_batches: false,
    host_node_needs_data: true,
    generic_host_node_needs_data: false,
    needs_edge_arrays: true,
    max_window_bytes: 0,
    instantiate_flags: AUTO_FREE,
    no_generic_function: hipErrorInvalidValue,
    bad_stream: hipErrorInvalidValue,
};

pub(super) const GRAPHS_5_7: GraphRules = GraphRules {
    kernel_node: LAUNCH_6,
    sorts_nodes: true,
    has_types_of_copies: false,
    checks_nodes: true,
    keeps_fill_shape: true,
    host_node_needs_data: false,
    needs_edge_arrays: false,
    max_window_bytes: 1023,
    bad_stream: hipErrorContextIsDestroyed,
    ..GRAPHS_5_2
};

pub(super) const GRAPHS_6: GraphRules = GraphRules {
    checks_updates: true,
    max_window_bytes: 0,
    instantiate_flags: AUTO_FREE | NODE_PRIORITY,
    ..GRAPHS_5_7
};

pub(super) const GRAPHS_7: GraphRules = GraphRules {
    kernel_node: LAUNCH_7,
    takes_empty_shapes: false,
    states_pitch_of_row: false,
    checks_batches: true,
    generic_host_node_needs_data: true,
    no_generic_function: hipErrorInvalidDeviceFunction,
    checks_generic_updates: true,
    ..GRAPHS_6
};

/// What keeps the host from asking about an event during a capture.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EventGuard {
    Nothing,
    /// That it was recorded in the capture.
    Captured,
    /// Also the capture modes, if it was recorded on a stream other than the null one.
    ModesForStreams,
    /// Also the capture modes.
    Modes,
}

pub struct CaptureRules {
    /// Whether a call that a capture refuses also invalidates it.
    pub refusal_invalidates: bool,
    pub guards_stream_waits: bool,
    pub guards_device_waits: bool,
    pub guards_unloading: bool,
    /// Whether the modes keep other streams from a pool while a blocking stream captures.
    pub guards_pools: bool,
    pub event_wait: EventGuard,
    pub event_query: EventGuard,
    /// For a guarded event that was recorded in the capture.
    pub captured_event: hipError_t,
    /// Whether synchronous copies and fills are refused during captures that are not global.
    pub every_mode_guards_copies: bool,
    /// Whether `hipMemcpyWithStream` counts as a wait, rather than becoming a node.
    pub guards_copy_with_stream: bool,
    pub guards_peer_copy: bool,
    /// Whether a captured linear copy, or one of a variable, must have a direction that fits.
    pub checks_directions: bool,
    /// Whether a capturing stream refuses to wait for what it did before the capture.
    pub isolates: bool,
    /// Whether asking about the null stream fails while a blocking stream captures.
    pub guards_null_stream_status: bool,
    /// Whether the dependencies of a capture are only updated with known flags.
    pub checks_flags: bool,
    /// Whether `hipStreamEndCapture` needs a place for the graph.
    pub end_needs_result: bool,
    pub end_of_null_stream: hipError_t,
    pub end_of_idle_stream: hipError_t,
    pub null_stream_join: hipError_t,
}

pub(super) const CAPTURES_5_2: CaptureRules = CaptureRules {
    refusal_invalidates: false,
    guards_stream_waits: false,
    guards_device_waits: false,
    guards_unloading: false,
    guards_pools: false,
    event_wait: EventGuard::Nothing,
    event_query: EventGuard::Nothing,
    captured_event: hipErrorStreamCaptureUnsupported,
    every_mode_guards_copies: false,
    guards_copy_with_stream: false,
    guards_peer_copy: true,
    checks_directions: false,
    isolates: false,
    guards_null_stream_status: false,
    checks_flags: false,
    end_needs_result: true,
    end_of_null_stream: hipErrorInvalidValue,
    end_of_idle_stream: hipErrorStreamCaptureUnmatched,
    null_stream_join: hipErrorInvalidValue,
};

pub(super) const CAPTURES_5_7: CaptureRules = CaptureRules {
    guards_stream_waits: true,
    guards_peer_copy: false,
    event_wait: EventGuard::ModesForStreams,
    isolates: true,
    guards_null_stream_status: true,
    checks_flags: true,
    end_of_null_stream: hipErrorIllegalState,
    end_of_idle_stream: hipErrorIllegalState,
    null_stream_join: hipErrorInvalidHandle,
    ..CAPTURES_5_2
};

pub(super) const CAPTURES_6: CaptureRules = CaptureRules {
    refusal_invalidates: true,
    guards_device_waits: true,
    guards_pools: true,
    event_query: EventGuard::Captured,
    captured_event: hipErrorCapturedEvent,
    every_mode_guards_copies: true,
    ..CAPTURES_5_7
};

pub(super) const CAPTURES_7: CaptureRules = CaptureRules {
    guards_unloading: true,
    event_wait: EventGuard::Modes,
    event_query: EventGuard::Modes,
    guards_copy_with_stream: true,
    guards_peer_copy: true,
    checks_directions: true,
    end_needs_result: false,
    null_stream_join: hipErrorStreamCaptureImplicit,
    ..CAPTURES_6
};
