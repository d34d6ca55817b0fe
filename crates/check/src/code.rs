//! The code objects that the program has loaded: their source lines, and the gaps in their data.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind};

use crate::lines::{Elf, Lines};
use crate::{Source, unpoisoned};

const PAGE: u64 = 4096;
/// Compilers add a byte of this name to each source's variables, which nothing uses.
const UNIT_MARK: &str = "__hip_cuid_";

/// An ELF file. Addresses are those in it.
#[derive(Debug, Default)]
pub struct Code {
    /// The bytes that it takes when it is loaded.
    size: u64,
    /// The ends of the gaps behind its writable variables, by their starts.
    padding: HashMap<u64, u64>,
    /// Empty unless it has debug information.
    file: Box<[u8]>,
    sources: Mutex<HashMap<u64, Vec<Source>>>,
    /// Where it has been found, on any GPU.
    bases: Mutex<Vec<u64>>,
}

/// A code object at its place on one GPU.
#[derive(Clone)]
pub struct LoadedCode {
    code: Arc<Code>,
    base: u64,
}

impl Code {
    /// Of a file that cannot be read, nothing is known.
    pub(crate) fn new(bytes: &[u8]) -> Self {
        let Ok(file) = Elf::parse(bytes) else {
            return Self::default();
        };
        let ends = file
            .segments()
            .map(|it| it.address().saturating_add(it.size()));
        let size = ends
            .max()
            .and_then(|end| end.checked_next_multiple_of(PAGE))
            .unwrap_or(0);
        let has_lines = file.section_by_name(".debug_line").is_some();
        Self {
            size,
            padding: padding(&file, size),
            file: if has_lines {
                bytes.into()
            } else {
                Box::default()
            },
            ..Self::default()
        }
    }

    /// Its copy that holds `address`. The first time, `find_base` is asked where that starts.
    pub fn loaded_at(
        self: &Arc<Self>,
        address: u64,
        find_base: impl FnOnce() -> Option<u64>,
    ) -> Option<LoadedCode> {
        let mut bases = unpoisoned(self.bases.lock());
        let holds = |base: &u64| address.wrapping_sub(*base) < self.size;
        let known = bases.iter().copied().find(holds);
        let base = known.or_else(|| find_base().filter(holds).inspect(|&base| bases.push(base)))?;
        Some(LoadedCode {
            code: Arc::clone(self),
            base,
        })
    }
}

impl LoadedCode {
    /// The address in the file of the instruction at `pc`, and its source.
    pub fn locate(&self, pc: u64) -> (u64, Vec<Source>) {
        let Code { file, sources, .. } = &*self.code;
        let (offset, mut known) = (pc.wrapping_sub(self.base), unpoisoned(sources.lock()));
        let source = (known.entry(offset)).or_insert_with(|| {
            Elf::parse(file).map_or(Vec::new(), |file| Lines::of(&file).at(offset))
        });
        (offset, source.clone())
    }

    /// If a writable variable ends at `address`, where the next thing starts.
    pub fn end_of_padding(&self, address: u64) -> Option<u64> {
        let end = self.code.padding.get(&address.wrapping_sub(self.base))?;
        self.base.checked_add(*end)
    }
}

/// A stripped file has none, since its static variables cannot be told from gaps.
fn padding(file: &Elf, size: u64) -> HashMap<u64, u64> {
    let is_writable = |index| {
        let kind = file.section_by_index(index).map(|section| section.kind());
        matches!(kind, Ok(SectionKind::Data | SectionKind::UninitializedData))
    };
    let variables = file.symbols().filter(|it| {
        it.size() > 0
            && it.section_index().is_some_and(is_writable)
            && !it.name().is_ok_and(|name| name.starts_with(UNIT_MARK))
    });
    let ends: BTreeMap<u64, u64> = variables
        .map(|it| (it.address(), it.address().saturating_add(it.size())))
        .collect();
    let next_starts = ends.keys().copied().skip(1).chain([size]);
    ends.values().copied().zip(next_starts).collect()
}
