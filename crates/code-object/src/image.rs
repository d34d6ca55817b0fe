//! The three kinds of image, behind one interface.

use std::borrow::Cow;

use crate::bundle::{self, Entry, Table};
use crate::compressed::{self, Compressed};
use crate::elf::{self, CodeObject};
use crate::reader::{Prefix, Reader, prefix_of, starts_with};
use crate::{Error, Result, TargetId, metadata};

enum Image<'p, 'a> {
    Bundle(Table, &'a [u8]),
    Compressed(Compressed<'p, 'a>),
    Bare(CodeObject<'a>),
}

impl<'p, 'a> Image<'p, 'a> {
    fn parse(prefix: Prefix<'p, 'a>) -> Result<Self> {
        if starts_with(prefix, bundle::MAGIC) {
            let table = Table::parse(prefix)?;
            let bytes = Reader::new(prefix, bundle::WHAT).range(0, table.len)?;
            Ok(Self::Bundle(table, bytes))
        } else if starts_with(prefix, compressed::MAGIC) {
            Compressed::parse(prefix).map(Self::Compressed)
        } else if starts_with(prefix, elf::MAGIC) {
            CodeObject::parse(prefix).map(Self::Bare)
        } else {
            Err(Error::UnknownFormat)
        }
    }
}

/// Finds the extent of an image of which only the start is known, and returns all of it.
///
/// `first(n)` gives the image's first `n` bytes, or fewer if it knows that there are no more.
/// For a sound image `n` never passes the image's end, and for data of another kind it never passes
/// the first byte that rules out an image. For a corrupt image, `n` is what its headers claim, up
/// to 64 GiB. Only headers are read, so the pages of a mapped bundle stay untouched.
pub fn image_at<'a>(first: impl Fn(usize) -> &'a [u8]) -> Result<&'a [u8]> {
    match Image::parse(&first)? {
        Image::Bundle(_, bytes) => Ok(bytes),
        Image::Compressed(compressed) => compressed.bytes(),
        Image::Bare(code) => Ok(code.bytes),
    }
}

/// The code object in `image` that suits `device` best. It is borrowed unless it was compressed,
/// and then the bundle is unpacked only as far as it reaches.
///
/// The result is a code object whose tables, sections and segments all lie within it.
pub fn select<'a>(image: &'a [u8], device: &TargetId) -> Result<Cow<'a, [u8]>> {
    if let Image::Bare(code) = Image::parse(&prefix_of(image))? {
        return match metadata::target(&code)? {
            target if target.runs_on(device) => Ok(Cow::Borrowed(code.bytes)),
            target => Err(no_code(device, vec![target.to_string()])),
        };
    }
    take_entry(image, true, |table| best_entry(table, device))
}

/// The bytes of the entry that `choose` picks from a plain or compressed bundle. If it
/// `is_code_object`, that is checked, and unpacking stops as soon as it is seen not to be.
pub(crate) fn take_entry(
    bundle: &[u8],
    is_code_object: bool,
    choose: impl FnOnce(&Table) -> Result<&Entry>,
) -> Result<Cow<'_, [u8]>> {
    let check = |entry: &[u8]| match is_code_object {
        true => CodeObject::parse(&prefix_of(entry)).map(drop),
        false => Ok(()),
    };
    match Image::parse(&prefix_of(bundle))? {
        Image::Bundle(table, bytes) => {
            let entry = choose(&table)?.within(bytes);
            check(entry).map(|()| Cow::Borrowed(entry))
        }
        Image::Compressed(compressed) => {
            let table = compressed.table()?;
            let mut entry = Vec::new();
            let magic = if is_code_object { elf::MAGIC } else { &[] };
            compressed.extract(&[choose(&table)?], magic, &mut |_, bytes| {
                check(&bytes)?;
                entry = bytes;
                Ok(())
            })?;
            entry.shrink_to_fit();
            Ok(Cow::Owned(entry))
        }
        Image::Bare(_) => Err(Error::UnknownFormat),
    }
}

/// The targets that `image` has code for. Of a compressed bundle, only the head is unpacked.
pub fn targets(image: &[u8]) -> Result<Vec<TargetId>> {
    let table = match Image::parse(&prefix_of(image))? {
        Image::Bundle(table, _) => table,
        Image::Compressed(compressed) => compressed.table()?,
        Image::Bare(code) => return Ok(vec![metadata::target(&code)?]),
    };
    Ok(table.entries.iter().filter_map(Entry::target).collect())
}

/// What an image holds for one target.
pub struct Part<'a> {
    /// The target id; or for what is not HIP machine code, the bundle's id for it.
    pub name: String,
    /// Its size in bytes, unpacked.
    pub len: u64,
    /// Its bytes, if it is an ELF file (and not, say, bitcode or SPIR-V).
    pub code_object: Option<&'a [u8]>,
}

/// Calls `visit` on each part of `image`, in the order of their bytes. A compressed bundle is
/// unpacked once, and one part at a time is in memory.
pub fn for_each_part(image: &[u8], mut visit: impl FnMut(Part<'_>) -> Result<()>) -> Result<()> {
    let mut offer = |name, len, bytes: &[u8]| {
        visit(Part {
            name,
            len,
            code_object: bytes.starts_with(elf::MAGIC).then_some(bytes),
        })
    };
    match Image::parse(&prefix_of(image))? {
        Image::Bundle(table, bytes) => table
            .in_order()?
            .into_iter()
            .try_for_each(|entry| offer(entry.name(), entry.len(), entry.within(bytes))),
        Image::Compressed(compressed) => compressed.extract(
            &compressed.table()?.in_order()?,
            elf::MAGIC,
            &mut |entry, bytes| offer(entry.name(), entry.len(), &bytes),
        ),
        Image::Bare(code) => {
            let name = metadata::target(&code)?.to_string();
            offer(name, code.bytes.len() as u64, code.bytes)
        }
    }
}

pub(crate) fn best_entry<'t>(table: &'t Table, device: &TargetId) -> Result<&'t Entry> {
    let entries = &table.entries;
    let candidates = entries
        .iter()
        .filter_map(|entry| Some((entry.target()?, entry)));
    device
        .best_match(candidates)
        .ok_or_else(|| no_code(device, entries.iter().map(Entry::name).collect()))
}

pub(crate) fn no_code(device: &TargetId, carried: Vec<String>) -> Error {
    Error::NoCodeForDevice {
        device: device.clone(),
        carried,
    }
}
