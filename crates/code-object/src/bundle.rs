//! Plain offload bundles: a table of `(offset, size, id)`, then the entries' bytes.

use std::ops::Range;

use crate::limits::{MAX_ENTRIES, MAX_ID_LEN};
use crate::reader::{Prefix, Reader};
use crate::{Error, Result, TargetId};

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(crate) const WHAT: &str = "offload bundle";
pub(crate) const MAX_TABLE_LEN: u64 = 32 + MAX_ENTRIES * (24 + MAX_ID_LEN);

/// The head of a bundle.
pub(crate) struct Table {
    /// All entries but the host's and the empty ones.
    pub(crate) entries: Vec<Entry>,
    /// The bundle's length, up to its last entry's end.
    pub(crate) len: u64,
}

pub(crate) struct Entry {
    /// The offload kind, triple and target, such as `hipv4-amdgcn-amd-amdhsa--gfx90a`.
    id: String,
    pub(crate) range: Range<u64>,
}

impl Table {
    /// Reads nothing but the table.
    pub(crate) fn parse(prefix: Prefix<'_, '_>) -> Result<Self> {
        let mut reader = Reader::new(prefix, WHAT);
        if reader.take(MAGIC.len() as u64)? != MAGIC {
            return Err(Error::corrupt(WHAT, "its first bytes are not a bundle's"));
        }
        let count = reader.uint(8)?;
        if count > MAX_ENTRIES {
            let why = format!("it claims {count} entries (the limit is {MAX_ENTRIES})");
            return Err(Error::corrupt(WHAT, why));
        }
        let mut entries = Vec::new();
        let mut len = 0;
        for _ in 0..count {
            let (offset, size) = (reader.uint(8)?, reader.uint(8)?);
            let id = read_id(&mut reader)?;
            if size == 0 {
                continue;
            }
            let range = offset..reader.end_of(offset, size)?;
            len = len.max(range.end);
            if !id.starts_with("host-") {
                let id = id.to_owned();
                entries.push(Entry { id, range });
            }
        }
        let len = len.max(reader.position());
        Ok(Self { entries, len })
    }

    /// The entries in the order of their bytes, none of which are shared.
    pub(crate) fn in_order(&self) -> Result<Vec<&Entry>> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(|entry| entry.range.start);
        if !entries.is_sorted_by(|a, b| a.range.end <= b.range.start) {
            return Err(Error::corrupt(WHAT, "its entries overlap"));
        }
        Ok(entries)
    }
}

fn read_id<'a>(reader: &mut Reader<'_, 'a>) -> Result<&'a str> {
    let len = reader.uint(8)?;
    if len > MAX_ID_LEN {
        let why = format!("an entry's id claims {len} bytes (the limit is {MAX_ID_LEN})");
        return Err(Error::corrupt(WHAT, why));
    }
    let id = str::from_utf8(reader.take(len)?).ok();
    id.filter(|id| id.bytes().all(|byte| byte.is_ascii_graphic()))
        .ok_or_else(|| Error::corrupt(WHAT, "an entry's id is not text"))
}

impl Entry {
    pub(crate) fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// The entry's part of the whole plain `bundle` that its table came from.
    pub(crate) fn within<'a>(&self, bundle: &'a [u8]) -> &'a [u8] {
        &bundle[self.range.start as usize..self.range.end as usize]
    }

    /// The target, if the entry is HIP machine code for an AMD GPU (and not, say, SPIR-V).
    pub(crate) fn target(&self) -> Option<TargetId> {
        match self.id.split_once('-')? {
            ("hip" | "hipv4" | "hcc", isa) => TargetId::from_isa_name(isa).ok(),
            _ => None,
        }
    }

    /// What to call the entry in a message.
    pub(crate) fn name(&self) -> String {
        self.target()
            .map_or_else(|| self.id.clone(), |target| target.to_string())
    }
}
