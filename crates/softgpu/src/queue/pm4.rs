//! PM4, the packets of the graphics driver, which a vendor AQL packet can point to.

use super::Context;
use super::error::{Code, Error};
use crate::memory::View;

const NOP: u32 = 0x10;
pub const ACQUIRE_MEM: u32 = 0x58;

/// Runs the PM4 that the runtime sends once it has loaded code: a cache invalidation.
pub fn run(context: &Context, view: &View<'_>, address: u64, words: u64) -> Result<(), Error> {
    let mut word = 0;
    while word < words {
        let header = view.load32(address.wrapping_add(word * 4))?;
        match (header >> 30, header >> 8 & 0xff) {
            (3, NOP) => {}
            (3, ACQUIRE_MEM) => {
                context.gpu.invalidate_code();
                if let Some(strict) = &context.machine.strict {
                    let mut caches = strict.caches();
                    caches.release(view, context.gpu.index)?;
                    caches.acquire(context.gpu.index);
                }
            }
            _ => {
                return Err(Error::Queue(
                    Code::BadVendorPacket,
                    format!("unknown PM4 packet {header:#010x}"),
                ));
            }
        }
        word += u64::from(header >> 16 & 0x3fff) + 2;
    }
    Ok(())
}
