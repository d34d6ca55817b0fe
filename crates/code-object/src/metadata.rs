//! Reading the kernels out of a code object's metadata notes.

use crate::elf::CodeObject;
use crate::msgpack::{Cursor, WHAT};
use crate::reader::prefix_of;
use crate::{Arg, Error, Kernel, KernelKind, Result, TargetId, ValueKind};

/// The kernels of one code object, from all of its metadata notes.
#[derive(Clone, Debug)]
pub struct Metadata {
    version: u8,
    /// Sorted by name, each name once.
    kernels: Vec<Kernel>,
    printf_formats: Vec<Vec<u8>>,
}

impl Metadata {
    /// Reads a code object of version 3 or later, as [`crate::select`] returns it.
    ///
    /// Where several notes describe a kernel of the same name, the first counts.
    pub fn parse(code_object: &[u8]) -> Result<Self> {
        let code = CodeObject::parse(&prefix_of(code_object))?;
        let mut kernels = Vec::new();
        for_each_field(&code, b"amdhsa.kernels", |value| {
            kernels.append(&mut value.array(read_kernel)?);
            Ok(())
        })?;
        let mut printf_formats = Vec::new();
        let mut args = kernels.iter().flat_map(|kernel| &kernel.args);
        if args.any(|arg| arg.kind == ValueKind::HiddenPrintfBuffer) {
            for_each_field(&code, b"amdhsa.printf", |value| {
                printf_formats.append(&mut value.array(|entry| Ok(entry.word()?.to_vec()))?);
                Ok(())
            })?;
        }
        kernels.sort_by(|a, b| a.name.cmp(&b.name));
        kernels.dedup_by(|a, b| a.name == b.name);
        Ok(Self {
            version: code.version(),
            kernels,
            printf_formats,
        })
    }

    /// The code object version, such as 4, 5 or 6.
    pub fn version(&self) -> u8 {
        self.version
    }

    /// All kernels, sorted by name.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The formats of buffered `printf`, each behind the numbers that the compiler gives it.
    pub fn printf_formats(&self) -> &[Vec<u8>] {
        &self.printf_formats
    }

    /// The kernel with this (mangled) name.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        let index = self
            .kernels
            .binary_search_by(|kernel| kernel.name.as_str().cmp(name));
        index.ok().map(|index| &self.kernels[index])
    }
}

/// A code object's target. The metadata names processors whose ELF number is not known here.
pub(crate) fn target(code: &CodeObject<'_>) -> Result<TargetId> {
    code.target().or_else(|unknown| {
        let mut target = Err(unknown);
        for_each_field(code, b"amdhsa.target", |value| {
            target = TargetId::from_isa_name(value.text()?);
            Ok(())
        })?;
        target
    })
}

/// Calls `read` on the value of the top-level field `name` of each note.
fn for_each_field(
    code: &CodeObject<'_>,
    name: &[u8],
    mut read: impl FnMut(&mut Cursor<'_>) -> Result<()>,
) -> Result<()> {
    for note in code.metadata_notes()? {
        Cursor(note).map(|value, key| {
            if key == name {
                read(value)
            } else {
                value.skip()
            }
        })?;
    }
    Ok(())
}

fn read_kernel(cursor: &mut Cursor<'_>) -> Result<Kernel> {
    let mut kernel = Kernel::default();
    cursor.map(|value, key| {
        match key {
            b".name" => kernel.name = value.text()?.to_owned(),
            b".symbol" => kernel.symbol = value.text()?.to_owned(),
            b".kind" => kernel.kind = read_kind(value)?,
            b".kernarg_segment_size" => kernel.kernarg_size = value.u32()?,
            b".kernarg_segment_align" => kernel.kernarg_align = value.u32()?,
            b".group_segment_fixed_size" => kernel.group_segment_size = value.u32()?,
            b".private_segment_fixed_size" => kernel.private_segment_size = value.u32()?,
            b".uses_dynamic_stack" => kernel.uses_dynamic_stack = value.flag()?,
            b".max_flat_workgroup_size" => kernel.max_flat_workgroup_size = value.u32()?,
            b".reqd_workgroup_size" => kernel.required_workgroup_size = read_workgroup_size(value)?,
            b".workgroup_processor_mode" => kernel.workgroup_processor_mode = Some(value.flag()?),
            b".uniform_work_group_size" => kernel.uniform_workgroup_size = value.flag()?,
            b".wavefront_size" => kernel.wavefront_size = value.u32()?,
            b".sgpr_count" => kernel.sgpr_count = value.u32()?,
            b".vgpr_count" => kernel.vgpr_count = value.u32()?,
            b".agpr_count" => kernel.agpr_count = value.u32()?,
            b".args" => kernel.args = value.array(read_arg)?,
            _ => value.skip()?,
        }
        Ok(())
    })?;
    match fault(&kernel) {
        Some(why) => Err(Error::corrupt(
            WHAT,
            format!("kernel {:?} {why}", kernel.name),
        )),
        None => Ok(kernel),
    }
}

/// What would make the kernel unsafe or impossible to launch.
fn fault(kernel: &Kernel) -> Option<&'static str> {
    let outside =
        |arg: &Arg| u64::from(arg.offset) + u64::from(arg.size) > kernel.kernarg_size.into();
    if kernel.name.is_empty() || kernel.symbol.is_empty() {
        Some("lacks a name or a symbol")
    } else if !kernel.kernarg_align.is_power_of_two() {
        Some("has a kernarg alignment that is not a power of two")
    } else if kernel.args.iter().any(outside) {
        Some("has an argument outside its kernarg segment")
    } else {
        None
    }
}

fn read_kind(cursor: &mut Cursor<'_>) -> Result<KernelKind> {
    Ok(match cursor.word()? {
        b"init" => KernelKind::Init,
        b"fini" => KernelKind::Fini,
        _ => KernelKind::Normal,
    })
}

fn read_workgroup_size(cursor: &mut Cursor<'_>) -> Result<Option<[u32; 3]>> {
    match cursor.array(Cursor::u32)?[..] {
        [0, 0, 0] => Ok(None),
        [x, y, z] => Ok(Some([x, y, z])),
        _ => Err(Error::corrupt(
            WHAT,
            "a workgroup size does not have three dimensions",
        )),
    }
}

fn read_arg(cursor: &mut Cursor<'_>) -> Result<Arg> {
    let (mut offset, mut size, mut kind) = (None, None, None);
    cursor.map(|value, key| {
        match key {
            b".offset" => offset = Some(value.u32()?),
            b".size" => size = Some(value.u32()?),
            b".value_kind" => kind = Some(value.word()?),
            _ => value.skip()?,
        }
        Ok(())
    })?;
    let (Some(offset), Some(size), Some(kind)) = (offset, size, kind) else {
        return Err(Error::corrupt(
            WHAT,
            "an argument lacks its offset, size or kind",
        ));
    };
    let kind = ValueKind::from_name(kind).ok_or_else(|| {
        Error::Unsupported(format!("kernel argument kind \"{}\"", kind.escape_ascii()))
    })?;
    Ok(Arg { offset, size, kind })
}
