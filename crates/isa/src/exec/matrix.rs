//! Matrix instructions, which ignore EXEC.
//!
//! Each sum is a chain of fused multiply-adds, in single precision unless the elements are doubles.
//! For integers that is exact too, since no product of a row and a column reaches 2^22.

use std::array::from_fn;

use crate::Simd;
use crate::instruction::{Factor, Field, MatrixInstruction, Operand, Sparsity};
use crate::lanes::{GROUPS, LANE_INDEX, LANES, Row, join};
use crate::ops::element::{Element, Sum};
use crate::ops::half;
use crate::ops::matrix::Plan;
use crate::simd::{GROUP, Group, Host, with_host};
use crate::step::Step;
use crate::wave::{Slot, Wave};

/// Sums of integers start from this, which leaves them in the low bits.
const ROUNDER: u32 = 12_582_912f32.to_bits();
const SIGN: u32 = 1 << 31;

/// The elements of the factors and the sums in single precision, a row for each.
#[derive(Default)]
pub struct Singles {
    factors: [[Row; 16]; 2],
    sums: [Row; 32],
}

pub struct Product {
    instruction: MatrixInstruction,
    plan: Plan,
    counts: [usize; 2],
    sum_words: usize,
    groups: usize,
}

impl Product {
    pub fn new(instruction: MatrixInstruction, lanes: usize) -> Self {
        let op = instruction.op;
        Self {
            instruction,
            plan: op.plan(lanes),
            counts: op.counts(),
            sum_words: op.sum_words(lanes).into(),
            groups: lanes / GROUP,
        }
    }

    pub fn step(self, simd: Simd) -> Step {
        with_host!(simd, |host| match self.instruction.op.sum {
            Sum::F64 => host.step(
                #[inline(always)]
                move |wave, _| {
                    self.in_doubles(wave);
                    Ok(())
                }
            ),
            _ => host.step(
                #[inline(always)]
                move |wave, executor| {
                    self.in_singles(host, wave, &mut executor.buffers.singles);
                    Ok(())
                }
            ),
        })
    }

    #[inline(always)]
    fn in_singles(&self, host: impl Host, wave: &mut Wave, singles: &mut Singles) {
        let MatrixInstruction {
            op,
            destination,
            ref factors,
            sparsity,
            ..
        } = self.instruction;
        for (side, factor) in factors.iter().enumerate() {
            let rows = &mut singles.factors[side][..self.counts[side]];
            self.unpack(host, wave, factor, op.elements[side], rows);
        }
        let [a, b] = [0, 1].map(|side| &singles.factors[side][..self.counts[side]]);
        let staged = &mut singles.sums[..self.sum_words];
        let choices = sparsity.map(|Sparsity { row, shift }| (*wave.row(row), shift));
        match op.sum {
            Sum::F16(field) => self.widen_addend(host, wave, Element::F16, field, staged),
            Sum::Bf16(field) => self.widen_addend(host, wave, Element::Bf16, field, staged),
            Sum::Integer { .. } => {
                self.copy_addend(host, wave);
                self.set(host, staged, ROUNDER);
            }
            Sum::F32 | Sum::F64 => self.copy_addend(host, wave),
        }
        let results = &mut wave.rows_from_mut(destination)[..self.sum_words];
        let sums = if op.sum == Sum::F32 {
            &mut *results
        } else {
            &mut *staged
        };
        match &choices {
            Some((choices, shift)) => add_sparse(host, &self.plan, a, b, choices, *shift, sums),
            None if op.size < GROUP => add_small(host, a, b, sums),
            None => add_patches(host, &self.plan, a, b, sums),
        }
        self.deliver(host, staged, results);
    }

    #[inline(always)]
    fn unpack(
        &self,
        host: impl Host,
        wave: &Wave,
        factor: &Factor,
        element: Element,
        singles: &mut [Row],
    ) {
        let registers = wave.rows_from(factor.first);
        // A loop of its own for each of the usual types.
        match element {
            Element::F16 => self.widen(host, registers, factor.flip, Element::F16, singles),
            Element::Bf16 => self.widen(host, registers, factor.flip, Element::Bf16, singles),
            Element::F32 => self.widen(host, registers, factor.flip, Element::F32, singles),
            _ => self.widen(host, registers, factor.flip, element, singles),
        }
        if let Some(lanes) = &factor.lanes {
            for row in singles {
                *row = Row(lanes.map(|lane| row[usize::from(lane) % LANES]));
            }
        }
    }

