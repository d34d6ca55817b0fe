//! Vector memory instructions in general: from their addressing modes to each lane's address.

use std::sync::atomic::{Ordering, fence};

use super::buffer::BufferDescriptor;
use super::payload::{pack, unpack};
use super::{Error, Executor};
use crate::instruction::{Address, Field, MemoryInstruction, register};
use crate::lanes::{LANE_INDEX, LANES, Pair, Row};
use crate::memory::{Request, Transfer};
use crate::wave::Wave;
use crate::{Accessed, Simd};

static ZEROS: Row = Row::ZERO;

/// An access to one record for each lane, in a buffer or in scratch.
#[derive(Clone, Copy)]
struct Records<'a> {
    base: u64,
    stride: u32,
    interleave: Option<u32>,
    indices: &'a Row,
    /// A lane's offset in its record is its value here plus `offset`.
    offsets: &'a Row,
    offset: u32,
    /// Bytes at this offset or beyond read as 0 and are not written.
    limit: Option<u32>,
    is_scratch: bool,
}

impl<'a> Records<'a> {
    fn scratch(wave: &Wave, offsets: &'a Row, offset: u32) -> Self {
        let (base, interleave) = (
            wave.double(register::FLAT_SCRATCH),
            Some(wave.size().ilog2()),
        );
        Self {
            base,
            stride: 0,
            interleave,
            indices: &LANE_INDEX,
            offsets,
            offset,
            limit: None,
            is_scratch: true,
        }
    }

    #[inline(always)]
    fn offset(self, lane: usize) -> u32 {
        self.offsets[lane].wrapping_add(self.offset)
    }

    /// The distance from `base` of byte `at` of a lane's access.
    #[inline(always)]
    fn distance(self, lane: usize, at: u32) -> u32 {
        let (index, offset, shift) = (
            self.indices[lane],
            self.offset(lane).wrapping_add(at),
            self.interleave.unwrap_or(0),
        );
        let words = (index >> shift)
            .wrapping_mul(self.stride)
            .wrapping_add(offset & !3)
            << shift;
        words.wrapping_add((index & ((1 << shift) - 1)) * 4 + (offset & 3))
    }
}

