//! Where a pool's memory comes from, and how it grows and shrinks.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use hsa_rs::{Mapping, Permission, Physical, Reservation};
use rangemap::RangeSet;

use super::free::Free;
use super::heap::Heap;
use crate::runtime::memory::budget::Charge;
use crate::runtime::memory::{Backing, DeviceMemory, HUGE_PAGE_BYTES, vacated};
use crate::runtime::{Device, Result, bail, error};

/// A new block has at least this part of the pool's size, so that large pools have few blocks.
const BLOCK_SHARE: usize = 16;
/// An idle block of this size is kept for allocations of at least this part of it.
const LARGE_BLOCK_BYTES: usize = 16 << 20;
const SMALL_SHARE: usize = 64;
/// A new piece of virtual memory has at most this part of the pool's size, or else one page. Only
/// a piece that is wholly idle can move.
const PIECE_SHARE: usize = 256;
/// How many times a device's memory a pool reserves in addresses.
const ADDRESS_SLACK: usize = 4;

/// What can be given back as one.
enum Segment {
    Block(DeviceMemory),
    Piece { mapping: Mapping, memory: Piece },
}

struct Piece {
    physical: Arc<Physical>,
    len: usize,
    _charge: Charge,
}

struct Addresses {
    all: Arc<Reservation>,
    vacant: RangeSet<usize>,
}

pub struct Store {
    device: &'static Device,
    is_virtual: bool,
    /// The most that it may hold.
    limit: usize,
    pub heap: Heap<Free>,
    /// By their start, each with its size.
    segments: BTreeMap<usize, (usize, Segment)>,
    addresses: Option<Addresses>,
    /// The owner, and the devices that have been let in.
    users: Vec<&'static Device>,
    reserved: usize,
}

impl Store {
    pub fn new(device: &'static Device, is_virtual: bool, limit: usize) -> Self {
        Self {
            device,
            is_virtual,
            limit: limit
                .min(isize::MAX as usize)
                .next_multiple_of(HUGE_PAGE_BYTES),
            heap: Heap::default(),
            segments: BTreeMap::new(),
            addresses: None,
            users: vec![device],
            reserved: 0,
        }
    }

    pub fn reserved(&self) -> usize {
        self.reserved
    }

    pub fn users(&self) -> &[&'static Device] {
        &self.users
    }

    pub fn open_to(&mut self, device: &'static Device) -> Result<()> {
        if !self.users.contains(&device) {
            for (_, segment) in self.segments.values() {
                segment.open_to(device)?;
            }
            self.users.push(device);
        }
        Ok(())
    }

    fn add(&mut self, range: Range<usize>, segment: Segment) -> Result<()> {
        for user in &self.users {
            segment.open_to(user)?;
        }
        match &mut self.addresses {
            Some(addresses) => addresses.vacant.remove(range.clone()),
            // Neighbouring blocks are separate allocations to ROCr and to the copy engines.
            None => self.heap.add_wall(range.start),
        }
        self.segments.insert(range.start, (range.len(), segment));
        self.reserved += range.len();
        self.heap.give(range, None);
        Ok(())
    }

    fn remove(&mut self, range: Range<usize>) -> Segment {
        let (_, segment) = self.segments.remove(&range.start).expect("it is listed");
        match &mut self.addresses {
            Some(addresses) => addresses.vacant.insert(range.clone()),
            None => self.heap.remove_wall(range.start),
        }
        self.reserved -= range.len();
        self.heap.take(range);
        segment
    }

    /// The segments that hold no allocation.
    fn empty(&self) -> impl Iterator<Item = Range<usize>> {
        let ranges = self.segments.iter().map(|(&at, (len, _))| at..at + len);
        ranges.filter(|range| self.heap.is_free(range))
    }

    /// The empty segments of which the heap remembers no free.
    fn settled(&self) -> Vec<Range<usize>> {
        let is_settled =
            |range: &Range<usize>| self.heap.hazards_in(range.clone()).next().is_none();
        self.empty().filter(is_settled).collect()
    }

