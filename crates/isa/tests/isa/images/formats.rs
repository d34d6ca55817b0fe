//! Conversions, in buffers, where LLVM supplies the formats' codes from their names.

use half::f16;

use super::{TARGETS, machine, run};
use crate::llvm::Target;
use crate::machine::{DATA, Registers, machines_for};

/// Every format that both architectures convert, as its widths from the top and its kind of number.
fn formats() -> Vec<(&'static str, &'static str)> {
    let kinds = [
        (
            "8 8_8 8_8_8_8 2_10_10_10",
            "UNORM SNORM USCALED SSCALED UINT SINT",
        ),
        ("10_10_10_2", "UNORM SNORM UINT SINT"),
        (
            "16 16_16 16_16_16_16",
            "UNORM SNORM USCALED SSCALED UINT SINT FLOAT",
        ),
        ("32 32_32 32_32_32 32_32_32_32", "UINT SINT FLOAT"),
    ];
    let pairs = kinds.into_iter().flat_map(|(layouts, numbers)| {
        let with = move |layout| numbers.split(' ').map(move |number| (layout, number));
        layouts.split(' ').flat_map(with)
    });
    pairs.collect()
}

fn typed(target: Target, action: &str, (layout, number): (&str, &str)) -> String {
    let format = match target {
        Target::Gfx90a => format!("BUF_DATA_FORMAT_{layout},BUF_NUM_FORMAT_{number}"),
        _ => format!("BUF_FMT_{layout}_{number}"),
    };
    format!("tbuffer_{action}_format_xyzw v[4:7], v0, s[0:3], 0 format:[{format}] idxen")
}

/// A buffer of `records` 16-byte records, and each lane's own number as its index.
fn indexed(records: u32, last_word: u32) -> Registers {
    let high = (DATA >> 32) as u32 | 16 << 16;
    Registers {
        s: [DATA as u32, high, records, last_word, 0, 0, 0, 0],
        ..Registers::default()
    }
    .with(0, |lane| lane)
}

fn widths(layout: &str) -> Vec<u32> {
    layout
        .rsplit('_')
        .map(|width| width.parse().unwrap())
        .collect()
}

fn value(code: u128, width: u32, number: &str) -> u32 {
    let range = 2f64.powi(width as i32);
    let unsigned = code as f64;
    let signed = unsigned - if unsigned < range / 2.0 { 0.0 } else { range };
    let float = match number {
        "UINT" => return code as u32,
        "SINT" => return signed as i32 as u32,
        "FLOAT" if width == 32 => return code as u32,
        "FLOAT" => f16::from_bits(code as u16).to_f64(),
        "UNORM" => unsigned / (range - 1.0),
        "SNORM" => (signed / (range / 2.0 - 1.0)).max(-1.0),
        "USCALED" => unsigned,
        _ => signed,
    };
    (float as f32).to_bits()
}

#[test]
fn every_format_is_read_and_written_back() {
    let mut rng = fastrand::Rng::with_seed(3);
    let extremes = [0, u32::MAX, 0x8080_8080, 0x8000_8000, 0x7fff_7f7f];
    let mut words: Vec<_> = extremes.iter().flat_map(|&word| [word; 4]).collect();
    words.resize_with(256, || rng.u32(..));
    for target in TARGETS {
        let bodies: Vec<_> = formats()
            .into_iter()
            .map(|format| {
                let [load, store] = ["load", "store"].map(|action| typed(target, action, format));
                let again = load.replace("v[4:7]", "v[8:11]");
                format!("{load}; s_add_u32 s0, s0, 1024; {store}; {again}")
            })
            .collect();
        let machines = machines_for(target, bodies.iter().map(String::as_str));
        for ((layout, number), machine) in formats().into_iter().zip(machines) {
            machine.write(DATA, &words);
            let after = run(&machine, &indexed(64, 0));
            let one = if number.ends_with("INT") {
                1
            } else {
                1f32.to_bits()
            };
            for lane in 0..target.lanes() {
                let record = words[4 * lane..][..4].iter().rev();
                let mut rest = record.fold(0u128, |all, &word| all << 32 | u128::from(word));
                let mut expected = [0, 0, 0, one];
                for (component, width) in expected.iter_mut().zip(widths(layout)) {
                    *component = value(rest % (1 << width), width, number);
                    rest >>= width;
                }
                for row in 4..12 {
                    let (actual, expected) = (after.v[row][lane], expected[row % 4]);
                    let is_nan = |bits| number == "FLOAT" && f32::from_bits(bits).is_nan();
                    assert!(
                        actual == expected || is_nan(actual) && is_nan(expected),
                        "{target:?} {layout} {number}: v{row}[{lane}] is {actual:#x}, not {expected:#x}"
                    );
                }
            }
        }
    }
}

