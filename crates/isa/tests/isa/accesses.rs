//! Seeded loads and stores in each addressing mode, against an array of bytes. The patterns are those
//! that the emulator has shortcuts for, and near misses of them.

use fastrand::Rng;
use rosehip_isa::Simd;

use crate::machine::{DATA_END, DATA_SEAM, Registers, machines};

/// The size of the last mapping, and of LDS.
const BYTES: u32 = (DATA_END - DATA_SEAM) as u32;

/// Loads v[8:11] from offset v2 of the mapping, whose descriptor is in s[0:3], and stores v[4:7] there.
/// v[0:1] has the same place as an address.
fn bodies(size: u32) -> [String; 5] {
    let (load, store, bits) = match size {
        1 => ("ubyte", "byte", "u8"),
        2 => ("ushort", "short", "u16"),
        4 => ("dword", "dword", "b32"),
        8 => ("dwordx2", "dwordx2", "b64"),
        12 => ("dwordx3", "dwordx3", "b96"),
        _ => ("dwordx4", "dwordx4", "b128"),
    };
    let [from, to] = [4, 8].map(|first| format!("v[{first}:{}]", first + size.div_ceil(4) - 1));
    let all_of_lds = |copy: &str| {
        let quarter = format!("{copy}; v_add_u32 v20, 1024, v20;");
        format!(
            "s_or_saveexec_b64 s[20:21], -1; v_lshlrev_b32 v20, 2, v101; {} s_mov_b64 exec, s[20:21]",
            quarter.repeat(4)
        )
    };
    [
        format!("global_load_{load} {to}, v[0:1], off; global_store_{store} v[0:1], {from}, off"),
        format!("flat_load_{load} {to}, v[0:1]; flat_store_{store} v[0:1], {from}"),
        format!("global_load_{load} {to}, v2, s[0:1]; global_store_{store} v2, {from}, s[0:1]"),
        format!(
            "buffer_load_{load} {to}, v2, s[0:3], 0 offen; buffer_store_{store} {from}, v2, s[0:3], 0 offen"
        ),
        format!(
            "{}; ds_read_{bits} {to}, v2; ds_write_b{} v2, {from}; {}",
            all_of_lds("global_load_dwordx4 v[16:19], v20, s[0:1]; ds_write_b128 v20, v[16:19]"),
            8 * size,
            all_of_lds("ds_read_b128 v[16:19], v20; global_store_dwordx4 v20, v[16:19], s[0:1]"),
        ),
    ]
}

/// The offsets of 16 lanes.
fn pattern(rng: &mut Rng, size: u32) -> [u32; 16] {
    let step = [0, 1, 2, 4, 8, 9, 64, size, size][rng.usize(..9)];
    let mut offsets = std::array::from_fn(|lane| lane as u32 * step);
    match rng.u8(..6) {
        0 => rng.shuffle(&mut offsets[1..]),
        1 => offsets.reverse(),
        2 => offsets[rng.usize(..16)] = rng.u32(110..140),
        _ => {}
    }
    let last = BYTES - size - offsets.iter().max().unwrap();
    let first = [
        0,
        last,
        last - rng.u32(..140),
        rng.u32(..last),
        rng.u32(..last) & !15,
    ][rng.usize(..5)];
    offsets.map(|offset| first + offset)
}

#[test]
fn lanes_load_and_store_exactly_their_bytes() {
    let mut rng = Rng::with_seed(5);
    for size in [1, 2, 4, 8, 12, 16] {
        let bodies = bodies(size);
        for (machine, body) in machines(bodies.iter().map(String::as_str))
            .iter()
            .zip(&bodies)
        {
            for _ in 0..20 {
                let offsets = [(); 4].map(|()| pattern(&mut rng, size)).concat();
                let mut before = Registers {
                    exec: [u64::MAX, u64::MAX, rng.u64(..), rng.u64(..) << 40][rng.usize(..4)],
                    s: [
                        DATA_SEAM as u32,
                        (DATA_SEAM >> 32) as u32,
                        BYTES,
                        0x2_0000,
                        0,
                        0,
                        0,
                        0,
                    ],
                    ..Registers::default()
                };
                before.v[4..12].as_flattened_mut().fill_with(|| rng.u32(..));
                for (lane, &offset) in offsets.iter().enumerate() {
                    before.v[2][lane] = offset;
                    before.set_double(0, lane, DATA_SEAM + u64::from(offset));
                }
                let words: Vec<u32> = (0..BYTES / 4).map(|_| rng.u32(..)).collect();

                let old: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
                let (mut memory, mut registers) = (old.clone(), before.v);
                for lane in (0..64).filter(|lane| before.exec >> lane & 1 != 0) {
                    (8..8 + size.div_ceil(4) as usize).for_each(|row| registers[row][lane] = 0);
                    for (byte, at) in (offsets[lane] as usize..).take(size as usize).enumerate() {
                        registers[8 + byte / 4][lane] |= u32::from(old[at]) << (byte % 4 * 8);
                        memory[at] = before.v[4 + byte / 4][lane].to_le_bytes()[byte % 4];
                    }
                }
                for simd in Simd::available() {
                    machine.write(DATA_SEAM, &words);
                    let after = machine.execute(simd, &before).unwrap();
                    let stored = (DATA_SEAM..DATA_END)
                        .step_by(4)
                        .flat_map(|at| machine.word(at).to_le_bytes());
                    let case =
                        || format!("{simd:?}, `{body}`, {offsets:?}, exec {:#x}", before.exec);
                    assert!(
                        after.v[..12] == registers[..12],
                        "loaded wrongly: {}",
                        case()
                    );
                    assert!(
                        stored.eq(memory.iter().copied()),
                        "stored wrongly: {}",
                        case()
                    );
                }
            }
        }
    }
}
