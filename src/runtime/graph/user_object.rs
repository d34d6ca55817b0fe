//! Resources of the program that graphs keep alive.

use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use super::Graph;
use crate::abi::hipError_t;
use crate::runtime::handle::{Kind, Object, Table};
use crate::runtime::{HostCall, Result, bail, error};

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

    /// The caller holds `life`, so no destructor runs in here.
    fn take(&mut self, life: &Arc<Life>, count: u64) -> Result<()> {
        match self.position(life).map(|index| (index, self.0[index].1)) {
            Some((index, held)) if held == count => drop(self.0.remove(index)),
            Some((index, held)) if held > count => self.0[index].1 -= count,
            _ => bail!(
                hipErrorInvalidValue,
                "fewer than {count} references to the object are held"
            ),
        }
        Ok(())
    }
}

pub struct UserObject {
    life: Weak<Life>,
    /// The program's own references.
    program: Mutex<References>,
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

    fn life(&self) -> Result<Arc<Life>> {
        self.life
            .upgrade()
            .ok_or_else(|| error!(hipErrorInvalidValue, "the object has been destroyed"))
    }

    pub fn retain(&self, count: u64) -> Result<()> {
        let life = self.life()?;
        self.program.lock().add(life, count);
        Ok(())
    }

    pub fn release(&self, count: u64) -> Result<()> {
        let life = self.life()?;
        let mut program = self.program.lock();
        program.take(&life, count)
    }

    /// Gives `graph` references: new ones, or with `moves` the program's.
    pub fn retain_in(&self, graph: &Graph, count: u64, moves: bool) -> Result<()> {
        let life = self.life()?;
        if moves {
            self.program.lock().take(&life, count)?;
        }
        graph.contents.lock().objects.add(life, count);
        Ok(())
    }

    /// Does nothing to a graph that has no reference.
    pub fn release_in(&self, graph: &Graph, count: u64) -> Result<()> {
        let life = self.life()?;
        let objects = &mut graph.contents.lock().objects;
        if objects.position(&life).is_some() {
            objects.take(&life, count)
        } else {
            Ok(())
        }
    }
}
