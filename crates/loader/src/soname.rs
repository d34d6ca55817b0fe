//! Reading a library's soname from its file.

use crate::file::File;

const ELF64_LITTLE_ENDIAN: &[u8] = b"\x7fELF\x02\x01";
const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const DT_STRTAB: u64 = 5;
const DT_SONAME: u64 = 14;

/// Longer sonames are cut, which leaves room for any HIP library's ABI number.
const MAX_LEN: usize = 64;

struct Segment {
    kind: u32,
    offset: u64,
    address: u64,
    len: u64,
}

/// The soname, ended by a zero unless it is cut.
pub(crate) fn read(file: &File) -> Option<[u8; MAX_LEN]> {
    let word = |offset: u64| file.read(offset).map(u64::from_le_bytes);
    if file.read::<6>(0)? != ELF64_LITTLE_ENDIAN {
        return None;
    }
    let (table, count) = (word(32)?, u16::from_le_bytes(file.read(56)?));
    let segments = (0..u64::from(count)).map_while(|index| {
        let header = table.checked_add(index * 56)?;
        // Once the first read has worked, the header is too close to the start for a sum to wrap.
        let kind = word(header)? as u32;
        Some(Segment {
            kind,
            offset: word(header + 8)?,
            address: word(header + 16)?,
            len: word(header + 32)?,
        })
    });

    let dynamic = segments
        .clone()
        .find(|segment| segment.kind == PT_DYNAMIC)?;
    let value_of = |wanted| {
        let entries = (dynamic.offset..dynamic.offset.checked_add(dynamic.len)?).step_by(16);
        let mut tags =
            entries.map_while(|entry| Some((entry, word(entry).filter(|&tag| tag != 0)?)));
        word(tags.find(|&(_, tag)| tag == wanted)?.0 + 8)
    };
    let address = value_of(DT_STRTAB)?.checked_add(value_of(DT_SONAME)?)?;
    let offset = segments
        .filter(|segment| segment.kind == PT_LOAD)
        .find_map(|segment| {
            let within = address
                .checked_sub(segment.address)
                .filter(|&within| within < segment.len)?;
            segment.offset.checked_add(within)
        })?;
    file.read(offset)
}
