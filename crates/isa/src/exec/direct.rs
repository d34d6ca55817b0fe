//! The usual loads and stores, in which all lanes use one region and none is cut short. Any other
//! goes the [general way](Executor::memory), before anything has been changed.

use std::array::from_fn;

use super::buffer::BufferDescriptor;
use super::{AddressSpace, Executor};
use crate::instruction::{Address, Field, MemoryInstruction, register};
use crate::lanes::{GROUPS, LANE_INDEX, LANES, Row, join, of_group};
use crate::memory::{Access, Addresses, Segment, Spread, Transfer};
use crate::observer::report;
use crate::simd::{GROUP, Host, with_host};
use crate::step::Step;
use crate::wave::{Slot, Uniform, Wave};
use crate::{Simd, Touch};

/// A loop over the groups of lanes, unrolled, which the compiler does not do for so long a body.
macro_rules! for_each_group {
    (|$group:ident| $body:expr) => {
        for_each_group!(|$group in 0 1 2 3| $body)
    };
    (|$group:ident in $($index:literal)*| $body:expr) => {$({
        let $group = $index;
        $body
    })*};
}

/// A run of bytes that each lane accesses.
#[derive(Clone, Copy)]
struct Piece {
    /// Its distance from the lane's address.
    at: u32,
    /// The first of its registers.
    data: Slot,
}

pub struct DirectAccess {
    address: Address,
    store: bool,
    /// The bytes of each piece, and those from the address to the end of the last.
    size: u32,
    extent: u32,
    pieces: Vec<Piece>,
    exec: Uniform,
    /// The log2 of the wave's size.
    interleave: u32,
    /// For less than a word: the loaded bits that count, and where in the register they go.
    signed: bool,
    field: Field,
    kept: u32,
}

/// Where an access goes.
struct Target<'a> {
    addresses: Addresses<'a>,
    segment: Segment,
}

impl DirectAccess {
    /// The direct form of an instruction's one or two accesses, if they have one.
    pub fn new(ops: &[MemoryInstruction], exec: Uniform, wave_size: u32) -> Option<Self> {
        let op = ops.first()?;
        let store = match op.transfer {
            Transfer::Load if !op.coherent => false,
            Transfer::Store => true,
            _ => return None,
        };
        let piece = |op: &MemoryInstruction, at: u32, word: u16| Piece {
            at,
            data: Slot::register(op.destination.unwrap_or(op.data[0]) + word),
        };
        let (mut address, mut size) = (op.address, u32::from(op.size));
        let pieces: Vec<_> = match (&mut address, ops) {
            (Address::Shared { offset, .. }, [_, other]) => {
                let Address::Shared { offset: second, .. } = other.address else {
                    return None;
                };
                let first = std::mem::replace(offset, second.min(*offset));
                vec![
                    piece(op, first - *offset, 0),
                    piece(other, second - *offset, 0),
                ]
            }
            // The words of a lane's scratch lie between those of the other lanes.
            (Address::Private { .. }, [_]) => {
                let words = std::mem::replace(&mut size, op.size.min(4).into()).div_ceil(4);
                let word = |word: u32| piece(op, 4 * wave_size * word, word as u16);
                (0..words).map(word).collect()
            }
            (_, [_]) => vec![piece(op, 0, 0)],
            _ => return None,
        };
        Some(Self {
            address,
            store,
            size,
            extent: pieces.iter().map(|piece| piece.at).max()? + size,
            pieces,
            exec,
            interleave: wave_size.ilog2(),
            signed: op.signed,
            field: op.field,
            kept: if op.preserve { !op.field.mask() } else { 0 },
        })
    }

    /// The step that tries this, and otherwise carries out `ops`.
    pub fn step(self, simd: Simd, ops: Vec<MemoryInstruction>) -> Step {
        macro_rules! for_sizes {
            ($($size:literal $words:literal),*) => {
                with_host!(simd, |host| match (self.size, self.store) {
                    $(($size, false) => self.step_for::<$size, $words, false>(host, ops),
                    ($size, true) => self.step_for::<$size, $words, true>(host, ops),)*
                    (size, _) => unreachable!("no access has {size} bytes"),
                })
            };
        }
        for_sizes!(1 1, 2 1, 4 1, 8 2, 12 3, 16 4)
    }

    fn step_for<const SIZE: usize, const WORDS: usize, const STORE: bool>(
        self,
        host: impl Host,
        ops: Vec<MemoryInstruction>,
    ) -> Step {
        host.step(
            #[inline(always)]
            move |wave, executor| match self.attempt::<SIZE, WORDS, STORE>(host, wave, executor) {
                Some(()) => Ok(()),
                None => executor
                    .memory(wave, &ops)
                    .map_err(|error| executor.fail(error)),
            },
        )
    }

