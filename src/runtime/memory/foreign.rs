//! Addresses that are not what the program got from HIP: memory that it got from ROCr directly, and
//! the device's view of a registered range.

use hsa_rs::PointerKind;

use super::{Block, Origin, Outline, find, host, is_spare, outlines};
use crate::runtime::Runtime;

/// Tells the runtime's own allocations, of which the map has only the parts in use, from those
/// of others.
pub(super) const OWN_MARK: usize = usize::from_be_bytes(*b"rosehip\0");

#[cold]
fn find_in_rocr(address: usize) -> Option<Block> {
    let runtime = Runtime::if_started().filter(|runtime| runtime.rocr_knows_freed_memory)?;
    let info = hsa_rs::pointer_info(address)?;
    let is_foreign = matches!(info.kind, PointerKind::Allocated | PointerKind::Imported)
        && address.wrapping_sub(info.base) < info.len
        && info.mark != OWN_MARK
        && find(info.base).is_none()
        && !is_spare(address);
    if !is_foreign {
        return None;
    }
    let (origin, device) = match runtime.device_of(info.owner) {
        Some(device) => (Origin::Foreign, device),
        None if runtime.cpus.contains(&info.owner) => (Origin::Pinned, &runtime.devices[0]),
        None => return None,
    };
    Some(Block {
        id: 0,
        ..Block::new(origin, device, info.base, info.len)
    })
}

/// As [`find`], for copies and fills: it also finds device memory that came from ROCr directly. Host
/// memory from there counts as pageable, since GPUs may not have been given access to it.
#[inline]
pub fn identify(address: usize) -> Option<Block> {
    find(address).or_else(|| find_in_rocr(address).filter(Block::is_on_device))
}

/// The allocation that a question about `address` concerns, and the offset in it.
#[inline]
pub fn describe(address: usize) -> Option<(Block, usize)> {
    let block = find(address).or_else(|| find_in_rocr(address))?;
    let offset = address - block.base;
    match block.origin {
        Origin::Alias => Some((host::behind_alias(&block)?, offset)),
        _ => Some((block, offset)),
    }
}

/// As [`describe`], and faster, for a question that needs no more.
#[inline(always)]
pub fn outline(address: usize) -> Option<(Outline, usize)> {
    match outlines::find(address) {
        Some(outline) => Some((outline, address - outline.base)),
        None => describe(address).map(|(block, offset)| (block.outline(), offset)),
    }
}
