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
}

/// The codes that one family of launch calls gives.
pub struct LaunchRules {
    empty_grid: hipError_t,
    empty_block: hipError_t,
    block_too_large: hipError_t,
    grid_too_large: hipError_t,
    too_much_shared_memory: hipError_t,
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
        }
    }
}

pub(super) const LAUNCH_5: LaunchRules = LaunchRules {
    empty_grid: hipErrorInvalidValue,
    empty_block: hipErrorInvalidValue,
    block_too_large: hipErrorInvalidConfiguration,
    grid_too_large: hipErrorInvalidConfiguration,
    too_much_shared_memory: hipErrorOutOfMemory,
};

pub(super) const LAUNCH_6: LaunchRules = LaunchRules {
    block_too_large: hipErrorInvalidValue,
    too_much_shared_memory: hipErrorInvalidValue,
    ..LAUNCH_5
};

pub(super) const LAUNCH_7: LaunchRules = LaunchRules {
    empty_grid: hipErrorInvalidConfiguration,
    empty_block: hipErrorInvalidConfiguration,
    block_too_large: hipErrorInvalidConfiguration,
    ..LAUNCH_6
};

pub(super) const MODULE_LAUNCH_7: LaunchRules = LaunchRules {
    grid_too_large: hipErrorInvalidValue,
    ..LAUNCH_6
};

pub struct CooperativeRules {
    pub launch: LaunchRules,
    pub multi_device: LaunchRules,
    /// For `hipExtLaunchMultiKernelMultiDevice`.
    pub plain_multi_device: LaunchRules,
    pub null_stub: hipError_t,
    pub bad_stream: hipError_t,
    pub too_many_devices: hipError_t,
}

const fn cooperative(rules: LaunchRules) -> LaunchRules {
    LaunchRules {
        too_much_shared_memory: hipErrorCooperativeLaunchTooLarge,
        ..rules
    }
}

const fn multi_device(rules: LaunchRules) -> LaunchRules {
    LaunchRules {
        empty_block: hipErrorInvalidConfiguration,
        ..rules
    }
}

pub(super) const COOPERATIVE_5_2: CooperativeRules = CooperativeRules {
    launch: cooperative(LAUNCH_5),
    multi_device: cooperative(multi_device(LAUNCH_5)),
    plain_multi_device: multi_device(LAUNCH_5),
    null_stub: hipErrorInvalidSymbol,
    bad_stream: hipErrorInvalidValue,
    too_many_devices: hipErrorInvalidValue,
};

pub(super) const COOPERATIVE_6: CooperativeRules = CooperativeRules {
    multi_device: multi_device(LAUNCH_6),
    plain_multi_device: multi_device(LAUNCH_6),
    null_stub: hipErrorInvalidDeviceFunction,
    bad_stream: hipErrorContextIsDestroyed,
    ..COOPERATIVE_5_2
};

pub(super) const COOPERATIVE_7: CooperativeRules = CooperativeRules {
    launch: cooperative(LAUNCH_7),
    multi_device: LAUNCH_7,
    plain_multi_device: LAUNCH_7,
    bad_stream: hipErrorInvalidHandle,
    too_many_devices: hipErrorInvalidDevice,
    ..COOPERATIVE_6
};

pub struct FunctionRules {
    pub null_stub: hipError_t,
    pub null_handle: hipError_t,
    /// Whether the calls that set a kernel's attributes and preferences look at them at all.
    pub checks_settings: bool,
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
    fixed_versions: Some([2, 30]),
    knows_wave64: false,
    assumes_unit_pairs: true,
    gfx103_register_block: 16,
};

pub(super) const FUNCTIONS_5_7: FunctionRules = FunctionRules {
    fixed_versions: None,
    ..FUNCTIONS_5_2
};

pub(super) const FUNCTIONS_6: FunctionRules = FunctionRules {
    null_stub: hipErrorInvalidDeviceFunction,
    null_handle: hipErrorInvalidHandle,
    checks_settings: true,
    assumes_unit_pairs: false,
    ..FUNCTIONS_5_7
};

pub(super) const FUNCTIONS_7: FunctionRules = FunctionRules {
    knows_wave64: true,
    gfx103_register_block: 8,
    ..FUNCTIONS_6
};
