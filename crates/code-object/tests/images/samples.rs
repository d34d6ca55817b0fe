//! Sound files of every kind, for the tests and the fuzzer to damage.

use crate::build::*;
use crate::linked::{library, loadable};

pub fn images() -> Vec<Vec<u8>> {
    let entry = |id: &str, code| (format!("hipv4-amdgcn-amd-amdhsa--{id}"), code);
    let twin = Elf {
        flags: 0x36,
        ..Elf::with_kernel("k")
    };
    let three = Value::Array(vec![Value::Number(4); 3]);
    let fields = [
        (".kind", text("init")),
        (".reqd_workgroup_size", three),
        (".uses_dynamic_stack", Value::Flag(true)),
        (".vgpr_count", Value::Number(300)),
    ];
    let of_note = Value::Map(vec![
        ("amdhsa.target", text("amdgcn-amd-amdhsa--gfx1399")),
        ("amdhsa.printf", Value::Array(vec![text("0:0:1f,%d")])),
    ]);
    let unnumbered = Elf {
        flags: 0xfe,
        ..Elf::code_object(&[of_note, document(vec![kernel("k", &fields)])])
    };
    let mixed = bundle(&[
        entry("gfx1030", twin.bytes()),
        entry("gfx90a:xnack-", loadable()),
        entry("gfx11-generic", b"BC\xc0\xde".repeat(2000)),
    ]);
    let bare = vec![loadable(), twin.bytes(), unnumbered.bytes()];
    [all_kinds(), all_packings(mixed), bare].concat()
}

pub fn host_files() -> Vec<Vec<u8>> {
    let mut files: Vec<_> = images().into_iter().map(library).collect();
    files.push(Elf::host(all_kinds().concat()).bytes());
    files
}
