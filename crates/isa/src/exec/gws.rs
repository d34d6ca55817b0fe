//! `ds_gws_init` and `ds_gws_barrier`.

use super::{Error, Executor, Next};
use crate::GwsError;
use crate::instruction::{GwsInstruction, register};
use crate::wave::Wave;

impl Executor<'_> {
    /// A wave that has to wait sleeps at the instruction, and so comes back to it.
    pub(super) fn gws(
        &self,
        wave: &mut Wave,
        op: &GwsInstruction,
        next: u64,
    ) -> Result<Next, Error> {
        let gws = self
            .device
            .gws()
            .ok_or(Error::Gws(GwsError::NotAllocated))?;
        let id = (wave.word(register::M0) >> 16) + op.offset;
        let count = wave.row(op.count)[wave.first_active_lane()];
        if op.waits {
            let round = match wave.gws_round.take() {
                Some(round) => round,
                None => gws.arrive(id, count).map_err(Error::Gws)?,
            };
            if !gws.has_released(id, round) {
                wave.gws_round = Some(round);
                return Ok(Next::Sleep);
            }
        } else {
            gws.set_up(id, count);
        }
        wave.pc = next;
        Ok(Next::Continue)
    }
}
