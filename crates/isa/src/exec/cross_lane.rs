//! Instructions whose lanes exchange values.

use super::Executor;
use crate::instruction::{CrossLane, MatrixInstruction, Operand};
use crate::lanes::{LANES, Row, lanes_of};
use crate::wave::Wave;

impl Executor<'_> {
    pub(super) fn cross_lane(&mut self, wave: &mut Wave, op: &CrossLane) {
        let (simd, exec) = (self.simd, wave.exec());
        let lane_at =
            |address: u32, offset: u32| (address.wrapping_add(offset) / 4) as usize % LANES;
        match *op {
            CrossLane::Read {
                destination,
                source,
                lane,
            } => {
                let lane = lane.map_or(exec.trailing_zeros().into(), |lane| wave.uniform(lane));
                wave.set_word(destination, wave.row(source)[lane as usize % LANES]);
            }
            CrossLane::Write {
                destination,
                value,
                lane,
            } => {
                let (value, lane) = (wave.uniform(value), wave.uniform(lane));
                wave.row_mut(destination)[lane as usize % LANES] = value as u32;
            }
            CrossLane::Swap(a, b) => {
                let (old_a, old_b) = (*wave.row(a), *wave.row(b));
                wave.row_mut(a).blend(simd, &old_b, exec);
                wave.row_mut(b).blend(simd, &old_a, exec);
            }
            CrossLane::Pull {
                destination,
                address,
                offset,
                data,
            } => {
                let addresses = *wave.row(address);
                self.pull(wave, destination, data, |lane| {
                    lane_at(addresses[lane], offset)
                });
            }
            CrossLane::Swizzle {
                destination,
                data,
                ref from,
            } => {
                self.pull(wave, destination, data, |lane| {
                    usize::from(from[lane]) % LANES
                });
            }
            CrossLane::Push {
                destination,
                address,
                offset,
                data,
            } => {
                let mut received = Row::ZERO;
                for lane in lanes_of(exec) {
                    received[lane_at(wave.row(address)[lane], offset)] = wave.row(data)[lane];
                }
                wave.row_mut(destination).blend(simd, &received, exec);
            }
        }
    }

    /// Each active lane reads lane `from(lane)` of `data`. An inactive lane gives 0.
    fn pull(
        &mut self,
        wave: &mut Wave,
        destination: u16,
        data: u16,
        from: impl Fn(usize) -> usize,
    ) {
        let (simd, exec) = (self.simd, wave.exec());
        let [offered, received] = &mut self.buffers.sources[0];
        offered.splat(simd, 0);
        offered.blend(simd, wave.row(data), exec);
        let offered = &*offered;
        received.compute(simd, move |lane, _| offered[from(lane)]);
        wave.row_mut(destination).blend(simd, received, exec);
    }

    /// Matrix instructions ignore EXEC.
    pub(super) fn matrix(&mut self, wave: &mut Wave, instruction: &MatrixInstruction) {
        let MatrixInstruction {
            op,
            destination,
            a,
            b,
            c,
            broadcast_size,
            broadcast_block,
            b_lanes,
        } = *instruction;
        let rows =
            |first: u16, count: u8| usize::from(first)..usize::from(first) + usize::from(count);
        let sums = &mut [Row::ZERO; 32][..op.result_words().into()];
        if let Operand::Vector(first) = c {
            sums.copy_from_slice(&wave.vector[rows(first, op.result_words())]);
        } else {
            for (index, row) in sums.iter_mut().enumerate() {
                row.splat(
                    self.simd,
                    (wave.uniform(c) >> (index % usize::from(op.result().words()) * 32)) as u32,
                );
            }
        }
        let [a, b] = [a, b].map(|first| &wave.vector[rows(first, op.factor_words())]);
        let group = (1usize << broadcast_size) - 1;
        op.accumulate(
            sums,
            a,
            b,
            |block| block & !group | usize::from(broadcast_block) & group,
            |lane| usize::from(b_lanes[lane]),
        );
        wave.vector[rows(destination, op.result_words())].copy_from_slice(sums);
    }
}
