//! Checking what ROCr's loader takes on trust.
//!
//! That loader follows every index, offset and address in a code object without looking, so a
//! damaged one would crash it or make it write outside its memory.

use std::cell::Cell;
use std::env;
use std::ops::Range;

use object::elf::{self, NoteHeader64, Rela64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, Pod, pod};

use crate::elf::{CodeObject, WHAT};
use crate::limits::MAX_LOADED_LEN;
use crate::reader::{prefix_of, string_at};
use crate::{Error, Result};

type Section = SectionHeader64<LE>;

/// The type of a kernel's symbol up to code object version 2.
const OLD_KERNEL: elf::SymbolType = elf::SymbolType(10);
const RELATIVE64: u32 = 13;
const DESCRIPTOR_LEN: usize = 64;
/// The most that a linker rounds a segment up by.
const MAX_PAGE_LEN: u64 = 64 << 10;
/// Names may share their ends, so together they can be longer than the file, but not by much.
const NAME_BYTES_PER_FILE_BYTE: usize = 16;

/// Checks that the tables of a code object, as [`crate::select`] returns it, agree with each other,
/// so that it is safe to hand to ROCr. Its instructions are not looked at.
pub fn check_loadable(code_object: &[u8]) -> Result<()> {
    let code = CodeObject::parse(&prefix_of(code_object))?;
    let checker = Checker {
        loaded: loaded_range(&code)?,
        name_budget: Cell::new(code.bytes.len() * NAME_BYTES_PER_FILE_BYTE),
        code,
    };
    checker.layout()?;
    checker.memory()?;
    checker.sections()
}

fn corrupt(why: impl ToString) -> Error {
    Error::corrupt(WHAT, why)
}

fn ensure(holds: bool, otherwise: &str) -> Result<()> {
    holds.then_some(()).ok_or_else(|| corrupt(otherwise))
}

/// Whether the `len` bytes at `start` lie in `range`.
fn holds(range: &Range<u64>, start: u64, len: u64) -> bool {
    range.start <= start && start.checked_add(len).is_some_and(|end| end <= range.end)
}

/// The addresses from the first loaded segment to the last.
fn loaded_range(code: &CodeObject<'_>) -> Result<Range<u64>> {
    let mut loaded: Option<Range<u64>> = None;
    let segments = code.segments.iter();
    for segment in segments.filter(|segment| segment.p_type(LE) == elf::PT_LOAD) {
        let (start, len) = (segment.p_vaddr(LE), segment.p_memsz(LE));
        let so_far = loaded.unwrap_or(start..start);
        ensure(
            segment.p_filesz(LE) <= len,
            "a segment is larger in the file than in memory",
        )?;
        ensure(
            holds(&(so_far.end..MAX_LOADED_LEN), start, len),
            "its segments overlap, are out of order, or span more than the limit of 1 TiB",
        )?;
        loaded = Some(so_far.start..start + len);
    }
    let loaded = loaded.filter(|loaded| !loaded.is_empty());
    loaded.ok_or_else(|| corrupt("it has nothing to load; an object file must be linked first"))
}

struct Checker<'a> {
    code: CodeObject<'a>,
    loaded: Range<u64>,
    name_budget: Cell<usize>,
}

impl<'a> Checker<'a> {
    /// The loader is not told the file's size. It takes the file to end with the section table, or
    /// with the last section that starts after it.
    fn layout(&self) -> Result<()> {
        let (header, sections) = (self.code.header, self.code.sections);
        ensure(header.e_version(LE) == 1, "its ELF version is not 1")?;
        let starts_with_nothing = |first| pod::bytes_of(first).iter().all(|&byte| byte == 0);
        ensure(
            sections.first().is_some_and(starts_with_nothing),
            "its section table is missing, or does not start with an empty entry",
        )?;
        let mut areas = vec![(header.e_shoff(LE), size_of_val(sections) as u64)];
        areas.extend(sections.iter().map(|section| {
            let empty = (section.sh_offset(LE), 0);
            section.file_range(LE).unwrap_or(empty)
        }));
        let last = areas.iter().rev().max_by_key(|(start, _)| start);
        let end = last.map_or(0, |(start, len)| start.saturating_add(*len));
        areas.push((0, size_of_val(header) as u64));
        areas.push((header.e_phoff(LE), size_of_val(self.code.segments) as u64));
        areas.retain(|&(_, len)| len > 0);
        areas.sort_unstable();
        ensure(
            end <= self.code.bytes.len() as u64
                && areas.iter().all(|(start, len)| start + len <= end),
            "a section lies outside the file",
        )?;
        ensure(
            areas.is_sorted_by(|(start, len), (next, _)| start + len <= *next),
            "its sections overlap",
        )
    }

