//! A twin's way through branches.
//!
//! Lanes that take another way than the wave's are no defect while they only compute: libraries do
//! that with values that they then discard. It becomes one when either of the two accesses memory,
//! or when the twin does not come back.

use std::slice;

use super::{End, Executor};
use crate::check::Effect;
use crate::code_cache::CodeView;
use crate::instruction::{Control, register};
use crate::lower::{Block, Setting};
use crate::wave::{Twin, Wave};

/// How many blocks a twin may run alone.
const LONGEST_DETOUR: usize = 256;

impl Twin {
    /// To be called after each instruction, at `pc`, that may have changed EXEC.
    #[inline]
    pub(super) fn compare_lanes(&mut self, wave: &Wave, pc: u64) {
        let parted = self.wave.exec() ^ wave.exec();
        self.parting = (parted != 0).then(|| {
            self.parting
                .unwrap_or((pc, parted.trailing_zeros() as usize))
        });
    }
}

impl Executor<'_> {
    /// Reports the branch at which `lane` went two ways, and drops the twin.
    #[cold]
    pub(super) fn report_branch(&mut self, wave: &mut Wave, (pc, lane): (u64, usize)) {
        let monitor = self.monitor();
        monitor.enter(wave, pc);
        monitor.takes_effect(lane, Effect::Branch);
        monitor.leave();
        wave.twin = None;
    }

    /// Has the twin take the block's last instruction, before the wave does.
    pub(super) fn lead_twin_on(&mut self, wave: &mut Wave, block: &Block) {
        let Some(End::Control(op)) = &block.end else {
            return;
        };
        let Some(mut twin) = wave.twin.take() else {
            return;
        };
        let at = |bytes: u16| wave.pc.wrapping_add(bytes.into());
        let (pc, next) = (at(block.body_bytes), at(block.bytes));
        let goes_elsewhere = op.destination(wave, next) != op.destination(&twin.wave, next);
        let is_branch = matches!(op, Control::Branch { .. });
        match twin.parting {
            _ if !goes_elsewhere => {}
            // Without active lanes, it can go along with the wave.
            Some(_) if is_branch && twin.wave.exec() == 0 => {}
            Some(_) if is_branch && wave.exec() == 0 => twin.is_away = true,
            parting => {
                let vcc =
                    (wave.double(register::VCC) ^ twin.wave.double(register::VCC)) & wave.exec();
                let lane = if vcc != 0 {
                    vcc.trailing_zeros() as usize
                } else {
                    wave.first_active_lane()
                };
                return self.report_branch(wave, parting.unwrap_or((pc, lane)));
            }
        }
        if super::control(&mut twin.wave, op, next).is_ok() {
            wave.twin = Some(twin);
        }
    }

    /// Brings the twins that have taken a branch of their own to where their waves are.
    #[inline(never)]
    pub fn gather_twins(&mut self, waves: &mut [Wave], code: &mut CodeView) {
        for wave in waves {
            let Some(mut twin) = wave.twin.take_if(|twin| twin.is_away) else {
                continue;
            };
            if self.run_alone(&mut twin.wave, wave.pc, code).is_some() {
                twin.is_away = false;
                twin.compare_lanes(wave, wave.pc);
                wave.twin = Some(twin);
            } else if let Some(parting) = twin.parting {
                self.report_branch(wave, parting);
            }
        }
    }

    /// Runs a twin up to `goal`, if it gets there by computing alone.
    fn run_alone(&mut self, twin: &mut Wave, goal: u64, code: &mut CodeView) -> Option<()> {
        for _ in 0..LONGEST_DETOUR {
            let block = code
                .block(self.device, twin.pc, Setting::of(twin, self.simd))
                .ok()?;
            let distance = goal.wrapping_sub(twin.pc);
            let count = block
                .origins
                .partition_point(|&origin| u64::from(origin) < distance);
            let mut passed = block
                .landmarks
                .iter()
                .take_while(|it| it.steps.start < count);
            passed.all(|it| it.kind.is_comparison()).then_some(())?;
            twin.reserve(block.vector_registers);
            self.take_steps(slice::from_mut(twin), block, 0..count)
                .ok()?;
            if distance <= block.body_bytes.into() {
                return Some(());
            }
            let only_jumps = matches!(
                block.end,
                None | Some(End::Control(Control::Branch { .. } | Control::Call { .. }))
            );
            only_jumps.then(|| self.leave(twin, block))?.ok()?;
        }
        None
    }
}
