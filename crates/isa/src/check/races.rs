//! The bytes of LDS that each wave has used since the last barrier.

use super::runs::{Accessed, Run, lines_of};
use crate::Touch;
use crate::lanes::lanes_of;
use crate::memory::Transfer;
use crate::ops::atomic::AtomicKind;

/// The kinds of access that race differently.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Load,
    Store,
    Atomic,
    /// An exchange, with or without a comparison. Other waves poll for it, or start their own with a
    /// load, and an atomic load of LDS is a plain one. So it does not race with loads.
    Swap,
}

impl Use {
    pub fn of(transfer: Transfer) -> Self {
        match transfer {
            Transfer::Load => Self::Load,
            Transfer::Store => Self::Store,
            Transfer::Atomic(update) if update.kind != AtomicKind::Arithmetic => Self::Swap,
            Transfer::Atomic(_) => Self::Atomic,
        }
    }

    pub fn touch(self) -> Touch {
        match self {
            Self::Load => Touch::Load,
            Self::Store => Touch::Store,
            Self::Atomic | Self::Swap => Touch::Atomic,
        }
    }

    #[inline(always)]
    fn rivals(self) -> &'static [Self] {
        match self {
            Self::Load => &[Self::Store, Self::Atomic],
            Self::Store => &[Self::Load, Self::Store, Self::Atomic, Self::Swap],
            Self::Atomic => &[Self::Load, Self::Store],
            Self::Swap => &[Self::Store],
        }
    }
}

/// For each [`Use`], a bit for each byte of a line of 64.
type Masks = [u64; 4];

#[derive(Clone, Copy, Default)]
struct Line {
    by_any: Masks,
    by_several: Masks,
}

/// One instruction of one wave.
#[derive(Clone, Copy)]
pub struct User {
    pub pc: u64,
    pub wave: u8,
    pub kind: Use,
    /// Bytes for each lane.
    pub size: u8,
}

/// Some bytes of a line that were new to their user.
struct Entry {
    user: User,
    bytes: u64,
    line: u16,
    /// The first lane and the first offset of their run.
    lane: u8,
    start: u32,
}

/// The other party to a race.
pub struct Rival {
    pub user: User,
    pub lane: usize,
    pub offset: u32,
}

/// A wave's latest load, unless it has used LDS otherwise since.
#[derive(Clone, Copy, Default)]
struct Watch {
    pc: u64,
    offset: u64,
    /// How often it has made that load in a row.
    times: u32,
}

/// A wave that loads the same bytes so often with one instruction is waiting for them to change.
const LEAST_POLLS: u32 = 8;

#[derive(Default)]
pub struct Races {
    /// For each wave.
    watches: Vec<Watch>,
    lines: Vec<Line>,
    /// Each wave's own part in each line, wave by wave.
    own: Vec<Masks>,
    /// All that is set in those.
    log: Vec<Entry>,
}

impl Races {
    pub fn reset(&mut self, lds_bytes: u32, waves: usize) {
        self.pass_barrier();
        let lines = lds_bytes.div_ceil(64) as usize;
        self.watches.resize(waves, Watch::default());
        self.lines.resize(lines, Line::default());
        self.own.resize(lines * waves, Masks::default());
    }

    pub fn pass_barrier(&mut self) {
        self.watches.fill(Watch::default());
        if self.log.len() > self.own.len() / 4 {
            self.log.clear();
            self.lines.fill(Line::default());
            self.own.fill(Masks::default());
        }
        for Entry { user, line, .. } in self.log.drain(..) {
            let line = usize::from(line);
            self.lines[line] = Line::default();
            self.own[usize::from(user.wave) * self.lines.len() + line] = Masks::default();
        }
    }

    /// To be called for each instruction, with the offset of its first lane.
    #[inline(always)]
    pub fn begin(&mut self, user: User, offset: u64) {
        let watch = &mut self.watches[usize::from(user.wave)];
        let is_same = (watch.pc, watch.offset) == (user.pc, offset);
        let times = match user.kind {
            Use::Load if is_same => watch.times.saturating_add(1),
            kind => (kind == Use::Load).into(),
        };
        *watch = Watch {
            pc: user.pc,
            offset,
            times,
        };
    }

