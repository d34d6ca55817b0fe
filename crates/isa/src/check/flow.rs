//! Follows the differences between waves and their twins into memory and out of it.
//!
//! LDS and scratch keep any difference. Global memory only knows written bytes from unwritten ones,
//! so a copy of those passes, and any other difference that is stored there is a defect.

use std::ops::Range;

use super::differences::{
    BEYOND, LaneDifferences, MemoryDifferences, UNWRITTEN, all_unwritten, in_places,
    unwritten_places,
};
use super::origins::{Origin, Origins};
use super::{Accessed, Defect, Effect, LaneAccess, Monitor, Run, Space, runs_of};
use crate::lanes::lanes_of;
use crate::memory::{Request, Transfer};
use crate::ops::atomic::AtomicKind;

#[derive(Default)]
pub struct Flow {
    pub lds: MemoryDifferences,
    /// For each wave.
    pub scratch: Vec<MemoryDifferences>,
    /// For each of the current instruction's accesses.
    sent: [LaneDifferences; 2],
    received: [LaneDifferences; 2],
    /// For each wave.
    origins: Vec<Origins>,
    /// For the lanes that have their difference from another.
    latest: Option<Origin>,
    /// Whether the current wave's twin has no more to tell.
    is_settled: bool,
}

impl Flow {
    pub fn reset(&mut self, waves: usize) {
        self.lds.clear();
        self.scratch.clear();
        self.scratch.resize_with(waves, Default::default);
        self.origins.resize_with(waves, Default::default);
        self.origins.iter_mut().for_each(Origins::clear);
        self.latest = None;
    }

    #[inline]
    pub fn is_sending(&self) -> bool {
        self.sent[0].lanes | self.sent[1].lanes != 0
    }
}

