//! Compressed offload bundles: a `CCOB` header, then a plain bundle packed with zlib or zstd.
//!
//! Only as much is unpacked as is needed, and only the wanted entries are kept. The header's hash
//! is not checked: it is an MD5 that the compiler uses as a cache key, and would cost more than
//! unpacking does.

use std::mem;

use crate::bundle::{self, Entry, MAX_TABLE_LEN, Table};
use crate::codec::{Codec, Input, Sink};
use crate::limits::MAX_UNPACKED_LEN;
use crate::reader::{Prefix, Reader, prefix_of};
use crate::{Error, Result, elf};

pub(crate) const MAGIC: &[u8] = b"CCOB";
pub(crate) const WHAT: &str = "compressed offload bundle";
/// Enough for a table of sixty targets.
const USUAL_TABLE_LEN: u64 = 4096;
/// The most that may follow the last entry. Compilers align entries to 4 KiB.
const MAX_PADDING: u64 = 128 << 10;

pub(crate) struct Compressed<'p, 'a> {
    /// Stands at the packed bytes.
    reader: Reader<'p, 'a>,
    codec: Codec,
    /// Includes the header. Version 1 does not record it.
    total_len: Option<u64>,
    unpacked_len: u64,
}

impl<'p, 'a> Compressed<'p, 'a> {
    pub(crate) fn parse(prefix: Prefix<'p, 'a>) -> Result<Self> {
        let mut reader = Reader::new(prefix, WHAT);
        reader.take(MAGIC.len() as u64)?;
        let version = reader.uint(2)?;
        let codec = match reader.uint(2)? {
            0 => Codec::Zlib,
            1 => Codec::Zstd,
            other => return Err(Error::Unsupported(format!("codec {other} in a {WHAT}"))),
        };
        let (total_len, unpacked_len) = match version {
            1 => (None, reader.uint(4)?),
            2 => (Some(reader.uint(4)?), reader.uint(4)?),
            3 => (Some(reader.uint(8)?), reader.uint(8)?),
            _ => return Err(Error::Unsupported(format!("{WHAT} version {version}"))),
        };
        let _hash = reader.uint(8)?;
        if total_len.is_some_and(|len| len <= reader.position()) {
            return Err(Error::corrupt(
                WHAT,
                "its size leaves no room for its contents",
            ));
        }
        if unpacked_len > MAX_UNPACKED_LEN {
            return Err(Error::TooLarge(unpacked_len));
        }
        reader.range(0, total_len.unwrap_or(0))?;
        Ok(Self {
            reader,
            codec,
            total_len,
            unpacked_len,
        })
    }

    /// The whole compressed bundle. Version 1 has to be unpacked to find its end.
    pub(crate) fn bytes(&self) -> Result<&'a [u8]> {
        let len = match self.total_len {
            Some(len) => len,
            None => {
                self.table()?;
                self.unpack(self.unpacked_len, &mut |_, _| Ok(()))?
            }
        };
        self.reader.range(0, len)
    }

    /// The table of the bundle inside, whose entries lie within the stated size.
    pub(crate) fn table(&self) -> Result<Table> {
        let within = |len| {
            let mut head = Vec::new();
            self.unpack(len, &mut |_, chunk| {
                head.extend_from_slice(chunk);
                Ok(())
            })?;
            Table::parse(&prefix_of(&head))
        };
        let table = match within(USUAL_TABLE_LEN) {
            Err(Error::Truncated(bundle::WHAT)) => within(MAX_TABLE_LEN),
            table => table,
        }?;
        let (stated, listed) = (self.unpacked_len, table.len);
        if !(listed..=listed + MAX_PADDING).contains(&stated) {
            let why = format!(
                "it does not unpack to the stated {stated} bytes, but by its table to {listed}"
            );
            return Err(Error::corrupt(WHAT, why));
        }
        Ok(table)
    }

    /// Gives `visit` the bytes of each of `entries`, which are in order and apart, in one pass. Of
    /// one that does not start with `magic` it gets only the first few.
    pub(crate) fn extract(
        &self,
        mut entries: &[&Entry],
        magic: &[u8],
        visit: &mut dyn FnMut(&Entry, Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let Some(end) = entries.last().map(|entry| entry.range.end) else {
            return Ok(());
        };
        // So close to the end, checking that the stream ends well costs nothing.
        let near_the_end = end + MAX_PADDING >= self.unpacked_len;
        let wanted = if near_the_end { self.unpacked_len } else { end };
        let mut kept = Vec::new();
        self.unpack(wanted, &mut |offset, chunk| {
            let chunk_end = offset + chunk.len() as u64;
            let index = |at: u64| (at.clamp(offset, chunk_end) - offset) as usize;
            while let [entry, later @ ..] = entries {
                // Memory is taken as data arrives, so a table that lies about a size costs nothing.
                let part = &chunk[index(entry.range.start)..index(entry.range.end)];
                kept.try_reserve(part.len())
                    .map_err(|_| Error::TooLarge(self.unpacked_len))?;
                kept.extend_from_slice(part);
                if kept.starts_with(magic) {
                    elf::check_len(entry.len())?;
                }
                let may_be_wanted = kept.iter().zip(magic).all(|(a, b)| a == b);
                if may_be_wanted && entry.range.end > chunk_end {
                    break;
                }
                visit(entry, mem::take(&mut kept))?;
                entries = later;
            }
            Ok(())
        })?;
        Ok(())
    }

    /// Passes at least the first `wanted` bytes to `sink`, and tells how far it has read.
    fn unpack(&self, wanted: u64, sink: Sink<'_>) -> Result<u64> {
        let mut input = Input::new(self.reader.clone(), self.total_len);
        self.codec
            .unpack(&mut input, self.unpacked_len, wanted, sink)?;
        Ok(input.reader.position())
    }
}
