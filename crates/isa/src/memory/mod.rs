//! GPU memory as a kernel sees it. All of the crate's raw memory accesses are in this module.

mod cells;
mod recent;
mod spread;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::AtomicU64;

use crate::lanes::{LANES, Row, join, lanes_of};
use crate::{Simd, Touch};
pub(crate) use cells::{Cells, Update};
pub use recent::RecentRegions;
pub(crate) use spread::{Addresses, SLACK, Spread};

/// The kind of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// A store or an atomic operation.
    Write,
    /// An instruction fetch.
    Execute,
}

/// An access that the address table does not allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("memory fault: {access} at {address:#x}")]
pub struct Fault {
    pub address: u64,
    pub access: Access,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Execute => "instruction fetch",
        })
    }
}

/// A GPU's address table.
pub trait GpuMemory {
    /// The whole mapping that holds `address`, if there is one and it allows `access`.
    ///
    /// Answers are cached for as long as `self` is borrowed, which is one slice of a workgroup.
    /// An access may run from one region into the next.
    fn region(&self, address: u64, access: Access) -> Option<Region<'_>>;
}

/// A range of GPU addresses and the host memory behind it.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    base: u64,
    len: u64,
    host: *mut u8,
    /// Whether other threads may use the memory too. If not, [`SLACK`] readable bytes follow it.
    shared: bool,
    mapping: PhantomData<&'a ()>,
}

/// The kinds of memory that a kernel has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Segment {
    Global,
    Lds,
    Scratch,
}

/// What an access does to memory.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Transfer {
    Load,
    Store,
    /// The payload has [a layout of its own](Cells).
    Atomic(Update),
}

impl Transfer {
    pub(crate) fn access(self) -> Access {
        match self {
            Self::Load => Access::Read,
            Self::Store | Self::Atomic(_) => Access::Write,
        }
    }
}

/// The data of a wave's access: a slot of up to 16 bytes for each lane, one after another. For an
/// atomic operation, a row for each word instead.
#[repr(C, align(64))]
pub(crate) struct Payload(pub [u32; 4 * LANES]);

impl Default for Payload {
    fn default() -> Self {
        Self([0; 4 * LANES])
    }
}

impl Payload {
    /// Byte number `at` of what a lane stores for `request`.
    pub fn byte(&self, lane: usize, at: u32, request: Request) -> u8 {
        let at = lane * request.stride as usize + (request.at + at) as usize;
        self.0[at / 4].to_le_bytes()[at % 4]
    }

    /// Zeroes the words that `request` would have filled for `lanes`.
    pub fn clear(&mut self, lanes: u64, request: Request) {
        let [stride, at, size] =
            [request.stride, request.at, request.size].map(|bytes| bytes as usize);
        for lane in lanes_of(lanes) {
            if let Transfer::Atomic(_) = request.transfer {
                (self.0[lane], self.0[LANES + lane]) = (0, 0);
                continue;
            }
            self.0[(lane * stride + at) / 4..][..size.div_ceil(4)].fill(0);
        }
    }
}

/// One contiguous piece of each lane's access.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub transfer: Transfer,
    /// 1, 2, 4, 8, 12 or 16 bytes.
    pub size: u32,
    /// Bytes from one lane's slot of the payload to the next.
    pub stride: u32,
    /// Where in the slot the piece is.
    pub at: u32,
    /// Whether a load goes past the compute unit's own cache.
    pub coherent: bool,
    /// Which of the instruction's two payloads it uses.
    pub slot: usize,
}

impl Request {
    /// For the whole of an instruction's first access, which is not coherent.
    pub const fn new(transfer: Transfer, size: u32, stride: u32) -> Self {
        Self {
            transfer,
            size,
            stride,
            at: 0,
            coherent: false,
            slot: 0,
        }
    }

    pub fn touch(self) -> Touch {
        match self.transfer {
            Transfer::Load if self.coherent => Touch::CoherentLoad,
            Transfer::Load => Touch::Load,
            Transfer::Store => Touch::Store,
            Transfer::Atomic(_) => Touch::Atomic,
        }
    }
}

impl<'a> Region<'a> {
    pub(crate) const EMPTY: Self = Self {
        base: 0,
        len: 0,
        host: ptr::null_mut(),
        shared: true,
        mapping: PhantomData,
    };

    /// Describes `len` bytes at GPU address `base` that the host sees at `host`.
    ///
    /// # Safety
    /// For the region's lifetime `host..host + len` must stay readable, and writable too if the
    /// region answers [`Access::Write`]. No Rust reference may cover those bytes, other than to
    /// atomics or cells. `host` and `base` must be equal modulo 8.
    pub unsafe fn new(base: u64, len: u64, host: *mut u8) -> Self {
        Self {
            base,
            len,
            host,
            shared: true,
            mapping: PhantomData,
        }
    }

    /// Describes `words` as the memory at GPU address `base`, rounded down to a multiple of 8.
    pub fn from_atomics(base: u64, words: &'a [AtomicU64]) -> Self {
        // SAFETY: the borrow keeps the words alive, and atomics may be written through it.
        unsafe {
            Self::new(
                base & !7,
                size_of_val(words) as u64,
                words.as_ptr().cast_mut().cast(),
            )
        }
    }

    /// The part of the region that lies in `bounds`.
    pub fn within(self, bounds: Range<u64>) -> Self {
        let offset = |address: u64| address.saturating_sub(self.base).min(self.len);
        let (start, end) = (offset(bounds.start), offset(bounds.end));
        Self {
            base: self.base + start,
            len: end.saturating_sub(start),
            host: self.host.wrapping_add(start as usize),
            ..self
        }
    }

