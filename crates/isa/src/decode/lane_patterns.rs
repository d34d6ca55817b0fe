//! The fixed patterns in which lanes read one another.

use crate::Arch;
use crate::instruction::Permutation;
use crate::lanes::LANES;

fn table(from: impl Fn(u32) -> u32) -> [u8; LANES] {
    std::array::from_fn(|lane| from(lane as u32) as u8)
}

/// Each of four neighbours chooses one of the four with two bits of `control`.
fn in_quad(control: u32, lane: u32) -> u32 {
    lane & !3 | control >> (2 * (lane & 3)) & 3
}

/// The source of each lane under a DPP control. A row is 16 lanes.
pub fn dpp(arch: Arch, control: u32) -> Option<[u8; LANES]> {
    const NONE: u32 = Permutation::NO_LANE as u32;
    let n = control & 15;
    Some(match control {
        0x000..=0x0ff => table(|lane| in_quad(control, lane)),
        0x101..=0x10f => table(|lane| if lane % 16 + n < 16 { lane + n } else { NONE }),
        0x111..=0x11f => table(|lane| if lane % 16 >= n { lane - n } else { NONE }),
        0x121..=0x12f => table(|lane| lane & !15 | lane.wrapping_sub(n) & 15),
        0x130..=0x13f | 0x142 | 0x143 if !arch.is_gfx9() => return None,
        0x130 => table(|lane| if lane < 63 { lane + 1 } else { NONE }),
        0x134 => table(|lane| (lane + 1) % 64),
        0x138 => table(|lane| lane.checked_sub(1).unwrap_or(NONE)),
        0x13c => table(|lane| (lane + 63) % 64),
        0x140 => table(|lane| lane ^ 15),
        0x141 => table(|lane| lane ^ 7),
        0x142 => table(|lane| (lane & !15).checked_sub(1).unwrap_or(NONE)),
        0x143 => table(|lane| if lane >= 32 { 31 } else { NONE }),
        0x150..=0x15f => table(|lane| lane & !15 | n),
        0x160..=0x16f if !arch.is_gfx9() => table(|lane| lane ^ n),
        _ => return None,
    })
}

/// Each of eight neighbours chooses one of the eight with three bits of `control`.
pub fn dpp8(control: u32) -> [u8; LANES] {
    table(|lane| lane & !7 | control >> (3 * (lane & 7)) & 7)
}

/// The source of each lane under the offset of `ds_swizzle_b32`, which works on 32 lanes at a time.
pub fn swizzle(control: u32) -> [u8; LANES] {
    let [low, middle, high] = [0, 5, 10].map(|at| control >> at & 31);
    match control {
        0xe000.. => {
            table(|lane| lane & 32 | (lane.reverse_bits() >> 27) >> low.count_ones() | lane & low)
        }
        0xc000.. => {
            let by = if high & 1 != 0 {
                middle.wrapping_neg()
            } else {
                middle
            };
            table(|lane| lane & (32 | low) | lane.wrapping_add(by) & 31 & !low)
        }
        0x8000.. => table(|lane| in_quad(control, lane)),
        _ => table(|lane| lane & 32 | (lane & low | middle) ^ high),
    }
}

/// The lane of a matrix instruction's B that each lane reads.
pub fn matrix_b(pattern: u32) -> [u8; LANES] {
    table(|lane| match pattern {
        0 => lane,
        1 => lane % 32,
        2 => lane % 32 + 32,
        3 => (lane + 16) % 64,
        _ => lane % 16 + (pattern - 4) * 16,
    })
}
