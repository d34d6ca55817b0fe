//! Samples, against the formulas of OpenCL's specification with weights of 8 bits.

use half::f16;
use rosehip_isa::{Cause, Simd};

use super::{FLOAT_32, Image, TARGETS, machine, run};
use crate::llvm::Target;
use crate::machine::{Machine, Registers};

const WRAP: u32 = 0;
const MIRROR: u32 = 1;
const CLAMP: u32 = 2;
const BORDER: u32 = 6;
const UNNORMALISED: u32 = 1 << 15;
const LINEAR: u32 = 0b0101 << 20;

const SIZE: [u32; 3] = [5, 4, 3];

fn texel(index: u32) -> f32 {
    (index * 37 % 101) as f32
}

/// Takes the sampler in s[8:11] from the first lanes of v[30:33].
fn sampler_machine(target: Target, body: &str) -> Machine {
    let moves = (0..4).map(|n| format!("v_readfirstlane_b32 s{}, v{};", 8 + n, 30 + n));
    machine(target, &(moves.collect::<String>() + body), |word| {
        texel(word).to_bits()
    })
}

fn with_sampler(registers: Registers, words: [u32; 4]) -> Registers {
    (0..4).fold(registers, |all, n| all.with(30 + n, |_| words[n]))
}

fn place(index: i32, size: i32, edge: u32) -> Option<i32> {
    match edge {
        _ if (0..size).contains(&index) => Some(index),
        WRAP => place(index - size * index.signum(), size, edge),
        MIRROR => place(
            if index < 0 { -1 } else { 2 * size - 1 } - index,
            size,
            edge,
        ),
        CLAMP => Some(index.clamp(0, size - 1)),
        _ => None,
    }
}

/// The value at `point`, in texels, along the axes from `axis` down.
fn model(point: [f64; 3], edges: [u32; 3], linear: bool, axis: usize, outer: u32) -> f64 {
    let at = point[axis] - if linear { 0.5 } else { 0.0 };
    let share = if linear { at - at.floor() } else { 0.0 };
    let side = |step: i32| {
        let Some(index) = place(at.floor() as i32 + step, SIZE[axis] as i32, edges[axis]) else {
            return 0.0;
        };
        let index = outer * SIZE[axis] + index as u32;
        match axis {
            0 => texel(index).into(),
            _ => model(point, edges, linear, axis - 1, index),
        }
    };
    (1.0 - share) * side(0) + share * side(1)
}

#[test]
fn each_axis_has_its_own_edge_under_each_filter() {
    let image = Image::new("3D", SIZE, FLOAT_32);
    let mut rng = fastrand::Rng::with_seed(2);
    for target in TARGETS {
        let body = format!(
            "image_sample v4, v[0:2], s[0:7], s[8:11] dmask:1 {}",
            image.modifiers(target).replace("unorm", "")
        );
        let machine = sampler_machine(target, &body);
        for _ in 0..60 {
            let edges = [(); 3].map(|()| rng.choice([WRAP, MIRROR, CLAMP, BORDER]).unwrap());
            let (linear, normalised) = (rng.bool(), rng.bool());
            let first = edges[0]
                | edges[1] << 3
                | edges[2] << 6
                | if normalised { 0 } else { UNNORMALISED };
            let sampler = [first, 0, if linear { LINEAR } else { 0 }, 0];
            let mut before = with_sampler(image.registers(target), sampler);
            let mut expected = Vec::new();
            for lane in 0..target.lanes() {
                let reach = if lane % 4 == 0 { 4096 } else { 256 };
                let point =
                    SIZE.map(|size| f64::from(rng.i32(-reach..256 * size as i32 + reach)) / 256.0);
                for axis in 0..3 {
                    // Less than half a step away, which the rounding has to undo.
                    let near = point[axis] + (rng.f64() - 0.5) / 300.0;
                    let scale = if normalised { SIZE[axis] } else { 1 };
                    before.v[axis][lane] = ((near / f64::from(scale)) as f32).to_bits();
                }
                expected.push(model(point, edges, linear, 2, 0) as f32);
            }
            let actual = run(&machine, &before).v[4].map(f32::from_bits);
            assert_eq!(
                actual[..target.lanes()],
                expected,
                "{target:?} {sampler:x?}"
            );
        }
    }
}

