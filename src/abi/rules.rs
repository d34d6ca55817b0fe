//! Where the ABIs behave differently: each follows AMD's library of its number.

use std::ffi::CStr;

use super::Release;
use super::graph_rules::*;
use super::hipError_t::{self, *};
use super::image_rules::*;
use super::launch_rules::*;
use super::memory_rules::*;
use super::memory_type::*;

/// The values of `hipMemoryType`.
pub struct MemoryTypes {
    /// `None` where asking about such memory is an error.
    pub unregistered: Option<u32>,
    pub host: u32,
    pub device: u32,
    pub managed: u32,
    pub array: u32,
    pub unified: u32,
}

pub struct VirtualMemoryRules {
    /// Whether the device's attributes admit to it.
    pub is_announced: bool,
    /// Whether `hipMemAllocationProp` has its fields in HIP 5.2's order.
    pub has_early_layout: bool,
    pub has_host_and_uncached: bool,
    /// Whether a range given to `hipMemSetAccess` has to end where a mapping does.
    pub checks_access_size: bool,
    /// Whether `hipMemSetAccess` reads the type of a location, rather than taking it for a device.
    pub checks_access_location: bool,
    pub bad_reservation: hipError_t,
    pub no_device: hipError_t,
}

const VIRTUAL_MEMORY_6: VirtualMemoryRules = VirtualMemoryRules {
    is_announced: true,
    has_early_layout: false,
    has_host_and_uncached: false,
    checks_access_size: false,
    checks_access_location: false,
    bad_reservation: hipErrorOutOfMemory,
    no_device: hipErrorInvalidValue,
};

pub struct PoolRules {
    pub bad_stream: hipError_t,
    pub bad_device: hipError_t,
    /// For a grant of access to a device that is not there.
    pub bad_guest: hipError_t,
    /// Whether a list of grants may be no longer than that of the devices.
    pub counts_grants: bool,
    /// Whether exporting and importing a pool need a type of handle, and flags of 0.
    pub checks_sharing: bool,
    /// Whether `hipFree` waits for the device before it frees a pool's memory.
    pub free_waits: bool,
    /// Whether a size of 0 gives null, rather than an error.
    pub allocates_nothing: bool,
    pub frees_null: bool,
    /// Whether a pool's properties have `maxSize`.
    pub has_limit: bool,
    pub refuses_changes_in_capture: bool,
}

pub struct Rules {
    /// Whether `hipGetLastError` gives the last failure, rather than the last call's outcome.
    pub keeps_last_error: bool,
    pub aborts_on_fault: bool,
    /// The first number that is no `hipLimit_t`, rather than an unsupported one.
    pub limits_end: usize,
    pub has_scratch_limits: bool,
    /// What `hipLimitStackSize` is rounded up to.
    pub stack_granule: usize,
    /// `hipLimitMallocHeapSize` until it is set; `None` for all of the device's memory.
    pub first_heap_limit: Option<usize>,
    /// Whether `hipGetErrorString` gives a text, rather than the error's name.
    pub describes_errors: bool,
    /// Whether flags that make no sense, and a symbol on the wrong side of a copy, are refused.
    pub checks_flags: bool,
    /// Whether a linear copy refuses an unknown direction.
    pub checks_copy_kind: bool,
    /// Whether a `hipPitchedPtr` of a copy may leave its pitch to the width.
    pub takes_zero_pitch: bool,
    pub waits_for_peer_copy: bool,
    /// Whether a name that does not fit its buffer is cut short, rather than refused.
    pub truncates_names: bool,
    /// Whether it is an error that a PCI address was cut short.
    pub needs_room_for_address: bool,
    /// Whether `hipCtxCreate` sets the device's flags.
    pub context_sets_flags: bool,
    /// Whether `hipStreamWaitEvent` knows `hipEventWaitExternal`.
    pub has_external_wait: bool,
    /// Whether `hipDeviceGetByPCIBusId` needs the function of an address, rather than ignoring it.
    pub reads_pci_function: bool,
    pub null_has_attributes: bool,
    pub virtual_memory: VirtualMemoryRules,
    pub launch: LaunchRules,
    pub module_launch: ModuleLaunchRules,
    pub cooperative: CooperativeRules,
    pub functions: FunctionRules,
    pub malformed_extra: hipError_t,
    pub null_function: hipError_t,
    pub null_module: hipError_t,
    /// Whether `hiprtcLinkDestroy` takes null, and does nothing.
    pub destroys_null_link: bool,
    /// For the empty name of a module's kernel or variable.
    pub empty_name: hipError_t,
    pub module_is_no_file: hipError_t,
    pub bad_module_image: hipError_t,
    pub empty_module_file: hipError_t,
    pub wait_on_bad_stream: hipError_t,
    /// The flags that events may have besides those that all ABIs know.
    pub later_event_flags: u32,
    /// What `hipIpcOpenMemHandle` takes: the value that the headers give to its one flag.
    pub ipc_flag: u32,
    pub opens_own_memory: bool,
    pub memory_without_handle: hipError_t,
    pub close_without_open: hipError_t,
    pub takes_empty_batch: bool,
    /// The number of the first `hipGraphNodeType`.
    pub first_node_type: usize,
    /// Whether the driver-style calls for fill nodes take a `hipMemsetParams`.
    pub has_one_fill_layout: bool,
    pub no_address_range: hipError_t,
    pub null_device_result: hipError_t,
    pub memory_types: MemoryTypes,
    pub graphs: GraphRules,
    pub captures: CaptureRules,
    pub pools: PoolRules,
    pub memory: MemoryRules,
    pub images: ImageRules,
    /// The most blocks that the properties give for a grid's second and third axes.
    pub max_grid_rows: i32,
    /// Whether the properties count all of a processor's registers and blocks, rather than 256
    /// registers a lane and only blocks of the largest size.
    pub counts_whole_processor: bool,
    /// The errors that have no name yet.
    pub unnamed_errors: &'static [hipError_t],
    pub unknown_command: &'static CStr,
}

