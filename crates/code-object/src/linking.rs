//! What goes into a link: bundles of bitcode, archives of them, and relocatable objects.

use object::read::archive::ArchiveFile;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationTarget, SymbolKind};

use crate::bundle::{self, Entry};
use crate::image::{best_entry, no_code, take_entry};
use crate::{Error, Result, TargetId, compressed};

/// Whether `image` starts as a plain or a compressed bundle does.
pub fn is_bundle(image: &[u8]) -> bool {
    image.starts_with(bundle::MAGIC) || image.starts_with(compressed::MAGIC)
}

/// The bitcode in a bundle that suits `device` best.
pub fn select_bitcode(bundle: &[u8], device: &TargetId) -> Result<Vec<u8>> {
    take_entry(bundle, false, |table| best_entry(table, device)).map(Vec::from)
}

/// The SPIR-V in a bundle, which suits any `device`.
pub fn select_spirv(bundle: &[u8], device: &TargetId) -> Result<Vec<u8>> {
    let spirv = take_entry(bundle, false, |table| {
        let entries = || table.entries.iter();
        let found = entries().find(|entry| entry.name().ends_with("amdgcnspirv"));
        found.ok_or_else(|| no_code(device, entries().map(Entry::name).collect()))
    });
    spirv.map(Vec::from)
}

/// The files in an `ar` archive.
pub fn archive_members(archive: &[u8]) -> Result<Vec<&[u8]>> {
    let corrupt = |error| Error::corrupt("archive", error);
    let members = ArchiveFile::parse(archive).map_err(corrupt)?.members();
    members
        .map(|member| member?.data(archive))
        .collect::<object::Result<_>>()
        .map_err(corrupt)
}

/// For each pointer in `section` of a relocatable object, the name of the symbol that it points to.
pub fn pointer_names<'a>(relocatable: &'a [u8], section: &str) -> Result<Vec<Option<&'a [u8]>>> {
    let corrupt = |error| Error::corrupt("relocatable object", error);
    let file = ElfFile64::<LittleEndian>::parse(relocatable).map_err(corrupt)?;
    let Some(section) = file.section_by_name(section) else {
        return Ok(Vec::new());
    };
    let mut names = vec![None; section.data().map_err(corrupt)?.len() / size_of::<u64>()];
    for (offset, relocation) in section.relocations() {
        let RelocationTarget::Symbol(index) = relocation.target() else {
            continue;
        };
        let base = file.symbol_by_index(index).map_err(corrupt)?;
        // A pointer to a local symbol is a place in a section.
        let symbol = if base.kind() == SymbolKind::Section {
            file.symbols().find(|symbol| {
                symbol.kind() != SymbolKind::Section
                    && symbol.section() == base.section()
                    && symbol.address() == relocation.addend() as u64
            })
        } else {
            Some(base).filter(|_| relocation.addend() == 0)
        };
        if let Some(name) = names.get_mut(offset as usize / size_of::<u64>()) {
            *name = symbol.and_then(|symbol| symbol.name_bytes().ok());
        }
    }
    Ok(names)
}
