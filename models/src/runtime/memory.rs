//! The pointer map of `src/runtime/memory`.

#[path = "../../../src/runtime/memory/map.rs"]
pub mod map;

use std::any::Any;
use std::sync::Arc;

use super::Device;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Block {
    pub base: usize,
    pub len: usize,
    pub id: u64,
    pub origin: Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Device,
    Pooled,
    Registered,
}

mod vacated {
    pub fn note(_: std::ops::Range<usize>) {}
}

pub trait Backing: Any + Send + Sync {
    fn users(&self) -> Vec<&'static Device> {
        Vec::new()
    }
}

fn downcast<T: Backing>(backing: Arc<dyn Backing>) -> Option<Arc<T>> {
    (backing as Arc<dyn Any + Send + Sync>).downcast().ok()
}
