//! Shared virtual memory: ranges of the program's memory that GPUs use at the same addresses.

use std::ops::Range;

use rangemap::RangeMap;

use super::table::Rights;
use crate::model::gpu_id;
use crate::os::Errno;

const PREFERRED_LOCATION: u32 = 0;
const PREFETCH_LOCATION: u32 = 1;
const ACCESS: u32 = 2;
const ACCESS_IN_PLACE: u32 = 3;
const NO_ACCESS: u32 = 4;
const SET_FLAGS: u32 = 5;
const CLEAR_FLAGS: u32 = 6;
const GRANULARITY: u32 = 7;

const HOST: u32 = 0;
const NOWHERE: u32 = u32::MAX;

const HOST_ACCESS: u32 = 1;
const COHERENT: u32 = 2;
const READ_ONLY: u32 = 8;
const EXECUTABLE: u32 = 16;

/// `struct kfd_ioctl_svm_attribute`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Attribute {
    pub kind: u32,
    pub value: u32,
}

/// The attributes of one range. Nothing migrates, so locations are only remembered.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Attributes {
    preferred: u32,
    prefetched: u32,
    flags: u32,
    granularity: u32,
    /// One bit for each GPU. A GPU is in at most one of the two sets.
    access: u8,
    access_in_place: u8,
}

impl Attributes {
    const DEFAULT: Self = Self {
        preferred: NOWHERE,
        prefetched: NOWHERE,
        flags: HOST_ACCESS | COHERENT,
        granularity: 9,
        access: 0,
        access_in_place: 0,
    };

    /// What two ranges have in common.
    fn common(self, other: Self) -> Self {
        let agreed = |ours, theirs| if ours == theirs { ours } else { NOWHERE };
        Self {
            preferred: agreed(self.preferred, other.preferred),
            prefetched: agreed(self.prefetched, other.prefetched),
            flags: self.flags & other.flags,
            granularity: self.granularity.min(other.granularity),
            access: self.access & other.access,
            access_in_place: self.access_in_place & other.access_in_place,
        }
    }
}

/// The ranges that have attributes.
pub struct SharedRanges {
    ranges: RangeMap<u64, Attributes>,
    gpus: usize,
}

impl SharedRanges {
    pub fn new(gpus: usize) -> Self {
        Self {
            ranges: RangeMap::new(),
            gpus,
        }
    }

    fn gpu_bit(&self, id: u32) -> Result<u8, Errno> {
        let index = (0..self.gpus).find(|&index| gpu_id(index) == id);
        index.map(|index| 1 << index).ok_or(Errno::INVALID)
    }

    /// `range` in pieces whose attributes are each uniform.
    fn pieces(&self, range: &Range<u64>) -> Vec<(Range<u64>, Attributes)> {
        let known = (self.ranges.overlapping(range))
            .map(|(piece, &old)| (piece.start.max(range.start)..piece.end.min(range.end), old));
        let new = self
            .ranges
            .gaps(range)
            .map(|gap| (gap, Attributes::DEFAULT));
        known.chain(new).collect()
    }

    fn apply(
        &self,
        to: &mut Attributes,
        Attribute { kind, value }: Attribute,
    ) -> Result<(), Errno> {
        let location = || match value {
            HOST => Ok(value),
            NOWHERE if kind == PREFERRED_LOCATION => Ok(value),
            _ => self.gpu_bit(value).map(|_| value),
        };
        match kind {
            PREFERRED_LOCATION => to.preferred = location()?,
            PREFETCH_LOCATION => to.prefetched = location()?,
            ACCESS | ACCESS_IN_PLACE | NO_ACCESS => {
                let bit = self.gpu_bit(value)?;
                let update = |set: u8, member| if member { set | bit } else { set & !bit };
                to.access = update(to.access, kind == ACCESS);
                to.access_in_place = update(to.access_in_place, kind == ACCESS_IN_PLACE);
            }
            SET_FLAGS => to.flags |= value,
            CLEAR_FLAGS => to.flags &= !value,
            GRANULARITY => to.granularity = value.min(63),
            _ => return Err(Errno::INVALID),
        }
        Ok(())
    }

    /// Applies all of `changes`, or none if one is invalid.
    pub fn set(&mut self, range: &Range<u64>, changes: &[Attribute]) -> Result<(), Errno> {
        let mut pieces = self.pieces(range);
        for (_, attributes) in &mut pieces {
            changes
                .iter()
                .try_for_each(|&change| self.apply(attributes, change))?;
        }
        self.ranges.extend(pieces);
        Ok(())
    }

    /// Answers `queries` with what holds for the whole range. Pages that were never given an
    /// attribute count only if there are no others.
    pub fn get(&self, range: &Range<u64>, queries: &mut [Attribute]) -> Result<(), Errno> {
        let known = || self.ranges.overlapping(range).map(|(_, &piece)| piece);
        let common = known()
            .reduce(Attributes::common)
            .unwrap_or(Attributes::DEFAULT);
        for query in queries {
            match query.kind {
                PREFERRED_LOCATION => query.value = common.preferred,
                PREFETCH_LOCATION => query.value = common.prefetched,
                ACCESS => {
                    let bit = self.gpu_bit(query.value)?;
                    if common.access_in_place & bit != 0 {
                        query.kind = ACCESS_IN_PLACE;
                    } else if common.access & bit == 0 {
                        query.kind = NO_ACCESS;
                    }
                }
                SET_FLAGS => query.value = common.flags,
                CLEAR_FLAGS => {
                    query.value = !known().fold(common.flags, |any, piece| any | piece.flags)
                }
                GRANULARITY => query.value = common.granularity,
                _ => return Err(Errno::INVALID),
            }
        }
        Ok(())
    }