impl Executor<'_> {
    #[inline(never)]
    pub fn memory(&mut self, wave: &mut Wave, ops: &[MemoryInstruction]) -> Result<(), Error> {
        for (slot, op) in ops.iter().enumerate() {
            let stride = if let Transfer::Atomic(_) = op.transfer {
                16
            } else {
                op.size.max(4).into()
            };
            let request = Request {
                coherent: op.coherent,
                slot,
                ..Request::new(op.transfer, op.size.into(), stride)
            };
            if !matches!(op.transfer, Transfer::Load) {
                pack(
                    self.simd,
                    wave,
                    op,
                    stride,
                    &mut self.buffers.payloads[slot],
                );
            } else if op.coherent {
                fence(Ordering::SeqCst);
            }
            self.access(wave, op.address, request)?;
        }
        for (op, payload) in ops.iter().zip(&self.buffers.payloads) {
            if let Some(first) = op.destination {
                unpack(
                    self.simd,
                    wave,
                    op,
                    first,
                    payload,
                    &mut self.buffers.addresses[0],
                );
            }
        }
        Ok(())
    }

    #[inline(never)]
    pub fn load_to_lds(
        &mut self,
        wave: &Wave,
        op: &MemoryInstruction,
        offset: u32,
    ) -> Result<(), Error> {
        let request = |transfer, size| Request {
            coherent: op.coherent,
            ..Request::new(transfer, size, 4)
        };
        if op.coherent {
            fence(Ordering::SeqCst);
        }
        self.access(wave, op.address, request(Transfer::Load, op.size.into()))?;
        let loaded = Field {
            offset: 0,
            width: 8 * op.size,
            signed: op.signed,
        };
        for word in &mut self.buffers.payloads[0].0[..LANES] {
            *word = loaded.extract(*word);
        }
        self.access(
            wave,
            Address::SharedByLane { offset },
            request(Transfer::Store, 4),
        )
    }

    pub(super) fn access(
        &mut self,
        wave: &Wave,
        address: Address,
        request: Request,
    ) -> Result<(), Error> {
        let (simd, lanes) = (self.simd, wave.exec());
        let (addresses, payload) = (
            &mut self.buffers.addresses,
            &mut self.buffers.payloads[request.slot],
        );
        match address {
            Address::Shared { vector, offset } => {
                let row = wave.row(vector);
                addresses[0].compute(simd, move |lane, _| row[lane].wrapping_add(offset));
                self.space
                    .shared(simd, &addresses[0], lanes, request, payload)
            }
            Address::SharedByLane { offset } => {
                let first = (wave.word(register::M0) & 0xffff).wrapping_add(offset);
                addresses[0].compute(simd, move |lane, _| first.wrapping_add(4 * lane as u32));
                self.space
                    .shared(simd, &addresses[0], lanes, request, payload)
            }
            Address::Global {
                scalar: Some(scalar),
                vector,
                offset,
            } => {
                add(
                    simd,
                    addresses,
                    wave.row(vector),
                    &ZEROS,
                    wave.double(scalar).wrapping_add_signed(offset.into()),
                );
                self.space.global(simd, addresses, lanes, request, payload)
            }
            Address::Global {
                scalar: None,
                vector,
                offset,
            } => {
                let addresses = displaced(simd, wave.pair(vector), offset, addresses);
                self.space.global(simd, addresses, lanes, request, payload)
            }
            Address::Flat { vector, offset } => {
                let addresses = displaced(simd, wave.pair(vector), offset, addresses);
                let [shared, private] =
                    [register::SHARED_BASE, register::PRIVATE_BASE].map(|base| {
                        let (high, top) = (&addresses[1], wave.word(base + 1));
                        lanes & simd.lanes_where(move |lane| high[lane] == top)
                    });
                self.space.global(
                    simd,
                    addresses,
                    lanes & !shared & !private,
                    request,
                    payload,
                )?;
                if shared != 0 {
                    self.space
                        .shared(simd, &addresses[0], shared, request, payload)?;
                }
                if private == 0 {
                    return Ok(());
                }
                self.records(
                    Records::scratch(wave, wave.row(vector), offset as u32),
                    private,
                    request,
                )
            }
            Address::Private {
                scalar,
                vector,
                offset,
            } => {
                let records = Records::scratch(
                    wave,
                    vector.map_or(&ZEROS, |row| wave.row(row)),
                    scalar
                        .map_or(0, |register| wave.word(register))
                        .wrapping_add_signed(offset),
                );
                self.records(records, lanes, request)
            }
            Address::Buffer {
                descriptor,
                index,
                vector,
                scalar,
                offset,
                selects_bounds,
            } => {
                let (buffer, (count, limit)) = BufferDescriptor::for_access(
                    wave,
                    descriptor,
                    scalar,
                    selects_bounds,
                    index.is_some(),
                )?;
                let BufferDescriptor {
                    base,
                    stride,
                    interleave,
                    add_lane,
                    ..
                } = buffer;
                let mut sum;
                let indices = match (index.map(|row| wave.row(row)), add_lane) {
                    (None, false) => &ZEROS,
                    (None, true) => &LANE_INDEX,
                    (Some(row), false) => row,
                    (Some(row), true) => {
                        sum = *row;
                        sum.update(|lane, index| index.wrapping_add(lane as u32));
                        &sum
                    }
                };
                let outside = count.map_or(0, |count| {
                    lanes & simd.lanes_where(move |lane| indices[lane] >= count)
                });
                payload.clear(outside, request);
                let offsets = vector.map_or(&ZEROS, |row| wave.row(row));
                self.records(
                    Records {
                        base,
                        stride,
                        interleave,
                        indices,
                        offsets,
                        offset,
                        limit,
                        is_scratch: add_lane && interleave.is_some(),
                    },
                    lanes & !outside,
                    request,
                )
            }
        }
    }

    /// Splits an access into the pieces that are contiguous in memory and checked as one.
    fn records(&mut self, records: Records, lanes: u64, request: Request) -> Result<(), Error> {
        let (simd, size) = (self.simd, request.size);
        let (distances, addresses) = (&mut self.buffers.distances, &mut self.buffers.addresses);
        let payload = &mut self.buffers.payloads[request.slot];
        let outside = |end: u32| match records.limit {
            Some(limit) if limit >= end => {
                lanes & simd.lanes_where(move |lane| records.offset(lane) > limit - end)
            }
            Some(_) => lanes,
            None => 0,
        };
        let atomic = matches!(request.transfer, Transfer::Atomic(_));
        let word = size.min(4);
        let piece = if records.interleave.is_some() {
            let crosses_words =
                lanes & simd.lanes_where(move |lane| (records.offset(lane) & 3) + word > 4) != 0;
            if crosses_words { 1 } else { word }
        } else if atomic || outside(size) == 0 {
            size
        } else {
            word
        };
        if atomic && piece != size {
            return Err(Error::Unsupported);
        }
        for at in (0..size).step_by(piece as usize) {
            let (request, mut outside) = (
                Request {
                    size: piece,
                    at,
                    ..request
                },
                outside(at + piece),
            );
            distances.compute(simd, move |lane, _| records.distance(lane, at));
            add(simd, addresses, distances, &ZEROS, records.base);
            if let Some(monitor) = self.space.bounds_monitor().filter(|_| records.is_scratch) {
                let access = Accessed {
                    simd,
                    base: records.base,
                    offsets: distances,
                    lanes: lanes & !outside,
                    size: piece,
                };
                outside |= monitor.leaving_scratch(access, request);
            }
            payload.clear(outside, request);
            self.space
                .global(simd, addresses, lanes & !outside, request, payload)?;
        }
        Ok(())
    }
}

fn add(simd: Simd, sums: &mut Pair, low: &Row, high: &Row, addend: u64) {
    simd.fill(
        sums,
        #[inline(always)]
        move |sums| {
            for lane in 0..LANES {
                let sum = low[lane].wrapping_add(addend as u32);
                sums[0][lane] = sum;
                sums[1][lane] = high[lane]
                    .wrapping_add((addend >> 32) as u32)
                    .wrapping_add((sum < addend as u32).into());
            }
        },
    );
}

fn displaced<'a>(simd: Simd, addresses: &'a Pair, offset: i32, room: &'a mut Pair) -> &'a Pair {
    if offset == 0 {
        return addresses;
    }
    add(
        simd,
        room,
        &addresses[0],
        &addresses[1],
        i64::from(offset) as u64,
    );
    room
}
