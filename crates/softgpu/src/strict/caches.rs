//! The fence audit: what each GPU's L2 cache may hold.
//!
//! A kernel's accesses leave lines there and its stores leave dirty bytes, unless the memory is
//! coherent. Nothing is evicted. Only a system-scope acquire drops the lines, and only a
//! system-scope release writes the bytes back.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::byte_set::ByteSet;
use super::host_pages::HostPages;
use super::trace::{Footprint, Stale, Trace};
use super::{Name, Rule, Verdict};
use crate::memory::{Caching, View};

/// The size of a cache line.
const LINE: u64 = 128;

/// Somebody whose accesses do not go through another GPU's cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outsider {
    Host,
    CopyEngine,
    Gpu(usize),
}

impl fmt::Display for Outsider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("the host"),
            Self::CopyEngine => f.write_str("a copy engine"),
            Self::Gpu(index) => write!(f, "GPU {index}"),
        }
    }
}

#[derive(Default)]
struct Cache {
    /// Whole lines.
    held: ByteSet,
    dirty: ByteSet,
    stale: Stale,
    /// The contents of lines of kernel arguments, which are cached whatever their memory.
    kernargs: BTreeMap<u64, [u8; LINE as usize]>,
    host_pages: HostPages,
}

impl Cache {
    /// Checks accesses that go past this cache, which is `gpu`'s.
    fn bypass(
        &mut self,
        gpu: usize,
        by: Outsider,
        name: Name<'_>,
        read: &ByteSet,
        written: &ByteSet,
    ) -> Verdict {
        for (verb, bytes) in [("reads", read), ("overwrites", written)] {
            if let Some(address) = self.dirty.common(bytes).first() {
                return Rule::WriteBack.broken(format!(
                    "{} {verb} {address:#x}, which a kernel on GPU {gpu} wrote, with no \
                     system-scope release in between",
                    name()
                ));
            }
        }
        let outdated = self.held.common(written);
        match self.stale.iter_mut().find(|(writer, _)| *writer == by) {
            Some((_, stale)) => stale.add(outdated),
            None => self.stale.push((by, outdated)),
        }
        Ok(())
    }

    /// Finds what the host has written, and puts withheld bytes back.
    fn catch_up(&mut self, gpu: usize, view: &View<'_>) -> Verdict {
        let (written, host) = (self.host_pages.take_changes(view), Outsider::Host);
        self.host_pages.restore(view);
        self.bypass(
            gpu,
            host,
            &|| host.to_string(),
            &ByteSet::default(),
            &written,
        )
    }
}

/// The caches of all GPUs.
pub struct Caches {
    gpus: Vec<Cache>,
    /// Each [`Trace`] holds a clone until it is taken.
    running: Arc<()>,
}

impl Caches {
    pub fn new(gpus: usize) -> Self {
        Self {
            gpus: (0..gpus).map(|_| Cache::default()).collect(),
            running: Arc::default(),
        }
    }

    /// While a kernel runs, a change to memory may be its own.
    fn is_quiet(&self) -> bool {
        Arc::strong_count(&self.running) == 1
    }

    /// Comes before any use of memory by the device.
    fn restore(&mut self, view: &View<'_>) -> Verdict {
        let caches = self.gpus.iter_mut().enumerate();
        caches
            .filter(|(_, cache)| cache.host_pages.is_withholding())
            .try_for_each(|(gpu, cache)| cache.catch_up(gpu, &view.of_gpu(gpu)))
    }

    /// A system-scope acquire.
    pub fn acquire(&mut self, gpu: usize) {
        let Cache {
            held,
            dirty,
            stale,
            kernargs,
            host_pages,
        } = &mut self.gpus[gpu];
        *held = ByteSet::default();
        stale.clear();
        kernargs.clear();
        host_pages.retain(|page| dirty.overlaps(&page));
    }

    /// A system-scope release.
    pub fn release(&mut self, view: &View<'_>, gpu: usize) -> Verdict {
        self.restore(view)?;
        self.gpus[gpu].dirty = ByteSet::default();
        Ok(())
    }

    /// The host is about to learn that work has completed, and may read what that wrote.
    pub fn withhold_from_host(&mut self, view: &View<'_>, gpu: usize) {
        if self.is_quiet() {
            let cache = &mut self.gpus[gpu];
            cache.host_pages.withhold(view, &cache.dirty);
        }
    }

