//! Loads and stores whose lanes all lie in one region. They are checked once, and move straight
//! between memory and registers.
//!
//! Kernels may race with each other and with the host, as on hardware. These are plain moves, and no
//! decision depends on what they read.

use std::ptr;

use super::{Access, Region};
use crate::lanes::{GROUPS, LANE_INDEX, Row, lanes_of, of_group};
use crate::simd::{GROUP, Group, Host};
use crate::{Accessed, Simd};

/// The bytes that are loaded whole when the lanes of a group lie close together.
const WINDOW: usize = size_of::<[Group; 2]>();
/// The bytes that are loaded for each lane otherwise, whatever its size.
const QUAD: usize = 16;
/// How far beyond an access memory is prefetched.
const AHEAD: usize = 1024;
/// Readable bytes after private memory, so that loads at its end need no other way.
pub(crate) const SLACK: usize = WINDOW;

/// Each of `lanes` has the address `base + (offsets[lane] + addend) % 2^32`.
#[derive(Clone, Copy)]
pub(crate) struct Addresses<'a> {
    pub base: u64,
    pub offsets: &'a Row,
    pub addend: u32,
    pub lanes: u64,
}

impl Addresses<'_> {
    /// The address of the first lane.
    #[inline(always)]
    pub fn first(&self) -> u64 {
        let offset = self.offsets[self.lanes.trailing_zeros() as usize % self.offsets.len()];
        self.base
            .wrapping_add(offset.wrapping_add(self.addend).into())
    }
}

/// Addresses from which `extent` bytes are known to allow `access`, and for reading a [`QUAD`] from
/// each of those bytes.
#[derive(Clone, Copy)]
pub(crate) struct Spread<'a> {
    /// The offsets count from here, and those of inactive lanes are 0.
    host: *mut u8,
    address: u64,
    offsets: &'a Row,
    lanes: u64,
    extent: u32,
    access: Access,
    /// The readable bytes from `host` on.
    readable: u64,
}

impl<'a> Region<'a> {
    /// Checks that `extent` bytes from each address lie in the region, which must be the answer to
    /// this kind of `access`. Close to its end, a read may be refused although they do.
    #[inline(always)]
    pub(crate) fn spread(
        &self,
        host: impl Host,
        addresses: Addresses,
        extent: u32,
        access: Access,
        room: &'a mut Row,
    ) -> Option<Spread<'a>> {
        let (slack, margin) = match (self.shared, access) {
            (false, _) => (SLACK, 0),
            (true, Access::Write) => (0, 0),
            (true, _) => (0, QUAD),
        };
        let lowest = addresses.base.max(self.base);
        let start = u32::try_from(lowest - addresses.base).ok()?;
        let len = self.len.checked_sub(lowest - self.base)?;
        let span = len.checked_sub(u64::from(extent) + margin as u64)?;
        let span = span.min((u32::MAX - start).into()) as u32;

        let shift = host.splat(addresses.addend.wrapping_sub(start));
        let mut outside = 0;
        for group in 0..GROUPS {
            let offsets = host.add(host.load(&addresses.offsets.groups()[group]), shift);
            let offsets = host.select(of_group(addresses.lanes, group), offsets, host.splat(0));
            outside |= host.above(offsets, span);
            room.groups_mut()[group] = host.store(offsets);
        }
        (outside == 0).then_some(Spread {
            host: self.host.wrapping_add((lowest - self.base) as usize),
            address: lowest,
            offsets: room,
            lanes: addresses.lanes,
            extent,
            access,
            readable: len + slack as u64,
        })
    }
}

