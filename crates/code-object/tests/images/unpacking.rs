//! A compressed bundle is unpacked no further than is needed, and never beyond its limits.

use rosehip_code_object::{MAX_CODE_OBJECT_LEN, for_each_part, select, targets};

use crate::build::*;

const PACKINGS: [(usize, usize); 6] = [
    (1, ZLIB),
    (2, ZLIB),
    (3, ZLIB),
    (1, ZSTD),
    (2, ZSTD),
    (3, ZSTD),
];

/// A code object followed by `len` bytes that hardly compress.
fn entry(id: &str, len: u32) -> (String, Vec<u8>) {
    let mut code = Elf::with_kernel(id).bytes();
    code.extend((0..len).map(|i| (i.wrapping_mul(i).wrapping_mul(0x9e37_79b9) >> 24) as u8));
    (format!("hipv4-amdgcn-amd-amdhsa--{id}"), code)
}

/// A version 3 bundle of zstd blocks with the largest window: `head`, then `zeros` blocks of
/// 128 KiB of zeros, then a block that is invalid.
fn zeros_after(head: &[u8], zeros: usize, stated: usize) -> Vec<u8> {
    let mut frame = fields(&[(0xfd2f_b528, 4), (0, 1), (17 << 3, 1), (head.len() << 3, 3)]);
    frame.extend(head);
    frame.extend(fields(&[(128 << 13 | 2, 3), (0, 1)]).repeat(zeros));
    frame.extend([0xff; 3]);
    let sizes = [
        (3, 2),
        (ZSTD, 2),
        (32 + frame.len(), 8),
        (stated, 8),
        (0, 8),
    ];
    [b"CCOB".to_vec(), fields(&sizes), frame].concat()
}

/// A plain bundle whose last entry claims `len` bytes, and the size that this gives the bundle.
fn claiming(entries: &[(String, Vec<u8>)], len: usize) -> (Vec<u8>, usize) {
    let mut plain = bundle(entries);
    let (id, code) = entries.last().unwrap();
    let id_at = plain.windows(id.len()).position(|at| at == id.as_bytes());
    let size_at = id_at.unwrap() - 16;
    plain.splice(size_at..size_at + 8, fields(&[(len, 8)]));
    let stated = plain.len() - code.len() + len;
    (plain, stated)
}

#[test]
fn damage_beyond_the_wanted_code_is_never_reached() {
    let entries = [entry("gfx90a", 150_000), entry("gfx1100", 400_000)];
    let plain = bundle(&entries);
    for (version, codec) in PACKINGS {
        let mut image = compress(&plain, version, codec);
        let len = image.len();
        image[len * 2 / 3..].fill(0xff);
        assert!(*select(&image, &target("gfx90a")).unwrap() == entries[0].1);
        assert_eq!(targets(&image).unwrap().len(), 2);
        assert!(select(&image, &target("gfx1100")).is_err());
    }
}

#[test]
fn the_head_comes_out_long_before_a_large_window_fills() {
    let entries = [entry("gfx90a", 0), entry("gfx1100", 0)];
    let (head, stated) = claiming(&entries, 1 << 30);
    let image = zeros_after(&head, 1, stated);
    assert_eq!(targets(&image).unwrap().len(), 2);
    assert!(*select(&image, &target("gfx90a")).unwrap() == entries[0].1);
}

#[test]
fn a_table_of_any_length_is_read() {
    let ids: Vec<_> = (1000..1200).map(|number| format!("gfx{number}")).collect();
    let ids: Vec<_> = ids.iter().map(String::as_str).collect();
    for image in all_packings(bundle_for(&ids)) {
        assert_eq!(targets(&image).unwrap().len(), ids.len());
    }
}

#[test]
fn long_bitcode_is_unpacked_whole() {
    let bitcode: Vec<u8> = b"BC\xc0\xde"
        .iter()
        .copied()
        .cycle()
        .take(1 << 20)
        .collect();
    let id = entry("gfx90a", 0).0;
    for image in all_packings(bundle(&[(id, bitcode.clone())])) {
        let found = rosehip_code_object::select_bitcode(&image, &target("gfx90a"));
        assert!(found.unwrap() == bitcode);
    }
}

#[test]
fn a_bomb_is_refused_by_its_head() {
    let code = [entry("gfx90a", 0)];
    let too_long = claiming(&code, MAX_CODE_OBJECT_LEN as usize + 1);
    let all_zeros = claiming(&[(code[0].0.clone(), Vec::new())], 1 << 30);
    for ((head, stated), expected) in [
        ((Vec::new(), 1 << 33), "first bytes are not a bundle's"),
        ((bundle(&code), 1 << 33), "does not unpack to the stated"),
        (too_long, "the limit is 2 GiB"),
        (all_zeros, "corrupt code object"),
    ] {
        let mut image = zeros_after(&head, 16, stated);
        // The smallest window that holds a block, so that nothing is held back.
        image[32 + 5] = 7 << 3;
        let error = select(&image, &target("gfx90a")).unwrap_err().to_string();
        assert!(error.contains(expected), "{expected}: {error}");
    }
}

#[test]
fn a_window_over_the_limit_is_refused() {
    let plain = bundle_for(&["gfx90a"]);
    let mut image = zeros_after(&plain, 0, plain.len());
    image[32 + 5] += 1;
    let error = targets(&image).unwrap_err().to_string();
    assert!(error.contains("134217728"), "{error}");
}

#[test]
fn each_part_is_visited_once_and_whole() {
    let spirv = "hip-spirv64-amd-amdhsa--amdgcnspirv";
    let entries = [
        entry("gfx90a", 140_000),
        (spirv.to_owned(), vec![3; 140_000]),
        entry("gfx1100", 0),
    ];
    let expected: Vec<_> = ["gfx90a", spirv, "gfx1100"]
        .iter()
        .zip(&entries)
        .map(|(&name, (_, bytes))| {
            let code = (name != spirv).then(|| bytes.clone());
            (name.to_owned(), bytes.len() as u64, code)
        })
        .collect();
    for image in all_packings(bundle(&entries)) {
        let mut parts = Vec::new();
        for_each_part(&image, |part| {
            parts.push((part.name, part.len, part.code_object.map(<[u8]>::to_vec)));
            Ok(())
        })
        .unwrap();
        assert!(parts == expected);
    }
}

#[test]
fn parts_that_share_bytes_are_refused() {
    let entries = [entry("gfx90a", 0), entry("gfx1100", 0)];
    let mut plain = bundle(&entries);
    let first_size = 32 + 24 + "host-x86_64-unknown-linux-gnu-".len() + 8;
    let longer = fields(&[(entries[0].1.len() + 1, 8)]);
    plain.splice(first_size..first_size + 8, longer);
    for image in all_packings(plain) {
        let error = for_each_part(&image, |_| Ok(())).unwrap_err();
        assert!(error.to_string().contains("entries overlap"), "{error}");
    }
}