    #[inline(always)]
    fn widen(
        &self,
        host: impl Host,
        registers: &[Row],
        flip: u32,
        element: Element,
        singles: &mut [Row],
    ) {
        for (index, row) in singles.iter_mut().enumerate() {
            let bit = index * element.bits();
            let register = &registers[bit / 32];
            for group in 0..GROUPS {
                if group < 2 || self.groups > 2 {
                    let words = host.xor(host.load(&register.groups()[group]), host.splat(flip));
                    element.widen(
                        host,
                        host.store(words),
                        bit as u32 % 32,
                        &mut row.groups_mut()[group],
                    );
                }
            }
        }
    }

    #[inline(always)]
    fn set(&self, host: impl Host, rows: &mut [Row], word: u32) {
        for row in rows {
            for group in 0..GROUPS {
                if group < 2 || self.groups > 2 {
                    row.groups_mut()[group] = host.store(host.splat(word));
                }
            }
        }
    }

    /// Makes the destination the addend.
    #[inline(always)]
    fn copy_addend(&self, host: impl Host, wave: &mut Wave) {
        let MatrixInstruction {
            destination,
            addend,
            ..
        } = self.instruction;
        let to = Slot::register(destination).index();
        match addend {
            Operand::Vector(first) if first == destination => {}
            Operand::Vector(first) => {
                let from = Slot::register(first).index();
                wave.rows.copy_within(from..from + self.sum_words, to);
            }
            uniform => {
                let word = wave.uniform(uniform) as u32;
                self.set(host, &mut wave.rows[to..][..self.sum_words], word);
            }
        }
        self.apply_signs(&mut wave.rows[to..][..self.sum_words]);
    }

    #[inline(always)]
    fn widen_addend(
        &self,
        host: impl Host,
        wave: &Wave,
        element: Element,
        field: Field,
        singles: &mut [Row],
    ) {
        for (item, row) in (0..).zip(&mut *singles) {
            for (group, single) in row.groups_mut()[..self.groups].iter_mut().enumerate() {
                let (words, offset) = match self.instruction.addend {
                    Operand::Vector(first) => {
                        (wave.row(first + item).groups()[group], field.offset)
                    }
                    uniform => ([wave.uniform(uniform) as u32; _], 0),
                };
                element.widen(host, words, offset.into(), single);
            }
        }
        self.apply_signs(singles);
    }

    #[inline(always)]
    fn apply_signs(&self, addends: &mut [Row]) {
        let MatrixInstruction { abs, neg, .. } = self.instruction;
        if abs || neg {
            let [abs, neg] = [abs, neg].map(|set| u32::from(set) * SIGN);
            addends
                .iter_mut()
                .for_each(|row| row.update(|_, word| word & !abs ^ neg));
        }
    }

    /// Turns staged sums into the type of the results.
    #[inline(always)]
    fn deliver(&self, host: impl Host, staged: &[Row], results: &mut [Row]) {
        let sum = self.instruction.op.sum;
        if sum == Sum::F32 {
            return;
        }
        for (staged, result) in staged.iter().zip(results) {
            for (&singles, result) in staged.groups()[..self.groups]
                .iter()
                .zip(result.groups_mut())
            {
                let total = host.add(host.load(&singles), host.splat(ROUNDER.wrapping_neg()));
                match sum {
                    Sum::Integer { saturates: true } => {
                        combine(result, host.store(total), |old, new| {
                            (old as i32).saturating_add(new as i32) as u32
                        });
                    }
                    Sum::F16(field) => {
                        let halves = host.store(host.narrow_numbers(host.load(&singles)));
                        combine(result, halves, |old, new| {
                            old & !field.mask() | field.place(new)
                        });
                    }
                    Sum::Bf16(field) => combine(result, singles, |old, new| {
                        old & !field.mask()
                            | field.place(half::narrow_to_brain(f32::from_bits(new)))
                    }),
                    _ => *result = host.store(host.add(host.load(result), total)),
                }
            }
        }
    }

