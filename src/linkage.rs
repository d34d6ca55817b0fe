//! The programs and libraries in the process: where they are, what they were linked against, and
//! where their imports lead.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::ptr::NonNull;

use crate::foreign::PAGE_BYTES;

const DT_NEEDED: usize = 1;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const DT_RELACOUNT: usize = 0x6fff_fff9;
const DT_VERNEED: usize = 0x6fff_fffe;

const R_X86_64_GLOB_DAT: u32 = 6;
const R_X86_64_JUMP_SLOT: u32 = 7;

/// `Elf64_Verneed`.
#[repr(C)]
struct VersionNeed {
    _version_and_count: [u16; 2],
    file: u32,
    _versions: u32,
    next: u32,
}

/// A program or library that the loader keeps mapped while it is visited.
pub struct Object<'a> {
    file: &'a libc::dl_phdr_info,
    headers: &'a [libc::Elf64_Phdr],
}

/// Shows `visit` each object, the program first, until it has an answer.
pub fn find_map<T>(mut visit: impl FnMut(&Object<'_>) -> Option<T>) -> Option<T> {
    type Visitor<'a> = &'a mut dyn FnMut(&Object<'_>) -> bool;
    unsafe extern "C" fn call(
        file: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid record, and `visit` is the visitor below.
        unsafe {
            let file = &*file;
            let headers = std::slice::from_raw_parts(file.dlpi_phdr, file.dlpi_phnum.into());
            (*visit.cast::<Visitor<'_>>())(&Object { file, headers }).into()
        }
    }

    let mut answer = None;
    let mut is_answered: Visitor<'_> = &mut |object| {
        answer = visit(object);
        answer.is_some()
    };
    // SAFETY: the visitor outlives the iteration.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut is_answered).cast()) };
    answer
}

/// Returns once no other thread is loading or unloading a library, or running its constructors.
pub fn wait_for_loader() {
    let mut place = std::mem::MaybeUninit::uninit();
    // SAFETY: `place` has room for the answer, which the loader seeks under its lock.
    unsafe { libc::dladdr(std::ptr::null(), place.as_mut_ptr()) };
}

/// Shows `visit` all objects, the program first.
pub fn for_each(mut visit: impl FnMut(&Object<'_>)) {
    find_map(|object| {
        visit(object);
        None::<()>
    });
}

/// The first definition of `name` in the global scope. The search takes the loader's lock.
pub fn global_symbol(name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: `name` is a C string. Reading the error keeps it from the program's next `dlerror`.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        libc::dlerror();
        NonNull::new(address)
    }
}

/// How many objects have ever been loaded.
pub fn loads() -> u64 {
    find_map(|object| Some(object.file.dlpi_adds)).unwrap_or(0)
}

/// Whether any object was linked against a library whose name starts with `prefix`.
pub fn any_object_needs(prefix: &[u8]) -> bool {
    let needs = |object: &Object<'_>| object.needed().any(|name| name.starts_with(prefix));
    find_map(|object| needs(object).then_some(())).is_some()
}

impl Object<'_> {
    /// The path by which it was loaded, which is empty for the program.
    pub fn path(&self) -> &[u8] {
        // SAFETY: the loader gives each object a C string for a name.
        unsafe { CStr::from_ptr(self.file.dlpi_name) }.to_bytes()
    }

    /// From its first address to behind its last.
    pub fn span(&self) -> Range<usize> {
        let is_loaded = |header: &&libc::Elf64_Phdr| header.p_type == libc::PT_LOAD;
        let segments = self.headers.iter().filter(is_loaded).map(|header| {
            let start = self.base().wrapping_add(header.p_vaddr as usize);
            start..start + header.p_memsz as usize
        });
        segments
            .reduce(|first, next| first.start..next.end)
            .unwrap_or_default()
    }

    /// Whether it is the library that this code is in, under whatever name.
    pub fn is_this_library(&self) -> bool {
        static INSIDE: u8 = 0;
        self.span().contains(&(&raw const INSIDE).addr())
    }

    /// The names of the libraries that it was linked against.
    fn needed(&self) -> impl Iterator<Item = &[u8]> {
        self.values(DT_NEEDED).map(|name| self.string(name))
    }

    /// The names of the libraries from which it imports symbols that have a version.
    pub fn imports_from(&self) -> impl Iterator<Item = &[u8]> {
        // SAFETY: the loader has followed this list too.
        let need = |address: usize| unsafe { &*(address as *const VersionNeed) };
        let next = move |&address: &usize| match need(address).next {
            0 => None,
            distance => Some(address + distance as usize),
        };
        std::iter::successors(self.table(DT_VERNEED), next)
            .map(move |address| self.string(need(address).file as usize))
    }

    /// Whether the loader has by now bound any of its imports to an address in `library`.
    pub fn is_bound_to(&self, library: &Range<usize>) -> bool {
        // SAFETY: these are aligned slots of the object's GOT, which the loader writes whole.
        self.imports()
            .any(|(slot, _)| library.contains(&unsafe { slot.read_volatile() }))
    }

    /// Has its calls of the imported function `name` go to `function`.
    ///
    /// # Safety
    /// `function` must do for the other.
    pub unsafe fn rebind(&self, name: &[u8], function: *const ()) {
        let Some(symbols) = self.table(DT_SYMTAB) else {
            return;
        };
        for (slot, symbol) in self.imports() {
            // SAFETY: the index is from a relocation of this object.
            let symbol = unsafe { &*(symbols as *const libc::Elf64_Sym).add(symbol) };
            if self.string(symbol.st_name as usize) != name {
                continue;
            }
            // Some of the GOT is read-only by now. It stays writable, like the rest.
            let page = slot.map_addr(|address| address & !(PAGE_BYTES - 1)).cast();
            // SAFETY: the page holds data, and the slot is aligned, so others see it change whole.
            unsafe {
                if libc::mprotect(page, PAGE_BYTES, libc::PROT_READ | libc::PROT_WRITE) == 0 {
                    slot.write_volatile(function.addr());
                }
            }
        }
    }

    /// The slots of its GOT, each with the index of its symbol.
    fn imports(&self) -> impl Iterator<Item = (*mut usize, usize)> {
        // The relocations that name no symbol come first.
        let relative = self.values(DT_RELACOUNT).next().unwrap_or(0);
        let eager = self.relocations(DT_RELA, DT_RELASZ).iter().skip(relative);
        eager
            .chain(self.relocations(DT_JMPREL, DT_PLTRELSZ))
            .filter(|entry| matches!(entry.r_info as u32, R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT))
            .map(|entry| {
                let slot = self.base().wrapping_add(entry.r_offset as usize);
                (slot as *mut usize, (entry.r_info >> 32) as usize)
            })
    }

    fn base(&self) -> usize {
        self.file.dlpi_addr as usize
    }

    /// The values that the dynamic section has for a tag.
    fn values(&self, wanted: usize) -> impl Iterator<Item = usize> {
        let is_dynamic = |header: &&libc::Elf64_Phdr| header.p_type == libc::PT_DYNAMIC;
        let section = self.headers.iter().find(is_dynamic).into_iter();
        section
            .map(|header| self.base().wrapping_add(header.p_vaddr as usize) as *const [usize; 2])
            // SAFETY: the section is mapped up to its zero tag.
            .flat_map(|first| (0..).map(move |index| unsafe { *first.add(index) }))
            .take_while(|[tag, _]| *tag != 0)
            .filter_map(move |[tag, value]| (tag == wanted).then_some(value))
    }

    fn table(&self, tag: usize) -> Option<usize> {
        let address = self.values(tag).next()?;
        // The loader relocates only some entries, and only where the section is writable.
        if self.span().contains(&address) {
            Some(address)
        } else {
            Some(self.base().wrapping_add(address))
        }
    }

    fn string(&self, offset: usize) -> &[u8] {
        self.table(DT_STRTAB).map_or(&[], |strings| {
            // SAFETY: the offset is from the object's own tables, which the loader has read too.
            unsafe { CStr::from_ptr((strings + offset) as *const c_char) }.to_bytes()
        })
    }

    fn relocations(&self, table: usize, size: usize) -> &[libc::Elf64_Rela] {
        match (self.table(table), self.values(size).next()) {
            // SAFETY: the loader applies the same table.
            (Some(first), Some(size @ 1..)) => unsafe {
                std::slice::from_raw_parts(first as *const _, size / size_of::<libc::Elf64_Rela>())
            },
            _ => &[],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn this_test_needs_libc_and_no_hip() {
        assert!(any_object_needs(b"libc.so"));
        assert!(!any_object_needs(b"libamdhip64.so"));
    }

    #[test]
    fn this_test_imports_from_libc_and_is_bound_to_it() {
        let is_libc = |object: &Object<'_>| object.path().ends_with(b"/libc.so.6");
        let libc = find_map(|object| is_libc(object).then(|| object.span())).unwrap();
        let found = find_map(|program| {
            let imports = program.imports_from().any(|name| name == b"libc.so.6");
            let bound = [libc.clone(), 1..2].map(|span| program.is_bound_to(&span));
            Some((imports, bound))
        });
        assert_eq!(found, Some((true, [true, false])));
    }
}
