//! What a host program or library carries, and what it needs.

use object::elf::{self, Dyn64, FileHeader64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, Pod};

use crate::reader::{prefix_of, string_at};
use crate::{Error, Result, image_at};

const WHAT: &str = "host ELF file";
// Many entries may point at one long string, so no search for a string's end goes further.
const MAX_PATHS_LEN: usize = 64 << 10;
const MAX_IMPORT_LEN: usize = 256;
const MAX_DYNAMIC_ENTRIES: usize = 4096;

/// A 64-bit ELF program, library or object file, read through its section table.
pub struct HostFile<'a> {
    bytes: &'a [u8],
    sections: &'a [SectionHeader64<LE>],
    section_names: &'a [u8],
}

/// What a file tells the dynamic loader.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Linkage<'a> {
    /// Its own name, if it is a library.
    pub soname: Option<&'a [u8]>,
    /// The libraries that it needs.
    pub needed: Vec<&'a [u8]>,
    /// `DT_RPATH`: folders, separated by colons.
    pub rpath: Option<&'a [u8]>,
    /// `DT_RUNPATH`: folders, separated by colons.
    pub runpath: Option<&'a [u8]>,
}

/// A symbol that another file has to define.
#[derive(Debug, PartialEq, Eq)]
pub struct Import<'a> {
    /// The (mangled) name.
    pub name: &'a str,
    /// Whether it asks for a symbol version, as all that were linked against a HIP library do.
    pub versioned: bool,
}

fn corrupt(why: impl ToString) -> Error {
    Error::corrupt(WHAT, why)
}

impl<'a> HostFile<'a> {
    /// Whether `bytes` begin as an ELF file for any processor but an AMD GPU.
    pub fn is_one(bytes: &[u8]) -> bool {
        let machine = bytes.get(18..20);
        bytes.starts_with(&elf::ELFMAG) && machine != Some(&elf::EM_AMDGPU.0.to_le_bytes())
    }

    /// Reads the header and the section table.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let header = FileHeader64::<LE>::parse(bytes).map_err(corrupt)?;
        header.endian().map_err(corrupt)?;
        let mut file = Self {
            bytes,
            sections: header.section_headers(LE, bytes).map_err(corrupt)?,
            section_names: &[],
        };
        if !file.sections.is_empty() {
            file.section_names = file.strings(header.shstrndx(LE, bytes).map_err(corrupt)?)?;
        }
        Ok(file)
    }

    /// The images in `.hip_fatbin`: one for each HIP source file that was linked in, and none if
    /// the file has no GPU code.
    pub fn images(&self) -> Result<Vec<&'a [u8]>> {
        let fatbin = self.sections.iter().find(|section| {
            let name = self.section_names.get(section.sh_name(LE) as usize..);
            name.is_some_and(|name| name.starts_with(b".hip_fatbin\0"))
        });
        let mut rest: &[u8] = fatbin.map_or(Ok(&[][..]), |section| self.contents(section))?;
        let mut images = Vec::new();
        // The linker pads with zeros between images, and no image begins with one.
        while let Some(start) = rest.iter().position(|&byte| byte != 0) {
            let image = image_at(prefix_of(&rest[start..]))?;
            rest = &rest[start + image.len()..];
            images.push(image);
        }
        Ok(images)
    }

    /// The dynamic section's names. A file that has none gives none.
    pub fn linkage(&self) -> Result<Linkage<'a>> {
        let mut linkage = Linkage::default();
        let Some(section) = self.section_of_type(elf::SHT_DYNAMIC) else {
            return Ok(linkage);
        };
        let strings = self.strings(section.sh_link(LE))?;
        for (index, entry) in self.contents::<Dyn64<LE>>(section)?.iter().enumerate() {
            let text = || {
                string_at(strings, entry.d_val.get(LE), MAX_PATHS_LEN)
                    .ok_or_else(|| corrupt("its dynamic section names a string that is not there"))
            };
            match entry.d_tag.get(LE) {
                elf::DT_NULL => break,
                _ if index == MAX_DYNAMIC_ENTRIES => {
                    let why = format!("its dynamic section has over {index} entries");
                    return Err(corrupt(why));
                }
                elf::DT_NEEDED => linkage.needed.push(text()?),
                elf::DT_SONAME => linkage.soname = Some(text()?),
                elf::DT_RPATH => linkage.rpath = Some(text()?),
                elf::DT_RUNPATH => linkage.runpath = Some(text()?),
                _ => {}
            }
        }
        Ok(linkage)
    }

    /// The symbols that the file cannot do without, but for those whose names are longer than any
    /// of HIP's.
    pub fn imports(&self) -> Result<Vec<Import<'a>>> {
        let table = self.section_of_type(elf::SHT_DYNSYM);
        let Some(table) = table.or_else(|| self.section_of_type(elf::SHT_SYMTAB)) else {
            return Ok(Vec::new());
        };
        let strings = self.strings(table.sh_link(LE))?;
        let versions = self.section_of_type(elf::SHT_GNU_VERSYM);
        let versions: &[[u8; 2]] = versions.map_or(Ok(&[][..]), |table| self.contents(table))?;
        let symbols = self.contents::<Sym64<LE>>(table)?.iter().enumerate();
        let imports = symbols
            .filter(|(_, symbol)| symbol.is_undefined(LE) && symbol.st_bind() == elf::STB_GLOBAL)
            .filter_map(|(index, symbol)| {
                let name = string_at(strings, symbol.st_name(LE).into(), MAX_IMPORT_LEN)?;
                // 0 and 1 stand for local and unversioned symbols.
                let version = versions.get(index).copied().map(u16::from_le_bytes);
                Some(Import {
                    name: str::from_utf8(name).ok()?,
                    versioned: version.is_some_and(|version| version > 1),
                })
            });
        Ok(imports.collect())
    }

    fn section_of_type(&self, kind: elf::SectionType) -> Option<&'a SectionHeader64<LE>> {
        let mut sections = self.sections.iter();
        sections.find(|section| section.sh_type(LE) == kind)
    }

    fn contents<T: Pod>(&self, section: &SectionHeader64<LE>) -> Result<&'a [T]> {
        section.data_as_array(LE, self.bytes).map_err(corrupt)
    }

    fn strings(&self, index: u32) -> Result<&'a [u8]> {
        let section = self.sections.get(index as usize);
        self.contents(section.ok_or_else(|| corrupt("a string table is missing"))?)
    }
}

/// The images in a host file; see [`HostFile::images`].
pub fn host_images(file: &[u8]) -> Result<Vec<&[u8]>> {
    HostFile::parse(file)?.images()
}
