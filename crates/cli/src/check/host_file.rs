//! The programs and libraries that host stacks lead through.

use std::collections::HashMap;
use std::path::Path;

use object::{Object, ObjectSegment, ObjectSymbol};
use rosehip_check::Source;
use rosehip_check::lines::{Elf, Lines};
use rosehip_code_object::demangled;

use crate::program;

#[derive(Default)]
pub struct HostFiles(HashMap<String, Option<HostFile>>);

pub struct HostFile {
    elf: Elf<'static>,
    lines: Lines<'static>,
}

impl HostFiles {
    /// `None` if it has gone, or cannot be read.
    pub fn get(&mut self, path: &str) -> Option<&HostFile> {
        let open = || HostFile::open(path);
        self.0.entry(path.to_owned()).or_insert_with(open).as_ref()
    }
}

impl HostFile {
    /// It stays mapped until the command ends.
    fn open(path: &str) -> Option<Self> {
        let bytes = program::map(Path::new(path)).ok()?;
        let elf = Elf::parse(&Box::leak(Box::new(bytes))[..]).ok()?;
        Some(Self {
            lines: Lines::of(&elf),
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
        let mut chain = self.lines.at(address);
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
