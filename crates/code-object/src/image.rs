//! The three kinds of image, behind one interface.

use std::borrow::Cow;

use crate::bundle::{self, Bundle, Entry};
use crate::compressed::{self, Compressed};
use crate::elf::{self, CodeObject};
use crate::reader::{Prefix, prefix_of, starts_with};
use crate::{Error, Result, TargetId, metadata};

enum Image<'p, 'a> {
    Bundle(Bundle<'a>),
    Compressed(Compressed<'p, 'a>),
    Bare(CodeObject<'a>),
}

impl<'p, 'a> Image<'p, 'a> {
    fn parse(prefix: Prefix<'p, 'a>) -> Result<Self> {
        if starts_with(prefix, bundle::MAGIC) {
            Bundle::parse(prefix).map(Self::Bundle)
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
        Image::Bundle(bundle) => Ok(bundle.bytes),
        Image::Compressed(compressed) => compressed.bytes(),
        Image::Bare(code) => Ok(code.bytes),
    }
}

/// The code object in `image` that suits `device` best. It is borrowed unless it was compressed.
///
/// The result is a code object whose tables, sections and segments all lie within it.
pub fn select<'a>(image: &'a [u8], device: &TargetId) -> Result<Cow<'a, [u8]>> {
    match Image::parse(&prefix_of(image))? {
        Image::Bundle(bundle) => select_entry(&bundle, device).map(Cow::Borrowed),
        Image::Compressed(compressed) => {
            let plain = compressed.unpack()?;
            let bundle = Bundle::parse(&prefix_of(&plain))?;
            Ok(Cow::Owned(select_entry(&bundle, device)?.to_vec()))
        }
        Image::Bare(code) => match metadata::target(&code)? {
            target if target.runs_on(device) => Ok(Cow::Borrowed(code.bytes)),
            target => Err(no_code(device, vec![target.to_string()])),
        },
    }
}

/// The targets that `image` has code for. A compressed bundle has to be unpacked to tell.
pub fn targets(image: &[u8]) -> Result<Vec<TargetId>> {
    let of_bundle = |bundle: Bundle<'_>| bundle.entries.iter().filter_map(Entry::target).collect();
    match Image::parse(&prefix_of(image))? {
        Image::Bundle(bundle) => Ok(of_bundle(bundle)),
        Image::Compressed(compressed) => {
            Ok(of_bundle(Bundle::parse(&prefix_of(&compressed.unpack()?))?))
        }
        Image::Bare(code) => Ok(vec![metadata::target(&code)?]),
    }
}

fn select_entry<'a>(bundle: &Bundle<'a>, device: &TargetId) -> Result<&'a [u8]> {
    let entries = &bundle.entries;
    let candidates = entries
        .iter()
        .filter_map(|entry| Some((entry.target()?, entry.code)));
    let code = device
        .best_match(candidates)
        .ok_or_else(|| no_code(device, entries.iter().map(Entry::name).collect()))?;
    CodeObject::parse(&prefix_of(code))?;
    Ok(code)
}

fn no_code(device: &TargetId, carried: Vec<String>) -> Error {
    Error::NoCodeForDevice {
        device: device.clone(),
        carried,
    }
}