#[test]
fn stores_round_and_saturate_and_keep_to_their_texel() {
    let floats = |values: [f32; 4]| values.map(f32::to_bits);
    let integers = |values: [i32; 4]| values.map(|value| value as u32);
    let cases = [
        (
            "8_8_8_8",
            "UNORM",
            floats([-1.0, 0.5, 7.0, f32::NAN]),
            0x00ff_8000,
        ),
        (
            "8_8_8_8",
            "SNORM",
            floats([-9.0, -0.25, 1.5, f32::NAN]),
            0x007f_e081,
        ),
        ("8_8_8_8", "UINT", integers([256, 255, -1, 3]), 0x03ff_ffff),
        ("8_8_8_8", "SINT", integers([128, -129, -1, 3]), 0x03ff_807f),
        ("16_16", "FLOAT", floats([1.0, -2.0, 3.0, 4.0]), 0xc000_3c00),
        ("8", "UINT", integers([1, 2, 3, 4]), 0x5555_5501),
    ];
    for target in TARGETS {
        for (layout, number, texel, expected) in cases {
            let machine = machine(target, &typed(target, "store", (layout, number)), |_| {
                0x5555_5555
            });
            let before = (0..4).fold(indexed(3, 0), |all, n| all.with(4 + n, |_| texel[n]));
            run(&machine, &before);
            let words = [32, 36, 48].map(|offset| machine.word(DATA + offset));
            assert_eq!(
                words,
                [expected, 0x5555_5555, 0x5555_5555],
                "{layout} {number}"
            );
        }
    }
}

#[test]
fn a_descriptor_gives_the_format_the_swizzle_and_the_bounds() {
    for target in TARGETS {
        // Two signed 16-bit channels, read as the second, 1, the first and 0.
        let (format, short, high) = match target {
            Target::Gfx90a => (5 << 15 | 5 << 12, "format_d16_xyzw", "format_d16_hi_x"),
            _ => (28 << 12, "d16_format_xyzw", "d16_hi_format_x"),
        };
        let body = format!(
            "buffer_load_format_xyzw v[4:7], v0, s[0:3], 0 idxen
             buffer_load_{short} v[8:9], v0, s[0:3], 0 idxen
             buffer_load_{high} v10, v0, s[0:3], 0 idxen"
        );
        let machine = machine(target, &body, |word| 0xfffe_0000 + word);
        let texel = |after: &Registers, lane| [4, 5, 6, 7, 8, 9].map(|row| after.v[row][lane]);
        let after = run(&machine, &indexed(3, format | 0o0415));
        assert_eq!(texel(&after, 2), [-2i32 as u32, 1, 8, 0, 0x1_fffe, 8]);
        assert_eq!(after.v[10][2] >> 16, 0xfffe);
        assert_eq!(texel(&after, 3), [0, 1, 0, 0, 0x1_0000, 0]);
        let without_format = run(&machine, &indexed(3, 0o0415).with(4, |_| 9));
        assert_eq!(texel(&without_format, 2), [0; 6]);
    }
}
