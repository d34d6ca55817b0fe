//! Where the ABIs differ in launches, occupancy and a kernel's settings.

use super::hipError_t::{self, *};

/// Why the size of a launch is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LaunchFault {
    EmptyBlock,
    EmptyGrid,
    BlockTooLarge,
    GridTooLarge,
    OverLaunchBounds,
    PartialBlock,
    TooMuchSharedMemory,
    /// The dynamic shared memory would fit, but for the kernel's own.
    SharedMemoryTaken,
}

/// The codes that one family of launch calls gives.
pub struct LaunchRules {
    empty_grid: hipError_t,
    empty_block: hipError_t,
    block_too_large: hipError_t,
    grid_too_large: hipError_t,
    too_much_shared_memory: hipError_t,
    shared_memory_taken: hipError_t,
    pub bad_stream: hipError_t,
}

impl LaunchRules {
    pub fn code(&self, fault: LaunchFault) -> hipError_t {
        match fault {
            LaunchFault::EmptyGrid => self.empty_grid,
            LaunchFault::EmptyBlock => self.empty_block,
            LaunchFault::BlockTooLarge => self.block_too_large,
            LaunchFault::GridTooLarge => self.grid_too_large,
            LaunchFault::OverLaunchBounds => hipErrorLaunchFailure,
            LaunchFault::PartialBlock => hipErrorInvalidValue,
            LaunchFault::TooMuchSharedMemory => self.too_much_shared_memory,
            LaunchFault::SharedMemoryTaken => self.shared_memory_taken,
        }
    }
}

pub(super) const LAUNCH_5: LaunchRules = LaunchRules {
    empty_grid: hipErrorInvalidValue,
    empty_block: hipErrorInvalidValue,
    block_too_large: hipErrorInvalidConfiguration,
    grid_too_large: hipErrorInvalidConfiguration,
    too_much_shared_memory: hipErrorOutOfMemory,
    shared_memory_taken: hipErrorOutOfMemory,
    bad_stream: hipErrorInvalidValue,
};

pub(super) const LAUNCH_6: LaunchRules = LaunchRules {
    block_too_large: hipErrorInvalidValue,
    too_much_shared_memory: hipErrorInvalidValue,
    shared_memory_taken: hipErrorInvalidValue,
    ..LAUNCH_5
};

pub(super) const LAUNCH_5_7: LaunchRules = LaunchRules {
    shared_memory_taken: hipErrorOutOfMemory,
    ..LAUNCH_6
};

pub(super) const LAUNCH_7: LaunchRules = LaunchRules {
    empty_grid: hipErrorInvalidConfiguration,
    empty_block: hipErrorInvalidConfiguration,
    block_too_large: hipErrorInvalidConfiguration,
    ..LAUNCH_6
};

/// For the calls that take a module's function.
pub struct ModuleLaunchRules {
    pub in_blocks: LaunchRules,
    pub cooperative: LaunchRules,
    /// For `hipExtModuleLaunchKernel` and `hipHccModuleLaunchKernel`.
    pub ext: LaunchRules,
    pub hcc: LaunchRules,
    /// Whether a buffer of arguments has to be empty for a kernel that takes none.
    pub refuses_surplus_buffer: bool,
    /// The most blocks on each axis, where `hipModuleLaunchKernel` has a limit of its own.
    pub max_grid: Option<[u32; 3]>,
}

pub(super) const MODULE_LAUNCH_5_2: ModuleLaunchRules = ModuleLaunchRules {
    in_blocks: LAUNCH_5,
    cooperative: LAUNCH_5,
    ext: LAUNCH_5,
    hcc: LAUNCH_5,
    refuses_surplus_buffer: false,
    max_grid: None,
};

pub(super) const MODULE_LAUNCH_5_7: ModuleLaunchRules = ModuleLaunchRules {
    in_blocks: LAUNCH_5_7,
    cooperative: resident(LAUNCH_6),
    ext: LAUNCH_5_7,
    hcc: LAUNCH_5_7,
    max_grid: Some([i32::MAX as u32; 3]),
    ..MODULE_LAUNCH_5_2
};

pub(super) const MODULE_LAUNCH_6: ModuleLaunchRules = ModuleLaunchRules {
    in_blocks: LAUNCH_6,
    ext: checking_the_block(LAUNCH_6),
    hcc: checking_the_block(LAUNCH_6),
    max_grid: Some([i32::MAX as u32, 1 << 16, 1 << 16]),
    ..MODULE_LAUNCH_5_7
};

const IN_BLOCKS_7: LaunchRules = LaunchRules {
    grid_too_large: hipErrorInvalidValue,
    bad_stream: hipErrorContextIsDestroyed,
    ..LAUNCH_6
};

pub(super) const MODULE_LAUNCH_7: ModuleLaunchRules = ModuleLaunchRules {
    in_blocks: IN_BLOCKS_7,
    cooperative: resident(IN_BLOCKS_7),
    ext: LaunchRules {
        bad_stream: hipErrorContextIsDestroyed,
        ..LAUNCH_7
    },
    hcc: LAUNCH_7,
    refuses_surplus_buffer: true,
    ..MODULE_LAUNCH_6
};

