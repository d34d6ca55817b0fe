//! Target ids. The numbers are those of LLVM's "User Guide for AMDGPU Backend".

use rosehip_code_object::{Error, TargetId};

use crate::build::target;

#[test]
fn ids_print_in_canonical_form() {
    for id in [
        "gfx90a",
        "gfx942:sramecc+:xnack-",
        "gfx9-4-generic:xnack+",
        "gfx1399",
    ] {
        assert_eq!(target(id).to_string(), id);
        for triple in [
            "amdgcn-amd-amdhsa--",
            "amdgcn-amd-amdhsa-",
            "amdgcn-amd-amdhsa-unknown-",
        ] {
            assert_eq!(
                TargetId::from_isa_name(&format!("{triple}{id}")),
                Ok(target(id))
            );
        }
    }
    let id = target("gfx90a:xnack-:sramecc+");
    assert_eq!(id.to_string(), "gfx90a:sramecc+:xnack-");
    assert_eq!(
        (id.processor(), id.sramecc(), id.xnack()),
        ("gfx90a", Some(true), Some(false))
    );
}

#[test]
fn malformed_ids_are_refused() {
    for id in [
        "",
        "gfx",
        "sm_80",
        "GFX90A",
        "gfx90a ",
        "gfx90a:",
        "gfx90a:xnack",
        "gfx90a:tgsplit+",
        "gfx90a:xnack+:xnack-",
    ] {
        assert_eq!(
            id.parse::<TargetId>(),
            Err(Error::BadTargetId(id.to_owned()))
        );
    }
    assert!(TargetId::from_isa_name("gfx90a").is_err());
}

#[test]
fn elf_flags_name_a_target() {
    for (flags, version, id) in [
        (0x53f, 4, "gfx90a"),
        (0xe3f, 5, "gfx90a:sramecc+:xnack-"),
        (0xb4c, 6, "gfx942:sramecc-:xnack+"),
        (0x041, 5, "gfx1100"),
        (0x0100_0054, 6, "gfx11-generic"),
        (0x12f, 3, "gfx906:xnack+"),
        (0x22f, 3, "gfx906:sramecc+"),
    ] {
        assert_eq!(TargetId::from_elf_flags(flags, version), Ok(target(id)));
    }
    assert!(TargetId::from_elf_flags(0, 5).is_err());
}

#[test]
fn code_runs_where_processor_and_features_allow() {
    for (code, device, runs) in [
        ("gfx90a", "gfx90a:sramecc+:xnack-", true),
        ("gfx90a:xnack-", "gfx90a:sramecc+:xnack-", true),
        ("gfx90a:xnack+", "gfx90a:sramecc+:xnack-", false),
        ("gfx90a:sramecc-", "gfx90a:sramecc+:xnack-", false),
        ("gfx906:sramecc+", "gfx906:xnack-", false),
        ("gfx908", "gfx90a", false),
        ("gfx9-generic", "gfx906:sramecc-:xnack-", true),
        ("gfx9-generic:xnack+", "gfx900:xnack-", false),
        ("gfx9-generic", "gfx90a", false),
        ("gfx9-4-generic", "gfx950", true),
        ("gfx10-3-generic", "gfx1010", false),
        ("gfx11-generic", "gfx1151", true),
        ("gfx1100", "gfx11-generic", false),
        ("gfx1399", "gfx1399", true),
    ] {
        assert_eq!(
            target(code).runs_on(&target(device)),
            runs,
            "{code} on {device}"
        );
    }
}

#[test]
fn the_most_specific_code_wins_in_any_order() {
    let device = target("gfx942:sramecc+:xnack-");
    let ranked = [
        "gfx942:sramecc+:xnack-",
        "gfx942:xnack-",
        "gfx942",
        "gfx9-4-generic:sramecc+:xnack-",
        "gfx9-4-generic",
    ];
    for (rank, best) in ranked.into_iter().enumerate() {
        let candidates = ranked[rank..]
            .iter()
            .chain(&["gfx942:xnack+"])
            .map(|id| (target(id), *id));
        assert_eq!(device.best_match(candidates.clone()), Some(best));
        assert_eq!(device.best_match(candidates.rev()), Some(best));
    }
}

#[test]
fn only_a_processor_with_the_same_features_is_substituted() {
    let id = |text: &str| text.parse::<TargetId>().unwrap();
    let cases: [(&str, &[&str], Option<&str>); 9] = [
        ("gfx1031", &["gfx906", "gfx1030"], Some("gfx1030")),
        ("gfx1030", &["gfx1036"], Some("gfx1036")),
        ("gfx1031", &["gfx1032", "gfx1030"], Some("gfx1030")),
        ("gfx1031", &["gfx1030", "gfx1031"], None),
        ("gfx1031", &["gfx1030", "gfx10-3-generic"], None),
        ("gfx90c:xnack-", &["gfx900"], Some("gfx900:xnack-")),
        ("gfx90c:xnack+", &["gfx900:xnack-"], None),
        ("gfx1102", &["gfx1100", "gfx1101", "gfx1103"], None),
        ("gfx1010", &["gfx1012", "gfx1030"], None),
    ];
    for (device, carried, expected) in cases {
        let carried: Vec<_> = carried.iter().map(|text| id(text)).collect();
        assert_eq!(
            id(device).substitute_among(&carried),
            expected.map(id),
            "{device} {carried:?}"
        );
    }
}
