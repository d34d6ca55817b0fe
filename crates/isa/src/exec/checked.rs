//! Runs blocks under a [`Monitor`], and each wave's twin beside it.

use std::ops::Range;
use std::slice;

use super::scalar::locate;
use super::{Error, Executor, WaveError};
use crate::check::twin::Twins;
use crate::check::{Accessed, Effect, Monitor};
use crate::instruction::{MemoryInstruction, ScalarMemory, register};
use crate::lanes::{Row, lanes_of};
use crate::lower::{Block, Landmark, LandmarkKind};
use crate::memory::{Access, Region, Request, Segment, Transfer};
use crate::wave::{Twin, Wave};

impl<'a> Executor<'a> {
    pub(super) fn monitor(&mut self) -> &mut Monitor<'a> {
        (self.space.monitor.as_mut()).expect("only a checked run comes here")
    }

    /// What [`run_steps`](Self::run_steps) does under a monitor.
    #[inline(never)]
    pub(super) fn run_checked(
        &mut self,
        waves: &mut [Wave],
        block: &Block,
    ) -> Result<(), WaveError> {
        let mut has_twins = false;
        for wave in waves.iter_mut() {
            wave.reserve(block.vector_registers);
            if let Some(twin) = &mut wave.twin {
                twin.wave.reserve(block.vector_registers);
                has_twins = true;
            }
        }
        let mut done = 0;
        for landmark in &block.landmarks {
            if landmark.kind.is_comparison() && !has_twins {
                continue;
            }
            self.compute(waves, block, done..landmark.steps.start, has_twins)?;
            for (index, wave) in waves.iter_mut().enumerate() {
                (self.visit(wave, block, landmark)).map_err(|error| (index, error))?;
                has_twins |= wave.twin.is_some();
            }
            done = landmark.steps.end;
        }
        self.compute(waves, block, done..block.steps.len(), has_twins)?;
        if has_twins {
            waves
                .iter_mut()
                .for_each(|wave| self.lead_twin_on(wave, block));
        }
        Ok(())
    }

    /// Takes steps that only work on registers.
    #[inline]
    fn compute(
        &mut self,
        waves: &mut [Wave],
        block: &Block,
        steps: Range<usize>,
        has_twins: bool,
    ) -> Result<(), WaveError> {
        if !has_twins {
            return self.take_steps(waves, block, steps);
        }
        for position in steps {
            self.take_steps(waves, block, position..position + 1)?;
            for wave in waves.iter_mut() {
                let Some(mut twin) = wave.twin.take() else {
                    continue;
                };
                // A step that the wave could take, its twin can take too.
                let _ = block.steps[position](slice::from_mut(&mut twin.wave), self);
                twin.compare_lanes(wave, block.address_of(wave.pc, position));
                wave.twin = Some(twin);
            }
        }
        Ok(())
    }

    #[inline]
    fn visit(&mut self, wave: &mut Wave, block: &Block, landmark: &Landmark) -> Result<(), Error> {
        let pc = block.address_of(wave.pc, landmark.steps.start);
        if let (Some(twin), LandmarkKind::Memory(_)) = (&wave.twin, &landmark.kind)
            && let Some(parting) = twin.parting
        {
            self.report_branch(wave, parting);
        }
        self.monitor().enter(wave, pc);
        let mut twin = wave.twin.take();
        let doubtful =
            (twin.as_mut()).map_or(0, |twin| self.before(wave, &mut twin.wave, &landmark.kind));
        let taken = match &landmark.kind {
            LandmarkKind::ScalarLoad(op) if !self.admits_scalar_load(wave, op) => {
                self.load_words(wave, op).inspect_err(|_| wave.pc = pc)
            }
            _ => (self.take_steps(slice::from_mut(wave), block, landmark.steps.clone()))
                .map_err(|(_, error)| error),
        };
        if twin.is_none() && self.monitor().received().iter().any(|it| it.lanes != 0) {
            twin = Some(Twin::of(wave));
        }
        if let Some(twin) = &mut twin {
            self.after(wave, &mut twin.wave, block, landmark, doubtful);
            twin.compare_lanes(wave, pc);
        }
        let is_over = self.monitor().leave() || matches!(landmark.kind, LandmarkKind::Unrepeatable);
        if twin.is_some() && !is_over {
            wave.twin = twin;
        }
        taken
    }

    /// Compares the operands of the two. For a comparison, gives the lanes whose outcome is in doubt.
    #[inline(never)]
    fn before(&mut self, wave: &Wave, twin: &mut Wave, kind: &LandmarkKind) -> u64 {
        let (simd, monitor) = (self.simd, self.monitor());
        let twins = Twins { simd, wave, twin };
        match kind {
            LandmarkKind::Memory(ops) => prepare_accesses(monitor, &twins, ops),
            LandmarkKind::ScalarLoad(op) if locate(wave, op) != locate(twins.twin, op) => {
                monitor.takes_effect(wave.first_active_lane(), Effect::Address);
            }
            LandmarkKind::Comparison(operands) => return twins.doubtful_lanes(operands),
            &LandmarkKind::ScalarComparison { sources, words } => {
                return twins.is_doubtful(sources, words).into();
            }
            LandmarkKind::ScalarLoad(_) | LandmarkKind::Unrepeatable => {}
        }
        0
    }

    /// Gives the twin its result of the instruction that the wave has executed.
    #[inline(never)]
    fn after(
        &mut self,
        wave: &Wave,
        twin: &mut Wave,
        block: &Block,
        landmark: &Landmark,
        doubtful: u64,
    ) {
        if landmark.kind.is_comparison() {
            let _ = self.take_steps(slice::from_mut(twin), block, landmark.steps.clone());
        }
        let (simd, monitor) = (self.simd, self.monitor());
        let mut twins = Twins { simd, wave, twin };
        match &landmark.kind {
            LandmarkKind::Memory(ops) => {
                for (op, received) in ops.iter().zip(monitor.received()) {
                    twins.share_loaded(op, received);
                }
            }
            LandmarkKind::ScalarLoad(op) => twins.share_words(op, &monitor.received()[0]),
            LandmarkKind::Comparison(operands) => {
                let exec = operands.writes_exec.then_some(register::EXEC);
                for mask in operands.mask_destination.into_iter().chain(exec) {
                    twins.contradict(mask, doubtful);
                }
            }
            LandmarkKind::ScalarComparison { .. } if doubtful != 0 => twins.twin.scc = !wave.scc,
            LandmarkKind::ScalarComparison { .. } | LandmarkKind::Unrepeatable => {}
        }
    }

    /// As [`Monitor::admits`].
    #[inline]
    fn admits_scalar_load(&mut self, wave: &Wave, op: &ScalarMemory) -> bool {
        let (address, words) = locate(wave, op);
        let bytes = Accessed {
            simd: self.simd,
            base: address,
            offsets: &Row::ZERO,
            lanes: 1 << wave.first_active_lane(),
            size: 4 * words as u32,
        };
        let is_inside = |region: Region| region.contains(address + u64::from(bytes.size) - 1);
        words == 0
            || self
                .space
                .region(address, Access::Read)
                .is_ok_and(is_inside)
                && self.monitor().admits(Segment::Global, bytes, false)
    }

    /// A scalar load the general way, with a lane for each word.
    #[cold]
    fn load_words(&mut self, wave: &mut Wave, op: &ScalarMemory) -> Result<(), Error> {
        self.monitor().expect_words(wave);
        let (address, words) = locate(wave, op);
        let addresses = [0, 32].map(|shift| {
            Row(std::array::from_fn(|word| {
                (address.wrapping_add(4 * word as u64) >> shift) as u32
            }))
        });
        let (request, payload) = (
            Request::new(Transfer::Load, 4, 4),
            &mut self.buffers.payloads[0],
        );
        payload.0.fill(0);
        (self.space).global(self.simd, &addresses, (1 << words) - 1, request, payload)?;
        let count = usize::from(op.words);
        wave.scalar[op.destination.into()..][..count].copy_from_slice(&payload.0[..count]);
        Ok(())
    }
}

fn prepare_accesses(monitor: &mut Monitor, twins: &Twins, ops: &[MemoryInstruction]) {
    if let Some(lane) = lanes_of(twins.differing_addresses(ops[0].address)).next() {
        return monitor.takes_effect(lane, Effect::Address);
    }
    for (op, sent) in ops.iter().zip(monitor.sent()) {
        if !matches!(op.transfer, Transfer::Load) {
            twins.compare_data(op, sent);
        }
    }
}
