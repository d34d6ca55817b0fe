//! `hipMemAccessFlags`, which pools, graphs and virtual memory all take.

use hsa_rs::Permission;

use crate::abi::{self, hipMemAccessFlags};
use crate::runtime::{Result, bail};

pub(super) fn permission_of(flags: hipMemAccessFlags) -> Result<Permission> {
    Ok(match flags {
        abi::hipMemAccessFlagsProtNone => Permission::None,
        abi::hipMemAccessFlagsProtRead => Permission::Read,
        abi::hipMemAccessFlagsProtReadWrite => Permission::ReadWrite,
        other => bail!(hipErrorInvalidValue, "there is no access of kind {other}"),
    })
}

pub(super) fn flags_of(permission: Permission) -> hipMemAccessFlags {
    match permission {
        Permission::None => abi::hipMemAccessFlagsProtNone,
        Permission::Read => abi::hipMemAccessFlagsProtRead,
        Permission::ReadWrite => abi::hipMemAccessFlagsProtReadWrite,
    }
}