    #[inline(always)]
    fn attempt<const SIZE: usize, const WORDS: usize, const STORE: bool>(
        &self,
        host: impl Host,
        wave: &mut Wave,
        executor: &mut Executor,
    ) -> Option<()> {
        let (exec, access) = (
            self.exec.read(wave),
            if STORE { Access::Write } else { Access::Read },
        );
        let Executor {
            simd,
            space,
            buffers,
            ..
        } = executor;
        let Target { addresses, segment } =
            self.target::<SIZE>(host, wave, exec, &mut buffers.distances)?;
        let lanes = addresses.lanes;
        if lanes != 0 {
            let region = if segment == Segment::Lds {
                space.lds
            } else {
                space.region(addresses.first(), access).ok()?
            };
            let spread = region.spread(
                host,
                addresses,
                self.extent,
                access,
                &mut buffers.addresses[0],
            )?;
            if space.is_watched && !self.announce(*simd, space, segment, spread) {
                return None;
            }
            for piece in &self.pieces {
                let rows = wave.rows[piece.data.index()..].first_chunk_mut::<WORDS>()?;
                for_each_group!(|group| if of_group(lanes, group) != 0 {
                    if STORE {
                        self.store::<SIZE, WORDS>(host, &spread, group, piece.at, rows);
                    } else {
                        let words = spread.load::<_, SIZE>(host, group, piece.at);
                        self.deliver::<_, SIZE, WORDS>(host, words, group, lanes, rows);
                    }
                });
            }
        }
        // Lanes beyond the end of a buffer load 0.
        if !STORE && lanes != exec {
            let rows = wave.rows[self.pieces[0].data.index()..].first_chunk_mut::<WORDS>()?;
            for group in 0..GROUPS {
                self.deliver::<_, SIZE, WORDS>(
                    host,
                    [host.splat(0); 4],
                    group,
                    exec & !lanes,
                    rows,
                );
            }
        }
        Some(())
    }

    #[inline(always)]
    fn deliver<H: Host, const SIZE: usize, const WORDS: usize>(
        &self,
        host: H,
        mut words: [H::Words; 4],
        group: usize,
        lanes: u64,
        rows: &mut [Row; WORDS],
    ) {
        if SIZE < 4 {
            let bits = 8 * SIZE as u32;
            let sign = u32::from(self.signed) << (bits - 1);
            let value = host.and(words[0], host.splat((1 << bits) - 1));
            let value = host.add(
                host.xor(value, host.splat(sign)),
                host.splat(sign.wrapping_neg()),
            );
            let value = host.shift_left(value, host.splat(self.field.offset.into()));
            let old = host.and(host.load(&rows[0].groups()[group]), host.splat(self.kept));
            words[0] = host.xor(host.and(value, host.splat(self.field.mask())), old);
        }
        for (row, words) in rows.iter_mut().zip(words) {
            host.write(&mut row.groups_mut()[group], of_group(lanes, group), words);
        }
    }

    #[inline(always)]
    fn store<const SIZE: usize, const WORDS: usize>(
        &self,
        host: impl Host,
        spread: &Spread,
        group: usize,
        at: u32,
        rows: &[Row; WORDS],
    ) {
        let word = |word: usize, lane: usize| rows[word].groups()[group][lane];
        let part = |lane: usize| word(0, lane).wrapping_shr(self.field.offset.into());
        match SIZE {
            1 => spread.store(host, group, at, &from_fn(|lane| part(lane) as u8)),
            2 => spread.store(host, group, at, &from_fn(|lane| part(lane) as u16)),
            4 => spread.store(host, group, at, &rows[0].groups()[group]),
            _ => {
                let mut values = [[0; WORDS]; GROUP];
                for (lane, value) in values.iter_mut().enumerate() {
                    for (index, value) in value.iter_mut().enumerate() {
                        *value = word(index, lane);
                    }
                }
                spread.store(host, group, at, &values);
            }
        }
    }

    /// Tells those who watch, and gives whether the access may go ahead.
    #[cold]
    #[inline(never)]
    fn announce(
        &self,
        simd: Simd,
        space: &mut AddressSpace,
        segment: Segment,
        spread: Spread,
    ) -> bool {
        if let Some(monitor) = &mut space.monitor {
            let bytes = |piece: &Piece| spread.accessed(simd, piece.at, self.size);
            if !self
                .pieces
                .iter()
                .all(|piece| monitor.admits(segment, bytes(piece), self.store))
            {
                return false;
            }
        }
        if let Some(observer) = space.observer.filter(|_| segment != Segment::Lds) {
            let touch = if self.store {
                Touch::Store
            } else {
                Touch::Load
            };
            for piece in &self.pieces {
                report(observer, spread.addresses(piece.at), self.size, touch);
            }
        }
        true
    }

