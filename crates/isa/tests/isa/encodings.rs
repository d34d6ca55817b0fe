//! Seeded samples of every opcode.

use fastrand::Rng;

use crate::llvm::Target;

/// Three words, for the longest encoding.
pub type Sample = [u8; 12];

/// An encoding: its fixed bits, the position and the number of its opcodes, and its other fields'
/// positions and widths.
pub struct Encoding(u64, u32, u64, &'static [(u32, u32)]);

const SDWA_FIELDS: &[(u32, u32)] = &[
    (9, 8),
    (17, 8),
    (32, 8),
    (40, 2),
    (43, 1),
    (45, 1),
    (48, 2),
    (51, 1),
    (52, 2),
    (55, 1),
    (58, 1),
    (63, 1),
];
const DPP_FIELDS: &[(u32, u32)] = &[(9, 8), (17, 8), (32, 8), (40, 9), (51, 1), (52, 2), (56, 8)];
const FLAT_FIELDS: &[(u32, u32)] = &[
    (0, 13),
    (16, 1),
    (17, 1),
    (25, 1),
    (32, 8),
    (40, 8),
    (48, 7),
    (55, 1),
    (56, 8),
];

#[rustfmt::skip]
const GFX9: &[Encoding] = &[
    Encoding(0x8000_0000, 23, 96, &[(0, 8), (8, 8), (16, 7), (32, 32)]),
    Encoding(0xb000_0000, 23, 29, &[(0, 16), (16, 7), (32, 32)]),
    Encoding(0xbe80_0000, 8, 64, &[(0, 8), (16, 7), (32, 32)]),
    Encoding(0xbf00_0000, 16, 32, &[(0, 8), (8, 8), (32, 32)]),
    Encoding(0xbf80_0000, 16, 32, &[(0, 16)]),
    Encoding(0xc000_0000, 18, 256, &[(0, 6), (6, 7), (14, 1), (16, 1), (17, 1), (32, 7), (39, 13), (57, 7)]),
    Encoding(0x0000_0000, 25, 62, &[(0, 8), (8, 1), (9, 8), (17, 8), (32, 32)]),
    Encoding(0x0000_00f9, 25, 62, SDWA_FIELDS),
    Encoding(0x0000_00fa, 25, 62, DPP_FIELDS),
    Encoding(0x7e00_0000, 9, 128, &[(0, 8), (8, 1), (17, 8), (32, 32)]),
    Encoding(0x7e00_00f9, 9, 128, SDWA_FIELDS.split_at(1).1),
    Encoding(0x7e00_00fa, 9, 128, DPP_FIELDS.split_at(1).1),
    Encoding(0x7c00_0000, 17, 256, &[(0, 8), (8, 1), (9, 8), (32, 32)]),
    Encoding(0x7c00_00f9, 17, 256, &[(9, 8), (32, 8), (40, 8), (48, 2), (55, 1), (58, 1), (63, 1)]),
    Encoding(0xd000_0000, 16, 256, &[(0, 7), (8, 2), (15, 1), (32, 8), (40, 1), (41, 8), (49, 1), (61, 2)]),
    Encoding(0xd100_0000, 16, 448, &[(0, 8), (8, 7), (15, 1), (32, 8), (40, 1), (41, 8), (49, 1), (50, 9), (59, 5)]),
    Encoding(0xd380_0000, 16, 128, &[(0, 8), (8, 7), (15, 1), (32, 8), (40, 1), (41, 8), (49, 1), (50, 9), (59, 5)]),
    Encoding(0x0002_0100_d380_0000, 16, 128, &[(0, 8), (15, 1), (32, 8), (41, 8), (50, 9), (59, 2)]),
    Encoding(0x0402_0100_d380_0000, 16, 128, &[(0, 8), (15, 1), (32, 8), (41, 8), (50, 8), (59, 2)]),
    Encoding(0xd800_0000, 17, 256, &[(0, 16), (25, 1), (32, 8), (40, 8), (48, 8), (56, 8)]),
    Encoding(0xd801_0000, 17, 256, &[(32, 8)]),
    Encoding(0xdc00_0000, 18, 128, FLAT_FIELDS),
    Encoding(0xdc00_4000, 18, 128, FLAT_FIELDS),
    Encoding(0xdc00_8000, 18, 128, FLAT_FIELDS),
    Encoding(0x007f_0000_dc00_4000, 18, 128, FLAT_FIELDS),
    Encoding(0x007f_0000_dc00_8000, 18, 128, FLAT_FIELDS),
    Encoding(0x0000_0000_dc00_6000, 18, 48, FLAT_FIELDS),
    Encoding(0x007f_0000_dc00_6000, 18, 48, FLAT_FIELDS),
    Encoding(0x007f_0000_dc00_a000, 18, 24, FLAT_FIELDS),
    Encoding(0xe000_0000, 18, 128, &[(0, 12), (12, 2), (14, 1), (16, 1), (32, 8), (40, 8), (48, 5), (55, 1), (56, 8)]),
    Encoding(0xe800_0000, 15, 16, &[(0, 12), (12, 2), (32, 8), (40, 8), (48, 5), (55, 1), (56, 8)]),
    Encoding(0xf000_0100, 18, 128, &[(9, 1)]),
    Encoding(0xf000_1100, 18, 33, &[(9, 3), (13, 4), (32, 8), (40, 7), (48, 5), (63, 1)]),
];

/// Sources and destination of gfx11's VOP3 and VOP3P, with a literal or a DPP word.
const LONG_FIELDS: &[(u32, u32)] = &[
    (0, 8),
    (8, 7),
    (15, 1),
    (32, 8),
    (40, 1),
    (41, 8),
    (49, 1),
    (50, 9),
    (59, 5),
    (64, 32),
];
const LONG_DPP_FIELDS: &[(u32, u32)] =
    &[(0, 8), (41, 8), (50, 9), (64, 8), (72, 8), (82, 2), (88, 8)];
const DPP8_FIELDS: &[(u32, u32)] = &[(9, 8), (17, 8), (32, 32)];
const GFX11_FLAT_FIELDS: &[(u32, u32)] = &[
    (0, 13),
    (13, 1),
    (14, 1),
    (32, 8),
    (40, 8),
    (48, 7),
    (56, 8),
];

#[rustfmt::skip]
const GFX1100: &[Encoding] = &[
    Encoding(0x8000_0000, 23, 96, &[(0, 8), (8, 8), (16, 7), (32, 32)]),
    Encoding(0xb000_0000, 23, 29, &[(0, 16), (16, 7), (32, 32)]),
    Encoding(0xbe80_0000, 8, 96, &[(0, 8), (16, 7), (32, 32)]),
    Encoding(0xbf00_0000, 16, 32, &[(0, 8), (8, 8), (32, 32)]),
    Encoding(0xbf80_0000, 16, 64, &[(0, 16)]),
    Encoding(0xf400_0000, 18, 64, &[(0, 6), (6, 7), (13, 2), (32, 21), (57, 7)]),
    Encoding(0xf800_0000_f400_0000, 18, 64, &[(0, 6), (6, 7), (32, 21)]),
    Encoding(0x0000_0000, 25, 62, &[(0, 8), (8, 1), (9, 8), (17, 8), (32, 32)]),
    Encoding(0x0000_00e9, 25, 62, DPP8_FIELDS),
    Encoding(0x0000_00fa, 25, 62, DPP_FIELDS),
    Encoding(0x7e00_0000, 9, 128, &[(0, 8), (8, 1), (17, 8), (32, 32)]),
    Encoding(0x7e00_00ea, 9, 128, DPP8_FIELDS.split_at(1).1),
    Encoding(0x7e00_00fa, 9, 128, DPP_FIELDS.split_at(1).1),
    Encoding(0x7c00_0000, 17, 256, &[(0, 8), (8, 1), (9, 8), (32, 32)]),
    Encoding(0x7c00_00fa, 17, 128, &[(9, 8), (32, 8), (40, 8), (56, 8)]),
    Encoding(0xd400_0000, 16, 128, &[(0, 7), (8, 2), (32, 8), (40, 1), (41, 8), (49, 1), (61, 2), (64, 32)]),
    Encoding(0xd480_007e, 16, 128, &[(8, 2), (32, 8), (40, 1), (41, 8), (49, 1), (61, 2), (64, 32)]),
    Encoding(0xd500_0000, 16, 640, LONG_FIELDS),
    Encoding(0x0100_d65b_0000, 16, 2, &[(0, 8), (11, 2), (32, 8), (41, 7), (50, 7)]),
    Encoding(0x0002_00fa_d500_0000, 16, 640, LONG_DPP_FIELDS),
    Encoding(0x1800_0000_cc00_4000, 16, 72, LONG_FIELDS),
    Encoding(0x1c02_0100_cc00_4000, 16, 72, &[(0, 8), (32, 8), (41, 8), (50, 8), (61, 2)]),
    Encoding(0x0002_00e9_cc00_0000, 16, 36, LONG_DPP_FIELDS),
    Encoding(0xc800_0000, 17, 512, &[(0, 8), (8, 1), (9, 8), (32, 8), (40, 1), (41, 8), (49, 7), (56, 8), (64, 32)]),
    Encoding(0xd800_0000, 18, 256, &[(0, 16), (32, 8), (40, 8), (48, 8), (56, 8)]),
    Encoding(0xd802_0000, 18, 128, &[(32, 8)]),
    Encoding(0x007c_0000_dc00_0000, 18, 96, GFX11_FLAT_FIELDS),
    Encoding(0xdc01_0000, 18, 96, GFX11_FLAT_FIELDS),
    Encoding(0xdc02_0000, 18, 96, GFX11_FLAT_FIELDS),
    Encoding(0x0080_0000_dc01_0000, 18, 40, GFX11_FLAT_FIELDS),
    Encoding(0x00fc_0000_dc01_0000, 18, 40, GFX11_FLAT_FIELDS),
    Encoding(0x007c_0000_dc02_0000, 18, 96, GFX11_FLAT_FIELDS),
    Encoding(0xe000_0000, 18, 96, &[(0, 12), (12, 2), (14, 1), (32, 8), (40, 8), (48, 5), (54, 2), (56, 8)]),
    Encoding(0xe808_0000, 15, 16, &[(0, 12), (32, 8), (40, 8)]),
    Encoding(0xf000_0100, 18, 145, &[(2, 3), (9, 3), (16, 2), (32, 7), (40, 7), (48, 5)]),
    Encoding(0xf064_8f80, 18, 2, &[]),
    Encoding(0xf000_0105, 18, 102, &[(3, 2), (16, 2), (32, 8), (40, 7), (48, 5), (58, 5), (64, 8), (72, 8), (80, 8), (88, 7)]),
];

pub fn of(target: Target) -> &'static [Encoding] {
    if target.is_gfx9() { GFX9 } else { GFX1100 }
}

