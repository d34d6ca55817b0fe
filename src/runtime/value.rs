//! Writing a word of memory in stream order, and waiting for one to change.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::memory::{self, Region};
use super::transfer::Transfer;
use super::{Device, Result, Runtime, Stream, bail, copy};
use crate::queue::{Mark, Sequence, WaitMode, wait};

/// What the masked word must be, compared with a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    AtLeast,
    Equal,
    /// Some bit is set in both.
    And,
    /// Some bit of the mask is clear in both.
    Nor,
}

#[derive(Debug, Clone, Copy)]
pub enum Action {
    Write,
    Wait { condition: Condition, mask: u64 },
}

#[derive(Clone, Copy)]
pub struct ValueOperation {
    /// As the program gave it.
    pub address: usize,
    pub value: u64,
    pub action: Action,
    pub(super) word: Region,
}

impl ValueOperation {
    /// On a word of `len` bytes, 4 or 8.
    pub fn new(address: usize, len: usize, value: u64, action: Action) -> Result<Self> {
        if !address.is_multiple_of(len) {
            bail!(
                hipErrorInvalidValue,
                "{address:#x} is not aligned to {len} bytes"
            );
        }
        Ok(Self {
            address,
            value,
            action,
            word: memory::require(address)?.region(address, len)?,
        })
    }

    pub fn is_64_bit(&self) -> bool {
        self.word.len == size_of::<u64>()
    }

    pub fn is_wait(&self) -> bool {
        matches!(self.action, Action::Wait { .. })
    }

    /// Who sees the word may read what came before it, and must see it with no further call. So a
    /// release goes on either side.
    pub(super) fn encode_write(
        &self,
        device: &'static Device,
        sequence: &mut Sequence,
    ) -> Result<()> {
        sequence.completion(Mark::PLAIN)?;
        Transfer::store(self.word, self.value).send(device, sequence)?;
        sequence.completion(Mark::PLAIN)?;
        Ok(())
    }

    /// Polls until the condition holds. Device memory is read by copies in `stream`.
    pub(super) fn wait(&self, runtime: &'static Runtime, stream: &Arc<Stream>) -> Result<()> {
        let Action::Wait { condition, mask } = self.action else {
            return Ok(());
        };
        let mask = mask & u64::MAX >> (64 - 8 * self.word.len);
        let mut result = Ok(());
        let mut is_over = || {
            let word = self
                .read(runtime, stream)
                .map_err(|error| result = Err(error));
            word.map_or(true, |word| condition.holds(word, self.value, mask))
        };
        let mode = if self.word.device.is_some() {
            WaitMode::Sleep
        } else {
            WaitMode::SpinThenSleep
        };
        if !wait::poll(mode, &mut is_over)? {
            wait::nap_until(is_over)?;
        }
        result
    }

    fn read(&self, runtime: &'static Runtime, stream: &Arc<Stream>) -> Result<u64> {
        if self.word.device.is_some() {
            let mut bytes = [0; 8];
            copy::download(runtime, stream, &mut bytes[..self.word.len], self.word)?;
            return Ok(u64::from_le_bytes(bytes));
        }
        // SAFETY: the word is aligned pinned memory, and freeing it waits for held streams first.
        // The loads pair with the release that a writer makes before its store.
        Ok(unsafe {
            if self.is_64_bit() {
                AtomicU64::from_ptr(self.address as *mut u64).load(Ordering::Acquire)
            } else {
                AtomicU32::from_ptr(self.address as *mut u32)
                    .load(Ordering::Acquire)
                    .into()
            }
        })
    }
}

impl Condition {
    fn holds(self, word: u64, value: u64, mask: u64) -> bool {
        match self {
            Self::AtLeast => word & mask >= value,
            Self::Equal => word & mask == value,
            Self::And => word & value & mask != 0,
            Self::Nor => !(word | value) & mask != 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Condition::*;

    #[test]
    fn conditions_look_only_at_the_bits_of_the_mask() {
        assert!(AtLeast.holds(0x15, 5, 0xf) && !AtLeast.holds(0x14, 5, 0xf));
        assert!(Equal.holds(0x15, 5, 0xf) && !Equal.holds(0x15, 5, 0xff));
        assert!(And.holds(0x16, 0x12, 0xf) && !And.holds(0x14, 0x12, 0xf));
        assert!(Nor.holds(0xf6, 1, 0xf) && !Nor.holds(0x0e, 1, 0xf));
    }
}