    /// The addresses of the lanes that access memory, if they have the simple form.
    #[inline(always)]
    fn target<'a, const SIZE: usize>(
        &self,
        host: impl Host,
        wave: &'a Wave,
        lanes: u64,
        room: &'a mut Row,
    ) -> Option<Target<'a>> {
        let row = |row: Option<u16>| &wave[row.map_or(Slot::ZEROS, Slot::register)];
        let double = |first: u8| Uniform::registers(first, 2).read(wave);
        let mut addresses = Addresses {
            base: 0,
            offsets: row(None),
            addend: 0,
            lanes,
        };
        let mut segment = Segment::Global;
        match self.address {
            Address::Shared { vector, offset } => {
                (addresses.offsets, addresses.addend) = (wave.row(vector), offset);
                segment = Segment::Lds;
            }
            Address::Global {
                scalar: Some(scalar),
                vector,
                offset,
            } => {
                addresses.base = double(scalar).wrapping_add_signed(offset.into());
                addresses.offsets = wave.row(vector);
            }
            Address::Global { vector, offset, .. } | Address::Flat { vector, offset } => {
                let [low, high] = wave.pair(vector);
                let top = high[lanes.trailing_zeros() as usize % LANES];
                if lanes & lanes_above(host, high, top.wrapping_neg(), 0) != 0 {
                    return None;
                }
                addresses.offsets = low;
                if let Address::Flat { .. } = self.address {
                    // Where the offset carries into the top word, the general way sorts the lanes.
                    if lanes & lanes_above(host, low, 0, !(offset as u32)) != 0 {
                        return None;
                    }
                    if top == wave.word(register::SHARED_BASE + 1) {
                        segment = Segment::Lds;
                    } else if top == wave.word(register::PRIVATE_BASE + 1) {
                        segment = Segment::Scratch;
                    }
                }
                (addresses.base, addresses.addend) = match segment {
                    Segment::Global => (join(0, top).wrapping_add_signed(offset.into()), 0),
                    Segment::Lds => (0, offset as u32),
                    Segment::Scratch => (double(register::FLAT_SCRATCH), offset as u32),
                };
            }
            Address::Private {
                scalar,
                vector,
                offset,
            } => {
                let start = scalar.map_or(0, |register| wave.word(register));
                (addresses.base, segment) = (double(register::FLAT_SCRATCH), Segment::Scratch);
                (addresses.offsets, addresses.addend) =
                    (row(vector), start.wrapping_add_signed(offset));
            }
            Address::Buffer {
                descriptor,
                index: None,
                vector,
                scalar,
                offset,
                selects_bounds,
            } => {
                let (buffer, bounds) =
                    BufferDescriptor::for_access(wave, descriptor, scalar, selects_bounds, false)
                        .ok()?;
                addresses.base = buffer.base;
                (addresses.offsets, addresses.addend) = (row(vector), offset);
                match (buffer.add_lane, buffer.interleave, bounds) {
                    (true, Some(interleave), (None, None)) if interleave == self.interleave => {
                        segment = Segment::Scratch;
                    }
                    (false, None, (None, Some(limit))) => {
                        let outside = beyond(host, addresses, SIZE, limit);
                        if outside != 0 && outside != beyond(host, addresses, SIZE.min(4), limit) {
                            return None;
                        }
                        addresses.lanes &= !outside;
                    }
                    _ => return None,
                }
            }
            Address::Buffer { .. } | Address::SharedByLane { .. } => return None,
        }
        if segment == Segment::Scratch {
            if SIZE > 4 || !self.interleave_lanes::<SIZE>(host, addresses, room) {
                return None;
            }
            (addresses.offsets, addresses.addend) = (room, 0);
        }
        Some(Target { addresses, segment })
    }

    /// Turns offsets in each lane's scratch into offsets in the wave's, and tells whether all are
    /// aligned.
    #[inline(always)]
    fn interleave_lanes<const SIZE: usize>(
        &self,
        host: impl Host,
        addresses: Addresses,
        distances: &mut Row,
    ) -> bool {
        let mut misaligned = 0;
        for group in 0..GROUPS {
            let offsets = host.load(&addresses.offsets.groups()[group]);
            let offsets = host.add(offsets, host.splat(addresses.addend));
            misaligned |= host.having(offsets, SIZE as u32 - 1) & of_group(addresses.lanes, group);
            let words = host.shift_left(
                host.and(offsets, host.splat(!3)),
                host.splat(self.interleave),
            );
            let lanes = host.shift_left(host.load(&LANE_INDEX.groups()[group]), host.splat(2));
            let bytes = host.add(lanes, host.and(offsets, host.splat(3)));
            distances.groups_mut()[group] = host.store(host.add(words, bytes));
        }
        misaligned == 0
    }
}

/// The lanes in which `row + addend`, wrapping around, is above `limit`.
#[inline(always)]
fn lanes_above(host: impl Host, row: &Row, addend: u32, limit: u32) -> u64 {
    let mut lanes = 0;
    for (index, group) in row.groups().iter().enumerate() {
        let above = host.above(host.add(host.load(group), host.splat(addend)), limit);
        lanes |= u64::from(above) << (GROUP * index);
    }
    lanes
}

/// The lanes whose `size` bytes do not all lie below offset `limit`.
#[inline(always)]
fn beyond(host: impl Host, addresses: Addresses, size: usize, limit: u32) -> u64 {
    match limit.checked_sub(size as u32) {
        Some(last) => {
            addresses.lanes & lanes_above(host, addresses.offsets, addresses.addend, last)
        }
        None => addresses.lanes,
    }
}