    /// Forgets a range whose addresses have been put to another use.
    pub fn forget(&mut self, range: Range<u64>) {
        self.ranges.remove(range);
    }

    /// Whether `address` is in a range that was made coarse-grained.
    pub fn is_coarse(&self, address: u64) -> bool {
        self.ranges
            .get(&address)
            .is_some_and(|found| found.flags & COHERENT == 0)
    }

    /// The range around `address`, if `gpu` has access to it.
    pub fn find(&self, gpu: usize, address: u64) -> Option<(&Range<u64>, Rights)> {
        let (range, found) = self.ranges.get_key_value(&address)?;
        let rights = Rights {
            read: true,
            write: found.flags & READ_ONLY == 0,
            execute: found.flags & EXECUTABLE != 0,
        };
        ((found.access | found.access_in_place) >> gpu & 1 != 0).then_some((range, rights))
    }
}

#[cfg(test)]
impl Attribute {
    /// Gives the GPU at `index` access.
    pub fn access(index: usize) -> Self {
        Self {
            kind: ACCESS,
            value: gpu_id(index),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Facts;

    fn attribute(kind: u32, value: u32) -> Attribute {
        Attribute { kind, value }
    }

    #[test]
    fn a_query_gives_what_the_whole_range_shares() {
        let mut shared = SharedRanges::new(2);
        shared.set(&(0..0x4000), &[Attribute::access(1)]).unwrap();
        let advice = [
            attribute(PREFERRED_LOCATION, gpu_id(0)),
            attribute(SET_FLAGS, READ_ONLY),
        ];
        shared.set(&(0x1000..0x2000), &advice).unwrap();
        let ask = |range: Range<u64>, query| {
            let mut queries = [query];
            shared.get(&range, &mut queries).unwrap();
            queries[0]
        };
        assert_eq!(
            ask(0x1000..0x2000, attribute(PREFERRED_LOCATION, 0)).value,
            gpu_id(0)
        );
        assert_eq!(
            ask(0..0x2000, attribute(PREFERRED_LOCATION, 0)).value,
            NOWHERE
        );
        assert_eq!(ask(0..0x2000, attribute(SET_FLAGS, 0)).value & READ_ONLY, 0);
        assert_eq!(
            ask(0..0x2000, attribute(CLEAR_FLAGS, 0)).value & READ_ONLY,
            0
        );
        assert_eq!(ask(0..0x4000, Attribute::access(1)).kind, ACCESS);
        assert_eq!(ask(0..0x5000, Attribute::access(1)).kind, ACCESS);
        assert_eq!(ask(0x4000..0x5000, Attribute::access(1)).kind, NO_ACCESS);
        assert_eq!(ask(0..0x4000, Attribute::access(0)).kind, NO_ACCESS);
        assert!(!shared.find(1, 0x1000).unwrap().1.write);
        assert!(shared.find(1, 0x2000).unwrap().1.write);
    }

    #[test]
    fn constants_are_those_of_the_header() {
        let mut facts = Facts::default();
        let attributes = [
            ("ATTR_PREFERRED_LOC", PREFERRED_LOCATION),
            ("ATTR_PREFETCH_LOC", PREFETCH_LOCATION),
            ("ATTR_ACCESS", ACCESS),
            ("ATTR_ACCESS_IN_PLACE", ACCESS_IN_PLACE),
            ("ATTR_NO_ACCESS", NO_ACCESS),
            ("ATTR_SET_FLAGS", SET_FLAGS),
            ("ATTR_CLR_FLAGS", CLEAR_FLAGS),
            ("ATTR_GRANULARITY", GRANULARITY),
            ("LOCATION_SYSMEM", HOST),
            ("LOCATION_UNDEFINED", NOWHERE),
            ("FLAG_HOST_ACCESS", HOST_ACCESS),
            ("FLAG_COHERENT", COHERENT),
            ("FLAG_GPU_RO", READ_ONLY),
            ("FLAG_GPU_EXEC", EXECUTABLE),
        ];
        for (name, value) in attributes {
            facts.equal(
                "AMDKFD_IOC_SVM",
                &format!("KFD_IOCTL_SVM_{name}"),
                value.into(),
            );
        }
        facts.check();
    }

    #[test]
    fn a_bad_attribute_changes_nothing() {
        let mut shared = SharedRanges::new(1);
        let changes = [Attribute::access(0), Attribute::access(1)];
        assert_eq!(shared.set(&(0..0x1000), &changes), Err(Errno::INVALID));
        let changes = [Attribute::access(0), attribute(PREFETCH_LOCATION, NOWHERE)];
        assert_eq!(shared.set(&(0..0x1000), &changes), Err(Errno::INVALID));
        assert!(shared.find(0, 0).is_none());
    }
}
