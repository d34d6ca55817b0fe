//! Loads and stores of images.

use half::f16;
use rosehip_isa::{Access, Cause, Fault, Simd};

use super::{Image, SRGB_8_8_8_8, TARGETS, UINT_32, UNORM_8_8_8_8, machine, run};
use crate::llvm::Target;
use crate::machine::{DATA, DATA_END, Registers};

/// The address operand of `count` registers from v0 on. gfx90a's text names only the first.
fn address(target: Target, count: usize) -> String {
    match target {
        Target::Wave32 | Target::Wave64 if count > 1 => format!("v[0:{}]", count - 1),
        _ => "v0".into(),
    }
}

#[test]
fn each_kind_of_image_is_loaded_and_stored_within_its_bounds() {
    let images = [
        ("1D", [9, 1, 1], None),
        ("2D", [5, 3, 1], None),
        ("2D", [5, 3, 1], Some(192)),
        ("3D", [3, 2, 4], None),
        ("3D", [3, 2, 4], Some(64)),
        ("CUBE", [2, 2, 6], None),
        ("1D_ARRAY", [6, 1, 3], Some(64)),
        ("2D_ARRAY", [4, 3, 2], None),
    ];
    for (target, (kind, size, pitch)) in TARGETS.into_iter().flat_map(|t| images.map(|i| (t, i))) {
        let image = Image {
            pitch,
            ..Image::new(kind, size, UINT_32)
        };
        let rest = format!(
            "{}, s[0:7] dmask:1 {}",
            address(target, image.axes().len()),
            image.modifiers(target)
        );
        let body = format!("image_load v4, {rest}; image_store v5, {rest}");
        let machine = machine(target, &body, |word| word + 1);
        let mut rng = fastrand::Rng::with_seed(1);
        let mut before = image.registers(target).with(5, |_| 0);
        let mut words = Vec::new();
        for lane in 0..target.lanes() {
            let mut at = [0; 3];
            for (row, &axis) in image.axes().iter().enumerate() {
                at[axis] = rng.u32(..size[axis] + 2).wrapping_sub(1);
                before.v[row][lane] = at[axis];
            }
            let inside = (0..3).all(|axis| at[axis] < size[axis]);
            words
                .push(inside.then(|| (at[2] * size[1] + at[1]) * pitch.unwrap_or(size[0]) + at[0]));
        }
        let after = run(&machine, &before);
        assert!(words.contains(&None) && words.iter().flatten().count() > 2);
        let loaded: Vec<_> = words.iter().map(|word| word.map_or(0, |n| n + 1)).collect();
        assert_eq!(after.v[4][..target.lanes()], loaded, "{target:?} {kind}");
        for (word, address) in (0..).zip((DATA..DATA_END).step_by(4)) {
            let expected = if words.contains(&Some(word)) {
                0
            } else {
                word + 1
            };
            assert_eq!(machine.word(address), expected, "{target:?} {kind}");
        }
    }
}

#[test]
fn masks_swizzles_and_halves_choose_the_components() {
    for target in TARGETS {
        // Blue, green, red and alpha in memory.
        let image = Image {
            swizzle: 0o7456,
            ..Image::new("2D", [4, 4, 1], UNORM_8_8_8_8)
        };
        let kind = image.modifiers(target);
        let body = format!(
            "image_load v[4:5], v0, s[0:7] dmask:0xc {kind} a16
             image_load v[6:7], v0, s[0:7] dmask:0xd {kind} a16 d16
             image_store v8, v0, s[0:7] dmask:0x9 {kind} a16 d16"
        );
        let machine = machine(
            target,
            &body,
            |word| if word == 9 { 0x33ff_0066 } else { 0 },
        );
        let half = |value| u32::from(f16::from_f32(value).to_bits());
        let mut before = image
            .registers(target)
            .with(0, |_| 2 << 16 | 1)
            .with(4, |_| 7);
        before = before.with(8, |_| half(1.0) << 16 | half(0.2));
        before.exec = 2;
        let after = run(&machine, &before);
        assert_eq!(
            [4, 5].map(|row| f32::from_bits(after.v[row][1])),
            [0.4, 0.2]
        );
        assert_eq!(after.v[6][1], half(0.4) << 16 | half(1.0));
        assert_eq!(after.v[7][1] & 0xffff, half(0.2));
        assert_eq!(after.v[4][0], 7, "an inactive lane was written");
        assert_eq!(machine.word(DATA + 36), 0xff33_0000);
    }
}

#[test]
fn srgb_colours_are_made_linear_and_back() {
    for target in TARGETS {
        let image = Image::new("1D", [64, 1, 1], SRGB_8_8_8_8);
        let rest = format!("v0, s[0:7] dmask:0xf {}", image.modifiers(target));
        let body =
            format!("image_load v[4:7], {rest}; s_add_u32 s0, s0, 1; image_store v[4:7], {rest}");
        let texel = |word: u32| {
            if word < 64 {
                0xbc0a_bc00 + 8 * (word % 32)
            } else {
                0
            }
        };
        let machine = machine(target, &body, texel);
        let after = run(&machine, &image.registers(target).with(0, |lane| lane));
        // 188 and 10 by IEC 61966-2-1, and alpha as it is.
        for (row, expected) in (4..).zip([0.0, 0.502_886, 0.003_035, 188.0 / 255.0]) {
            assert!((f32::from_bits(after.v[row][0]) - expected).abs() < 1e-6);
        }
        for lane in 0..32 {
            assert_eq!(machine.word(DATA + 256 + 4 * u64::from(lane)), texel(lane));
        }
    }
}

#[test]
fn only_level_zero_has_a_size_and_texels() {
    for target in TARGETS {
        let image = Image::new("2D_ARRAY", [5000, 6, 7], UINT_32);
        let kind = image.modifiers(target);
        let body = format!(
            "image_get_resinfo v[4:7], v3, s[0:7] dmask:0xf {kind}
             image_load_mip v8, {}, s[0:7] dmask:1 {kind}",
            address(target, 4)
        );
        let before = image.registers(target).with(0, |_| 2).with(3, |lane| lane);
        let after = run(&machine(target, &body, |word| word), &before);
        let lane = |lane: usize| [4, 5, 6, 7, 8].map(|row| after.v[row][lane]);
        assert_eq!([lane(0), lane(1)], [[5000, 6, 7, 1, 2], [0; 5]]);
    }
}

#[test]
fn bad_descriptors_fault_or_are_refused_and_an_empty_one_reads_zero() {
    for target in TARGETS {
        let image = Image::new("1D", [4096, 1, 1], UINT_32);
        let body = format!(
            "image_load v4, v0, s[0:7] dmask:1 {}",
            image.modifiers(target)
        );
        let machine = machine(target, &body, |_| 1);
        let cause = |before: &Registers| machine.execute(Simd::best(), before).unwrap_err().cause;

        let fault = Fault {
            address: DATA_END,
            access: Access::Read,
        };
        assert_eq!(
            cause(&image.registers(target).with(0, |_| 2048)),
            Cause::Fault(fault)
        );
        // Mip levels, several samples, and compression.
        for (word, bits) in [(3, 1 << 16), (3, 6 << 28), (6, 1 << 21)] {
            let mut before = image.registers(target);
            before.s[word] |= bits;
            assert!(matches!(cause(&before), Cause::Instruction { .. }));
        }
        assert_eq!(
            run(&machine, &Registers::default().with(4, |_| 9)).v[4][0],
            0
        );
    }
}
