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

    /// Whether the kernel is given the address of its packet.
    pub fn wants_packet(self, view: &View<'_>) -> Result<bool, Fault> {
        Ok(self.word(view, 56)? & 1 << 1 != 0)
    }

    /// How many words of its arguments are put in registers before it starts.
    pub fn preloaded_words(self, view: &View<'_>) -> Result<u32, Fault> {
        Ok(self.word(view, 56)? >> 16 & 0x7f)
    }

    fn word(self, view: &View<'_>, offset: u64) -> Result<u32, Fault> {
        view.load32(self.0.wrapping_add(offset))
    }
}