/// For `hipDrvLaunchKernelEx` with the cooperative attribute.
pub const ATTRIBUTED_COOPERATIVE: LaunchRules = resident(LAUNCH_7);

pub struct CooperativeRules {
    pub launch: LaunchRules,
    pub multi_device: LaunchRules,
    /// For `hipExtLaunchMultiKernelMultiDevice`.
    pub plain_multi_device: LaunchRules,
    pub null_stub: hipError_t,
    pub too_many_devices: hipError_t,
    /// Whether launches on several devices need one size and one host stub.
    pub needs_equal_launches: bool,
}

/// For a launch whose blocks all have to fit the device at once.
const fn resident(rules: LaunchRules) -> LaunchRules {
    LaunchRules {
        shared_memory_taken: hipErrorCooperativeLaunchTooLarge,
        ..rules
    }
}

const fn cooperative(rules: LaunchRules, bad_stream: hipError_t) -> LaunchRules {
    LaunchRules {
        too_much_shared_memory: hipErrorCooperativeLaunchTooLarge,
        bad_stream,
        ..resident(rules)
    }
}

const fn checking_the_block(rules: LaunchRules) -> LaunchRules {
    LaunchRules {
        empty_block: hipErrorInvalidConfiguration,
        ..rules
    }
}

pub(super) const COOPERATIVE_5_2: CooperativeRules = CooperativeRules {
    launch: cooperative(LAUNCH_5, hipErrorInvalidValue),
    multi_device: cooperative(checking_the_block(LAUNCH_5), hipErrorInvalidValue),
    plain_multi_device: checking_the_block(LAUNCH_5),
    null_stub: hipErrorInvalidSymbol,
    too_many_devices: hipErrorInvalidValue,
    needs_equal_launches: false,
};

pub(super) const COOPERATIVE_5_7: CooperativeRules = CooperativeRules {
    launch: LaunchRules {
        block_too_large: hipErrorInvalidConfiguration,
        ..resident(LAUNCH_6)
    },
    plain_multi_device: checking_the_block(LAUNCH_5_7),
    null_stub: hipErrorInvalidSymbol,
    ..COOPERATIVE_6
};

pub(super) const COOPERATIVE_6: CooperativeRules = CooperativeRules {
    launch: cooperative(LAUNCH_5, hipErrorContextIsDestroyed),
    multi_device: resident(checking_the_block(LAUNCH_6)),
    plain_multi_device: checking_the_block(LAUNCH_6),
    null_stub: hipErrorInvalidDeviceFunction,
    ..COOPERATIVE_5_2
};

pub(super) const COOPERATIVE_7: CooperativeRules = CooperativeRules {
    launch: cooperative(LAUNCH_7, hipErrorInvalidHandle),
    multi_device: resident(LAUNCH_7),
    plain_multi_device: LAUNCH_7,
    needs_equal_launches: true,
    too_many_devices: hipErrorInvalidDevice,
    ..COOPERATIVE_6
};

pub struct FunctionRules {
    pub null_stub: hipError_t,
    pub null_handle: hipError_t,
    /// Whether the calls that set a kernel's attributes and preferences look at them at all.
    pub checks_settings: bool,
    /// Whether `hipDeviceSetSharedMemConfig` looks at its setting.
    pub checks_device_banks: bool,
    /// The binary and PTX versions, if they are not the GPU's.
    pub fixed_versions: Option<[i32; 2]>,
    /// Whether occupancy goes by the kernel's wavefront size, rather than the GPU's usual one.
    pub knows_wave64: bool,
    /// Whether an RDNA kernel that does not say so is taken to run on pairs of compute units.
    pub assumes_unit_pairs: bool,
    /// The vector registers that occupancy takes gfx103x to hand out at a time.
    pub gfx103_register_block: u32,
}

pub(super) const FUNCTIONS_5_2: FunctionRules = FunctionRules {
    null_stub: hipErrorInvalidValue,
    null_handle: hipErrorInvalidValue,
    checks_settings: false,
    checks_device_banks: false,
    fixed_versions: Some([2, 30]),
    knows_wave64: false,
    assumes_unit_pairs: true,
    gfx103_register_block: 16,
};

pub(super) const FUNCTIONS_5_7: FunctionRules = FunctionRules {
    null_stub: hipErrorInvalidDeviceFunction,
    null_handle: hipErrorInvalidHandle,
    checks_device_banks: true,
    ..FUNCTIONS_5_2
};

pub(super) const FUNCTIONS_6: FunctionRules = FunctionRules {
    checks_settings: true,
    fixed_versions: None,
    assumes_unit_pairs: false,
    ..FUNCTIONS_5_7
};

pub(super) const FUNCTIONS_7: FunctionRules = FunctionRules {
    knows_wave64: true,
    gfx103_register_block: 8,
    ..FUNCTIONS_6
};
