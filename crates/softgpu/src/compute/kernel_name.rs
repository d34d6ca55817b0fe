//! Finds a kernel's name for an error message.
//!
//! The runtime loads a code object's segments as they are, so its ELF header and dynamic symbols
//! are in GPU memory. Its section headers are not, which ELF parsers want.

use crate::memory::View;

const PT_DYNAMIC: u32 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const MAX_NAME: u64 = 4096;

/// The (mangled) name of the kernel whose descriptor is at `descriptor`, or else that address.
pub fn kernel_name(view: &View<'_>, descriptor: u64) -> String {
    symbol_name(view, descriptor).unwrap_or_else(|| format!("at {descriptor:#x}"))
}

fn symbol_name(view: &View<'_>, descriptor: u64) -> Option<String> {
    let word = |address| view.load32(address).ok();
    let long = |address| view.load64(address).ok();
    let base = view.image_base(descriptor)?;
    // Offsets in a code object are far below 4 GiB, so sums of them cannot overflow.
    let follow = |address| Some(base + u64::from(u32::try_from(long(address)?).ok()?));
    let array =
        |start: u64, count: u32, size: u64| (0..u64::from(count)).map(move |n| start + n * size);

    let mut segments = array(follow(base + 32)?, word(base + 56)? & 0xffff, 56);
    let dynamic = follow(segments.find(|&segment| word(segment) == Some(PT_DYNAMIC))? + 16)?;
    let table = |tag| follow(array(dynamic, 64, 16).find(|&entry| long(entry) == Some(tag))? + 8);

    let symbols = array(table(DT_SYMTAB)?, word(table(DT_HASH)? + 4)?, 24);
    let (symbol, _) = (symbols.map_while(|symbol| Some((symbol, long(symbol + 8)?))))
        .find(|&(_, value)| value == descriptor - base)?;
    let start = table(DT_STRTAB)? + u64::from(word(symbol)?);
    let name: Vec<u8> = (start..start + MAX_NAME)
        .map_while(|address| Some((word(address & !3)? >> (address % 4 * 8)) as u8))
        .take_while(|&byte| byte != 0)
        .collect();
    Some(
        name.strip_suffix(b".kd")
            .unwrap_or(&name)
            .escape_ascii()
            .to_string(),
    )
}
