//! Source lines from the debug information of an ELF file, of the host or of a GPU.

use addr2line::Context;
use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};

use crate::Source;

pub type Elf<'a> = object::read::elf::ElfFile64<'a, object::LittleEndian>;

pub struct Lines<'a>(Option<Context<EndianSlice<'a, LittleEndian>>>);

impl<'a> Lines<'a> {
    /// There are none in a file whose information is missing, compressed or damaged.
    pub fn of(file: &Elf<'a>) -> Self {
        let dwarf = Dwarf::load(|id| {
            let bytes = file
                .section_by_name(id.name())
                .map(|it| it.data())
                .transpose();
            bytes.map(|bytes| EndianSlice::new(bytes.unwrap_or_default(), LittleEndian))
        });
        Self(dwarf.ok().and_then(|dwarf| Context::from_dwarf(dwarf).ok()))
    }

    /// Innermost first, then the places at which that was inlined.
    pub fn at(&self, address: u64) -> Vec<Source> {
        let found = self
            .0
            .as_ref()
            .map(|it| it.find_frames(address).skip_all_loads());
        let Some(Ok(mut frames)) = found else {
            return Vec::new();
        };
        let frames = std::iter::from_fn(|| frames.next().ok()?);
        let sources = frames.map(|frame| {
            let (function, place) = (frame.function.as_ref(), frame.location.as_ref());
            Source {
                function: function
                    .and_then(|name| Some(rosehip_code_object::demangled(&name.raw_name().ok()?))),
                file: place.and_then(|place| place.file).map(str::to_owned),
                line: place.and_then(|place| place.line),
            }
        });
        sources.collect()
    }
}
