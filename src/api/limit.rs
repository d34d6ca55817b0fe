//! The limits of a device.

use std::mem::MaybeUninit;

use super::entry::entry;
use super::required;
use crate::abi::hipLimit_t::{self, *};
use crate::abi::{self, hipError_t};
use crate::runtime::{Result, bail};

/// The limit with this number, if this ABI has it.
fn known(limit: usize) -> Result<hipLimit_t> {
    let rules = abi::rules();
    match hipLimit_t::from_repr(limit) {
        // AMD's library compares it as an `int`.
        _ if (rules.limits_end..=i32::MAX as usize).contains(&limit) => {
            bail!(hipErrorInvalidValue, "{limit} is not a limit")
        }
        Some(limit @ (hipLimitStackSize | hipLimitMallocHeapSize)) => Ok(limit),
        Some(limit) if limit != hipLimitPrintfFifoSize && rules.has_scratch_limits => Ok(limit),
        _ => bail!(hipErrorUnsupportedLimit, "HIP has no limit {limit}"),
    }
}

/// Reads a limit of the current device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetLimit(
    value: Option<&mut usize>,
    limit: MaybeUninit<hipLimit_t>,
) -> hipError_t {
    entry("hipDeviceGetLimit", abi::raw(limit), |call| {
        let (value, device) = (required(value)?, call.device());
        let first_heap = abi::rules().first_heap_limit;
        *value = match known(abi::raw(limit))? {
            hipLimitStackSize => device.stack_limit() as usize,
            hipLimitMallocHeapSize => (device.services.heap_limit().or(first_heap))
                .unwrap_or(device.properties.memory_bytes),
            hipExtLimitScratchCurrent => device.scratch_limits()?[0] as usize,
            hipExtLimitScratchMax => device.scratch_limits()?[1] as usize,
            _ => 0,
        };
        Ok(())
    })
}

/// Sets a limit of the current device.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceSetLimit(limit: MaybeUninit<hipLimit_t>, value: usize) -> hipError_t {
    entry("hipDeviceSetLimit", (abi::raw(limit), value), |call| {
        let device = call.device();
        match known(abi::raw(limit))? {
            hipLimitStackSize => device.set_stack_limit(value),
            hipLimitMallocHeapSize if value >= device.properties.memory_bytes => {
                bail!(
                    hipErrorInvalidValue,
                    "a heap of {value} bytes does not fit the device"
                )
            }
            hipLimitMallocHeapSize => {
                device.services.set_heap_limit(Some(value));
                Ok(())
            }
            hipExtLimitScratchCurrent => device.set_scratch_limit(value),
            other => bail!(hipErrorUnsupportedLimit, "{other:?} cannot be set"),
        }
    })
}
