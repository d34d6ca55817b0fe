//! Reading an image whose end may not be known yet.

use std::ffi::CStr;

use crate::limits::MAX_IMAGE_LEN;
use crate::{Error, Result};

/// Gives the first `n` bytes of an image, or all that it has if that is fewer.
pub(crate) type Prefix<'p, 'a> = &'p dyn Fn(usize) -> &'a [u8];

/// The accessor for an image whose end is known.
pub(crate) fn prefix_of<'a>(bytes: &'a [u8]) -> impl Fn(usize) -> &'a [u8] {
    move |n| &bytes[..n.min(bytes.len())]
}

/// Whether the image begins with `magic`. Reads no further than the first byte that differs.
pub(crate) fn starts_with(prefix: Prefix<'_, '_>, magic: &[u8]) -> bool {
    magic
        .iter()
        .enumerate()
        .all(|(i, byte)| prefix(i + 1).get(i) == Some(byte))
}

/// The string at `offset` in an ELF string table, if it ends within `max_len` bytes.
pub(crate) fn string_at(table: &[u8], offset: u64, max_len: usize) -> Option<&[u8]> {
    let rest = table.get(usize::try_from(offset).ok()?..)?;
    let rest = rest.get(..=max_len).unwrap_or(rest);
    CStr::from_bytes_until_nul(rest).ok().map(CStr::to_bytes)
}

/// A cursor that asks only for the bytes it is told to read.
#[derive(Clone)]
pub(crate) struct Reader<'p, 'a> {
    prefix: Prefix<'p, 'a>,
    what: &'static str,
    position: u64,
}

impl<'p, 'a> Reader<'p, 'a> {
    /// `what` names the image in errors.
    pub(crate) fn new(prefix: Prefix<'p, 'a>, what: &'static str) -> Self {
        Self {
            prefix,
            what,
            position: 0,
        }
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    /// The end of the range of `len` bytes at `offset`, which is not read.
    pub(crate) fn end_of(&self, offset: u64, len: u64) -> Result<u64> {
        let end = offset.checked_add(len).filter(|&end| end <= MAX_IMAGE_LEN);
        end.ok_or_else(|| {
            Error::corrupt(
                self.what,
                format!(
                    "it claims {len:#x} bytes at offset {offset:#x} (the limit is {} GiB)",
                    MAX_IMAGE_LEN >> 30
                ),
            )
        })
    }

    /// The `len` bytes at `offset`. The cursor stays where it is.
    pub(crate) fn range(&self, offset: u64, len: u64) -> Result<&'a [u8]> {
        let end = self.end_of(offset, len)? as usize;
        (self.prefix)(end)
            .get(offset as usize..end)
            .ok_or(Error::Truncated(self.what))
    }

    pub(crate) fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        let bytes = self.range(self.position, len)?;
        self.position += len;
        Ok(bytes)
    }

    /// A little-endian integer of `width` bytes.
    pub(crate) fn uint(&mut self, width: u64) -> Result<u64> {
        Ok(self
            .take(width)?
            .iter()
            .rfold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}
