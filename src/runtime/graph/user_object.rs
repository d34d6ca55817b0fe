//! Resources of the program that graphs keep alive.

use std::sync::{Arc, OnceLock, Weak};

use super::Graph;
use crate::abi::hipError_t;
use crate::lock::{Mutex, rank};
use crate::runtime::handle::{Kind, Object, Table};
use crate::runtime::{HostCall, Result};

/// Its destructor runs when the last holder lets go, on that holder's thread.
struct Life {
    handle: OnceLock<u64>,
    destructor: HostCall,
}

impl Drop for Life {
    fn drop(&mut self) {
        if let Some(&handle) = self.handle.get() {
            let _ = UserObject::table().remove(handle);
            self.destructor.call(hipError_t::hipSuccess);
        }
    }
}

/// The objects that one holder has, each with its count of references.
#[derive(Clone, Default)]
pub(super) struct References(Vec<(Arc<Life>, u64)>);

impl References {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn append(&mut self, other: Self) {
        other
            .0
            .into_iter()
            .for_each(|(life, count)| self.add(life, count));
    }

    fn position(&self, life: &Arc<Life>) -> Option<usize> {
        self.0.iter().position(|(held, _)| Arc::ptr_eq(held, life))
    }

    fn add(&mut self, life: Arc<Life>, count: u64) {
        match self.position(&life) {
            Some(index) => self.0[index].1 = self.0[index].1.saturating_add(count),
            None => self.0.push((life, count)),
        }
    }

    fn count(&self, life: &Arc<Life>) -> u64 {
        self.position(life).map_or(0, |index| self.0[index].1)
    }

    /// Does nothing if it has fewer. The caller holds `life`, so no destructor runs in here.
    fn take(&mut self, life: &Arc<Life>, count: u64) {
        match self.position(life).map(|index| (index, self.0[index].1)) {
            Some((index, held)) if held == count => drop(self.0.remove(index)),
            Some((index, held)) if held > count => self.0[index].1 -= count,
            _ => tracing::warn!(
                "a user object keeps its references: {count} are more than their holder has"
            ),
        }
    }
}

pub struct UserObject {
    life: Weak<Life>,
    /// The program's own references.
    program: Mutex<References, rank::UserObject>,
}

impl Object for UserObject {
    const KIND: Kind = Kind::UserObject;
    const NAME: &str = "user object";

    fn table() -> &'static Table<Self> {
        static TABLE: Table<UserObject> = Table::new();
        &TABLE
    }

    fn stale_code() -> hipError_t {
        hipError_t::hipErrorInvalidValue
    }
}

impl UserObject {
    pub fn create(destructor: HostCall, count: u64) -> Result<u64> {
        let life = Arc::new(Life {
            handle: OnceLock::new(),
            destructor,
        });
        let program = Mutex::new(References(vec![(Arc::clone(&life), count)]));
        let handle = Self::table().insert(Arc::new(Self {
            life: Arc::downgrade(&life),
            program,
        }))?;
        Ok(*life.handle.get_or_init(|| handle))
    }

    /// Has `change` take the program's references, unless the object has been destroyed. Programs
    /// count on that being no error.
    fn with(handle: u64, change: impl FnOnce(&Arc<Life>, &mut References)) -> Result<()> {
        let object = match Self::get(handle) {
            Err(_) if Self::is_kind_of(handle) => None,
            found => Some(found?),
        };
        match object.and_then(|object| Some((object.life.upgrade()?, object))) {
            Some((life, object)) => {
                let mut program = object.program.lock();
                change(&life, &mut program);
            }
            None => tracing::warn!("user object {handle:#x} has been destroyed"),
        }
        Ok(())
    }

    pub fn retain(handle: u64, count: u64) -> Result<()> {
        Self::with(handle, |life, program| program.add(Arc::clone(life), count))
    }

    pub fn release(handle: u64, count: u64) -> Result<()> {
        Self::with(handle, |life, program| program.take(life, count))
    }

    /// Gives `graph` references: new ones, or with `moves` as many of the program's as it has.
    pub fn retain_in(handle: u64, graph: &Graph, count: u64, moves: bool) -> Result<()> {
        Self::with(handle, |life, program| {
            let count = if moves {
                count.min(program.count(life))
            } else {
                count
            };
            if count == 0 {
                return;
            } else if moves {
                program.take(life, count);
            }
            graph
                .contents
                .lock()
                .plan
                .objects
                .add(Arc::clone(life), count);
        })
    }

    pub fn release_in(handle: u64, graph: &Graph, count: u64) -> Result<()> {
        Self::with(handle, |life, _| {
            graph.contents.lock().plan.objects.take(life, count)
        })
    }
}
