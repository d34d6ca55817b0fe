//! Looks at each access of a workgroup: whether it stays in bounds, and whether it races.

use std::ops::Range;

use super::flow::Flow;
use super::races::{Races, Use, User};
use super::{Accessed, Defect, Inspector, LaneAccess, Run, Site, Space};
use crate::Touch;
use crate::lanes::lanes_of;
use crate::memory::{Payload, Region, Request, Segment, Transfer};
use crate::wave::Wave;
use crate::workgroup::Layout;

/// What is known of a workgroup from one slice to the next.
#[derive(Default)]
pub struct Shadow {
    /// Its first work-item.
    site: Site,
    lds_bytes: u32,
    waves: usize,
    races: Races,
    pub(super) flow: Flow,
}

impl Shadow {
    pub fn new(layout: Layout) -> Box<Self> {
        let mut shadow = Box::<Self>::default();
        shadow.reset(layout);
        shadow
    }

    pub fn reset(&mut self, layout: Layout) {
        let Layout {
            id,
            size,
            waves,
            lds_bytes,
        } = layout;
        (self.site.workgroup, self.site.shape) = (id, size.map(|items| items as u16));
        (self.lds_bytes, self.waves) = (lds_bytes, waves);
        self.races.reset(lds_bytes, waves);
        self.flow.reset(waves);
    }
}

/// The instruction that one wave is executing.
#[derive(Default)]
pub(super) struct Current {
    /// With the wave's first work-item.
    pub site: Site,
    pub wave: usize,
    wave_size: u32,
    pub scratch: Range<u64>,
    /// In a scalar load, whose lanes are its words: the lane to name in their place.
    scalar_lane: Option<usize>,
    /// One report for each instruction is enough.
    has_reported: bool,
}

impl Current {
    pub fn is_scalar(&self) -> bool {
        self.scalar_lane.is_some()
    }

    pub fn lane(&self, lane: usize) -> usize {
        self.scalar_lane.unwrap_or(lane)
    }

    pub fn access(&self, lane: usize, touch: Touch, space: Space, bytes: Range<u64>) -> LaneAccess {
        LaneAccess {
            site: self.site.of_lane(self.lane(lane)),
            touch,
            space,
            address: bytes.start,
            size: bytes.end.wrapping_sub(bytes.start) as u32,
        }
    }
}

/// A workgroup's checks, for one slice.
pub struct Monitor<'a> {
    pub(super) inspector: &'a dyn Inspector,
    pub(super) shadow: &'a mut Shadow,
    pub(super) current: Current,
    finds_races: bool,
    pub checks_bounds: bool,
}

impl<'a> Monitor<'a> {
    pub fn new(inspector: &'a dyn Inspector, shadow: &'a mut Shadow) -> Self {
        let checks = inspector.checks();
        Self {
            inspector,
            finds_races: checks.lds_races && shadow.waves > 1,
            checks_bounds: checks.bounds,
            shadow,
            current: Current::default(),
        }
    }

    pub fn pass_barrier(&mut self) {
        self.shadow.races.pass_barrier();
    }

    pub fn note_sleep(&mut self, wave: usize) {
        self.shadow.races.note_sleep(wave);
    }

    /// What follows is of `wave`'s instruction at `pc`.
    #[inline]
    pub fn enter(&mut self, wave: &Wave, pc: u64) {
        let (number, size) = (usize::from(wave.number), wave.size());
        self.current = Current {
            site: Site {
                pc,
                ..self.shadow.site.of_lane(number * size)
            },
            wave: number,
            wave_size: size as u32,
            scratch: wave.scratch.clone(),
            scalar_lane: None,
            has_reported: false,
        };
    }

    /// The instruction is a scalar load, made as if each lane loaded a word.
    pub fn expect_words(&mut self, wave: &Wave) {
        self.current.scalar_lane = Some(wave.first_active_lane());
    }

    pub(super) fn report(&mut self, defect: Defect) {
        if !std::mem::replace(&mut self.current.has_reported, true) {
            self.inspector.found(defect);
        }
    }

    /// Whether a plain load or store has nothing remarkable about it, and is now noted. If not, it
    /// must be made the general way, which calls the methods below.
    #[inline]
    pub fn admits(&mut self, segment: Segment, bytes: Accessed, store: bool) -> bool {
        if store && self.shadow.flow.is_sending() {
            return false;
        }
        let Shadow {
            lds_bytes, flow, ..
        } = &*self.shadow;
        match segment {
            Segment::Global => {
                let touch = if store { Touch::Store } else { Touch::Load };
                !self.inspector.touched(bytes, touch, &self.current.site)
            }
            Segment::Lds
                if !bytes.is_within(0..u64::from(*lds_bytes)) || flow.lds.meets(bytes, 0) =>
            {
                false
            }
            Segment::Lds if !self.finds_races => true,
            // Each is compiled for its kind.
            Segment::Lds if store => self.is_uncontested(Use::Store, bytes),
            Segment::Lds => self.is_uncontested(Use::Load, bytes),
            Segment::Scratch => {
                let Current { scratch, wave, .. } = &self.current;
                bytes.is_within(scratch.clone()) && !flow.scratch[*wave].meets(bytes, scratch.start)
            }
        }
    }

    #[inline(always)]
    fn is_uncontested(&mut self, kind: Use, bytes: Accessed) -> bool {
        let user = self.user(kind, bytes.size);
        self.shadow.races.begin(user, bytes.first());
        for run in bytes.runs() {
            if !self.shadow.races.add_unless_contested(user, &run) {
                return false;
            }
        }
        true
    }