    /// A wave that sleeps after a load is waiting too.
    pub fn note_sleep(&mut self, wave: usize) {
        let Watch { times, .. } = &mut self.watches[wave];
        *times = times.saturating_mul(LEAST_POLLS);
    }

    /// Whether `user` changes a flag that another wave is waiting for. An atomic load or store of LDS
    /// is a plain one, so only this shows that the two have a protocol.
    pub fn hands_over(&self, user: User, bytes: Accessed) -> bool {
        let is_released = |(wave, watch): (usize, &Watch)| {
            watch.times >= LEAST_POLLS
                && wave != usize::from(user.wave)
                && bytes.runs().any(|run| run.bytes.contains(&watch.offset))
        };
        user.kind != Use::Load && self.watches.iter().enumerate().any(is_released)
    }

    /// Notes a run inside LDS, up to the first line in which it may race, and tells whether there
    /// was no such line.
    #[inline(always)]
    pub fn add_unless_contested(&mut self, user: User, run: &Run) -> bool {
        for (line, bytes) in lines_of(run.bytes.clone()) {
            if self.contested(user, line) & bytes != 0 {
                return false;
            }
            self.note(user, run, line, bytes);
        }
        true
    }

    /// Notes a run inside LDS, and gives an access that it races with if one `is_wanted`. A store
    /// does not race where it repeats an earlier one, which `is_unchanged` tells by the byte's offset.
    pub fn add(
        &mut self,
        user: User,
        run: &Run,
        is_wanted: bool,
        is_unchanged: impl Fn(u32) -> bool,
    ) -> Option<Rival> {
        let mut rival = None;
        for (line, bytes) in lines_of(run.bytes.clone()) {
            let offset = |bit: usize| (64 * line + bit) as u32;
            let stored = self.lines[line].by_any[Use::Store as usize];
            let repeats = |bit: usize| {
                user.kind == Use::Store && stored >> bit & 1 != 0 && is_unchanged(offset(bit))
            };
            let mut contested = lanes_of(self.contested(user, line) & bytes);
            if is_wanted && let Some(bit) = contested.find(|&bit| !repeats(bit)) {
                rival = rival.or_else(|| self.rival(user, offset(bit)));
            }
            self.note(user, run, line, bytes);
        }
        rival
    }

    #[inline(always)]
    fn own_index(&self, user: User, line: usize) -> usize {
        usize::from(user.wave) * self.lines.len() + line
    }

    /// The bytes of a line that other waves have used in a way that races with `user`'s.
    #[inline(always)]
    fn contested(&self, user: User, line: usize) -> u64 {
        let (Line { by_any, by_several }, own) =
            (&self.lines[line], &self.own[self.own_index(user, line)]);
        let by_others = |kind: Use| match kind as usize {
            // If the wave has stored there too, the stores have raced or were equal.
            index if kind == Use::Store && user.kind != Use::Store => by_any[index] & !own[index],
            index => by_several[index] | by_any[index] & !own[index],
        };
        let rivals = user.kind.rivals().iter();
        rivals.fold(0, |bytes, &kind| bytes | by_others(kind))
    }

    #[inline(always)]
    fn note(&mut self, user: User, run: &Run, line: usize, bytes: u64) {
        let (index, kind) = (self.own_index(user, line), user.kind as usize);
        let own = &mut self.own[index][kind];
        let new = bytes & !*own;
        if new == 0 {
            return;
        }
        *own |= new;
        let Line { by_any, by_several } = &mut self.lines[line];
        by_several[kind] |= by_any[kind] & new;
        by_any[kind] |= new;
        self.log.push(Entry {
            user,
            bytes: new,
            line: line as u16,
            lane: run.lane as u8,
            start: run.bytes.start as u32,
        });
    }

    #[cold]
    fn rival(&self, user: User, offset: u32) -> Option<Rival> {
        let entry = self.log.iter().rfind(|entry| {
            u32::from(entry.line) == offset / 64
                && entry.bytes >> (offset % 64) & 1 != 0
                && entry.user.wave != user.wave
                && user.kind.rivals().contains(&entry.user.kind)
        })?;
        let further = (offset - entry.start) / u32::from(entry.user.size);
        Some(Rival {
            user: entry.user,
            lane: usize::from(entry.lane) + further as usize,
            offset,
        })
    }
}
