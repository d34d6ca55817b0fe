//! The fields of a kernel's descriptor that the command processor reads for itself.

use rosehip_isa::Fault;

use crate::memory::View;

/// By its address.
#[derive(Clone, Copy)]
pub struct KernelDescriptor(pub u64);

impl KernelDescriptor {
    /// The size of the kernel's arguments. `amd_kernel_code_t` has its machine's version there.
    pub fn argument_bytes(self, view: &View<'_>) -> Result<u32, Fault> {
        self.word(view, 8)
    }

    /// Its vector registers, in the blocks that they are handed out in.
    pub fn register_blocks(self, view: &View<'_>) -> Result<u32, Fault> {
        Ok((self.word(view, 48)? & 0x3f) + 1)
    }

    fn word(self, view: &View<'_>, offset: u64) -> Result<u32, Fault> {
        view.load32(self.0.wrapping_add(offset))
    }
}