    fn user(&self, kind: Use, size: u32) -> User {
        User {
            pc: self.current.site.pc,
            wave: self.current.wave as u8,
            kind,
            size: size as u8,
        }
    }

    /// A lane's access to global memory was carried out up to byte `served`, and refused from there.
    pub fn refused(&mut self, lane: usize, address: u64, served: u32, request: Request) {
        let bytes = address..address.wrapping_add(request.size.into());
        let access = (self.current).access(lane, request.touch(), Space::Global, bytes);
        let may_be_widened = match self.current.scalar_lane {
            Some(_) => served > 0 || lane > 0,
            None => served > 0 && is_aligned(address, request.size),
        };
        self.outside(access, lane, served, may_be_widened, request);
    }

    /// Compilers widen loads past an object's end where that cannot fault, and ignore the excess.
    /// So such a load is only reported once the excess has an effect.
    fn outside(
        &mut self,
        access: LaneAccess,
        lane: usize,
        inside: u32,
        may_be_widened: bool,
        request: Request,
    ) {
        if may_be_widened && access.touch == Touch::Load && !self.current.has_reported {
            self.receive_excess(access, lane, inside, request);
        } else {
            self.report(Defect::Outside(access));
        }
    }

    /// Reports the lanes whose bytes are not in the wave's scratch, and returns them.
    pub fn leaving_scratch(&mut self, access: Accessed, request: Request) -> u64 {
        let (Range { start, end }, wave_size) =
            (self.current.scratch.clone(), self.current.wave_size);
        let leaving = access.lanes_outside(start..end);
        if let Some(lane) = lanes_of(leaving).next() {
            // A lane's words lie between those of the others.
            let distance = access.of_lane(lane).start.wrapping_sub(start) as i32;
            let offset = u64::from((distance >> wave_size.ilog2() & !3 | distance & 3) as u32);
            let space = Space::Scratch((end - start) as u32 / wave_size);
            let bytes = offset..offset + u64::from(request.size);
            self.report(Defect::Outside(self.current.access(
                lane,
                request.touch(),
                space,
                bytes,
            )));
        }
        leaving
    }

    /// An access to `lds` is about to be made.
    pub fn before_lds(
        &mut self,
        bytes: Accessed,
        request: Request,
        payload: &Payload,
        lds: Region,
    ) {
        let limit = self.shadow.lds_bytes;
        let finds_races = self.finds_races && bytes.lanes != 0 && !self.hands_over(bytes, request);
        for lane in lanes_of(bytes.lanes) {
            let Range { start, end } = bytes.of_lane(lane);
            if self.checks_bounds && end > limit.into() {
                let access =
                    (self.current).access(lane, request.touch(), Space::Lds(limit), start..end);
                let inside = limit.saturating_sub(start as u32);
                let may_be_widened = inside > 0 && is_aligned(start, request.size);
                self.outside(access, lane, inside, may_be_widened, request);
            }
            let inside = start..end.min(limit.into());
            if inside.is_empty() {
                continue;
            }
            if finds_races {
                let is_unchanged = |offset: u32| {
                    lds.byte(offset.into())
                        == Some(payload.byte(lane, offset - start as u32, request))
                };
                let bytes = inside.clone();
                self.look_for_race(&Run { bytes, lane }, request, is_unchanged);
            }
            self.follow_in_lds(lane, inside, request);
        }
    }

    /// Whether the access lets a waiting wave go on, which then counts as a barrier.
    fn hands_over(&mut self, bytes: Accessed, request: Request) -> bool {
        let user = self.user(Use::of(request.transfer), request.size);
        let races = &mut self.shadow.races;
        races.begin(user, bytes.first());
        let hands_over = races.hands_over(user, bytes);
        if hands_over {
            races.pass_barrier();
        }
        hands_over
    }

    #[inline]
    fn look_for_race(&mut self, run: &Run, request: Request, is_unchanged: impl Fn(u32) -> bool) {
        let user = self.user(Use::of(request.transfer), request.size);
        // Finding the rival takes long.
        let is_wanted = !self.current.has_reported;
        if let Some(rival) = self.shadow.races.add(user, run, is_wanted, is_unchanged) {
            let item = usize::from(rival.user.wave) * self.current.wave_size as usize + rival.lane;
            let site = Site {
                pc: rival.user.pc,
                ..self.shadow.site.of_lane(item)
            };
            self.report(Defect::LdsRace {
                offset: rival.offset,
                earlier: (site, rival.user.kind.touch()),
                later: (self.current.site.of_lane(run.lane), user.kind.touch()),
            });
        }
    }

    /// An access to one region of GPU memory has been made.
    pub fn after_global(&mut self, bytes: Accessed, request: Request) {
        if self.current.scratch.contains(&bytes.first())
            && bytes.is_within(self.current.scratch.clone())
        {
            return self.follow_in_scratch(bytes, request);
        }
        let meets_unwritten = (self.inspector).touched(bytes, request.touch(), &self.current.site);
        match request.transfer {
            _ if !meets_unwritten && !self.shadow.flow.is_sending() => {}
            Transfer::Load => self.receive_global(bytes, request),
            Transfer::Store => self.send_global(bytes, request),
            Transfer::Atomic(update) => lanes_of(bytes.lanes)
                .for_each(|lane| self.update_global(lane, bytes, request, update.kind)),
        }
    }
}

fn is_aligned(address: u64, size: u32) -> bool {
    address.is_multiple_of(size.next_power_of_two().into())
}