    /// Gives back empty segments whose frees have passed, the largest first, for as long as `goes`
    /// says of the bytes that the pool has and would have.
    pub fn shrink(&mut self, goes: impl Fn(usize, usize) -> bool) {
        let is_idle = |range: &Range<usize>| {
            let mut frees = self.heap.hazards_in(range.clone());
            frees.all(|(_, free)| free.has_passed())
        };
        if goes(self.reserved, self.reserved) {
            self.release(self.empty().filter(is_idle).collect(), goes);
        }
    }

    fn release(&mut self, mut idle: Vec<Range<usize>>, goes: impl Fn(usize, usize) -> bool) {
        idle.sort_by_key(|range| std::cmp::Reverse((range.len(), range.start)));
        for range in idle {
            if goes(self.reserved, self.reserved - range.len()) {
                self.remove(range);
            }
        }
        if self.segments.is_empty() {
            self.addresses = None;
        }
    }

    /// Finds `len` free bytes of which the heap remembers no free, with new memory if need be.
    /// `peak` is the most that the pool has had to hand out.
    pub fn grow(&mut self, len: usize, peak: usize) -> Result<Range<usize>> {
        let before = self.reserved;
        let start = match self.is_virtual {
            true => self.add_pieces(len),
            false => self.add_block(len, peak),
        };
        let start = start.inspect_err(|_| self.shrink(|reserved, _| reserved > before))?;
        Ok(start..start + len)
    }

    fn check_limit(&self, more: usize) -> Result<()> {
        let (reserved, limit) = (self.reserved, self.limit);
        if more > limit - reserved {
            bail!(
                hipErrorOutOfMemory,
                "the pool has {reserved} bytes, needs {more} more, and may have {limit}"
            );
        }
        Ok(())
    }

    fn add_block(&mut self, len: usize, peak: usize) -> Result<usize> {
        let least = len.next_multiple_of(HUGE_PAGE_BYTES);
        let wanted = least.max(peak / BLOCK_SHARE / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES);
        // Idle blocks that are too small make way, once the pool would be far above its need.
        let fair = self.limit.min(peak + peak / 8);
        if self.reserved + wanted > fair {
            self.release(self.settled(), |reserved, _| reserved + wanted > fair);
        }
        self.new_block(wanted).or_else(|_| self.new_block(least))
    }

    fn new_block(&mut self, len: usize) -> Result<usize> {
        self.check_limit(len)?;
        let block = DeviceMemory::new(self.device, self.device.pools.device, len)?;
        let start = block.address();
        self.add(start..start + len, Segment::Block(block))?;
        Ok(start)
    }

    /// Another place for `range`, if that would be all that keeps a large block from going back.
    pub fn spare_large_block(&mut self, range: Range<usize>) -> Range<usize> {
        let len = range.len();
        let pins = self
            .segments
            .get(&range.start)
            .is_some_and(|(size, segment)| {
                matches!(segment, Segment::Block(_))
                    && *size >= LARGE_BLOCK_BYTES.max(len * SMALL_SHARE)
                    && self.heap.is_free(&(range.start..range.start + size))
            });
        let own = pins.then(|| self.new_block(len.next_multiple_of(HUGE_PAGE_BYTES)));
        own.and_then(Result::ok)
            .map_or(range, |start| start..start + len)
    }

    /// Moves idle pieces side by side, with new ones as far as those do not reach.
    fn add_pieces(&mut self, len: usize) -> Result<usize> {
        let piece_bytes = ((self.reserved + len) / PIECE_SHARE).max(1);
        let piece_bytes = piece_bytes.next_multiple_of(HUGE_PAGE_BYTES);
        let (start, mut end) = self.vacancy(len, piece_bytes)?;
        let mut idle = self.settled();
        idle.retain(|range| range.end <= start || range.start >= end);
        while end < start + len {
            let missing = (start + len - end).next_multiple_of(HUGE_PAGE_BYTES);
            let piece = match idle.pop() {
                Some(range) => self.remove(range).into_piece(),
                None => self.new_piece(missing.min(piece_bytes))?,
            };
            let addresses = &self.addresses.as_ref().expect("there is a vacancy").all;
            let mapping = addresses.map(end, piece.len, &piece.physical)?;
            let range = end..end + piece.len;
            end = range.end;
            vacated::note(range.clone());
            self.add(
                range,
                Segment::Piece {
                    mapping,
                    memory: piece,
                },
            )?;
        }
        Ok(start)
    }