#[test]
fn layers_are_rounded_and_wild_coordinates_stay_inside() {
    let image = Image::new("2D_ARRAY", SIZE, FLOAT_32);
    let cases = [
        ([0.1, 0.125, 0.6], 20),
        ([0.1, 0.125, 1.4], 20),
        ([0.1, 0.125, -3.0], 0),
        ([f32::INFINITY, f32::MAX, 1e30], 59),
        ([f32::NEG_INFINITY, f32::NAN, f32::NAN], 0),
    ];
    for target in TARGETS {
        let body = format!(
            "image_sample v4, v[0:2], s[0:7], s[8:11] dmask:1 {}",
            image.modifiers(target).replace("unorm", "")
        );
        let mut before = with_sampler(image.registers(target), [0o222, 0, LINEAR, 0]);
        for (lane, (point, _)) in cases.into_iter().enumerate() {
            (0..3).for_each(|axis| before.v[axis][lane] = point[axis].to_bits());
        }
        let actual = run(&sampler_machine(target, &body), &before).v[4].map(f32::from_bits);
        assert_eq!(actual[..cases.len()], cases.map(|(_, index)| texel(index)));
    }
}

#[test]
fn every_form_of_address_finds_the_coordinates() {
    let image = Image::new("3D", SIZE, FLOAT_32);
    let point = [1.75, 2.25, 1.0];
    // The coordinates are in v[20:22], and as halves in v[24:25].
    let forms = [
        "lz v4, v[20:22]|",
        "l v4, v[20:23]|",
        "cl v4, [v20, v21, v22, v1]|",
        "b v4, v[19:22]|",
        "b_cl v4, [v9, v20, v21, v22, v1]|",
        "d_g16 v4, v[16:22]|",
        "lz v4, v[24:25]| a16",
        "l v4, [v24, v25]| a16",
        "b v4, [v3, v24, v25]| a16",
        "d v4, v[18:25]| a16",
    ];
    let bodies = forms.map(|form| {
        let rest = ", s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_3D unorm";
        format!("image_sample_{}", form.replace('|', rest))
    });
    // LLVM 15 lacks this form: image_sample_d v4, [v1, v2, v3, v5, v[18:22]], and the rest as above.
    let partly_scattered = ".long 0xf0700189, 0x08000401, 0x12050302".to_owned();
    let half = |axis: usize| u32::from(f16::from_f64(point[axis]).to_bits());
    let before = (0..3)
        .fold(image.registers(Target::Wave32), |all, axis| {
            all.with(20 + axis, |_| (point[axis] as f32).to_bits())
        })
        .with(24, |_| half(1) << 16 | half(0))
        .with(25, |_| half(2));
    let before = with_sampler(before, [0o222, 0, LINEAR, 0]);
    for body in bodies.into_iter().chain([partly_scattered]) {
        let actual = f32::from_bits(run(&sampler_machine(Target::Wave32, &body), &before).v[4][5]);
        assert_eq!(
            actual,
            model(point, [CLAMP; 3], true, 2, 0) as f32,
            "{body}"
        );
    }
}

#[test]
fn a_gather_goes_round_from_the_lower_left() {
    let image = Image {
        swizzle: 0o0040,
        ..Image::new("2D", [5, 4, 1], FLOAT_32)
    };
    let body = "image_gather4_lz v[4:7], v[0:1], s[0:7], s[8:11] dmask:2 dim:SQ_RSRC_IMG_2D";
    let before = image
        .registers(Target::Wave32)
        .with(0, |_| 4.5f32.to_bits())
        .with(1, |_| 2f32.to_bits());
    let before = with_sampler(before, [UNNORMALISED, 0, 0, 0]);
    let after = run(&sampler_machine(Target::Wave32, body), &before);
    assert_eq!(
        [4, 5, 6, 7].map(|row| f32::from_bits(after.v[row][0])),
        [14, 10, 5, 9].map(texel)
    );
}

#[test]
fn samplers_that_are_not_modelled_are_refused() {
    let image = Image::new("1D", [5, 1, 1], FLOAT_32);
    let body = "image_sample v4, v0, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_1D";
    let machine = sampler_machine(Target::Wave32, body);
    // Half borders, a minimum, two filters, anisotropy, and a white border.
    for (word, bits) in [
        (0, 4),
        (0, 1 << 29),
        (2, 1 << 20),
        (2, 0xf << 20),
        (3, 2 << 30),
    ] {
        let mut sampler = [0; 4];
        sampler[word] = bits;
        let before = with_sampler(image.registers(Target::Wave32), sampler);
        let stop = machine.execute(Simd::best(), &before).unwrap_err();
        assert!(matches!(stop.cause, Cause::Instruction { .. }));
    }
}
