//! Access from one device to the memory of another.

use std::ffi::{c_int, c_uint};
use std::mem::MaybeUninit;

use crate::abi::hipDeviceP2PAttr::{self, *};
use crate::abi::{self, hipError_t};
use crate::api::entry::entry;
use crate::api::{check_flags, required};
use crate::runtime::bail;
use crate::runtime::memory::peers;

/// The type of the link between devices that have none.
const NO_LINK: u32 = u32::MAX;

/// Whether `device` can enable access to the memory of `owner`. No device is its own peer.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceCanAccessPeer(
    answer: Option<&mut c_int>,
    device: c_int,
    owner: c_int,
) -> hipError_t {
    entry("hipDeviceCanAccessPeer", (device, owner), |call| {
        let (answer, runtime) = (required(answer)?, call.runtime);
        let can =
            device != owner && peers::are_possible(runtime.device(device)?, runtime.device(owner)?);
        *answer = can.into();
        Ok(())
    })
}

/// Lets the current device's kernels use what `hipMalloc` has given and will give on `owner`.
/// `flags` must be 0.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceEnablePeerAccess(owner: c_int, flags: c_uint) -> hipError_t {
    entry("hipDeviceEnablePeerAccess", (owner, flags), |call| {
        check_flags(flags, 0)?;
        peers::enable(call.device(), call.runtime.device(owner)?)
    })
}

/// Undoes `hipDeviceEnablePeerAccess` for later allocations.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceDisablePeerAccess(owner: c_int) -> hipError_t {
    entry("hipDeviceDisablePeerAccess", owner, |call| {
        peers::disable(call.device(), call.runtime.device(owner)?)
    })
}

/// One property of the link from `device` to the memory of `owner`.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetP2PAttribute(
    value: Option<&mut c_int>,
    attribute: MaybeUninit<hipDeviceP2PAttr>,
    device: c_int,
    owner: c_int,
) -> hipError_t {
    let number = abi::raw(attribute);
    entry(
        "hipDeviceGetP2PAttribute",
        (number, device, owner),
        |call| {
            let value = required(value)?;
            let (device, owner) = (call.runtime.device(device)?, call.runtime.device(owner)?);
            if device == owner {
                bail!(hipErrorInvalidDevice, "a device has no link to itself");
            }
            let (link, can) = (
                peers::link(device, owner)?,
                peers::are_possible(device, owner),
            );
            *value = match hipDeviceP2PAttr::from_repr(number) {
                Some(hipDevP2PAttrPerformanceRank) => {
                    link.map_or(NO_LINK, |link| link.kind) as c_int
                }
                Some(hipDevP2PAttrAccessSupported) => can.into(),
                Some(hipDevP2PAttrNativeAtomicSupported) => {
                    link.is_some_and(|link| link.has_atomics).into()
                }
                Some(hipDevP2PAttrHipArrayAccessSupported) => {
                    (can && device.properties.target == owner.properties.target).into()
                }
                None => bail!(hipErrorInvalidValue, "links have no attribute {number}"),
            };
            Ok(())
        },
    )
}

/// The type of the link between two devices, as ROCr numbers them, and how many links of that type
/// it is long.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipExtGetLinkTypeAndHopCount(
    device: c_int,
    owner: c_int,
    kind: Option<&mut u32>,
    hops: Option<&mut u32>,
) -> hipError_t {
    entry("hipExtGetLinkTypeAndHopCount", (device, owner), |call| {
        let (kind, hops) = (required(kind)?, required(hops)?);
        if device == owner || device < 0 || owner < 0 {
            bail!(hipErrorInvalidValue, "these are not two devices");
        }
        let link = peers::link(call.runtime.device(device)?, call.runtime.device(owner)?)?;
        (*kind, *hops) = link.map_or((NO_LINK, 0), |link| (link.kind, link.hops()));
        Ok(())
    })
}
