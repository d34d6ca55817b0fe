//! The ELF container of a code object.

use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, Pod};

use crate::limits::MAX_CODE_OBJECT_LEN;
use crate::reader::{Prefix, Reader};
use crate::{Error, Result, TargetId};

pub(crate) const MAGIC: &[u8] = &elf::ELFMAG;
pub(crate) const WHAT: &str = "code object";
const ELFOSABI_AMDGPU_HSA: elf::OsAbi = elf::OsAbi(64);
const NT_AMDGPU_METADATA: elf::NoteType = elf::NoteType(32);

pub(crate) struct CodeObject<'a> {
    /// The whole file, up to the end of its last table, section or segment.
    pub(crate) bytes: &'a [u8],
    pub(crate) header: &'a FileHeader64<LE>,
    pub(crate) segments: &'a [ProgramHeader64<LE>],
    pub(crate) sections: &'a [SectionHeader64<LE>],
}

fn corrupt(error: object::Error) -> Error {
    Error::corrupt(WHAT, error)
}

/// Refuses a code object that is over the limit.
pub(crate) fn check_len(len: u64) -> Result<()> {
    if len > MAX_CODE_OBJECT_LEN {
        let limit = MAX_CODE_OBJECT_LEN >> 30;
        let why = format!("it claims {len} bytes (the limit is {limit} GiB)");
        return Err(Error::corrupt(WHAT, why));
    }
    Ok(())
}

/// The table of `count` entries of `entry_size` bytes at `offset`, and where it ends.
fn table<'a, T: Pod>(
    reader: &Reader<'_, 'a>,
    offset: u64,
    count: u16,
    entry_size: u16,
) -> Result<(&'a [T], u64)> {
    if count == 0 {
        return Ok((&[], 0));
    }
    let len = u64::from(count) * size_of::<T>() as u64;
    let entries = object::pod::slice_from_all_bytes(reader.range(offset, len)?).ok();
    let entries = entries.filter(|_| usize::from(entry_size) == size_of::<T>());
    Ok((
        entries
            .ok_or_else(|| Error::corrupt(WHAT, "a header table has entries of the wrong size"))?,
        offset + len,
    ))
}

impl<'a> CodeObject<'a> {
    pub(crate) fn parse(prefix: Prefix<'_, 'a>) -> Result<Self> {
        let reader = Reader::new(prefix, WHAT);
        let header_len = size_of::<FileHeader64<LE>>() as u64;
        let header = FileHeader64::<LE>::parse(reader.range(0, header_len)?).map_err(corrupt)?;
        if !header.is_little_endian()
            || header.e_machine(LE) != elf::EM_AMDGPU
            || header.e_ident().os_abi != ELFOSABI_AMDGPU_HSA
        {
            return Err(Error::Unsupported(
                "ELF file: it is not an AMD GPU code object".to_owned(),
            ));
        }
        if header.e_ident().abi_version == 0 {
            return Err(Error::Unsupported("code object version 2".to_owned()));
        }
        let (segments, segments_end) = table::<ProgramHeader64<LE>>(
            &reader,
            header.e_phoff(LE),
            header.e_phnum.get(LE),
            header.e_phentsize(LE),
        )?;
        let (sections, sections_end) = table::<SectionHeader64<LE>>(
            &reader,
            header.e_shoff(LE),
            header.e_shnum.get(LE),
            header.e_shentsize(LE),
        )?;

        let mut end = header_len.max(segments_end).max(sections_end);
        let contents = segments
            .iter()
            .map(|segment| segment.file_range(LE))
            .chain(sections.iter().filter_map(|section| section.file_range(LE)));
        for (offset, len) in contents.filter(|&(_, len)| len > 0) {
            end = end.max(reader.end_of(offset, len)?);
        }
        check_len(end)?;
        Ok(Self {
            bytes: reader.range(0, end)?,
            header,
            segments,
            sections,
        })
    }

    pub(crate) fn version(&self) -> u8 {
        self.header.e_ident().abi_version.saturating_add(2)
    }

    /// The target that the ELF header names.
    pub(crate) fn target(&self) -> Result<TargetId> {
        TargetId::from_elf_flags(self.header.e_flags(LE).0, self.version())
    }

    /// The MessagePack document of each metadata note.
    pub(crate) fn metadata_notes(&self) -> Result<Vec<&'a [u8]>> {
        // Sections and segments describe the same notes, and a file may lack either.
        let in_sections = self
            .sections
            .iter()
            .map(|section| section.notes(LE, self.bytes));
        let mut areas: Vec<_> = in_sections
            .filter_map(std::result::Result::transpose)
            .collect();
        if areas.is_empty() {
            let in_segments = self
                .segments
                .iter()
                .map(|segment| segment.notes(LE, self.bytes));
            areas.extend(in_segments.filter_map(std::result::Result::transpose));
        }
        let mut documents = Vec::new();
        let mut unclaimed = self.bytes.len();
        for area in areas {
            for note in area.map_err(corrupt)? {
                let note = note.map_err(corrupt)?;
                // Headers that all point at the same notes would make the work quadratic.
                let len = size_of::<elf::NoteHeader64<LE>>() + note.desc().len();
                unclaimed = unclaimed
                    .checked_sub(len)
                    .ok_or_else(|| Error::corrupt(WHAT, "its notes overlap"))?;
                if note.name() == b"AMDGPU" && note.n_type(LE) == NT_AMDGPU_METADATA {
                    documents.push(note.desc());
                }
            }
        }
        Ok(documents)
    }
}
