//! The load that made each lane of a wave differ from its twin.

use super::{Accessed, LaneAccess};
use crate::lanes::{LANES, Row, lanes_of};

#[derive(Clone, Copy)]
pub enum Origin {
    Unwritten(LaneAccess),
    /// It ran past the end of an allocation.
    Excess(LaneAccess),
}

/// A load of unwritten bytes by many lanes.
struct WideLoad {
    lanes: u64,
    /// That of lane 0, if its offset were 0.
    access: LaneAccess,
    offsets: Row,
}

impl WideLoad {
    fn of_lane(&self, lane: usize) -> Origin {
        Origin::Unwritten(LaneAccess {
            site: self.access.site.of_lane(lane),
            address: self.access.address.wrapping_add(self.offsets[lane].into()),
            ..self.access
        })
    }
}

#[derive(Default)]
pub struct Origins {
    /// For the lanes that it has, this is later than `by_lane`.
    wide: Option<WideLoad>,
    /// Empty until one is known.
    by_lane: Vec<Option<Origin>>,
}

impl Origins {
    pub fn clear(&mut self) {
        self.wide = None;
        self.by_lane.clear();
    }

    pub fn get(&self, lane: usize) -> Option<Origin> {
        let wide = self.wide.as_ref().filter(|it| it.lanes >> lane & 1 != 0);
        (wide.map(|it| it.of_lane(lane))).or_else(|| *self.by_lane.get(lane)?)
    }

    pub fn set(&mut self, lane: usize, origin: Origin) {
        if let Some(wide) = &mut self.wide {
            wide.lanes &= !(1 << lane);
        }
        self.by_lane.resize(LANES, None);
        self.by_lane[lane] = Some(origin);
    }

    /// All lanes of `bytes` have loaded unwritten ones. `access` is that of lane 0 to their base.
    pub fn set_all(&mut self, access: LaneAccess, bytes: Accessed) {
        if let Some(earlier) = self.wide.take() {
            lanes_of(earlier.lanes & !bytes.lanes)
                .for_each(|lane| self.set(lane, earlier.of_lane(lane)));
        }
        self.wide = Some(WideLoad {
            lanes: bytes.lanes,
            access,
            offsets: *bytes.offsets,
        });
    }
}
