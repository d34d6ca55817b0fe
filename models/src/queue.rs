//! The rings of `src/queue`.

#[path = "../../src/queue/kernarg_ring.rs"]
pub mod kernarg_ring;
#[path = "../../src/queue/packet.rs"]
pub mod packet;
#[path = "../../src/queue/packet_ring.rs"]
pub mod packet_ring;
#[path = "../../src/queue/progress.rs"]
pub mod progress;

use crate::{Allocation, Result};

pub struct Gpu;

impl Gpu {
    fn allocate_kernargs(&self, len: usize) -> Result<Allocation> {
        Ok(Allocation(vec![0; len / size_of::<u128>()]))
    }

    fn kernarg_line(&self) -> usize {
        align_of::<u128>()
    }
}