    /// Both shapes have a depth of 4, and element `k` of a row or a column in group `k`.
    #[inline(always)]
    fn in_doubles(&self, wave: &mut Wave) {
        let MatrixInstruction {
            op,
            destination,
            ref factors,
            addend,
            neg,
            ..
        } = self.instruction;
        let (mut a, mut b, mut sums) = ([0.0; LANES], [0.0; LANES], [[0.0; LANES]; 4]);
        read_doubles(wave.pair(factors[0].first), factors[0].flip, &mut a);
        read_doubles(wave.pair(factors[1].first), factors[1].flip, &mut b);
        let (sums, flip) = (&mut sums[..self.sum_words / 2], u32::from(neg) * SIGN);
        for (item, sums) in sums.iter_mut().enumerate() {
            match addend {
                Operand::Vector(first) => {
                    read_doubles(wave.pair(first + 2 * item as u16), flip, sums)
                }
                uniform => sums.fill(f64::from_bits(wave.uniform(uniform) ^ join(0, flip))),
            }
            for (group, sums) in sums.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
                for (a, b) in a
                    .as_chunks::<GROUP>()
                    .0
                    .iter()
                    .zip(b.as_chunks::<GROUP>().0)
                {
                    if op.size == GROUP {
                        let a = a[(4 * item + group) % GROUP];
                        for lane in 0..GROUP {
                            sums[lane] = a.mul_add(b[lane], sums[lane]);
                        }
                    } else {
                        for lane in 0..GROUP {
                            sums[lane] = a[lane & 12 | group].mul_add(b[lane], sums[lane]);
                        }
                    }
                }
            }
        }
        let results = wave.rows_from_mut(destination).as_chunks_mut().0;
        for (sums, [low, high]) in sums.iter().zip(results) {
            for lane in 0..LANES {
                let bits = sums[lane].to_bits();
                (low[lane], high[lane]) = (bits as u32, (bits >> 32) as u32);
            }
        }
    }
}

#[inline(always)]
fn read_doubles([low, high]: &[Row; 2], flip: u32, doubles: &mut [f64; LANES]) {
    for lane in 0..LANES {
        doubles[lane] = f64::from_bits(join(low[lane], high[lane] ^ flip));
    }
}

#[inline(always)]
fn combine(result: &mut Group, new: Group, value: impl Fn(u32, u32) -> u32) {
    for (result, new) in result.iter_mut().zip(new) {
        *result = value(*result, new);
    }
}

/// A group of lanes shares its row of A, so each term is one value times a group of B.
#[inline(always)]
fn add_patches<H: Host>(host: H, plan: &Plan, a: &[Row], b: &[Row], sums: &mut [Row]) {
    for patch in &plan.patches {
        let (rows, group) = (&mut sums[patch.item..][..4], patch.group % GROUPS);
        let mut totals = [host.splat(0); 4];
        for (total, row) in totals.iter_mut().zip(&*rows) {
            *total = host.load(&row.groups()[group]);
        }
        for run in 0..plan.runs {
            let start = run * plan.run_stride;
            let lanes: [_; 4] =
                from_fn(|row| (start + patch.a_lane + row * plan.row_stride) % LANES);
            let columns = (start / GROUP + patch.b_group) % GROUPS;
            for (a, b) in a.iter().zip(b) {
                let b = host.load(&b.groups()[columns]);
                for row in 0..4 {
                    totals[row] = host.mul_add(host.splat(a[lanes[row]]), b, totals[row]);
                }
            }
        }
        for (total, row) in totals.into_iter().zip(rows) {
            row.groups_mut()[group] = host.store(total);
        }
    }
}

/// For each element of A, two bits of its lane's `choices` say which of four elements of B it meets.
#[inline(always)]
fn add_sparse(
    host: impl Host,
    plan: &Plan,
    a: &[Row],
    b: &[Row],
    choices: &Row,
    shift: u8,
    sums: &mut [Row],
) {
    for patch in &plan.patches {
        for row in 0..4 {
            let sum = &mut sums[patch.item + row].groups_mut()[patch.group];
            let mut total = host.load(sum);
            for start in (0..plan.runs).map(|run| run * plan.run_stride) {
                let (lane, columns) = (start + patch.a_lane + row, start / GROUP + patch.b_group);
                for (index, a) in a.iter().enumerate() {
                    let choice = (choices[lane] >> shift >> (2 * index)) as usize & 3;
                    let b = host.load(&b[index / 2 * 4 + choice].groups()[columns]);
                    total = host.mul_add(host.splat(a[lane]), b, total);
                }
            }
            *sum = host.store(total);
        }
    }
}

/// Blocks of 4 by 4, each in four neighbouring lanes.
#[inline(always)]
fn add_small(host: impl Host, a: &[Row], b: &[Row], sums: &mut [Row]) {
    let firsts = host.and(host.load(&LANE_INDEX.groups()[0]), host.splat(!3));
    for (row, sums) in (0..).zip(sums) {
        let lanes = host.add(firsts, host.splat(row));
        for (group, sum) in sums.groups_mut().iter_mut().enumerate() {
            let mut total = host.load(sum);
            for (a, b) in a.iter().zip(b) {
                let a = host.look_up([host.load(&a.groups()[group]); 2], lanes);
                total = host.mul_add(a, host.load(&b.groups()[group]), total);
            }
            *sum = host.store(total);
        }
    }
}