    /// Forgets addresses that are put to another use.
    pub fn forget(&mut self, range: &Range<u64>) {
        for cache in &mut self.gpus {
            cache.held.remove(range);
            cache.dirty.remove(range);
            cache
                .stale
                .iter_mut()
                .for_each(|(_, stale)| stale.remove(range));
            cache.kernargs.retain(|line, _| !range.contains(line));
            cache.host_pages.retain(|page| !range.contains(&page.start));
        }
    }

    /// A piece of a copy or a fill, which leaves nothing in the mover's own cache.
    pub fn transfer(
        &mut self,
        view: &View<'_>,
        by: Outsider,
        read: Range<u64>,
        written: Range<u64>,
    ) -> Verdict {
        self.restore(view)?;
        for (gpu, cache) in self.gpus.iter_mut().enumerate() {
            cache
                .host_pages
                .retain(|page| page.end <= written.start || written.end <= page.start);
            let meets = cache.held.overlaps(&written)
                || cache.dirty.overlaps(&written)
                || cache.dirty.overlaps(&read);
            if meets && by != Outsider::Gpu(gpu) {
                let [read, written] = [&read, &written].map(|range| range.clone().into());
                cache.bypass(gpu, by, &|| by.to_string(), &read, &written)?;
            }
        }
        Ok(())
    }

    /// A kernel is about to run, with its arguments in `kernargs`.
    pub fn before_kernel(
        &mut self,
        view: &View<'_>,
        gpu: usize,
        name: Name<'_>,
        kernargs: Range<u64>,
    ) -> Verdict {
        self.restore(view)?;
        if self.is_quiet() {
            self.gpus[gpu].catch_up(gpu, view)?;
        }
        for line in (kernargs.start & !(LINE - 1)..kernargs.end).step_by(LINE as usize) {
            let mut now = [0; LINE as usize];
            // If they are not there, the kernel will fault.
            if kernargs.is_empty() || view.read(line, &mut now).is_err() {
                break;
            }
            let cached = self.gpus[gpu].kernargs.entry(line).or_insert(now);
            let mut bytes = (line..).zip(now.iter().zip(&*cached));
            if let Some((address, _)) = bytes.find(|(at, (a, b))| a != b && kernargs.contains(at)) {
                return Rule::StaleKernargs.broken(format!(
                    "{} has arguments at {address:#x} that were written after an earlier kernel \
                     cached their line, with no system-scope acquire since",
                    name()
                ));
            }
        }
        Ok(())
    }

    /// The trace for a kernel that begins now.
    pub fn trace(&self, gpu: usize, scratch: Range<u64>) -> Trace {
        Trace::new(scratch, &self.gpus[gpu].stale, Arc::clone(&self.running))
    }

    /// A kernel has ended.
    pub fn after_kernel(
        &mut self,
        view: &View<'_>,
        gpu: usize,
        name: Name<'_>,
        footprint: &Footprint,
    ) -> Verdict {
        if let Some((address, writer)) = footprint.stale_load {
            return Rule::StaleRead.broken(format!(
                "{} reads {address:#x}, which {writer} wrote after this GPU cached it, with no \
                 system-scope acquire since",
                name()
            ));
        }
        let [mut touched, mut written] = [footprint.loaded(), footprint.written()];
        for bytes in [&mut touched, &mut written] {
            bytes.retain_pages(|page| view.caching(page) != Caching::Coherent);
        }
        for (peer, cache) in self
            .gpus
            .iter_mut()
            .enumerate()
            .filter(|(peer, _)| *peer != gpu)
        {
            cache.host_pages.retain(|page| !written.overlaps(&page));
            cache.bypass(peer, Outsider::Gpu(gpu), name, &touched, &written)?;
        }
        if footprint.invalidates {
            self.acquire(gpu);
        }
        let cache = &mut self.gpus[gpu];
        cache
            .stale
            .iter_mut()
            .for_each(|(_, stale)| stale.subtract(&written));
        touched.add(written.clone());
        touched.widen(LINE);
        for page in touched
            .pages()
            .filter(|&page| view.caching(page) == Caching::Visible)
        {
            cache.host_pages.watch(view, page);
        }
        cache.held.add(touched);
        cache.dirty.add(written);
        if footprint.writes_back {
            self.release(view, gpu)?;
        }
        Ok(())
    }
}
