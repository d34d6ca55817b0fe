//! Moves data between a wave's registers and the payload of a memory access.

use crate::Simd;
use crate::instruction::{Field, MemoryInstruction};
use crate::lanes::{LANES, Row};
use crate::memory::{Payload, Transfer};
use crate::wave::Wave;

/// Lays out the data registers in the payload.
pub fn pack(simd: Simd, wave: &Wave, op: &MemoryInstruction, stride: u32, payload: &mut Payload) {
    fn interleave<const WORDS: usize>(
        simd: Simd,
        rows: [&Row; 4],
        shift: u8,
        payload: &mut Payload,
    ) {
        simd.fill(
            payload,
            #[inline(always)]
            move |payload| {
                for lane in 0..LANES {
                    for (word, row) in rows.iter().enumerate().take(WORDS) {
                        payload.0[lane * WORDS + word] = row[lane].wrapping_shr(shift.into());
                    }
                }
            },
        );
    }
    let rows = op.data.map(|row| wave.row(row));
    match stride {
        _ if matches!(op.transfer, Transfer::Atomic(_)) => simd.fill(
            payload,
            #[inline(always)]
            move |payload| {
                let copies = payload.0.as_chunks_mut().0.iter_mut().zip(rows);
                for (copy, row) in copies.take(usize::from(op.size) / 2) {
                    *copy = row.0;
                }
            },
        ),
        4 => interleave::<1>(simd, rows, op.field.offset, payload),
        8 => interleave::<2>(simd, rows, 0, payload),
        12 => interleave::<3>(simd, rows, 0, payload),
        _ => interleave::<4>(simd, rows, 0, payload),
    }
}

/// Writes what the active lanes loaded to the registers from `first` on.
pub fn unpack(
    simd: Simd,
    wave: &mut Wave,
    op: &MemoryInstruction,
    first: u16,
    payload: &Payload,
    room: &mut Row,
) {
    fn pick<const WORDS: usize>(simd: Simd, payload: &Payload, word: usize, row: &mut Row) {
        row.compute(simd, move |lane, _| payload.0[lane * WORDS + word % WORDS]);
    }
    let (lanes, words) = (wave.exec(), op.size.div_ceil(4));
    for word in 0..words {
        let register = wave.row_mut(first + u16::from(word));
        let in_place = lanes == u64::MAX && !op.preserve;
        let row = if in_place { &mut *register } else { &mut *room };
        match words {
            _ if matches!(op.transfer, Transfer::Atomic(_)) => {
                row.0 = payload.0.as_chunks().0[usize::from(word)];
            }
            1 if op.size < 4 => {
                let (loaded, field) = (
                    Field {
                        offset: 0,
                        width: 8 * op.size,
                        signed: op.signed,
                    },
                    op.field,
                );
                row.compute(simd, move |lane, _| {
                    field.place(loaded.extract(payload.0[lane]))
                });
            }
            1 => pick::<1>(simd, payload, 0, row),
            2 => pick::<2>(simd, payload, word.into(), row),
            3 => pick::<3>(simd, payload, word.into(), row),
            _ => pick::<4>(simd, payload, word.into(), row),
        }
        if op.preserve {
            let (old, kept) = (&*register, !op.field.mask());
            room.compute(simd, move |lane, new| new | old[lane] & kept);
        }
        if !in_place {
            register.blend(simd, room, lanes);
        }
    }
}
