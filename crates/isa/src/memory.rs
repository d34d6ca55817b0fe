//! GPU memory as a kernel sees it. All of the crate's raw memory accesses are in this file.

use std::fmt;
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{
    AtomicU32, AtomicU64,
    Ordering::{Relaxed, SeqCst},
    compiler_fence,
};

use crate::Simd;
use crate::lanes::{ALL_LANES, LANES, Row, join, lanes_of};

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
    /// Whether other threads may use the memory too.
    shared: bool,
    mapping: PhantomData<&'a ()>,
}

/// A read-modify-write operation: the new value from the old one and two operands.
pub(crate) type Update = fn(u64, u64, u64) -> u64;

/// What an access does to memory.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Transfer {
    Load,
    Store,
    /// A lane's slot holds the two operands, and gets the old value.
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

/// The data of a wave's access: a slot of up to 16 bytes for each lane, one after another.
#[repr(C, align(64))]
pub(crate) struct Payload(pub [u32; 4 * LANES]);

impl Default for Payload {
    fn default() -> Self {
        Self([0; 4 * LANES])
    }
}

impl Payload {
    /// Zeroes the words that `request` would have filled for `lanes`.
    pub fn clear(&mut self, lanes: u64, request: Request) {
        let [stride, at, size] =
            [request.stride, request.at, request.size].map(|bytes| bytes as usize);
        for lane in lanes_of(lanes) {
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
}

impl<'a> Region<'a> {
    pub(crate) const EMPTY: Self = Self {
        base: 0,
        len: 0,
        host: ptr::null_mut(),
        shared: false,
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

    /// Memory at address 0 that only this thread uses.
    pub(crate) fn private(words: &'a mut [u64]) -> Self {
        Self {
            len: size_of_val(words) as u64,
            host: words.as_mut_ptr().cast(),
            ..Self::EMPTY
        }
    }

    pub(crate) fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.base) < self.len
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
            for lane in lanes_of(lanes) {
                let (host, slot) = (
                    origin.wrapping_add(low[lane] as usize),
                    &mut payload.0.as_chunks_mut().0[lane],
                );
                // SAFETY: the lane's bytes are inside the writable region and aligned to their size.
                unsafe { self.update(host, size, update, slot) };
            }
            return lanes;
        }

        let store = matches!(transfer, Transfer::Store);
        let whole = lanes == ALL_LANES && size == stride && low[0] < low[LANES - 1];
        let contiguous =
            whole && inside(low[0]) && inside(low[LANES - 1]) && is_sequence(simd, low, size);
        let lanes = if contiguous {
            lanes
        } else {
            lanes & simd.lanes_where(move |lane| inside(low[lane]))
        };
        let batch = Batch {
            origin,
            low,
            lanes,
            stride: stride as usize,
            at: at as usize,
            store,
            contiguous,
        };
        // SAFETY: each of `lanes` has `size` bytes inside the region, which allows this access, and
        // the assertion above keeps every piece inside the payload.
        unsafe {
            match size {
                1 => batch.copy::<1>(simd, payload),
                2 => batch.copy::<2>(simd, payload),
                4 => batch.copy::<4>(simd, payload),
                8 => batch.copy::<8>(simd, payload),
                12 => batch.copy::<12>(simd, payload),
                16 => batch.copy::<16>(simd, payload),
                _ => unreachable!("no access has {size} bytes"),
            }
        }
        lanes
    }

    /// # Safety
    /// `host` must point to `size` writable bytes of this region, aligned to `size`, which is 4 or 8.
    unsafe fn update(&self, host: *mut u8, size: u32, update: Update, slot: &mut [u32; 4]) {
        macro_rules! apply {
            ($atomic:ty, $word:ty, $data:expr, $other:expr) => {{
                // SAFETY: the caller vouches for the pointer.
                let cell = unsafe { <$atomic>::from_ptr(host.cast()) };
                let new = |old: $word| update(old.into(), $data, $other) as $word;
                if self.shared {
                    u64::from(cell.update(SeqCst, SeqCst, new))
                } else {
                    let old = cell.load(Relaxed);
                    cell.store(new(old), Relaxed);
                    u64::from(old)
                }
            }};
        }
        let old = match size {
            4 => apply!(AtomicU32, u32, slot[0].into(), slot[1].into()),
            _ => apply!(
                AtomicU64,
                u64,
                join(slot[0], slot[1]),
                join(slot[2], slot[3])
            ),
        };
        (slot[0], slot[1]) = (old as u32, (old >> 32) as u32);
    }
}

/// Whether each lane's address is `step` above the one before.
fn is_sequence(simd: Simd, low: &Row, step: u32) -> bool {
    low[1].wrapping_sub(low[0]) == step
        && simd.fill(
            &mut (),
            #[inline(always)]
            move |()| {
                (0..LANES).fold(0, |odd, lane| {
                    odd | low[lane] ^ low[0].wrapping_add(step.wrapping_mul(lane as u32))
                }) == 0
            },
        )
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
    /// All lanes take part, and memory has the payload's layout.
    contiguous: bool,
}

impl Batch<'_> {
    /// Kernels may race with each other and with the host, as on hardware. These are plain moves
    /// of a lane's whole value, and no decision depends on reading the same bytes twice.
    ///
    /// # Safety
    /// For each of the lanes, `SIZE` bytes at `origin + low[lane]` must allow the access, and as
    /// many at `lane * stride + at` must be inside the payload.
    unsafe fn copy<const SIZE: usize>(self, simd: Simd, payload: &mut Payload) {
        let Self {
            origin,
            low,
            lanes,
            stride,
            at,
            store,
            contiguous,
        } = self;
        simd.fill(
            payload,
            #[inline(always)]
            move |payload| {
                let slots = payload.0.as_mut_ptr().cast::<u8>();
                let copy = |lane: usize, slot: usize, len: usize| {
                    let (host, slot) = (
                        origin.wrapping_add(low[lane] as usize),
                        slots.wrapping_add(slot),
                    );
                    // SAFETY: the caller vouches for both ranges, and the payload is in no region.
                    unsafe {
                        if store {
                            ptr::copy_nonoverlapping(slot, host, len)
                        } else {
                            ptr::copy_nonoverlapping(host, slot, len)
                        }
                    }
                };
                if contiguous {
                    copy(0, 0, SIZE * LANES);
                } else if lanes == ALL_LANES && stride == SIZE {
                    for lane in 0..LANES {
                        copy(lane, lane * SIZE, SIZE);
                        // Keeps these single moves, which beat the gather instructions.
                        compiler_fence(SeqCst);
                    }
                } else {
                    lanes_of(lanes).for_each(|lane| copy(lane, lane * stride + at, SIZE));
                }
            },
        );
    }
}
