//! Vector arithmetic: what happens to operands before an operation, and to its result after.

use super::scalar::{INDEX, INDEXED_OPERANDS};
use super::{Error, Executor};
use crate::Simd;
use crate::instruction::{
    Destination, FIRST_ACCUMULATOR, Operand, Permutation, Source, VectorInstruction,
    VectorOperands, register,
};
use crate::lanes::{LANE_INDEX, LANES, Pair, Row, join};
use crate::ops::half;
use crate::ops::ieee::Float;
use crate::ops::vector::Format;
use crate::wave::{Wave, mode};

impl Executor<'_> {
    #[inline]
    pub(super) fn vector(&mut self, wave: &mut Wave, op: &VectorInstruction) -> Result<(), Error> {
        let mut adjusted = None;
        let operands = operands_in_mode(wave, op, &mut adjusted)?;
        let lanes = self.evaluate(wave, op, operands, 0);
        self.commit(wave, operands, lanes, 0);
        Ok(())
    }

    pub(super) fn vector_pair(
        &mut self,
        wave: &mut Wave,
        ops: &[VectorInstruction; 2],
    ) -> Result<(), Error> {
        let [low, high] = &mut [None; 2];
        let operands = [
            operands_in_mode(wave, &ops[0], low)?,
            operands_in_mode(wave, &ops[1], high)?,
        ];
        for half in 0..2 {
            self.evaluate(wave, &ops[half], operands[half], half);
        }
        for (half, operands) in operands.into_iter().enumerate() {
            self.commit(wave, operands, wave.exec(), half);
        }
        Ok(())
    }

    /// Computes into output buffer `slot`, and returns the lanes that are to write their result.
    #[inline(always)]
    fn evaluate(
        &mut self,
        wave: &Wave,
        op: &VectorInstruction,
        operands: &VectorOperands,
        slot: usize,
    ) -> u64 {
        let (simd, sources) = (self.simd, &operands.sources);
        let [a, b, c, d] = &mut self.buffers.sources;
        let (a, lanes) = match &op.permutation {
            None => (fetch(simd, wave, &sources[0], a), wave.exec()),
            Some(permutation) => {
                let lanes = permute(simd, wave, &sources[0], permutation, a);
                (&*a, lanes)
            }
        };
        let inputs = [
            a,
            fetch(simd, wave, &sources[1], b),
            fetch(simd, wave, &sources[2], c),
            fetch(simd, wave, &sources[3], d),
        ];
        op.kernel
            .run(simd, &inputs, &mut self.buffers.outputs[slot]);
        lanes
    }

    #[inline(always)]
    fn commit(&mut self, wave: &mut Wave, operands: &VectorOperands, lanes: u64, slot: usize) {
        let (simd, out, destination) = (
            self.simd,
            &mut self.buffers.outputs[slot],
            &operands.destination,
        );
        if destination.modified {
            finish(simd, wave, destination, &mut out.value);
        }
        let words = destination.format.words();
        if words > 0 {
            wave.row_mut(destination.row)
                .blend(simd, &out.value[0], lanes);
        }
        if words > 1 {
            wave.row_mut(destination.row + 1)
                .blend(simd, &out.value[1], lanes);
        }
        if let Some(register) = operands.mask_destination {
            let flag = &out.flag;
            let mask = lanes & simd.lanes_where(move |lane| flag[lane] != 0);
            wave.set_mask(register, mask);
            if operands.writes_exec {
                wave.set_mask(register::EXEC, mask);
            }
        }
    }
}

#[inline(always)]
fn operands_in_mode<'a>(
    wave: &mut Wave,
    op: &'a VectorInstruction,
    room: &'a mut Option<VectorOperands>,
) -> Result<&'a VectorOperands, Error> {
    match (wave.mode ^ mode::USUAL) & op.mode_bits {
        0 => Ok(&op.operands),
        unusual => Ok(room.insert(adjust(wave, op.operands, unusual)?)),
    }
}

/// Folds the `unusual` bits of the mode register into the operands.
#[inline(never)]
fn adjust(
    wave: &mut Wave,
    mut operands: VectorOperands,
    unusual: u32,
) -> Result<VectorOperands, Error> {
    if unusual & (mode::ROUND_32 | mode::ROUND_16_64) != 0 {
        return Err(Error::Unsupported);
    }
    let flushes = |format, side: u32| unusual & side & denormal_bits(format) != 0;
    for source in &mut operands.sources {
        source.flush = flushes(source.format, mode::KEEP_DENORMAL_INPUTS);
        source.modified |= source.flush;
    }
    let destination = &mut operands.destination;
    destination.flush = flushes(destination.format, mode::KEEP_DENORMAL_RESULTS);
    destination.modified |= destination.flush;

    if unusual & mode::INDEXING != 0 {
        wave.reserve(FIRST_ACCUMULATOR + 1);
        let m0 = wave.word(register::M0);
        let sources = operands.sources[..3]
            .iter_mut()
            .map(|source| match &mut source.operand {
                Operand::Vector(row) => Some(row),
                _ => None,
            });
        for (position, row) in sources.chain([Some(&mut destination.row)]).enumerate() {
            if let Some(row) = row.filter(|row| {
                **row < FIRST_ACCUMULATOR && INDEXED_OPERANDS.extract(m0) >> position & 1 != 0
            }) {
                *row = (*row + INDEX.extract(m0) as u16) % FIRST_ACCUMULATOR;
            }
        }
    }
    Ok(operands)
}

fn denormal_bits(format: Format) -> u32 {
    format.mode_bits() & (mode::DENORMALS_32 | mode::DENORMALS_16_64)
}

