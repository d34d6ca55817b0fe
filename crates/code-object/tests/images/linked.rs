//! Writers for ELF files as a linker leaves them, with symbols, relocations and a dynamic section.

use crate::build::{Elf, fields, pad};

const HEADERS_LEN: usize = 64 + 56;
/// Each section has this much room or a multiple of it, and its address is its offset.
const SLOT: usize = 256;

/// `(name, type, link, contents)`
type Section = (&'static str, usize, usize, Vec<u8>);

/// `like`'s header, one segment that loads everything, `sections` from index 1, then their names.
fn link(like: &Elf, sections: &[Section]) -> Vec<u8> {
    let mut names = vec![0];
    let mut table = vec![0; 64];
    let mut file = like.bytes()[..HEADERS_LEN].to_vec();
    let mut add = |name: usize, kind: usize, link: usize, contents: &[u8]| {
        pad(&mut file, SLOT);
        let (at, len) = (file.len(), contents.len());
        table.extend(fields(&[(name, 4), (kind, 4), (2, 8), (at, 8), (at, 8)]));
        table.extend(fields(&[(len, 8), (link, 4), (0, 4), (4, 8), (0, 8)]));
        file.extend(contents);
    };
    for (name, kind, link, contents) in sections {
        add(names.len(), *kind, *link, contents);
        names.extend(name.bytes().chain([0]));
    }
    add(0, 3, 0, &names);
    pad(&mut file, 8);
    let (len, count) = (file.len(), sections.len() + 2);
    file.splice(40..48, fields(&[(len, 8)]));
    file.splice(60..64, fields(&[(count, 2), (count - 1, 2)]));
    let segment = [(1, 4), (5, 4), (0, 8), (0, 8), (0, 8), (len, 8), (len, 8)];
    file.splice(64..112, fields(&segment));
    [file, table].concat()
}

fn symbol(name: usize, info: usize, section: usize, address: usize, len: usize) -> Vec<u8> {
    fields(&[(name, 4), (info, 2), (section, 2), (address, 8), (len, 8)])
}

/// Where section `index` of [`loadable`] starts.
pub const fn start_of(index: usize) -> usize {
    index * SLOT
}
pub const DATA: usize = 1;
pub const SYMBOLS: usize = 2;
pub const NAMES: usize = 3;
pub const RELOCATIONS: usize = 4;
pub const NOTES: usize = 5;

/// A gfx90a code object with the kernel `k` and a variable `v`, which holds its own address.
pub fn loadable() -> Vec<u8> {
    const GLOBAL_OBJECT: usize = 0x11;
    const ABS64: usize = 3;
    let elf = Elf::with_kernel("k");
    let variable = start_of(DATA) + 64;
    let symbols = [
        vec![0; 24],
        symbol(1, GLOBAL_OBJECT, DATA, start_of(DATA), 64),
        symbol(6, GLOBAL_OBJECT, DATA, variable, 8),
    ];
    let relocation = fields(&[(variable, 8), (ABS64, 4), (2, 4), (0, 8)]);
    let sections = [
        (".data", 1, 0, vec![0; 72]),
        (".symtab", 2, NAMES, symbols.concat()),
        (".strtab", 3, 0, b"\0k.kd\0v\0".to_vec()),
        (".rela.dyn", 4, SYMBOLS, relocation),
        (".note", 7, 0, elf.contents.clone()),
    ];
    link(&elf, &sections)
}

/// The library `libmine.so`, which needs HIP 6 from `$ORIGIN`, `hipMalloc` with a version and
/// `puts` without, and could use `weak`.
pub fn library(fatbin: Vec<u8>) -> Vec<u8> {
    let strings = "\0libmine.so\0libamdhip64.so.6\0$ORIGIN\0hipMalloc\0puts\0weak\0own\0";
    let at = |text| strings.find(text).unwrap();
    let dynamic = [(14, "libmine"), (1, "libamd"), (29, "$"), (0, "\0")]
        .map(|(tag, text)| fields(&[(tag, 8), (at(text), 8)]));
    let symbols = [
        vec![0; 24],
        symbol(at("hipMalloc"), 0x12, 0, 0, 0),
        symbol(at("puts"), 0x12, 0, 0, 0),
        symbol(at("weak"), 0x22, 0, 0, 0),
        symbol(at("own"), 0x12, 5, 0, 0),
    ];
    let versions = fields(&[(0, 2), (2, 2), (1, 2), (1, 2), (1, 2)]);
    let sections = [
        (".dynstr", 3, 0, strings.into()),
        (".dynamic", 6, 1, dynamic.concat()),
        (".dynsym", 11, 1, symbols.concat()),
        (".gnu.version", 0x6fff_ffff, 3, versions),
        (".hip_fatbin", 1, 0, fatbin),
    ];
    link(&Elf::host(Vec::new()), &sections)
}