    /// The loader takes and fills as much memory as the segments claim, so the sections must agree.
    fn memory(&self) -> Result<()> {
        let sections = self.code.sections.iter();
        let ends = sections.map(|one| one.sh_addr(LE).saturating_add(one.sh_size(LE)));
        let end = ends.max().unwrap_or(0).saturating_add(MAX_PAGE_LEN);
        ensure(
            self.loaded.end <= end,
            "its segments claim more memory than its sections fill",
        )
    }

    fn sections(&self) -> Result<()> {
        let names = self.strings(self.code.header.e_shstrndx.get(LE).0.into())?;
        for section in &self.code.sections[1..] {
            self.name(names, section.sh_name(LE))?;
            let alignment = section.sh_addralign(LE);
            ensure(
                alignment == 0 || alignment.is_power_of_two(),
                "a section's alignment is not a power of two",
            )?;
            match section.sh_type(LE) {
                elf::SHT_NULL => return Err(corrupt("a section has no type")),
                elf::SHT_SYMTAB | elf::SHT_DYNSYM => self.symbols(section)?,
                elf::SHT_RELA => self.relocations(section)?,
                elf::SHT_NOTE => check_notes(self.contents(section)?)?,
                _ => {}
            }
        }
        let has = |kind| self.code.sections.iter().any(|one| one.sh_type(LE) == kind);
        ensure(has(elf::SHT_NOTE), "it has no section of notes")?;
        // Without the table that it reads, the loader finds no kernel or crashes.
        let reads_dynsym = env::var("LOADER_USE_DYNSYM").is_ok_and(|flag| !flag.starts_with('0'));
        let symbols = if reads_dynsym {
            elf::SHT_DYNSYM
        } else {
            elf::SHT_SYMTAB
        };
        ensure(
            has(symbols),
            "it has no symbol table, which ROCr needs; do not strip it",
        )
    }

    fn symbols(&self, table: &Section) -> Result<()> {
        let names = self.strings(table.sh_link(LE))?;
        for symbol in self.contents::<Sym64<LE>>(table)? {
            let name = self.name(names, symbol.st_name(LE))?;
            let fault = match symbol.st_type() {
                OLD_KERNEL => Some("is a kernel of code object version 2"),
                elf::STT_OBJECT if symbol.st_bind() != elf::STB_LOCAL => {
                    self.object_fault(symbol, name.ends_with(b".kd"))
                }
                _ => None,
            };
            if let Some(why) = fault {
                let name = name[..name.len().min(256)].escape_ascii();
                return Err(corrupt(format!("the symbol \"{name}\" {why}")));
            }
        }
        Ok(())
    }

