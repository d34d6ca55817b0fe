//! The pointer map of `src/runtime/memory`.

#[path = "../../../src/runtime/memory/map.rs"]
pub mod map;
#[path = "../../../src/runtime/memory/outlines.rs"]
pub mod outlines;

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

impl Block {
    pub fn outline(&self) -> outlines::Outline {
        outlines::Outline {
            base: self.base,
            device_base: self.base,
            len: self.len,
            origin: self.origin,
            device: 0,
            flags: 0,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::FromRepr)]
pub enum Origin {
    Device,
    Pooled,
    Registered,
    Alias,
    Mapped,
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
