//! Bundles, compressed bundles, bare code objects and host files.

use std::borrow::Cow;

use rosehip_code_object::{
    Error, HostFile, Import, Linkage, MAX_UNPACKED_LEN, Metadata, host_images, image_at, select,
    targets,
};

use crate::build::*;
use crate::linked::library;

const DEVICE: &str = "gfx90a:sramecc+:xnack-";

fn error_for(image: &[u8]) -> String {
    select(image, &target(DEVICE)).unwrap_err().to_string()
}

#[test]
fn every_kind_gives_its_code_and_borrows_it_unless_compressed() {
    for image in all_kinds() {
        let code = select(&image, &target(DEVICE)).unwrap();
        assert_eq!(matches!(code, Cow::Owned(_)), image.starts_with(b"CCOB"));
        assert_eq!(Metadata::parse(&code).unwrap().kernels()[0].name, "gfx90a");
        assert_eq!(targets(&image).unwrap().last(), Some(&target("gfx90a")));
    }
}

#[test]
fn the_best_entry_comes_out_whole_however_large() {
    let mut wanted = Elf::with_kernel("wanted").bytes();
    wanted.extend((0..400_000u32).map(|i| (i.wrapping_mul(i) >> 9) as u8));
    let entry = |id: &str, code| (format!("hipv4-amdgcn-amd-amdhsa--{id}"), code);
    let plain = bundle(&[
        entry("gfx90a", vec![1]),
        entry("gfx90a:xnack-", wanted.clone()),
        entry("gfx90a:xnack+", vec![2]),
    ]);
    for image in all_packings(plain) {
        assert!(*select(&image, &target(DEVICE)).unwrap() == wanted);
    }
}

#[test]
fn a_miss_lists_what_the_image_carries() {
    let miss = |carried| {
        format!(
            "no code for {DEVICE}: the image carries {carried}; rebuild with --offload-arch=gfx90a"
        )
    };
    for image in all_packings(bundle_for(&["gfx1100", "gfx90a:xnack+"])) {
        assert_eq!(error_for(&image), miss("gfx1100, gfx90a:xnack+"));
    }
    assert_eq!(
        error_for(
            &Elf {
                flags: 0x36,
                ..Elf::with_kernel("k")
            }
            .bytes()
        ),
        miss("gfx1030")
    );
    assert_eq!(error_for(&bundle(&[])), miss("no GPU code"));
    for id in [
        "hip-spirv64-amd-amdhsa--amdgcnspirv",
        "openmp-amdgcn-amd-amdhsa--gfx90a",
    ] {
        assert_eq!(error_for(&bundle(&[(id.to_owned(), vec![1])])), miss(id));
    }
}

#[test]
fn a_processor_with_an_unknown_number_is_named_by_its_metadata() {
    let document = Value::Map(vec![("amdhsa.target", text("amdgcn-amd-amdhsa--gfx1399"))]);
    let image = Elf {
        flags: 0xfe,
        ..Elf::code_object(&[document])
    }
    .bytes();
    assert_eq!(targets(&image), Ok(vec![target("gfx1399")]));
}

#[test]
fn the_extent_is_found_without_asking_past_it() {
    for image in all_kinds().into_iter().chain([bundle(&[])]) {
        // Indexing panics on a request that is too long.
        assert_eq!(image_at(|n| &image[..n]), Ok(&image[..]));
        let followed = [&image[..], &[0xff; 100]].concat();
        assert_eq!(image_at(|n| &followed[..n]), Ok(&image[..]));
    }
    for other in ["\0", "//\0", "__CLANG\0", "CC\0", "\x7fEL\0"] {
        assert_eq!(
            image_at(|n| &other.as_bytes()[..n]),
            Err(Error::UnknownFormat)
        );
    }
}

#[test]
fn what_is_not_read_is_named() {
    let code = || Elf::with_kernel("k");
    let plain = bundle_for(&["gfx90a"]);
    let bitcode = (
        "hip-amdgcn-amd-amdhsa--gfx90a".to_owned(),
        b"BC\xc0\xde".repeat(30),
    );
    for (image, expected) in [
        (Vec::new(), "not an offload bundle"),
        (
            Elf {
                machine: 62,
                ..code()
            }
            .bytes(),
            "not an AMD GPU code object",
        ),
        (
            Elf {
                version: 2,
                ..code()
            }
            .bytes(),
            "code object version 2",
        ),
        (compress(&plain, 4, ZSTD), "bundle version 4"),
        (compress(&plain, 3, 2), "codec 2"),
        (
            compress(&compress(&plain, 3, ZSTD), 3, ZSTD),
            "corrupt offload bundle",
        ),
        (bundle(&[bitcode]), "corrupt code object"),
    ] {
        let error = error_for(&image);
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn the_stated_size_is_limited_and_checked() {
    let plain = bundle_for(&["gfx90a"]);
    let len = plain.len() as u64;
    for codec in [ZLIB, ZSTD] {
        for (stated, expected) in [
            (MAX_UNPACKED_LEN + 1, "the limit is 16 GiB"),
            (MAX_UNPACKED_LEN, "does not unpack to the stated"),
            (len + 1, "does not unpack to the stated"),
            (len - 1, "does not unpack to the stated"),
        ] {
            let mut image = compress(&plain, 3, codec);
            image[16..24].copy_from_slice(&stated.to_le_bytes());
            let error = error_for(&image);
            assert!(error.contains(expected), "{error}");
        }
    }
}

#[test]
fn a_host_file_gives_each_of_its_images() {
    let images = all_kinds();
    let padded = images
        .iter()
        .enumerate()
        .flat_map(|(gap, image)| [image.clone(), vec![0; gap]]);
    let host = Elf::host(padded.flatten().collect()).bytes();
    assert_eq!(host_images(&host).unwrap(), images);

    let without_gpu_code = Elf {
        section: ".rodata",
        ..Elf::host(vec![1])
    }
    .bytes();
    assert_eq!(host_images(&without_gpu_code), Ok(Vec::new()));
    assert!(host_images(b"#!/bin/sh\n").is_err());
}

#[test]
fn a_host_file_tells_what_it_needs() {
    let bytes = library(bundle_for(&["gfx90a"]));
    let file = HostFile::parse(&bytes).unwrap();
    let linkage = Linkage {
        soname: Some(b"libmine.so"),
        needed: vec![b"libamdhip64.so.6"],
        rpath: None,
        runpath: Some(b"$ORIGIN"),
    };
    assert_eq!(file.linkage(), Ok(linkage));
    let imports = [("hipMalloc", true), ("puts", false)];
    let imports = imports.map(|(name, versioned)| Import { name, versioned });
    assert_eq!(file.imports().unwrap(), imports);
    assert_eq!(file.images().unwrap().len(), 1);
    assert!(HostFile::is_one(&bytes) && !HostFile::is_one(&Elf::with_kernel("k").bytes()));
}