    /// Memory at address 0 that only this thread uses: all of `words` but the last [`SLACK`] bytes.
    pub(crate) fn private(words: &'a mut [u64]) -> Self {
        match size_of_val(words).checked_sub(SLACK) {
            Some(len) => Self {
                len: len as u64,
                host: words.as_mut_ptr().cast(),
                shared: false,
                ..Self::EMPTY
            },
            None => Self::EMPTY,
        }
    }

    #[inline(always)]
    pub(crate) fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.base) < self.len
    }

    pub(crate) fn byte(&self, address: u64) -> Option<u8> {
        // SAFETY: the byte is inside the region, which is readable.
        (self.contains(address))
            .then(|| unsafe { self.host.add((address - self.base) as usize).read() })
    }

    /// The words at `address`, if they all lie in the region.
    #[inline(always)]
    pub(crate) fn read<const WORDS: usize>(&self, address: u64) -> Option<[u32; WORDS]> {
        let offset = address.wrapping_sub(self.base);
        (self.len.saturating_sub(offset) >= 4 * WORDS as u64).then(|| {
            // SAFETY: the words are inside the region, which is readable.
            unsafe { ptr::read_unaligned(self.host.add(offset as usize).cast()) }
        })
    }

    /// Reads the first words of `out` that lie in the region, and returns their number.
    pub(crate) fn read_words(&self, address: u64, out: &mut [u32]) -> usize {
        let offset = address.wrapping_sub(self.base);
        let count = (self.len.saturating_sub(offset) / 4).min(out.len() as u64) as usize;
        if count > 0 {
            // SAFETY: `count` words from `offset` are inside the region, which is readable.
            unsafe {
                ptr::copy_nonoverlapping(
                    self.host.add(offset as usize),
                    out.as_mut_ptr().cast(),
                    4 * count,
                )
            };
        }
        count
    }

    /// Carries out `request` for those of `lanes` whose bytes all lie in the region, and returns
    /// them. The addresses share their `high` word. The region must be the answer to the request's
    /// kind of access. Misaligned atomics are left out.
    pub(crate) fn serve(
        &self,
        simd: Simd,
        low: &Row,
        high: u32,
        lanes: u64,
        request: Request,
        payload: &mut Payload,
    ) -> u64 {
        let Request {
            transfer,
            size,
            stride,
            at,
            ..
        } = request;
        assert!(at + size <= stride && stride <= 16);
        let Some(last) = self.base.saturating_add(self.len).checked_sub(size.into()) else {
            return 0;
        };
        let (first, last) = (self.base.max(join(0, high)), last.min(join(u32::MAX, high)));
        if first > last {
            return 0;
        }
        let (start, span) = (first as u32, (last - first) as u32);
        let inside = move |address: u32| address.wrapping_sub(start) <= span;
        // Where the address with a low word of 0 would be, which may be outside the region.
        let origin = self
            .host
            .wrapping_add(join(0, high).wrapping_sub(self.base) as usize);

        if let Transfer::Atomic(update) = transfer {
            assert!(at == 0 && stride == 16 && (size == 4 || size == 8));
            let lanes = lanes
                & simd.lanes_where(move |lane| inside(low[lane]) & (low[lane] & (size - 1) == 0));
            // SAFETY: each lane's bytes are inside the writable region and aligned to their size.
            (update.apply)(unsafe { Cells::new(origin, low, lanes, size, self.shared, payload) });
            return lanes;
        }

        let lanes = lanes & simd.lanes_where(move |lane| inside(low[lane]));
        let batch = Batch {
            origin,
            low,
            lanes,
            stride: stride as usize,
            at: at as usize,
            store: matches!(transfer, Transfer::Store),
        };
        // SAFETY: each of `lanes` has `size` bytes inside the region, which allows this access, and
        // the assertion above keeps every piece inside the payload.
        unsafe {
            match size {
                1 => batch.copy::<1>(payload),
                2 => batch.copy::<2>(payload),
                4 => batch.copy::<4>(payload),
                8 => batch.copy::<8>(payload),
                12 => batch.copy::<12>(payload),
                16 => batch.copy::<16>(payload),
                _ => unreachable!("no access has {size} bytes"),
            }
        }
        lanes
    }
}

/// The loads or stores of some lanes, all in one region.
#[derive(Clone, Copy)]
struct Batch<'a> {
    origin: *mut u8,
    low: &'a Row,
    lanes: u64,
    stride: usize,
    at: usize,
    store: bool,
}

impl Batch<'_> {
    /// Kernels may race with each other and with the host, as on hardware. These are plain moves
    /// of a lane's whole value, and no decision depends on reading the same bytes twice.
    ///
    /// # Safety
    /// For each of the lanes, `SIZE` bytes at `origin + low[lane]` must allow the access, and as
    /// many at `lane * stride + at` must be inside the payload.
    unsafe fn copy<const SIZE: usize>(self, payload: &mut Payload) {
        let slots = payload.0.as_mut_ptr().cast::<u8>();
        for lane in lanes_of(self.lanes) {
            let host = self.origin.wrapping_add(self.low[lane] as usize);
            let slot = slots.wrapping_add(lane * self.stride + self.at);
            let (from, to) = if self.store {
                (slot, host)
            } else {
                (host, slot)
            };
            // SAFETY: the caller vouches for both ranges, and the payload is in no region.
            unsafe { ptr::copy_nonoverlapping(from, to, SIZE) }
        }
    }
}
