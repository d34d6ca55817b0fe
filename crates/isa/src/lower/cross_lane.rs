//! Instructions whose lanes read other lanes.

use super::Lowering;
use crate::instruction::{Gather, Permutation, register};
use crate::lanes::{GROUPS, LANE_INDEX, LANES, Row, of_group};
use crate::simd::{Host, with_host};
use crate::step::Slots;
use crate::wave::{Slot, Uniform, Wave};

/// Each of the `written` lanes of `to` gets the lane of `from` that `indices` names for its group.
/// A lane that is not `readable` gives 0.
#[inline(always)]
fn gather<H: Host>(
    host: H,
    wave: &mut Wave,
    (from, readable): (Slot, u64),
    (to, written): (Slot, u64),
    indices: impl Fn(&Wave, usize) -> H::Words,
) {
    let offered = host.load_row(wave[from].groups(), readable);
    for group in 0..GROUPS {
        let mask = of_group(written, group);
        if mask != 0 {
            let received = host.shuffle(offered, indices(wave, group));
            host.write(&mut wave[to].groups_mut()[group], mask, received);
        }
    }
}

fn widened(lanes: &[u8; LANES]) -> Row {
    Row(lanes.map(u32::from))
}

impl Lowering {
    pub(super) fn gather(&mut self, op: Gather) {
        let (simd, exec) = (self.setting.simd, self.exec());
        match op {
            Gather::Pull {
                destination,
                address,
                offset,
                data,
                span,
            } => {
                let [to, address, from] = [destination, address, data].map(Slot::register);
                let within = u32::from(span) - 1;
                self.push(with_host!(simd, |host| host.step(
                    #[inline(always)]
                    move |wave, _| {
                        let exec = exec.read(wave);
                        gather(
                            host,
                            wave,
                            (from, exec),
                            (to, exec),
                            #[inline(always)]
                            |wave, group| {
                                let bytes = host.load(&wave[address].groups()[group]);
                                let bytes = host.add(bytes, host.splat(offset));
                                let lanes = host.shift_right(bytes, host.splat(2));
                                let first = LANE_INDEX.groups()[group][0] & !within;
                                host.xor(host.and(lanes, host.splat(within)), host.splat(first))
                            },
                        );
                        Ok(())
                    }
                )));
            }
            Gather::Swizzle {
                destination,
                data,
                from,
            } => {
                let ([to, data], from) = ([destination, data].map(Slot::register), widened(&from));
                self.push(with_host!(simd, |host| host.step(
                    #[inline(always)]
                    move |wave, _| {
                        let exec = exec.read(wave);
                        gather(
                            host,
                            wave,
                            (data, exec),
                            (to, exec),
                            #[inline(always)]
                            |_, group| host.load(&from.groups()[group]),
                        );
                        Ok(())
                    }
                )));
            }
        }
    }

    /// Fetches `words` rows of a source from other lanes into `stage`, and gives the lanes that are
    /// to write their result.
    pub(super) fn permute(
        &mut self,
        permutation: Permutation,
        source: Slots,
        words: u8,
        stage: Slot,
    ) -> Uniform {
        let (simd, exec) = (self.setting.simd, self.exec());
        let from = widened(&permutation.from);
        let connected = simd.lanes_where(|lane| permutation.from[lane] != Permutation::NO_LANE);
        self.push(with_host!(simd, |host| host.step(
            #[inline(always)]
            move |wave, _| {
                let exec = exec.read(wave);
                let readable = if permutation.reads_inactive {
                    wave.lanes
                } else {
                    exec
                };
                for word in 0..words.min(2) {
                    let to = stage.plus(word.into());
                    wave[to] = Row::ZERO;
                    gather(
                        host,
                        wave,
                        (source[usize::from(word)], readable),
                        (to, exec & connected),
                        #[inline(always)]
                        |_, group| host.load(&from.groups()[group]),
                    );
                }
                let found = if permutation.zero_fill {
                    u64::MAX
                } else if readable == u64::MAX {
                    connected
                } else {
                    connected & simd.lanes_where(|lane| readable.wrapping_shr(from[lane]) & 1 != 0)
                };
                wave.set_double(register::STAGED_LANES, exec & permutation.enabled & found);
                Ok(())
            }
        )));
        Uniform::registers(register::STAGED_LANES, 2)
    }
}
