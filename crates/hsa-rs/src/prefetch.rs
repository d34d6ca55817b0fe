//! A hint for memory that the host takes turns with a GPU to use.

/// Has the processor fetch the cache line around `address` for a store that is soon to come. It
/// reads nothing and cannot fault, and does nothing on memory that is not cached, such as a GPU's.
#[inline(always)]
pub fn prefetch_for_store(address: usize) {
    // The intrinsic would prefetch for a load, unless the whole build asked for this instruction.
    // SAFETY: a processor that does not have it takes it for no operation.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
}