const HIP_5_2: Rules = Rules {
    keeps_last_error: false,
    aborts_on_fault: true,
    limits_end: usize::MAX,
    has_scratch_limits: false,
    stack_granule: 16,
    first_heap_limit: None,
    describes_errors: false,
    checks_flags: false,
    checks_copy_kind: false,
    takes_zero_pitch: true,
    waits_for_peer_copy: true,
    truncates_names: false,
    needs_room_for_address: false,
    context_sets_flags: false,
    has_external_wait: false,
    reads_pci_function: false,
    null_has_attributes: false,
    virtual_memory: VirtualMemoryRules {
        has_early_layout: true,
        ..VIRTUAL_MEMORY_6
    },
    graphs: GRAPHS_5_2,
    captures: CAPTURES_5_2,
    memory: MEMORY_5_2,
    images: IMAGES_5_2,
    launch: LAUNCH_5,
    module_launch: MODULE_LAUNCH_5_2,
    cooperative: COOPERATIVE_5_2,
    functions: FUNCTIONS_5_2,
    malformed_extra: hipErrorNotInitialized,
    null_function: hipErrorInvalidImage,
    null_module: hipErrorNotFound,
    destroys_null_link: false,
    empty_name: hipErrorNotFound,
    module_is_no_file: hipErrorInvalidKernelFile,
    bad_module_image: hipErrorInvalidKernelFile,
    empty_module_file: hipErrorInvalidKernelFile,
    wait_on_bad_stream: hipErrorContextIsDestroyed,
    later_event_flags: 0,
    ipc_flag: 0,
    opens_own_memory: true,
    memory_without_handle: hipErrorInvalidDevicePointer,
    close_without_open: hipErrorInvalidHandle,
    takes_empty_batch: true,
    first_node_type: 1,
    has_one_fill_layout: false,
    no_address_range: hipErrorInvalidDevicePointer,
    null_device_result: hipErrorInvalidDevice,
    memory_types: MemoryTypes {
        unregistered: None,
        host: hipMemoryTypeHost_hip5,
        device: hipMemoryTypeDevice_hip5,
        managed: hipMemoryTypeHost_hip5,
        array: hipMemoryTypeArray_hip5,
        unified: hipMemoryTypeUnified_hip5,
    },
    pools: PoolRules {
        bad_stream: hipErrorInvalidValue,
        bad_device: hipErrorInvalidValue,
        bad_guest: hipErrorInvalidDevice,
        counts_grants: true,
        checks_sharing: true,
        free_waits: true,
        allocates_nothing: false,
        frees_null: false,
        has_limit: false,
        refuses_changes_in_capture: false,
    },
    max_grid_rows: i32::MAX,
    counts_whole_processor: false,
    unnamed_errors: &[hipErrorInvalidChannelDescriptor, hipErrorInvalidTexture],
    unknown_command: c"Unknown command type",
};

