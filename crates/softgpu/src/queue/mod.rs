//! User-mode queues, and the command processor: one thread that serves those of every GPU.
//!
//! Each poll of a queue does a bounded amount of work, so no queue can hold up another.

mod aql;
mod blit;
mod doorbell;
mod error;
mod pacer;
mod packet;
mod pm4;
mod sdma;
mod signal;
mod transfer;
pub mod watch;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};

use rosehip_isa::{Access, Fault};

use self::aql::{Aql, StrictAql};
use self::doorbell::Doorbell;
use self::pacer::Pacer;
use self::sdma::{Lookout, Sdma};
use crate::compute::{Pool, Workgroups};
use crate::machine::{Gpu, Machine};
use crate::memory::{Probes, View};
use crate::os::{self, Errno, Unpoisoned};
use crate::strict::Strict;

/// The most packets that one poll takes from a queue.
const BATCH: usize = 256;

/// Which packets a queue carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Aql,
    Sdma,
}

/// Where a queue is in GPU memory.
#[derive(Clone, Copy, Debug)]
pub struct Ring {
    pub base: u64,
    /// A power of two.
    pub bytes: u64,
    pub read_pointer: u64,
    pub write_pointer: u64,
    /// Where preempted waves would be saved, or 0. Its header says where errors go.
    pub save_area: u64,
}

impl Ring {
    fn at(&self, position: u64) -> u64 {
        self.base + (position & (self.bytes - 1))
    }
}

/// What a poll found, least urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    /// Nothing, or a packet that must wait.
    Idle,
    /// A kernel that only sleeps, or a packet that strict mode delays.
    Dozing,
    /// Packets that took no work and signalled nobody.
    Streaming,
    Busy,
}

/// The GPU that a queue belongs to.
#[derive(Clone, Copy)]
struct Context {
    machine: &'static Machine,
    gpu: &'static Gpu,
}

impl Context {
    fn view<'a>(&self, probes: &'a Probes) -> View<'a> {
        self.machine.memory.view(self.gpu.index, probes)
    }

    fn fault(&self, view: &View<'_>, fault: Fault) -> Activity {
        self.machine.fault(self.gpu, view, fault);
        Activity::Idle
    }
}

/// What the command processor runs kernels with.
struct Compute {
    pool: Pool,
    spare: Workgroups,
}

impl Compute {
    fn new(threads: Option<NonZeroUsize>) -> Self {
        Self {
            pool: Pool::new(threads),
            spare: Workgroups::default(),
        }
    }
}

enum Engine {
    Aql(Aql),
    StrictAql(Box<StrictAql>),
    Sdma(Sdma),
    Destroyed,
}

struct Queue {
    context: Context,
    doorbell: Doorbell,
    /// While this is false the processor leaves `engine` alone, so others can get its lock.
    active: AtomicBool,
    engine: Mutex<Engine>,
}

impl Queue {
    fn poll(&self, compute: &mut Compute) -> Activity {
        let runs = || self.active.load(Ordering::Relaxed) && !self.context.gpu.is_halted();
        if !runs() {
            return Activity::Idle;
        }
        match &mut *self.engine.lock().unpoisoned() {
            // Suspended since the check above, by a call that may have returned already.
            _ if !runs() => Activity::Idle,
            Engine::Aql(aql) => aql.poll(&self.context, compute, self.doorbell.take().is_some()),
            Engine::StrictAql(aql) => aql.poll(&self.context, compute, self.doorbell.take()),
            Engine::Sdma(sdma) => sdma.poll(&self.context, self.doorbell.take()),
            Engine::Destroyed => Activity::Idle,
        }
    }
}

#[derive(Default)]
struct Registry {
    by_id: BTreeMap<u32, Arc<Queue>>,
    /// Started with the first queue. It runs until the process ends.
    processor: Option<Thread>,
}

/// The queues of the process.
pub struct Queues {
    machine: &'static Machine,
    threads: Option<NonZeroUsize>,
    registry: Mutex<Registry>,
    /// The id of each GPU's cooperative queue.
    cooperative: Mutex<Vec<Option<u32>>>,
    /// Tells the processor to read the registry again.
    changed: AtomicBool,
}

impl Queues {
    pub fn new(machine: &'static Machine, threads: Option<NonZeroUsize>) -> Self {
        Self {
            machine,
            threads,
            registry: Mutex::default(),
            cooperative: Mutex::new(vec![None; machine.gpus.len()]),
            changed: AtomicBool::new(false),
        }
    }

