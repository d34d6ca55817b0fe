//! The programs and libraries that host stacks lead through.

use std::collections::HashMap;
use std::fs::File;

use addr2line::Context;
use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian};
use memmap2::Mmap;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol};
use rosehip_check::Source;

#[derive(Default)]
pub struct HostFiles(HashMap<String, Option<HostFile>>);

pub struct HostFile {
    elf: object::File<'static>,
    debug_information: Option<Context<EndianSlice<'static, LittleEndian>>>,
}

impl HostFiles {
    /// `None` if it has gone, or cannot be read.
    pub fn get(&mut self, path: &str) -> Option<&HostFile> {
        let open = || HostFile::open(path);
        self.0.entry(path.to_owned()).or_insert_with(open).as_ref()
    }
}

fn demangled(name: &str) -> String {
    rosehip_code_object::demangle(name).unwrap_or_else(|| name.to_owned())
}

impl HostFile {
    /// It stays mapped until the command ends.
    fn open(path: &str) -> Option<Self> {
        // SAFETY: nobody is expected to change a program that has just run.
        let bytes = unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?;
        let elf = object::File::parse(&Box::leak(Box::new(bytes))[..]).ok()?;
        let dwarf = Dwarf::load(|id| {
            let bytes = elf
                .section_by_name(id.name())
                .map(|it| it.data())
                .transpose();
            bytes.map(|bytes| EndianSlice::new(bytes.unwrap_or_default(), LittleEndian))
        });
        Some(Self {
            debug_information: Context::from_dwarf(dwarf.ok()?).ok(),
            elf,
        })
    }

    /// The bytes from `address` to the end of its segment.
    pub fn code_at(&self, address: u64) -> Option<&[u8]> {
        self.elf.segments().find_map(|segment| {
            let offset = usize::try_from(address.checked_sub(segment.address())?).ok()?;
            segment
                .data()
                .ok()?
                .get(offset..)
                .filter(|rest| !rest.is_empty())
        })
    }

    /// Innermost first. Without debug information there is at most a function's name.
    pub fn source_of(&self, address: u64) -> Vec<Source> {
        let mut chain = Vec::new();
        let context = self.debug_information.as_ref();
        if let Some(mut frames) =
            context.and_then(|it| it.find_frames(address).skip_all_loads().ok())
        {
            while let Ok(Some(frame)) = frames.next() {
                let (function, place) = (frame.function.as_ref(), frame.location.as_ref());
                chain.push(Source {
                    function: function.and_then(|name| Some(demangled(&name.raw_name().ok()?))),
                    file: place.and_then(|place| place.file).map(str::to_owned),
                    line: place.and_then(|place| place.line),
                });
            }
        }
        if chain.last().is_none_or(|outer| outer.function.is_none())
            && let Some(function) = self.function_at(address)
        {
            let outer = chain.pop().unwrap_or_default();
            chain.push(Source {
                function: Some(function),
                ..outer
            });
        }
        chain
    }

    fn function_at(&self, address: u64) -> Option<String> {
        let mut symbols = self.elf.symbols().chain(self.elf.dynamic_symbols());
        let symbol = symbols.find(|it| address.wrapping_sub(it.address()) < it.size())?;
        symbol.name().ok().map(demangled)
    }
}
