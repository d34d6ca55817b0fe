//! Kernel metadata. The names are those of LLVM's "User Guide for AMDGPU Backend".

use rosehip_code_object::{Arg, Axis, Kernel, KernelKind, Metadata, Result, ValueKind};

use crate::build::Value::{Array, Flag, Map, Number, Raw};
use crate::build::*;

fn read(fields: &[(&'static str, Value)]) -> Result<Kernel> {
    let code = Elf::code_object(&[document(vec![kernel("k", fields)])]).bytes();
    Metadata::parse(&code).map(|metadata| metadata.kernels()[0].clone())
}

#[test]
fn every_field_is_read() {
    let kernel = read(&[
        (".agpr_count", Number(4)),
        (
            ".args",
            Array(vec![arg(0, 8, "global_buffer"), arg(8, 56, "by_value")]),
        ),
        (".group_segment_fixed_size", Number(65536)),
        (".kind", text("fini")),
        (".max_flat_workgroup_size", Number(1024)),
        (".private_segment_fixed_size", Number(300)),
        (
            ".reqd_workgroup_size",
            Array(vec![Number(16), Number(8), Number(1)]),
        ),
        (".sgpr_count", Number(20)),
        (".uniform_work_group_size", Number(1)),
        (".uses_dynamic_stack", Flag(true)),
        (".vgpr_count", Number(256)),
        (".wavefront_size", Number(64)),
        (".workgroup_processor_mode", Number(0)),
    ]);
    let expected = Kernel {
        name: "k".to_owned(),
        symbol: "k.kd".to_owned(),
        kind: KernelKind::Fini,
        kernarg_size: 64,
        kernarg_align: 8,
        group_segment_size: 65536,
        private_segment_size: 300,
        uses_dynamic_stack: true,
        max_flat_workgroup_size: 1024,
        required_workgroup_size: Some([16, 8, 1]),
        uniform_workgroup_size: true,
        workgroup_processor_mode: Some(false),
        wavefront_size: 64,
        sgpr_count: 20,
        vgpr_count: 256,
        agpr_count: 4,
        args: vec![
            Arg {
                offset: 0,
                size: 8,
                kind: ValueKind::GlobalBuffer,
            },
            Arg {
                offset: 8,
                size: 56,
                kind: ValueKind::ByValue,
            },
        ],
    };
    assert_eq!(kernel, Ok(expected));
}

#[test]
fn value_kinds_are_told_apart() {
    use ValueKind::*;
    for (name, kind) in [
        ("dynamic_shared_pointer", DynamicSharedPointer),
        ("sampler", Sampler),
        ("image", Image),
        ("pipe", Pipe),
        ("queue", Queue),
        ("hidden_block_count_x", HiddenBlockCount(Axis::X)),
        ("hidden_group_size_y", HiddenGroupSize(Axis::Y)),
        ("hidden_remainder_z", HiddenRemainder(Axis::Z)),
        ("hidden_global_offset_y", HiddenGlobalOffset(Axis::Y)),
        ("hidden_grid_dims", HiddenGridDims),
        ("hidden_none", HiddenNone),
        ("hidden_printf_buffer", HiddenPrintfBuffer),
        ("hidden_hostcall_buffer", HiddenHostcallBuffer),
        ("hidden_heap_v1", HiddenHeapV1),
        ("hidden_default_queue", HiddenDefaultQueue),
        ("hidden_completion_action", HiddenCompletionAction),
        ("hidden_multigrid_sync_arg", HiddenMultigridSyncArg),
        ("hidden_dynamic_lds_size", HiddenDynamicLdsSize),
        ("hidden_private_base", HiddenPrivateBase),
        ("hidden_shared_base", HiddenSharedBase),
        ("hidden_queue_ptr", HiddenQueuePtr),
        ("hidden_novelty", HiddenUnknown),
        ("hidden_novelty_x", HiddenUnknown),
    ] {
        let kernel = read(&[(".args", Array(vec![arg(0, 8, name)]))]).unwrap();
        assert_eq!(kernel.args[0].kind, kind);
        assert_eq!(kind.is_hidden(), name.starts_with("hidden_"));
    }
}

#[test]
fn unknown_fields_of_any_shape_are_passed_over() {
    let nested_deeply = [vec![0x91; 200_000], vec![0xc0]].concat();
    let float = vec![0xcb, 0, 0, 0, 0, 0, 0, 0, 0];
    let others = Array(vec![
        Raw(nested_deeply),
        Raw(float),
        Raw(vec![0xc4, 2, 0xc1, 0xc1]),
        Number(u64::MAX),
        text(&"x".repeat(70_000)),
        Map(vec![(".name", Array(vec![Number(300); 20])); 20]),
    ]);
    let kernel = read(&[(".novelty", others), (".vgpr_count", Number(7))]).unwrap();
    assert_eq!((kernel.name.as_str(), kernel.vgpr_count), ("k", 7));
}

#[test]
fn notes_are_merged_and_the_first_of_a_name_counts() {
    let documents: Vec<_> = (0..90)
        .map(|note| {
            let names = (0..50).map(|index| format!("k{}", note * 49 + index));
            document(
                names
                    .map(|name| kernel(&name, &[(".sgpr_count", Number(note))]))
                    .collect(),
            )
        })
        .collect();
    for (version, layout) in [
        (3, Layout::TableFirst),
        (4, Layout::TableLast),
        (6, Layout::NoTable),
    ] {
        let mut elf = Elf {
            version,
            layout,
            ..Elf::code_object(&documents)
        };
        elf.contents
            .extend([note("GNU", 32, &Number(0)), note("AMDGPU", 1, &Number(0))].concat());
        let metadata = Metadata::parse(&elf.bytes()).unwrap();
        assert_eq!(
            (metadata.version(), metadata.kernels().len()),
            (version, 90 * 49 + 1)
        );
        let note_of = |name| metadata.kernel(name).map(|kernel| kernel.sgpr_count);
        assert_eq!(
            ["k0", "k49", "k50", "k4410", "k4411"].map(note_of),
            [Some(0), Some(0), Some(1), Some(89), None]
        );
    }
}

#[test]
fn a_kernel_that_cannot_be_launched_safely_is_refused() {
    let args = |arg| (".args", Array(vec![arg]));
    for (field, expected) in [
        (args(arg(60, 8, "by_value")), "outside its kernarg segment"),
        (
            args(arg(u32::MAX.into(), 8, "by_value")),
            "outside its kernarg segment",
        ),
        (args(arg(0, 8, "nov\nelty")), r#"argument kind "nov\nelty""#),
        (args(Map(vec![])), "lacks its offset"),
        ((".kernarg_segment_align", Number(12)), "power of two"),
        ((".kernarg_segment_size", Number(1 << 32)), "32-bit number"),
        ((".symbol", text("")), "lacks a name or a symbol"),
        ((".name", Number(1)), "expected a string"),
        (
            (".args", Raw(vec![0xdd, 0xff, 0xff, 0xff, 0xff])),
            "expected a map",
        ),
        (
            (".novelty", Raw(vec![0xdf, 0xff, 0xff, 0xff, 0xff])),
            "cut short",
        ),
    ] {
        let error = read(&[field]).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
