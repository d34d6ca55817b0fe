//! GPU memory as a kernel sees it. All of the crate's raw memory accesses are in this file.

use std::fmt;
use std::marker::PhantomData;

/// The kind of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// A store or an atomic operation.
    Write,
    /// An instruction fetch.
    Execute,
}

/// An access that the address table does not allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("memory fault: {access} at {address:#x}")]
pub struct Fault {
    pub address: u64,
    pub access: Access,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Execute => "instruction fetch",
        })
    }
}

/// A GPU's address table.
pub trait GpuMemory {
    /// The whole mapping that holds `address`, if there is one and it allows `access`.
    ///
    /// Answers are cached for as long as `self` is borrowed, which is one slice of a workgroup.
    /// An access may run from one region into the next.
    fn region(&self, address: u64, access: Access) -> Option<Region<'_>>;
}

/// A range of GPU addresses and the host memory behind it.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    base: u64,
    len: u64,
    host: *mut u8,
    mapping: PhantomData<&'a ()>,
}

impl Region<'_> {
    /// Describes `len` bytes at GPU address `base` that the host sees at `host`.
    ///
    /// # Safety
    /// For the region's lifetime `host..host + len` must stay readable, and writable too if the
    /// region answers [`Access::Write`]. No Rust reference may cover those bytes, other than to
    /// atomics or cells. `host` and `base` must be equal modulo 8.
    pub unsafe fn new(base: u64, len: u64, host: *mut u8) -> Self {
        Self {
            base,
            len,
            host,
            mapping: PhantomData,
        }
    }
}