    /// What is wrong with the symbol of a variable or of a kernel descriptor.
    fn object_fault(&self, symbol: &Sym64<LE>, is_kernel: bool) -> Option<&'static str> {
        let index = usize::from(symbol.st_shndx(LE).0);
        let Some(section) = self.code.sections.get(index).filter(|_| index != 0) else {
            return Some("is not defined in any section");
        };
        let (address, len) = (symbol.st_value(LE), symbol.st_size(LE));
        let start = section.sh_addr(LE);
        let span = start..start.saturating_add(section.sh_size(LE));
        if !holds(&span, address, len)
            || !self.loaded.contains(&start)
            || !holds(&self.loaded, address, len.max(1))
        {
            return Some("lies outside its section or the loaded segments");
        }
        if !is_kernel {
            return None;
        }
        let bytes = self.contents::<u8>(section).unwrap_or_default();
        let rest = bytes.get((address - start) as usize..).unwrap_or_default();
        let Some(descriptor) = rest.first_chunk::<DESCRIPTOR_LEN>() else {
            return Some("is not a whole kernel descriptor");
        };
        let entry = address.wrapping_add(u64::from_le_bytes(descriptor.as_chunks().0[2]));
        (!self.loaded.contains(&entry)).then_some("puts its kernel outside the loaded segments")
    }

    fn relocations(&self, table: &Section) -> Result<()> {
        let symbols = self.linked(table.sh_link(LE), &[elf::SHT_SYMTAB, elf::SHT_DYNSYM])?;
        let symbols = self.contents::<Sym64<LE>>(symbols)?;
        let relocations = self.contents::<Rela64<LE>>(table)?;
        // Those for one section were the linker's, and are not applied again.
        if let section @ 1.. = table.sh_info(LE) as usize {
            let exists = section < self.code.sections.len();
            return ensure(exists, "it has relocations for a section that is not there");
        }
        for relocation in relocations {
            let info = relocation.r_info.get(LE);
            // R_AMDGPU_ABS32_LO, ABS32_HI and ABS32 write four bytes.
            let width = if matches!(info as u32, 1 | 2 | 6) {
                4
            } else {
                8
            };
            ensure(
                holds(&self.loaded, relocation.r_offset.get(LE), width),
                "a relocation lies outside the loaded segments",
            )?;
            ensure(
                info as u32 != RELATIVE64 || self.loaded.start == 0,
                "a relocation is relative to address 0, which is not loaded",
            )?;
            let is_sound = |symbol: &Sym64<LE>| {
                symbol.st_type() == elf::STT_NOTYPE || self.loaded.contains(&symbol.st_value(LE))
            };
            ensure(
                symbols.get((info >> 32) as usize).is_some_and(is_sound),
                "a relocation's symbol is not there",
            )?;
        }
        Ok(())
    }

    fn linked(&self, index: u32, kinds: &[elf::SectionType]) -> Result<&'a Section> {
        let section = self.code.sections.get(index as usize);
        let section = section.filter(|section| kinds.contains(&section.sh_type(LE)));
        section.ok_or_else(|| corrupt("a table of names or symbols is missing"))
    }

    fn strings(&self, index: u32) -> Result<&'a [u8]> {
        self.contents(self.linked(index, &[elf::SHT_STRTAB])?)
    }

    fn name(&self, strings: &'a [u8], offset: u32) -> Result<&'a [u8]> {
        let budget = self.name_budget.get();
        let name = string_at(strings, offset.into(), budget)
            .ok_or_else(|| corrupt("a name lies outside its table, or too many overlap"))?;
        self.name_budget.set(budget - name.len());
        Ok(name)
    }

    fn contents<T: Pod>(&self, section: &Section) -> Result<&'a [T]> {
        ensure(
            section.sh_flags(LE).0 & elf::SHF_COMPRESSED.0 == 0,
            "a section that the loader reads is compressed",
        )?;
        section.data_as_array(LE, self.code.bytes).map_err(corrupt)
    }
}

/// The loader steps through notes in units of four bytes, whatever their section says.
fn check_notes(mut notes: &[u8]) -> Result<()> {
    let outside = || corrupt("a note lies outside its section");
    while !notes.is_empty() {
        let (header, rest) = pod::from_bytes::<NoteHeader64<LE>>(notes).map_err(|()| outside())?;
        let name_len = (header.n_namesz.get(LE) as usize).next_multiple_of(4);
        let len = name_len + header.n_descsz.get(LE) as usize;
        rest.get(..len).ok_or_else(outside)?;
        notes = rest.get(len.next_multiple_of(4)..).unwrap_or_default();
    }
    Ok(())
}
