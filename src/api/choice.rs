//! Choosing a device by its properties, or from a list.

use std::ffi::c_int;

use super::entry::{Call, entry};
use super::properties::current_layout;
use super::{given, list, required};
use crate::abi::{hipDeviceProp_tR0000, hipDeviceProp_tR0600, hipError_t};
use crate::runtime::{Result, bail};

/// The properties that a device can be chosen by, from either layout.
macro_rules! criteria {
    ($all:expr) => {
        criteria!($all;
            major minor totalGlobalMem sharedMemPerBlock maxThreadsPerBlock totalConstMem
            multiProcessorCount maxThreadsPerMultiProcessor memoryClockRate memoryBusWidth
            l2CacheSize regsPerBlock maxSharedMemoryPerMultiProcessor warpSize)
    };
    ($all:expr; $($field:ident)*) => {
        [$($all.$field as i128),*]
    };
}

/// The first device that has at least what is `wanted`, or else device 0.
fn choose(call: Call<'_>, device: Option<&mut c_int>, wanted: &[i128]) -> Result<()> {
    let chosen = call.runtime.devices().iter().position(|device| {
        let has = current_layout(&device.properties);
        criteria!(has)
            .iter()
            .zip(wanted)
            .all(|(has, wanted)| has >= wanted)
    });
    *required(device)? = chosen.unwrap_or(0) as c_int;
    Ok(())
}

/// The first device that has at least the sizes and the version in `wanted`, or else device 0.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipChooseDevice(
    device: Option<&mut c_int>,
    wanted: Option<&hipDeviceProp_tR0000>,
) -> hipError_t {
    entry("hipChooseDevice", (), |call| {
        choose(call, device, &criteria!(given(wanted)?))
    })
}

/// As `hipChooseDevice`, with the layout of ABI 6 and 7.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipChooseDeviceR0600(
    device: Option<&mut c_int>,
    wanted: Option<&hipDeviceProp_tR0600>,
) -> hipError_t {
    entry("hipChooseDeviceR0600", (), |call| {
        choose(call, device, &criteria!(given(wanted)?))
    })
}

/// Makes the first of `devices` current, unless this thread has chosen a device itself. No device
/// is ever too busy to be used, so the others are only checked.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipSetValidDevices(devices: *const c_int, count: c_int) -> hipError_t {
    entry("hipSetValidDevices", count, |call| {
        let all = call.runtime.devices();
        let Some(count) = usize::try_from(count)
            .ok()
            .filter(|&count| count <= all.len())
        else {
            bail!(hipErrorInvalidValue, "there are not {count} devices");
        };
        // SAFETY: the call's contract.
        let ordinals = unsafe { list(devices, count) }?.iter();
        let devices = ordinals.map(|&ordinal| call.runtime.device(ordinal));
        let devices = devices.collect::<Result<Vec<_>>>()?;
        call.thread
            .set_default_device(devices.first().copied().unwrap_or(&all[0]));
        Ok(())
    })
}