/// A source's values: the register itself if possible, or else a copy in `stage`.
#[inline(always)]
fn fetch<'a>(simd: Simd, wave: &'a Wave, source: &Source, stage: &'a mut Pair) -> &'a Pair {
    match source.operand {
        Operand::Vector(row) if !source.modified => wave.pair(row),
        Operand::Scalar(_) | Operand::Constant(_)
            if !source.modified && source.format.words() == 1 =>
        {
            stage[0].splat(simd, wave.uniform(source.operand) as u32);
            stage
        }
        _ => prepare(simd, wave, source, stage),
    }
}

#[inline(never)]
fn prepare<'a>(simd: Simd, wave: &'a Wave, source: &Source, stage: &'a mut Pair) -> &'a Pair {
    let words = source.format.words().into();
    match source.operand {
        Operand::LaneIndex => return &LANE_INDEX,
        Operand::Vector(row) => {
            for (copy, row) in stage.iter_mut().zip(wave.pair(row)).take(words) {
                copy.blend(simd, row, u64::MAX);
            }
        }
        uniform if source.format == Format::Mask => stage[0].expand(simd, wave.uniform(uniform)),
        uniform => {
            let value = wave.uniform(uniform);
            stage[0].splat(simd, value as u32);
            if words > 1 {
                stage[1].splat(simd, (value >> 32) as u32);
            }
        }
    }
    if source.modified {
        modify(simd, source, stage);
    }
    stage
}

/// Fetches a source from other lanes, and returns the lanes that are to write their result.
#[inline(never)]
fn permute(
    simd: Simd,
    wave: &Wave,
    source: &Source,
    permutation: &Permutation,
    stage: &mut Pair,
) -> u64 {
    let Operand::Vector(row) = source.operand else {
        unreachable!("only a vector register is permuted")
    };
    let (exec, from) = (wave.exec(), &permutation.from);
    let readable = if permutation.reads_inactive {
        wave.lanes
    } else {
        exec
    };
    let found = move |lane: usize| {
        (from[lane] != Permutation::NO_LANE) & (readable.wrapping_shr(from[lane].into()) & 1 != 0)
    };
    for (copy, row) in stage
        .iter_mut()
        .zip(wave.pair(row))
        .take(source.format.words().into())
    {
        copy.compute(simd, move |lane, _| {
            row[usize::from(from[lane]) % LANES] & u32::from(found(lane)).wrapping_neg()
        });
    }
    modify(simd, source, stage);
    exec & permutation.enabled
        & if permutation.zero_fill {
            u64::MAX
        } else {
            simd.lanes_where(found)
        }
}

fn modify(simd: Simd, source: &Source, stage: &mut Pair) {
    let Source {
        format,
        field,
        abs,
        neg,
        flush,
        ..
    } = *source;
    if format == Format::F16 {
        stage[0].compute(
            simd,
            #[inline(always)]
            move |_, word| {
                let bits = field.extract(word);
                half::widen(if flush { half::flush(bits) } else { bits }).to_bits() & !abs ^ neg
            },
        );
        return;
    }
    let top = usize::from(format.words() == 2);
    stage[top].compute(simd, move |_, word| field.extract(word) & !abs ^ neg);
    if flush {
        map_floats(simd, format, stage, f32::flush, f64::flush);
    }
}

#[inline(always)]
fn map_floats(
    simd: Simd,
    format: Format,
    values: &mut Pair,
    single: impl Fn(f32) -> f32,
    double: impl Fn(f64) -> f64,
) {
    if format == Format::F64 {
        simd.fill(
            values,
            #[inline(always)]
            move |[low, high]| {
                for lane in 0..LANES {
                    let bits = double(f64::from_bits(join(low[lane], high[lane]))).to_bits();
                    (low[lane], high[lane]) = (bits as u32, (bits >> 32) as u32);
                }
            },
        );
    } else {
        values[0].compute(simd, move |_, word| single(f32::from_bits(word)).to_bits());
    }
}

/// Applies the output modifiers.
#[inline(never)]
fn finish(simd: Simd, wave: &Wave, destination: &Destination, value: &mut Pair) {
    let Destination {
        format,
        field,
        scale,
        flush,
        ..
    } = *destination;
    if scale != 1.0 && flush && wave.mode & mode::IEEE == 0 {
        // Adding zero turns -0 into +0, as the modifier does.
        map_floats(
            simd,
            format,
            value,
            move |x| x * scale + 0.0,
            move |x| x * f64::from(scale) + 0.0,
        );
    }
    if destination.clamp {
        let keep_nan = wave.mode & mode::DX10_CLAMP == 0;
        map_floats(
            simd,
            format,
            value,
            move |x| clamp(x, keep_nan),
            move |x| clamp(x, keep_nan),
        );
    }
    if format == Format::F16 {
        let saturate = wave.mode & mode::SATURATE_16 != 0;
        value[0].compute(
            simd,
            #[inline(always)]
            move |_, word| {
                let wide = f32::from_bits(word);
                let bits = half::narrow(if saturate & wide.is_finite() {
                    wide.clamp(-half::MAX, half::MAX)
                } else {
                    wide
                });
                if flush { half::flush(bits) } else { bits }
            },
        );
    } else if flush {
        map_floats(simd, format, value, f32::flush, f64::flush);
    }
    if field.width < 32 {
        let old: &Row = wave.row(destination.row);
        let kept = if destination.preserve {
            !field.mask()
        } else {
            0
        };
        value[0].compute(simd, move |lane, word| field.place(word) | old[lane] & kept);
    }
}

#[inline(always)]
fn clamp<F: Float>(x: F, keep_nan: bool) -> F {
    if x > F::ONE {
        F::ONE
    } else if (x > F::ZERO) | keep_nan & x.is_nan() {
        x
    } else {
        F::ZERO
    }
}