const HIP_5_7: Rules = Rules {
    describes_errors: true,
    limits_end: 3,
    stack_granule: 1,
    takes_zero_pitch: false,
    waits_for_peer_copy: false,
    later_event_flags: super::hipEventDisableSystemFence,
    opens_own_memory: false,
    memory_without_handle: hipErrorInvalidValue,
    close_without_open: hipErrorInvalidValue,
    first_node_type: 0,
    checks_flags: true,
    truncates_names: true,
    needs_room_for_address: true,
    virtual_memory: VirtualMemoryRules {
        is_announced: false,
        ..VIRTUAL_MEMORY_6
    },
    graphs: GRAPHS_5_7,
    captures: CAPTURES_5_7,
    memory: MEMORY_5_7,
    images: IMAGES_5_7,
    launch: LAUNCH_5_7,
    module_launch: MODULE_LAUNCH_5_7,
    cooperative: COOPERATIVE_5_7,
    functions: FUNCTIONS_5_7,
    malformed_extra: hipErrorInvalidValue,
    null_function: hipErrorInvalidHandle,
    null_module: hipErrorInvalidHandle,
    destroys_null_link: true,
    empty_name: hipErrorInvalidValue,
    empty_module_file: hipErrorInvalidImage,
    wait_on_bad_stream: hipErrorInvalidHandle,
    no_address_range: hipErrorNotFound,
    null_device_result: hipErrorInvalidValue,
    memory_types: MemoryTypes {
        managed: hipMemoryTypeManaged_hip5,
        ..HIP_5_2.memory_types
    },
    pools: PoolRules {
        bad_device: hipErrorInvalidDevice,
        bad_guest: hipErrorInvalidValue,
        counts_grants: false,
        checks_sharing: false,
        allocates_nothing: true,
        ..HIP_5_2.pools
    },
    max_grid_rows: 1 << 16,
    unknown_command: c"Unknown command kind",
    ..HIP_5_2
};

const ABI_6: Rules = Rules {
    ipc_flag: super::hipIpcMemLazyEnablePeerAccess,
    stack_granule: 16,
    first_heap_limit: Some(8 << 20),
    checks_copy_kind: true,
    context_sets_flags: true,
    has_external_wait: true,
    reads_pci_function: true,
    destroys_null_link: false,
    launch: LAUNCH_6,
    module_is_no_file: hipErrorInvalidValue,
    module_launch: MODULE_LAUNCH_6,
    cooperative: COOPERATIVE_6,
    bad_module_image: hipErrorInvalidImage,
    empty_module_file: hipErrorInvalidValue,
    virtual_memory: VIRTUAL_MEMORY_6,
    graphs: GRAPHS_6,
    captures: CAPTURES_6,
    memory: MEMORY_6,
    images: IMAGES_6,
    functions: FUNCTIONS_6,
    memory_types: MemoryTypes {
        unregistered: Some(hipMemoryTypeUnregistered),
        host: hipMemoryTypeHost,
        device: hipMemoryTypeDevice,
        managed: hipMemoryTypeManaged,
        array: hipMemoryTypeArray,
        unified: hipMemoryTypeUnified,
    },
    pools: PoolRules {
        bad_stream: hipErrorInvalidHandle,
        bad_guest: hipErrorInvalidDevice,
        counts_grants: true,
        checks_sharing: true,
        has_limit: true,
        ..HIP_5_7.pools
    },
    ..HIP_5_7
};

const ABI_7: Rules = Rules {
    keeps_last_error: true,
    aborts_on_fault: false,
    limits_end: 0x1003,
    has_scratch_limits: true,
    null_has_attributes: true,
    virtual_memory: VirtualMemoryRules {
        has_host_and_uncached: true,
        checks_access_size: true,
        checks_access_location: true,
        bad_reservation: hipErrorInvalidValue,
        no_device: hipErrorInvalidDevice,
        ..VIRTUAL_MEMORY_6
    },
    graphs: GRAPHS_7,
    captures: CAPTURES_7,
    memory: MEMORY_7,
    images: IMAGES_7,
    launch: LAUNCH_7,
    module_launch: MODULE_LAUNCH_7,
    cooperative: COOPERATIVE_7,
    functions: FUNCTIONS_7,
    empty_module_file: hipErrorInvalidImage,
    wait_on_bad_stream: hipErrorContextIsDestroyed,
    takes_empty_batch: false,
    has_one_fill_layout: true,
    pools: PoolRules {
        bad_stream: hipErrorContextIsDestroyed,
        free_waits: false,
        frees_null: true,
        refuses_changes_in_capture: true,
        ..ABI_6.pools
    },
    takes_zero_pitch: true,
    unnamed_errors: &[],
    counts_whole_processor: true,
    ..ABI_6
};

/// This library's rules.
#[inline]
pub fn rules() -> &'static Rules {
    match super::number() {
        5 if Release::current().is_early_5() => &HIP_5_2,
        5 => &HIP_5_7,
        6 => &ABI_6,
        _ => &ABI_7,
    }
}
