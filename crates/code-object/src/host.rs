//! The images inside a host program or library.

use object::LittleEndian as LE;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};

use crate::reader::prefix_of;
use crate::{Error, Result, image_at};

/// The images in the `.hip_fatbin` section of a 64-bit ELF file: one for each HIP source file that
/// was linked into it, and none if it has no GPU code.
pub fn host_images(file: &[u8]) -> Result<Vec<&[u8]>> {
    let mut rest = fatbin_section(file).map_err(|error| Error::corrupt("host ELF file", error))?;
    let mut images = Vec::new();
    // The linker pads with zeros between images, and no image begins with one.
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        let image = image_at(prefix_of(&rest[start..]))?;
        rest = &rest[start + image.len()..];
        images.push(image);
    }
    Ok(images)
}

fn fatbin_section(file: &[u8]) -> object::Result<&[u8]> {
    let sections = FileHeader64::<LE>::parse(file)?.sections(LE, file)?;
    match sections.section_by_name(LE, b".hip_fatbin") {
        Some((_, section)) => section.data(LE, file),
        None => Ok(&[]),
    }
}
