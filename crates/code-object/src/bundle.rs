//! Plain offload bundles: a table of `(offset, size, id)`, then the entries' bytes.

use crate::reader::{Prefix, Reader};
use crate::{Error, Result, TargetId};

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const WHAT: &str = "offload bundle";

// Far above what a compiler writes; they stop a corrupt table from being followed through memory.
const MAX_ENTRIES: u64 = 4096;
const MAX_ID_LEN: u64 = 1024;

pub(crate) struct Bundle<'a> {
    /// The whole bundle, up to its last entry's end.
    pub(crate) bytes: &'a [u8],
    /// All entries but the host's and the empty ones.
    pub(crate) entries: Vec<Entry<'a>>,
}

pub(crate) struct Entry<'a> {
    /// The offload kind, triple and target, such as `hipv4-amdgcn-amd-amdhsa--gfx90a`.
    id: &'a str,
    pub(crate) code: &'a [u8],
}

impl<'a> Bundle<'a> {
    pub(crate) fn parse(prefix: Prefix<'_, 'a>) -> Result<Self> {
        let mut reader = Reader::new(prefix, WHAT);
        if reader.take(MAGIC.len() as u64)? != MAGIC {
            return Err(Error::corrupt(WHAT, "its first bytes are not a bundle's"));
        }
        let count = reader.uint(8)?;
        if count > MAX_ENTRIES {
            return Err(Error::corrupt(WHAT, format!("it claims {count} entries")));
        }
        let mut entries = Vec::new();
        let mut end = 0;
        for _ in 0..count {
            let (offset, size) = (reader.uint(8)?, reader.uint(8)?);
            let id = read_id(&mut reader)?;
            if size == 0 {
                continue;
            }
            let code = reader.range(offset, size)?;
            end = end.max(offset + size);
            if !id.starts_with("host-") {
                entries.push(Entry { id, code });
            }
        }
        Ok(Self {
            bytes: reader.range(0, end.max(reader.position()))?,
            entries,
        })
    }
}

fn read_id<'a>(reader: &mut Reader<'_, 'a>) -> Result<&'a str> {
    let len = reader.uint(8)?;
    if len > MAX_ID_LEN {
        return Err(Error::corrupt(
            WHAT,
            format!("an entry's id claims {len} bytes"),
        ));
    }
    let id = str::from_utf8(reader.take(len)?).ok();
    id.filter(|id| id.bytes().all(|byte| byte.is_ascii_graphic()))
        .ok_or_else(|| Error::corrupt(WHAT, "an entry's id is not text"))
}

impl Entry<'_> {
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
            .map_or_else(|| self.id.to_owned(), |target| target.to_string())
    }
}