impl Encoding {
    /// Whether `sample` is of a kind that crashes LLVM too often to find each by halving: a literal
    /// where there is no room for one, or a random SDWA or DPP word.
    pub fn is_hazard(&self, target: Target, sample: Sample) -> bool {
        let bits = u64::from_le_bytes(*sample.first_chunk().unwrap());
        match bits as u32 >> 26 {
            0x34 if target.is_gfx9() => [32, 41, 50].iter().any(|low| bits >> low & 0x1ff == 0xff),
            // A source that only pixel shaders have.
            0x32 => [0, 32].iter().any(|low| bits >> low & 0x1ff == 0xfe),
            0x38 => bits >> 56 == 0xff,
            ..0x20 => self.0 as u8 == 0 && matches!(bits & 0x1ff, 0xe9 | 0xea | 0xf9 | 0xfa),
            0x33 | 0x35 => {
                (self.0 >> 32) as u8 == 0 && matches!(bits >> 32 & 0x1ff, 0xe9 | 0xea | 0xfa)
            }
            _ => false,
        }
    }

    /// `count` samples of each opcode. Many fields are left 0, which LLVM demands of unused ones,
    /// and many registers are aligned.
    pub fn samples(&self, count: usize, rng: &mut Rng) -> Vec<Sample> {
        let Self(fixed, shift, opcodes, fields) = *self;
        let mut sample = |opcode: u64, density: f32| {
            let field = |&(low, width): &(u32, u32)| {
                let value = match rng.u8(..8) {
                    0 => u64::MAX,
                    1..4 => rng.u64(..),
                    _ => rng.u64(..) << if width > 5 { 2 } else { 0 },
                };
                if rng.f32() < density {
                    u128::from(value & ((1 << width) - 1)) << low
                } else {
                    0
                }
            };
            let start = u128::from(fixed + (opcode << shift));
            let bits = fields
                .iter()
                .map(field)
                .fold(start, |bits, field| bits | field);
            *bits.to_le_bytes().first_chunk().unwrap()
        };
        (0..opcodes)
            .flat_map(|opcode| (0..count).map(move |n| (opcode, n as f32 / count as f32)))
            .map(|(opcode, density)| sample(opcode, density))
            .collect()
    }
}
