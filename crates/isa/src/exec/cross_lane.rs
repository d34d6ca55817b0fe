//! Instructions whose lanes exchange values.

use super::Executor;
use crate::instruction::{CrossLane, FIRST_ACCUMULATOR, Field, Operand, register};
use crate::lanes::{LANES, Row, join, lanes_of};
use crate::wave::Wave;

impl Executor<'_> {
    pub fn cross_lane(&mut self, wave: &mut Wave, op: &CrossLane) {
        let (simd, exec) = (self.simd, wave.exec());
        let last = wave.size() - 1;
        let lane_at = |lane: usize, address: u32, offset: u32, span: u8| {
            let within = usize::from(span) - 1;
            (lane & !within | (address.wrapping_add(offset) / 4) as usize & within) % LANES
        };
        match *op {
            CrossLane::Read {
                destination,
                source,
                lane,
            } => {
                let lane = lane.map_or(exec.trailing_zeros().into(), |lane| wave.uniform(lane));
                wave.set_word(destination, wave.row(source)[lane as usize & last]);
            }
            CrossLane::Write {
                destination,
                value,
                lane,
            } => {
                let (value, lane) = (wave.uniform(value), wave.uniform(lane));
                wave.row_mut(destination)[lane as usize & last] = value as u32;
            }
            CrossLane::Swap(a, b) => {
                let (old_a, old_b) = (*wave.row(a), *wave.row(b));
                wave.row_mut(a).blend(simd, &old_b, exec);
                wave.row_mut(b).blend(simd, &old_a, exec);
            }
            CrossLane::Push {
                destination,
                address,
                offset,
                data,
                span,
            } => {
                let mut received = Row::ZERO;
                for lane in lanes_of(exec) {
                    received[lane_at(lane, wave.row(address)[lane], offset, span)] =
                        wave.row(data)[lane];
                }
                wave.row_mut(destination).blend(simd, &received, exec);
            }
            CrossLane::Select {
                destination,
                data,
                selectors,
                other_row,
                reads_inactive,
                zero_fill,
            } => {
                let [low, high] = selectors.map(|word| wave.uniform(word) as u32);
                let (offered, flip) = (*wave.row(data), if other_row { 16 } else { 0 });
                let received = wave.row_mut(destination);
                for lane in lanes_of(exec) {
                    let from =
                        lane & !15 ^ flip | (join(low, high) >> (lane % 16 * 4)) as usize & 15;
                    if reads_inactive || exec >> from & 1 != 0 {
                        received[lane] = offered[from];
                    } else if zero_fill {
                        received[lane] = 0;
                    }
                }
            }
            CrossLane::OtherHalf { destination, data } => {
                if wave.size() == LANES {
                    let mut received = *wave.row(data);
                    received.rotate_left(LANES / 2);
                    wave.row_mut(destination).blend(simd, &received, exec);
                }
            }
            CrossLane::MoveRelative {
                destination,
                source,
                source_index,
                destination_index,
            } => {
                // Out of range, a read gets register 0 and a write is lost.
                let m0 = wave.word(register::M0);
                let moved = |row: u16, index: Option<Field>| {
                    let row = index
                        .map_or(0, |index| index.extract(m0))
                        .wrapping_add(row.into());
                    (row < FIRST_ACCUMULATOR.into()).then_some(row as u16)
                };
                wave.reserve(FIRST_ACCUMULATOR);
                let value = match source {
                    Operand::Vector(row) => *wave.row(moved(row, source_index).unwrap_or(0)),
                    uniform => Row([wave.uniform(uniform) as u32; _]),
                };
                if let Some(row) = moved(destination, destination_index) {
                    wave.row_mut(row).blend(simd, &value, exec);
                }
            }
        }
    }
}
