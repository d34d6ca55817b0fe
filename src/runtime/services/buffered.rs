//! `printf` built with `-mprintf-kind=buffered`: a kernel appends records to a buffer, which the
//! host reads once the kernel has ended.
//!
//! Nothing marks a record as complete, so each launch has a buffer to itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use hsa_rs::Allocation;

use super::format::Arguments;
use super::output::Destination;
use crate::lock::{Mutex, rank};
use crate::runtime::{Device, Result};

/// As in AMD's library.
const BUFFER_BYTES: usize = 4 << 20;
/// Two 32-bit words: the bytes of records so far, and the size of the buffer.
const HEADER_BYTES: usize = 8;
/// In a record's first word: it has the hash of its format, rather than the format.
const IS_HASHED: u32 = 2;
const LEN_SHIFT: u32 = 2;

/// By their hashes, which are the same in every code object.
static FORMATS: Mutex<BTreeMap<u64, Arc<[u8]>>> = Mutex::new(BTreeMap::new());

/// Notes a code object's formats, each of which is `0:0:HASH,FORMAT`.
pub fn learn(entries: &[Vec<u8>]) {
    fn parse(entry: &[u8]) -> Option<(u64, &[u8])> {
        let mut parts = entry.strip_prefix(b"0:0:")?.splitn(2, |&byte| byte == b',');
        let hash = u64::from_str_radix(str::from_utf8(parts.next()?).ok()?, 16).ok()?;
        Some((hash, parts.next()?))
    }
    let mut formats = FORMATS.lock();
    for (hash, pattern) in entries.iter().filter_map(|entry| parse(entry)) {
        formats.entry(hash).or_insert_with(|| pattern.into());
    }
}

/// One device's.
#[derive(Default)]
pub struct Buffers(Mutex<Lists, rank::Index>);

#[derive(Default)]
struct Lists {
    free: Vec<Allocation>,
    /// Those that launches have, oldest first.
    in_use: Vec<Allocation>,
    /// Those that were read while a kernel might still write them.
    abandoned: Vec<Allocation>,
}

impl Buffers {
    /// Prints what running kernels have written so far.
    pub fn print_unfinished(&self) {
        let Lists {
            in_use, abandoned, ..
        } = &mut *self.0.lock();
        in_use.iter().for_each(print_and_clear);
        abandoned.append(in_use);
    }
}

/// A buffer that one launch has.
pub struct Printing {
    buffers: &'static Buffers,
    address: usize,
}

impl Printing {
    pub fn start(device: &'static Device) -> Result<Self> {
        let buffers = &device.services.printf;
        let spare = buffers.0.lock().free.pop();
        let buffer = spare.map_or_else(|| allocate(device), Ok)?;
        let address = buffer.address();
        buffers.0.lock().in_use.push(buffer);
        device.gpu.note_outside_write();
        Ok(Self { buffers, address })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    /// For when the kernel has ended and released its writes.
    pub fn finish(self) {
        let Lists { free, in_use, .. } = &mut *self.buffers.0.lock();
        let is_ours = |buffer: &mut Allocation| buffer.address() == self.address;
        free.extend(in_use.extract_if(.., is_ours).inspect(print_and_clear));
    }
}

fn allocate(device: &Device) -> Result<Allocation> {
    // Coherent memory keeps what was written before a fault. Without PCIe atomics the kernel's own
    // work only in memory that its GPU caches.
    let pool = match device.properties.host_atomics {
        true => device.pools.host_coherent,
        false => device.pools.host_cached,
    };
    let buffer = pool.allocate(BUFFER_BYTES)?;
    buffer.allow_access(&[device.gpu.agent()])?;
    clear(&buffer, BUFFER_BYTES - HEADER_BYTES);
    Ok(buffer)
}

/// Zeros the first `len` bytes of records too, so that one that was never written has no length.
fn clear(buffer: &Allocation, len: usize) {
    let start = buffer.address();
    // SAFETY: both ranges are in the buffer.
    unsafe {
        (start as *mut [u32; 2]).write([0, BUFFER_BYTES as u32]);
        ((start + HEADER_BYTES) as *mut u8).write_bytes(0, len);
    }
}

fn print_and_clear(buffer: &Allocation) {
    let start = buffer.address();
    // SAFETY: the reads stay in the buffer. After a fault a kernel may still write it, hence the copy.
    let records = unsafe {
        let len = (start as *const u32).read_volatile() as usize;
        let mut records = vec![0; len.min(BUFFER_BYTES - HEADER_BYTES)];
        ((start + HEADER_BYTES) as *const u8).copy_to(records.as_mut_ptr(), records.len());
        records
    };
    clear(buffer, records.len());
    let mut rest = records.as_slice();
    while let Some((control, body)) = next_record(&mut rest) {
        if print(control, Arguments(body)).is_none() {
            tracing::warn!("a kernel printed with a format that its code object does not list");
        }
    }
}

/// A record's first word has its length, which counts that word too.
fn next_record<'a>(records: &mut &'a [u8]) -> Option<(u32, &'a [u8])> {
    let control = u32::from_le_bytes(*records.first_chunk()?);
    let record = records.split_off(..(control >> LEN_SHIFT) as usize)?;
    Some((control, record.get(size_of::<u32>()..)?))
}

fn print(control: u32, mut arguments: Arguments<'_>) -> Option<()> {
    let destination = Destination::of(control.into());
    if control & IS_HASHED == 0 {
        destination.print(arguments.string()?, arguments);
    } else {
        let pattern = Arc::clone(FORMATS.lock().get(&arguments.word()?)?);
        destination.print(&pattern, arguments);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::next_record;

    #[test]
    fn records_end_at_a_length_that_cannot_be() {
        for len in [0, 3, 9] {
            let mut records = &[5 << 2, 0, 0, 0, 7, len << 2, 0, 0, 0, 1, 2, 3, 4][..];
            assert_eq!(next_record(&mut records), Some((20, &[7][..])));
            assert_eq!(next_record(&mut records), None);
        }
    }
}
