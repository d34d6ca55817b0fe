//! Making code for one processor load on another that is the same to a compiler.

use crate::elf::CodeObject;
use crate::reader::prefix_of;
use crate::{Error, Result, TargetId, processor};

/// Where the low byte of `e_flags`, which names the processor, is in an ELF header.
const PROCESSOR_OFFSET: usize = 48;

/// Has the header of `code_object` name `device`'s processor, in place of a twin of that.
///
/// Loaders go by the header alone, so the metadata keeps the name that the code was compiled for.
pub fn retarget(code_object: &mut [u8], device: &TargetId) -> Result<()> {
    let built_for = CodeObject::parse(&prefix_of(code_object))?.target()?;
    let is_twin = device.twins().any(|twin| built_for.runs_on(&twin));
    let Some(number) = processor::number(device.processor()).filter(|_| is_twin) else {
        return Err(Error::NoCodeForDevice {
            device: device.clone(),
            carried: vec![built_for.to_string()],
        });
    };
    code_object[PROCESSOR_OFFSET] = number;
    Ok(())
}
