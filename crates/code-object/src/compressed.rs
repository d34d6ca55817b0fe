//! Compressed offload bundles: a `CCOB` header, then a plain bundle packed with zlib or zstd.
//!
//! The header's hash is not checked: it is an MD5 that the compiler uses as a cache key, and would
//! cost more than unpacking does.

use std::io::{self, Read};

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush, MZStatus};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::reader::{Prefix, Reader};
use crate::{Error, Result};

/// The most that a compressed bundle may unpack to, in bytes. RCCL's is 1.2 GB.
pub const MAX_UNPACKED_LEN: u64 = 16 << 30;

pub(crate) const MAGIC: &[u8] = b"CCOB";
const WHAT: &str = "compressed offload bundle";
const CHUNK_LEN: usize = 128 << 10;

enum Codec {
    Zlib,
    Zstd,
}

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
        Ok(Self {
            reader,
            codec,
            total_len,
            unpacked_len,
        })
    }

    /// The whole compressed bundle. Version 1 has to be unpacked to find its end.
    pub(crate) fn bytes(mut self) -> Result<&'a [u8]> {
        if self.total_len.is_none() {
            self.decode(&mut |_| Ok(()))?;
        }
        self.reader
            .range(0, self.total_len.unwrap_or(self.reader.position()))
    }

    /// The plain bundle inside.
    pub(crate) fn unpack(mut self) -> Result<Vec<u8>> {
        let too_large = Error::TooLarge(self.unpacked_len);
        let mut plain = Vec::new();
        // Memory is taken as data arrives, so a header that lies about its size costs nothing.
        self.decode(&mut |chunk| {
            plain
                .try_reserve(chunk.len())
                .map_err(|_| too_large.clone())?;
            plain.extend_from_slice(chunk);
            Ok(())
        })?;
        Ok(plain)
    }

    /// Passes the unpacked bytes to `sink`, and checks their number against the header.
    fn decode(&mut self, sink: Sink<'_>) -> Result<()> {
        let stated = self.unpacked_len;
        let wrong_size = || {
            Error::corrupt(
                WHAT,
                format!("it does not unpack to the stated {stated} bytes"),
            )
        };
        let mut left = stated;
        let mut counted = |chunk: &[u8]| {
            left = left
                .checked_sub(chunk.len() as u64)
                .ok_or_else(wrong_size)?;
            sink(chunk)
        };
        let mut input = Packed {
            reader: &mut self.reader,
            end: self.total_len,
            failure: None,
        };
        match self.codec {
            Codec::Zlib => decode_zlib(&mut input, &mut counted)?,
            Codec::Zstd => decode_zstd(&mut input, &mut counted)
                .map_err(|error| input.failure.unwrap_or(error))?,
        }
        if left == 0 { Ok(()) } else { Err(wrong_size()) }
    }
}

type Sink<'s> = &'s mut dyn FnMut(&[u8]) -> Result<()>;

/// The packed bytes, handed to a decoder without reading ahead of it.
struct Packed<'r, 'p, 'a> {
    reader: &'r mut Reader<'p, 'a>,
    end: Option<u64>,
    /// Why [`Read::read`] failed, which the zstd decoder would bury in its own error.
    failure: Option<Error>,
}

impl<'a> Packed<'_, '_, 'a> {
    fn left(&self) -> Option<u64> {
        self.end.map(|end| end - self.reader.position())
    }

    fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        if self.left().is_some_and(|left| len > left) {
            return Err(Error::Truncated(WHAT));
        }
        self.reader.take(len)
    }
}

impl Read for Packed<'_, '_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match Packed::take(self, buffer.len() as u64) {
            Ok(mut bytes) => bytes.read(buffer),
            Err(error) => Err(io::Error::other(self.failure.insert(error).clone())),
        }
    }
}

fn decode_zlib(input: &mut Packed<'_, '_, '_>, sink: Sink<'_>) -> Result<()> {
    let mut state = InflateState::new_boxed(DataFormat::Zlib);
    let mut chunk = vec![0; CHUNK_LEN];
    let mut pending: &[u8] = &[];
    loop {
        let step = inflate(&mut state, pending, &mut chunk, MZFlush::None);
        pending = &pending[step.bytes_consumed..];
        sink(&chunk[..step.bytes_written])?;
        match step.status {
            Ok(MZStatus::StreamEnd) => return Ok(()),
            Ok(MZStatus::Ok) if step.bytes_consumed + step.bytes_written > 0 => {}
            // Where the end is not known, any byte may be the last.
            Ok(MZStatus::Ok) | Err(miniz_oxide::MZError::Buf) if pending.is_empty() => {
                pending = Packed::take(input, input.left().unwrap_or(1).max(1))?;
            }
            _ => return Err(Error::corrupt(WHAT, "its zlib stream is damaged")),
        }
    }
}

fn decode_zstd(input: &mut Packed<'_, '_, '_>, sink: Sink<'_>) -> Result<()> {
    let damaged = |why: &dyn std::error::Error| {
        Error::corrupt(WHAT, format!("its zstd stream is damaged: {why}"))
    };
    let mut decoder = FrameDecoder::new();
    decoder.init(&mut *input).map_err(|error| damaged(&error))?;
    let mut chunk = vec![0; CHUNK_LEN];
    loop {
        match decoder.read(&mut chunk).map_err(|error| damaged(&error))? {
            0 if decoder.is_finished() => return Ok(()),
            0 => {
                let one_block = BlockDecodingStrategy::UptoBlocks(1);
                decoder
                    .decode_blocks(&mut *input, one_block)
                    .map_err(|error| damaged(&error))?;
            }
            len => sink(&chunk[..len])?,
        }
    }
}