impl Spread<'_> {
    /// The active lanes' addresses, `at` bytes further on.
    pub fn addresses(&self, at: u32) -> impl Iterator<Item = u64> {
        lanes_of(self.lanes)
            .map(move |lane| self.address + u64::from(self.offsets[lane]) + u64::from(at))
    }

    /// The `size` bytes that lie `at` bytes after each address.
    pub fn accessed(&self, simd: Simd, at: u32, size: u32) -> Accessed<'_> {
        Accessed {
            simd,
            base: self.address + u64::from(at),
            offsets: self.offsets,
            lanes: self.lanes,
            size,
        }
    }

    /// The next workgroup usually takes up where this one ends. The host cannot see that pattern
    /// among the emulator's own accesses, or across pages.
    #[inline(always)]
    fn expect_later(&self, host: impl Host, origin: *mut u8, offset: u32) {
        host.prefetch(origin.wrapping_add(offset as usize + AHEAD));
    }

    /// The words of the `SIZE` bytes that lie `at` bytes after each address of a group. Bytes beyond
    /// `SIZE`, and inactive lanes, have any value.
    #[inline(always)]
    pub fn load<H: Host, const SIZE: usize>(
        &self,
        host: H,
        group: usize,
        at: u32,
    ) -> [H::Words; 4] {
        assert!(self.access == Access::Read && at as usize + SIZE <= self.extent as usize);
        let (offsets, mask) = (&self.offsets.groups()[group], of_group(self.lanes, group));
        let origin = self.host.wrapping_add(at as usize);

        let anchor = offsets[mask.trailing_zeros() as usize % GROUP];
        self.expect_later(host, origin, anchor);
        let distances = host.add(host.load(offsets), host.splat(anchor.wrapping_neg()));
        let scattered = host.above(distances, (WINDOW - SIZE) as u32)
            | host.having(distances, SIZE.min(4) as u32 - 1);
        if scattered & mask == 0
            && u64::from(anchor) + u64::from(at) + WINDOW as u64 <= self.readable
        {
            // SAFETY: the window ends within the readable bytes, as was just checked.
            let [low, high] = unsafe {
                origin
                    .add(anchor as usize)
                    .cast::<[Group; 2]>()
                    .read_unaligned()
            };
            let (window, first) = (
                [host.load(&low), host.load(&high)],
                host.shift_right(distances, host.splat(2)),
            );
            let mut words = [first; 4];
            for (word, words) in (0..).zip(&mut words) {
                *words = host.look_up(window, host.add(first, host.splat(word)));
            }
            if SIZE < 4 {
                let bits = host.shift_left(host.and(distances, host.splat(3)), host.splat(3));
                words[0] = host.shift_right(words[0], bits);
            }
            return words;
        }
        // Loading the offsets one by one is faster than taking them out of a register.
        let offsets = std::hint::black_box(offsets);
        host.transpose(
            #[inline(always)]
            |lane| {
                // SAFETY: `spread` found a quad readable at each byte of each lane's extent.
                unsafe {
                    origin
                        .add(offsets[lane] as usize)
                        .cast::<[u32; 4]>()
                        .read_unaligned()
                }
            },
        )
    }

    /// Stores each active lane's value `at` bytes after its address, lowest lane first. The values
    /// must have no padding.
    #[inline(always)]
    pub fn store<T: Copy>(&self, host: impl Host, group: usize, at: u32, values: &[T; GROUP]) {
        let size = size_of::<T>();
        assert!(self.access == Access::Write && at as usize + size <= self.extent as usize);
        let (offsets, mask) = (&self.offsets.groups()[group], of_group(self.lanes, group));
        let origin = self.host.wrapping_add(at as usize);

        self.expect_later(host, origin, offsets[0]);
        let steps = LANE_INDEX.groups()[0].map(|lane| lane * size as u32);
        let expected = host.add(host.load(&steps), host.splat(offsets[0]));
        let in_a_row = host.above(host.xor(host.load(offsets), expected), 0) == 0;
        if mask == u16::MAX && in_a_row && offsets[0] < offsets[GROUP - 1] {
            // SAFETY: these are the bytes of all lanes, which `spread` found writable.
            unsafe { ptr::write_unaligned(origin.add(offsets[0] as usize).cast(), *values) };
            return;
        }
        for lane in lanes_of(mask.into()).map(|lane| lane % GROUP) {
            // SAFETY: `spread` found the lane's bytes writable.
            unsafe {
                ptr::write_unaligned(origin.add(offsets[lane] as usize).cast(), values[lane])
            };
        }
    }
}