impl Monitor<'_> {
    /// Where to put the differences in what the instruction's accesses send to memory.
    pub fn sent(&mut self) -> &mut [LaneDifferences; 2] {
        &mut self.shadow.flow.sent
    }

    /// The differences in what they got from there.
    #[inline]
    pub fn received(&self) -> &[LaneDifferences; 2] {
        &self.shadow.flow.received
    }

    /// Ends the instruction, and tells whether the wave's twin is to be dropped.
    #[inline]
    pub fn leave(&mut self) -> bool {
        let flow = &mut self.shadow.flow;
        for differences in flow.sent.iter_mut().chain(&mut flow.received) {
            differences.lanes = 0;
        }
        std::mem::take(&mut flow.is_settled)
    }

    /// A difference in `lane` has `effect`.
    #[cold]
    pub fn takes_effect(&mut self, lane: usize, effect: Effect) {
        self.shadow.flow.is_settled = true;
        match self.origin(lane) {
            Some(Origin::Unwritten(load)) => self.report(Defect::Unwritten {
                effect,
                site: self.current.site.of_lane(lane),
                load,
            }),
            Some(Origin::Excess(load)) => self.report(Defect::Outside(load)),
            None => {}
        }
    }

    fn origin(&self, lane: usize) -> Option<Origin> {
        let Flow {
            origins, latest, ..
        } = &self.shadow.flow;
        origins[self.current.wave].get(lane).or(*latest)
    }

    fn set_origin(&mut self, lane: usize, origin: Origin) {
        let flow = &mut self.shadow.flow;
        flow.origins[self.current.wave].set(self.current.lane(lane), origin);
        flow.latest = Some(origin);
    }

    /// Only the first `inside` bytes of a lane's load were there.
    pub(super) fn receive_excess(
        &mut self,
        load: LaneAccess,
        lane: usize,
        inside: u32,
        request: Request,
    ) {
        let excess = ((1u32 << request.size) - (1 << inside)) as u16;
        self.shadow.flow.received[request.slot].add(lane, request.at, in_places(BEYOND, excess));
        self.set_origin(lane, Origin::Excess(load));
    }

    pub(super) fn receive_global(&mut self, bytes: Accessed, request: Request) {
        if self.current.is_scalar() || !self.inspector.is_all_unwritten(bytes) {
            return lanes_of(bytes.lanes)
                .for_each(|lane| self.receive_in_lane(lane, bytes.of_lane(lane), request));
        }
        let flow = &mut self.shadow.flow;
        flow.received[request.slot].add_to_all(bytes.lanes, request.at, all_unwritten(bytes.size));
        let at_base = bytes.base..bytes.base.wrapping_add(bytes.size.into());
        let origins = &mut flow.origins[self.current.wave];
        origins.set_all(
            self.current
                .access(0, request.touch(), Space::Global, at_base),
            bytes,
        );
        flow.latest = origins.get(bytes.lanes.ilog2() as usize);
    }

    fn receive_in_lane(&mut self, lane: usize, bytes: Range<u64>, request: Request) {
        let unwritten = self.inspector.unwritten(bytes.clone());
        if unwritten != 0 {
            let difference = in_places(UNWRITTEN, unwritten);
            self.shadow.flow.received[request.slot].add(lane, request.at, difference);
            let load = (self.current).access(lane, request.touch(), Space::Global, bytes);
            self.set_origin(lane, Origin::Unwritten(load));
        }
    }

    pub(super) fn send_global(&mut self, access: Accessed, request: Request) {
        let sent = &self.shadow.flow.sent[request.slot];
        if sent.common_to(access.lanes, request.at, request.size)
            == Some(all_unwritten(access.size))
        {
            return access.runs().for_each(|run| self.hand_on_copy(Some(run)));
        }
        // Neighbouring lanes' bytes are handed on together.
        let mut pending: Option<Run> = None;
        for lane in lanes_of(access.lanes) {
            let difference =
                self.shadow.flow.sent[request.slot].get(lane, request.at, request.size);
            let Some(places) = unwritten_places(difference) else {
                self.takes_effect(lane, Effect::Result);
                continue;
            };
            for bytes in runs_of(access.of_lane(lane).start, places.into()) {
                match &mut pending {
                    Some(run) if run.bytes.end == bytes.start => run.bytes.end = bytes.end,
                    _ => self.hand_on_copy(pending.replace(Run { bytes, lane })),
                }
            }
        }
        self.hand_on_copy(pending);
    }

    fn hand_on_copy(&self, copy: Option<Run>) {
        if let Some(Run { bytes, lane }) = copy
            && let Some(Origin::Unwritten(load) | Origin::Excess(load)) = self.origin(lane)
        {
            (self.inspector).copied_unwritten(bytes, &self.current.site.of_lane(lane), &load);
        }
    }

    pub(super) fn update_global(
        &mut self,
        lane: usize,
        access: Accessed,
        request: Request,
        kind: AtomicKind,
    ) {
        let bytes = access.of_lane(lane);
        let unwritten = self.inspector.unwritten(bytes.clone()).count_ones();
        if kind != AtomicKind::Exchange && (1..request.size).contains(&unwritten) {
            // This is how a part of a word is updated, and the rest keeps its value.
            self.shadow.flow.is_settled = true;
            return;
        }
        if unwritten > 0 {
            self.receive_in_lane(lane, bytes.clone(), request);
            self.inspector.set_written(bytes);
        }
        if kind == AtomicKind::Exchange {
            self.send_global(
                Accessed {
                    lanes: 1 << lane,
                    ..access
                },
                request,
            );
        } else if unwritten > 0 || self.shadow.flow.sent[request.slot].lanes >> lane & 1 != 0 {
            self.takes_effect(lane, Effect::Result);
        }
    }

    #[inline]
    pub(super) fn follow_in_lds(&mut self, lane: usize, bytes: Range<u64>, request: Request) {
        let flow = &mut self.shadow.flow;
        if flow.is_sending() || flow.lds.is_any_in(bytes.clone()) {
            let (sent, received) = (&flow.sent[request.slot], &mut flow.received[request.slot]);
            follow(&mut flow.lds, sent, received, lane, bytes, request);
        }
    }

    pub(super) fn follow_in_scratch(&mut self, bytes: Accessed, request: Request) {
        let (flow, first) = (&mut self.shadow.flow, self.current.scratch.start);
        if !flow.is_sending() && !flow.scratch[self.current.wave].meets(bytes, first) {
            return;
        }
        let (sent, received) = (&flow.sent[request.slot], &mut flow.received[request.slot]);
        for lane in lanes_of(bytes.lanes) {
            let Range { start, end } = bytes.of_lane(lane);
            let memory = &mut flow.scratch[self.current.wave];
            follow(
                memory,
                sent,
                received,
                lane,
                start - first..end - first,
                request,
            );
        }
    }
}

/// Does to the differences in `memory` what a lane's access does to the bytes.
fn follow(
    memory: &mut MemoryDifferences,
    sent: &LaneDifferences,
    received: &mut LaneDifferences,
    lane: usize,
    bytes: Range<u64>,
    request: Request,
) {
    let (old, new) = (
        memory.get(bytes.clone()),
        sent.get(lane, request.at, request.size),
    );
    match request.transfer {
        Transfer::Load => {}
        Transfer::Store => return memory.set(bytes, new),
        Transfer::Atomic(update) if update.kind == AtomicKind::Exchange => memory.set(bytes, new),
        // Not what the twin would have computed, but it differs if that could.
        Transfer::Atomic(_) => memory.set(bytes, old | new),
    }
    received.add(lane, request.at, old);
}
