//! What ROCr knows of any address.

use std::ptr;

use crate::Agent;
use crate::sys::{Handle, call};

/// `hsa_amd_pointer_info_t`, as far as ROCr 5.2 has it.
#[derive(Default)]
#[repr(C)]
pub struct RawPointerInfo {
    size: u32,
    kind: u32,
    device_base: usize,
    host_base: usize,
    len: usize,
    user_data: usize,
    owner: Handle,
    flags: u32,
}

/// How ROCr came to know some memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PointerKind {
    /// It is from a pool.
    Allocated,
    /// It is the program's own, pinned.
    Pinned,
    /// It is from another process or a graphics driver.
    Imported,
    /// It is a reserved range of addresses, or mapped into one.
    Virtual,
}

/// An allocation that ROCr knows.
#[derive(Debug, Clone, Copy)]
pub struct PointerInfo {
    /// Where it came from.
    pub kind: PointerKind,
    /// Its start, as GPUs see it.
    pub base: usize,
    /// Its size in bytes.
    pub len: usize,
    /// The agent whose memory it is.
    pub owner: Agent,
    /// Whether it is coherent only at fences.
    pub is_coarse: bool,
    /// What [`Allocation::mark`](crate::Allocation::mark) set, or 0.
    pub mark: usize,
}

/// The allocation around `address`. This takes a lock that all of ROCr's memory calls share.
pub fn pointer_info(address: usize) -> Option<PointerInfo> {
    const COARSE: u32 = 4;
    let mut raw = RawPointerInfo {
        size: size_of::<RawPointerInfo>() as u32,
        ..RawPointerInfo::default()
    };
    let none = ptr::null_mut();
    // SAFETY: `raw` says how large it is, and no list of agents is asked for.
    unsafe {
        call!(hsa_amd_pointer_info(
            address,
            &raw mut raw,
            none,
            none,
            none
        ))
    }
    .ok()?;
    Some(PointerInfo {
        kind: match raw.kind {
            1 => PointerKind::Allocated,
            2 => PointerKind::Pinned,
            3 | 4 => PointerKind::Imported,
            5 | 6 => PointerKind::Virtual,
            _ => return None,
        },
        base: raw.device_base,
        len: raw.len,
        owner: Agent(raw.owner),
        is_coarse: raw.flags & COARSE != 0,
        mark: raw.user_data,
    })
}