    /// Returns the new queue's id, and its doorbell's offset in the device file.
    pub fn create(
        &'static self,
        gpu: &'static Gpu,
        kind: Kind,
        ring: Ring,
    ) -> Result<(u32, u64), Errno> {
        let context = Context {
            machine: self.machine,
            gpu,
        };
        let read = first_position(&context, &ring)?;
        let engine = match (kind, &self.machine.strict) {
            (Kind::Aql, None) => Engine::Aql(Aql::new(ring, read)),
            (Kind::Aql, Some(strict)) => {
                Engine::StrictAql(Box::new(StrictAql::new(strict, Aql::new(ring, read))))
            }
            (Kind::Sdma, strict) => {
                let mut sdma = Sdma::new(ring, read);
                sdma.lookout = strict.as_ref().map(|strict| Lookout::new(strict, read));
                Engine::Sdma(sdma)
            }
        };
        let mut registry = self.registry.lock().unpoisoned();
        let processor = match &registry.processor {
            Some(processor) => processor.clone(),
            None => registry
                .processor
                .insert(os::spawn("queues", || self.process())?)
                .clone(),
        };
        let first_id = gpu.index as u32 * doorbell::COUNT;
        let number =
            (0..doorbell::COUNT).find(|number| !registry.by_id.contains_key(&(first_id + number)));
        let number = number.ok_or(Errno::NO_MEMORY)?;
        let doorbell = Doorbell::new(self.machine.memory.doorbells(gpu.index), number)?;
        let offset = doorbell.file_offset();
        let queue = Queue {
            context,
            doorbell,
            active: AtomicBool::new(true),
            engine: Mutex::new(engine),
        };
        registry.by_id.insert(first_id + number, Arc::new(queue));
        self.changed.store(true, Ordering::Relaxed);
        drop(registry);
        processor.unpark();
        Ok((first_id + number, offset))
    }

    /// Abandons the queue's work. Its ring is not touched once this returns.
    pub fn destroy(&self, id: u32) -> Result<(), Errno> {
        let queue = self.get(id)?;
        queue.active.store(false, Ordering::Relaxed);
        *queue.engine.lock().unpoisoned() = Engine::Destroyed;
        self.cooperative.lock().unpoisoned()[queue.context.gpu.index].take_if(|owner| *owner == id);
        // Only now may another queue have its doorbell.
        let mut registry = self.registry.lock().unpoisoned();
        registry.by_id.remove(&id);
        self.changed.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Suspends or resumes a queue. A suspended one begins no more packets.
    pub fn set_active(&self, id: u32, active: bool) -> Result<(), Errno> {
        let queue = self.get(id)?;
        queue.active.store(active, Ordering::Relaxed);
        if !active {
            drop(queue.engine.lock());
        }
        Ok(())
    }

    /// Makes a compute queue cooperative, or takes that back. Each GPU can have one.
    pub fn set_cooperative(&self, id: u32, is_cooperative: bool) -> Result<(), Errno> {
        let queue = self.get(id)?;
        let mut owners = self.cooperative.lock().unpoisoned();
        let owner = &mut owners[queue.context.gpu.index];
        match (*owner, is_cooperative) {
            (Some(_), true) => return Err(Errno::BUSY),
            (owner, false) if owner != Some(id) => return Err(Errno::INVALID),
            _ => {}
        }
        let was_active = queue.active.swap(false, Ordering::Relaxed);
        let mut engine = queue.engine.lock().unpoisoned();
        queue.active.store(was_active, Ordering::Relaxed);
        let aql = match &mut *engine {
            Engine::Aql(aql) => aql,
            Engine::StrictAql(strict) => strict.engine(),
            Engine::Sdma(_) | Engine::Destroyed => return Err(Errno::INVALID),
        };
        aql.gws = is_cooperative.then(Arc::default);
        *owner = is_cooperative.then_some(id);
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.registry.lock().unpoisoned().by_id.len()
    }

    /// Succeeds if the queue exists.
    pub fn check(&self, id: u32) -> Result<(), Errno> {
        self.get(id).map(drop)
    }

    fn get(&self, id: u32) -> Result<Arc<Queue>, Errno> {
        let registry = self.registry.lock().unpoisoned();
        registry.by_id.get(&id).cloned().ok_or(Errno::INVALID)
    }

    fn process(&self) {
        let mut compute = Compute::new(self.threads);
        let mut pacer = Pacer::new();
        let mut queues = Vec::new();
        let mut order = self.machine.strict.as_ref().map(Strict::order);
        loop {
            if self.changed.load(Ordering::Relaxed) {
                let registry = self.registry.lock().unpoisoned();
                self.changed.store(false, Ordering::Relaxed);
                queues = registry.by_id.values().cloned().collect();
                // New work is likely to follow.
                pacer.pause(Activity::Busy);
            }
            if let Some(order) = &mut order {
                order.shuffle(&mut queues);
            }
            match queues.iter().map(|queue| queue.poll(&mut compute)).max() {
                Some(activity) => pacer.pause(activity),
                None => thread::park(),
            }
        }
    }
}

/// Checks a new queue's ring, and returns its read position.
fn first_position(context: &Context, ring: &Ring) -> Result<u64, Errno> {
    let probes = Probes::default();
    let view = context.view(&probes);
    let shaped = ring.bytes.is_power_of_two() && ring.bytes >= packet::SLOT_BYTES;
    if !shaped
        || !view.allows(ring.base, Access::Read)
        || !view.allows(ring.write_pointer, Access::Read)
    {
        return Err(Errno::INVALID);
    }
    view.load64(ring.read_pointer).map_err(|_| Errno::INVALID)
}

#[cfg(test)]
mod tests;
