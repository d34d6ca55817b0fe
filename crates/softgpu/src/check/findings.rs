//! Turns the emulator's defects into findings: with allocations, source lines and words.

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use rosehip_check::finding::Action;
use rosehip_check::{Access, Allocation, Checker, Finding, Kind, LoadedCode, Operation, Place};
use rosehip_isa::{Defect, Effect, LaneAccess, Site, Space, Touch};

use crate::memory::View;

/// An address that is further from any allocation is not blamed on one.
const NEAR: u64 = 1 << 20;

/// What the defects of one dispatch that are reported as one have in common.
#[derive(PartialEq, Eq, Hash)]
pub struct Identity(Discriminant<Defect>, [u64; 2]);

impl Identity {
    pub fn of(defect: &Defect) -> Self {
        let instructions = match defect {
            Defect::Outside(access) => [access.site.pc; 2],
            Defect::LdsRace { earlier, later, .. } => ordered([earlier.0.pc, later.0.pc]),
            Defect::Unwritten { site, load, .. } => [site.pc, load.site.pc],
        };
        Self(discriminant(defect), instructions)
    }
}

fn ordered([a, b]: [u64; 2]) -> [u64; 2] {
    [a.min(b), a.max(b)]
}

pub fn access_of(touch: Touch) -> Access {
    match touch {
        Touch::Load => Access::Read,
        Touch::Store => Access::Write,
        Touch::CoherentLoad => Access::Poll,
        Touch::Atomic => Access::Atomic,
    }
}

fn verb(touch: Touch) -> &'static str {
    access_of(touch).verb()
}

pub fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

/// For one launch of the program's.
#[derive(Clone)]
pub struct Reporter {
    checker: &'static Checker,
    pub launch: Arc<Operation>,
    pub code: Option<LoadedCode>,
}

impl Reporter {
    pub fn new(
        checker: &'static Checker,
        view: &View<'_>,
        launch: Arc<Operation>,
        descriptor: u64,
    ) -> Self {
        let code = (launch.description.code.as_ref())
            .and_then(|code| code.loaded_at(descriptor, || view.image_base(descriptor)));
        Self {
            checker,
            launch,
            code,
        }
    }

    pub fn site(&self, site: &Site) -> rosehip_check::Site {
        let (offset, source) =
            (self.code.as_ref()).map_or((site.pc, Vec::new()), |code| code.locate(site.pc));
        rosehip_check::Site {
            block: site.workgroup,
            thread: site.work_item(),
            offset,
            source,
        }
    }

    pub fn action(&self, verb: &str, site: &Site) -> Action {
        self.launch.action(verb, Some(self.site(site)))
    }

    pub fn finding(&self, view: &View<'_>, defect: &Defect) -> Finding {
        let (mut finding, parts) = match *defect {
            Defect::Outside(access) => (
                self.outside(view, &access),
                vec![(verb(access.touch), access.site)],
            ),
            Defect::LdsRace {
                offset,
                earlier,
                later,
            } => {
                let message = format!(
                    "two wavefronts use the byte at offset {offset} of LDS with no barrier between them"
                );
                let mut parts = [later, earlier].map(|(site, touch)| (verb(touch), site));
                // Which of them ran first is chance.
                parts.sort_by_key(|(_, site)| !site.pc);
                (Finding::new(Kind::LdsRace, message), parts.into())
            }
            Defect::Unwritten { effect, site, load } => (
                self.unwritten(effect, &load),
                vec![("used", site), ("read", load.site)],
            ),
        };
        finding.actions = parts
            .iter()
            .map(|(verb, site)| self.action(verb, site))
            .collect();
        finding
    }

    fn place_of(&self, address: u64) -> Place {
        self.checker.place_of(address, self.launch.serial)
    }

    fn unwritten(&self, effect: Effect, load: &LaneAccess) -> Finding {
        let effect = match effect {
            Effect::Branch => "a branch",
            Effect::Address => "an address",
            Effect::Result => "a stored result",
        };
        let message = format!("{effect} depends on memory that nothing has written");
        let (Place::Inside(allocation) | Place::Freed(allocation)) = self.place_of(load.address)
        else {
            return Finding::new(Kind::Uninitialized, message);
        };
        let (size, offset) = (
            bytes(load.size.into()),
            load.address - allocation.range.start,
        );
        let message = format!("{message}, in {size} read at offset {offset}");
        Finding::new(Kind::Uninitialized, message).about(&allocation)
    }

    fn outside(&self, view: &View<'_>, access: &LaneAccess) -> Finding {
        let what = format!("{} {}", bytes(access.size.into()), verb(access.touch));
        let (kind, whose, limit) = match access.space {
            Space::Global => return self.outside_allocations(view, access, &what),
            Space::Lds(limit) => (Kind::LdsOutOfBounds, "the block's LDS", limit),
            Space::Scratch(limit) => (Kind::ScratchOutOfBounds, "the thread's scratch", limit),
        };
        let (offset, limit) = (access.address as i32, bytes(limit.into()));
        Finding::new(
            kind,
            format!("{what} at offset {offset} of {whose}, which has {limit}"),
        )
    }

    fn outside_allocations(&self, view: &View<'_>, access: &LaneAccess, what: &str) -> Finding {
        let (address, end) = (
            access.address,
            access.address.saturating_add(access.size.into()),
        );
        let about = |kind, allocation: &Allocation, detail: &str| {
            let offset = address.wrapping_sub(allocation.range.start) as i64;
            Finding::new(kind, format!("{what} at offset {offset}, {detail}")).about(allocation)
        };
        let freed = |allocation: &Allocation| {
            about(Kind::UseAfterFree, allocation, "after the memory was freed")
        };
        let (below, above) = match self.place_of(address) {
            Place::Inside(it) if end > it.range.end => {
                let detail = format!("which is {} too many", bytes(end - it.range.end));
                return about(Kind::OutOfBounds, &it, &detail);
            }
            Place::Inside(it) => {
                return about(Kind::OutOfBounds, &it, "where this GPU has no such access");
            }
            Place::Freed(it) => return freed(&it),
            Place::Between { below, above } => (below, above),
        };
        if view.mapping(address).is_none()
            && let Some(released) = self.checker.last_released_at(address)
        {
            return freed(&released);
        }
        let neighbours = [
            below.map(|it| (address - it.range.end, "behind the end", it)),
            above.map(|it| (it.range.start - address, "before the start", it)),
        ];
        match neighbours
            .into_iter()
            .flatten()
            .min_by_key(|&(distance, ..)| distance)
        {
            Some((distance @ ..NEAR, side, it)) => about(
                Kind::OutOfBounds,
                &it,
                &format!("{} {side}", bytes(distance)),
            ),
            _ => Finding::new(
                Kind::OutOfBounds,
                format!("{what} at {address:#x}, far from any allocation"),
            ),
        }
    }
}
