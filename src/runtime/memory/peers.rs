//! Which GPUs' kernels may use one another's ordinary memory.

use hsa_rs::Link;

use super::{Origin, map};
use crate::runtime::{Device, Result, Runtime, bail};

/// Whether `device` could enable access to the memory of `owner`.
pub fn are_possible(device: &Device, owner: &Device) -> bool {
    device != owner && device.can_reach(owner)
}

fn check_pair(device: &Device, owner: &Device) -> Result<()> {
    if !are_possible(device, owner) {
        let (device, owner) = (device.index(), owner.index());
        bail!(
            hipErrorInvalidDevice,
            "device {device} cannot be a peer of device {owner}"
        );
    }
    Ok(())
}

/// Opens to `device` all that `hipMalloc` has given on `owner`, and all that it will.
pub fn enable(device: &'static Device, owner: &Device) -> Result<()> {
    check_pair(device, owner)?;
    let mut peers = owner.peers.write();
    if peers.contains(&device) {
        bail!(
            hipErrorPeerAccessAlreadyEnabled,
            "access to device {} is enabled already",
            owner.index()
        );
    }
    let blocks = map::select(|block| {
        matches!(block.origin, Origin::Device | Origin::Heap) && block.device == owner
    });
    for backing in blocks.iter().filter_map(map::backing) {
        backing.open_to(device)?;
    }
    peers.push(device);
    Ok(())
}

/// Concerns later allocations only: work in flight and graphs may rely on those that are open.
pub fn disable(device: &'static Device, owner: &Device) -> Result<()> {
    check_pair(device, owner)?;
    let mut peers = owner.peers.write();
    let Some(place) = peers.iter().position(|&peer| peer == device) else {
        bail!(
            hipErrorPeerAccessNotEnabled,
            "access to device {} is not enabled",
            owner.index()
        );
    };
    peers.remove(place);
    Ok(())
}

/// Disables the access that `device` has to others, and that others have to it.
pub(in crate::runtime) fn disable_all(runtime: &Runtime, device: &Device) {
    for owner in &runtime.devices {
        let mut peers = owner.peers.write();
        peers.retain(|&peer| peer != device && owner != device);
    }
}

/// The link from `device` to the memory of `owner`, if there is one.
pub fn link(device: &Device, owner: &Device) -> Result<Option<Link>> {
    let links = owner.pools.device.links_from(device.gpu.agent())?;
    Ok(links.into_iter().reduce(Link::followed_by))
}