    fn new_piece(&self, len: usize) -> Result<Piece> {
        self.check_limit(len)?;
        let charge = Charge::new(self.device, len)?;
        Ok(Piece {
            physical: Arc::new(Physical::new(self.device.pools.device, len)?),
            len,
            _charge: charge,
        })
    }

    /// Where `len` bytes would start, and where the vacant addresses among them do. As many as
    /// possible are free memory that is there already.
    fn vacancy(&mut self, len: usize, piece_bytes: usize) -> Result<(usize, usize)> {
        if self.addresses.is_none() {
            let all = Arc::new(reserve_up_to(
                self.device.properties.memory_bytes * ADDRESS_SLACK,
            )?);
            let vacant = std::iter::once(all.address()..all.address() + all.size()).collect();
            self.addresses = Some(Addresses { all, vacant });
        }
        let sizes = self.segments.values().map(|&(len, _)| len);
        let overshoot = sizes.fold(piece_bytes, usize::max);
        let place = |gap: &Range<usize>| {
            let free = self
                .heap
                .around(gap.start - 1)
                .unwrap_or(gap.start..gap.start);
            let in_use = self.heap.hazards_in(free.clone()).next_back();
            let start = in_use.map_or(free.start, |(range, _)| range.end);
            (start + len + overshoot <= gap.end).then_some((start, gap.start))
        };
        let gaps = self.addresses.iter().flat_map(|all| all.vacant.iter());
        gaps.filter_map(place)
            .min_by_key(|(start, vacant)| std::cmp::Reverse(vacant - start))
            .ok_or_else(|| {
                error!(
                    hipErrorOutOfMemory,
                    "the pool has no {len} addresses in a row"
                )
            })
    }

    /// The start of the block that holds `address`, unless the pool is of virtual memory.
    pub fn block_around(&self, address: usize) -> Option<usize> {
        let (&start, _) = self.segments.range(..=address).next_back()?;
        (!self.is_virtual).then_some(start)
    }

    /// The virtual memory under `range`: each piece with its place.
    pub fn pieces_under(&self, range: Range<usize>) -> Vec<(Range<usize>, Arc<Physical>)> {
        let first = self.segments.range(..=range.start).next_back();
        let first = first.map_or(range.start, |(&start, _)| start);
        let piece = |(&start, (len, segment)): (&usize, &(usize, Segment))| match segment {
            Segment::Block(_) => None,
            Segment::Piece { memory, .. } => Some((start..start + len, memory.physical.clone())),
        };
        let segments = self.segments.range(first..range.end);
        segments.filter_map(piece).collect()
    }
}

impl Segment {
    fn open_to(&self, device: &'static Device) -> Result<()> {
        match self {
            Self::Block(block) => block.open_to(device).map(drop),
            Self::Piece { mapping, .. } => {
                Ok(mapping.set_access(&[device.gpu.agent()], Permission::ReadWrite)?)
            }
        }
    }

    /// Unmaps it.
    fn into_piece(self) -> Piece {
        match self {
            Self::Block(_) => unreachable!("a pool has one kind of segment"),
            Self::Piece { memory, .. } => memory,
        }
    }
}

/// Before 6.4, ROCr reserves no more addresses at once than the host could commit memory for.
fn reserve_up_to(mut len: usize) -> hsa_rs::Result<Reservation> {
    loop {
        len = len.next_multiple_of(HUGE_PAGE_BYTES);
        match Reservation::new(len, HUGE_PAGE_BYTES, 0).or_else(|_| Reservation::new(len, 0, 0)) {
            Err(_) if len > LARGE_BLOCK_BYTES => len = len / 4 * 3,
            reserved => return reserved,
        }
    }
}
