//! Unpacking a zlib or zstd stream, whole or only its start.

use std::io::{self, Read};

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZError, MZFlush, MZStatus};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::compressed::WHAT;
use crate::limits::MAX_WINDOW_LEN;
use crate::reader::Reader;
use crate::{Error, Result};

const CHUNK_LEN: u64 = 128 << 10;

#[derive(Clone, Copy)]
pub(crate) enum Codec {
    Zlib,
    Zstd,
}

/// Takes unpacked bytes, and the offset at which they belong.
pub(crate) type Sink<'s> = &'s mut dyn FnMut(u64, &[u8]) -> Result<()>;

/// The packed bytes, handed to a decoder without reading past their end.
pub(crate) struct Input<'p, 'a> {
    pub(crate) reader: Reader<'p, 'a>,
    end: Option<u64>,
    /// Why [`Read::read`] failed, which the zstd decoder would bury in its own error.
    failure: Option<Error>,
}

impl<'p, 'a> Input<'p, 'a> {
    /// The stream runs from `reader`'s position to `end`, if that is known.
    pub(crate) fn new(reader: Reader<'p, 'a>, end: Option<u64>) -> Self {
        Self {
            reader,
            end,
            failure: None,
        }
    }

    fn left(&self) -> Option<u64> {
        self.end.map(|end| end - self.reader.position())
    }

    fn next(&mut self, len: u64) -> Result<&'a [u8]> {
        if self.left().is_some_and(|left| len > left) {
            return Err(Error::Truncated(WHAT));
        }
        self.reader.take(len)
    }
}

impl Read for Input<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.next(buffer.len() as u64) {
            Ok(mut bytes) => bytes.read(buffer),
            Err(error) => Err(io::Error::other(self.failure.insert(error).clone())),
        }
    }
}

/// Counts the unpacked bytes on their way to the sink.
struct Output<'s> {
    sink: Sink<'s>,
    len: u64,
    stated: u64,
    /// Where to leave off; beyond all if the stream is to be checked to its end.
    stop: u64,
}

impl Output<'_> {
    fn wrong_size(&self) -> Error {
        let why = format!("it does not unpack to the stated {} bytes", self.stated);
        Error::corrupt(WHAT, why)
    }

    fn put(&mut self, chunk: &[u8]) -> Result<()> {
        let offset = self.len;
        self.len += chunk.len() as u64;
        if self.len > self.stated {
            return Err(self.wrong_size());
        }
        (self.sink)(offset, chunk)
    }

    fn buffer(&self) -> Vec<u8> {
        vec![0; CHUNK_LEN.min(self.stop).min(self.stated + 1) as usize]
    }
}

impl Codec {
    /// Passes at least the first `wanted` of the `stated` bytes to `sink`. If that is all of them,
    /// the stream has to end there.
    pub(crate) fn unpack(
        self,
        input: &mut Input<'_, '_>,
        stated: u64,
        wanted: u64,
        sink: Sink<'_>,
    ) -> Result<()> {
        let mut output = Output {
            sink,
            len: 0,
            stated,
            stop: if wanted < stated { wanted } else { u64::MAX },
        };
        match self {
            Self::Zlib => unpack_zlib(input, &mut output)?,
            Self::Zstd => unpack_zstd(input, &mut output)
                .map_err(|error| input.failure.take().unwrap_or(error))?,
        }
        if output.len < wanted.min(stated) {
            return Err(output.wrong_size());
        }
        Ok(())
    }
}

fn unpack_zlib(input: &mut Input<'_, '_>, output: &mut Output<'_>) -> Result<()> {
    // Two bits can stand for 258 bytes, and the decoder may hold a few bytes of input.
    const BEST_RATIO: u64 = 1032;
    const HELD: u64 = 64;
    let mut state = InflateState::new_boxed(DataFormat::Zlib);
    let mut chunk = output.buffer();
    let mut pending: &[u8] = &[];
    while output.len < output.stop {
        let step = inflate(&mut state, pending, &mut chunk, MZFlush::None);
        pending = &pending[step.bytes_consumed..];
        output.put(&chunk[..step.bytes_written])?;
        match step.status {
            Ok(MZStatus::StreamEnd) => break,
            Ok(MZStatus::Ok) if step.bytes_consumed + step.bytes_written > 0 => {}
            Ok(MZStatus::Ok) | Err(MZError::Buf) if pending.is_empty() => {
                // Where the end is not known, ask only for what a sound stream must still have.
                let certain = ((output.stated - output.len) / BEST_RATIO).saturating_sub(HELD);
                pending = input.next(input.left().unwrap_or(certain).max(1))?;
            }
            _ => return Err(Error::corrupt(WHAT, "its zlib stream is damaged")),
        }
    }
    Ok(())
}

fn unpack_zstd(input: &mut Input<'_, '_>, output: &mut Output<'_>) -> Result<()> {
    /// An empty last block, and room for a checksum, which is not compared.
    const END_OF_FRAME: &[u8] = &[1, 0, 0, 0, 0, 0, 0];
    let damaged = |why: &dyn std::error::Error| {
        let why = why.to_string().replace('\n', " ");
        Error::corrupt(WHAT, format!("its zstd stream is damaged: {why}"))
    };
    let mut decoder = FrameDecoder::new();
    decoder.set_max_window_size(MAX_WINDOW_LEN);
    decoder.init(&mut *input).map_err(|error| damaged(&error))?;
    let mut chunk = output.buffer();
    // No more than has been decoded. The decoder holds back its window, and does not say how full
    // that is.
    let mut decoded = 0;
    loop {
        match decoder.read(&mut chunk).map_err(|error| damaged(&error))? {
            0 if decoder.is_finished() => return Ok(()),
            0 if decoded > output.stated => return Err(output.wrong_size()),
            // Ending the frame early makes it give up the window.
            0 if decoded.max(output.len) >= output.stop => {
                decoder
                    .decode_blocks(END_OF_FRAME, BlockDecodingStrategy::All)
                    .map_err(|error| damaged(&error))?;
            }
            0 => {
                let step = CHUNK_LEN.min(output.stop - decoded);
                decoder
                    .decode_blocks(&mut *input, BlockDecodingStrategy::UptoBytes(step as usize))
                    .map_err(|error| damaged(&error))?;
                decoded += step;
            }
            len => output.put(&chunk[..len])?,
        }
        if output.len >= output.stop {
            return Ok(());
        }
    }
}
