//! Instructions that change memory once for the whole wave.

use super::{Error, Executor};
use crate::instruction::{Counter, ScalarUpdate, register};
use crate::lanes::{LANES, Row};
use crate::memory::{Request, Transfer};
use crate::wave::Wave;

/// The accesses are made as if by this lane alone.
const FIRST_LANE: u64 = 1;

fn request(transfer: Transfer, words: u32) -> Request {
    Request::new(transfer, 4 * words, 16)
}

impl Executor<'_> {
    pub fn scalar_update(&mut self, wave: &mut Wave, op: &ScalarUpdate) -> Result<(), Error> {
        let (address, inside) = super::scalar::locate(wave, &op.place);
        let (payload, words) = (&mut self.buffers.payloads[0], op.place.words.into());
        let registers = &mut wave.scalar[op.place.destination.into()..][..4];
        let step = match op.transfer {
            Transfer::Atomic(_) => LANES,
            _ => 1,
        };
        for (word, &value) in registers.iter().enumerate() {
            payload.0[word * step] = value;
        }
        if inside == words || inside > 0 && matches!(op.transfer, Transfer::Store) {
            let addresses = [address, address >> 32].map(|word| Row([word as u32; _]));
            let request = request(op.transfer, inside as u32);
            (self.space).global(self.simd, &addresses, FIRST_LANE, request, payload)?;
        } else {
            payload.0.fill(0);
        }
        if op.returns {
            for (word, value) in registers[..words].iter_mut().enumerate() {
                *value = payload.0[word * step];
            }
        }
        Ok(())
    }

    pub fn count(&mut self, wave: &mut Wave, op: &Counter) -> Result<(), Error> {
        let (simd, exec, payload) = (self.simd, wave.exec(), &mut self.buffers.payloads[0]);
        let offsets = Row([(wave.word(register::M0) & 0xffff) + op.offset; _]);
        payload.0[0] = (op.step * exec.count_ones() as i32) as u32;
        let request = request(Transfer::Atomic(op.add), 1);
        (self.space).shared(simd, &offsets, FIRST_LANE, request, payload)?;
        wave.row_mut(op.destination)
            .blend(simd, &Row([payload.0[0]; _]), exec);
        Ok(())
    }
}
