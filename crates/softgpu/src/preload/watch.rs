//! The exports that stand in for no other library's: they let a program watch and steer the GPU.

use std::ffi::{c_char, c_void};

use super::state::Device;
use crate::counts;
use crate::memory::Flags;
use crate::queue::watch::{WATCHER, Watcher};

/// Has every later dispatch shown to `watcher`. Returns false if it is null, or there is one already.
#[unsafe(no_mangle)]
extern "C" fn rosehip_softgpu_watch_dispatches(watcher: Option<Watcher>) -> bool {
    watcher.is_some_and(|watcher| WATCHER.set(watcher).is_ok())
}

/// Calls `visit` with `data` and the name and value of each of the [`counts`].
#[unsafe(no_mangle)]
extern "C" fn rosehip_softgpu_list_counts(
    visit: Option<extern "C" fn(*mut c_void, *const c_char, u64)>,
    data: *mut c_void,
) {
    let Some(visit) = visit else { return };
    for counter in counts::ALL {
        visit(data, counter.name.as_ptr(), counter.get());
    }
}

/// Calls `visit` with `data` and the name and number of each kind of thing that the process has
/// from the driver.
#[unsafe(no_mangle)]
extern "C" fn rosehip_softgpu_list_holdings(
    visit: Option<extern "C" fn(*mut c_void, *const c_char, u64)>,
    data: *mut c_void,
) {
    let (Some(visit), Some(device)) = (visit, Device::current()) else {
        return;
    };
    for (name, count) in device.driver.holdings() {
        visit(data, name.as_ptr(), count as u64);
    }
}

/// Ends an injected shortage, and calls off a failure that is still to come.
#[unsafe(no_mangle)]
extern "C" fn rosehip_softgpu_stop_injecting() {
    if let Some(device) = Device::current() {
        device.driver.machine.injector.stop();
    }
}

/// Has the planned failure strike the next request or packet of its kind.
#[unsafe(no_mangle)]
extern "C" fn rosehip_softgpu_inject_now() {
    if let Some(device) = Device::current() {
        device.driver.machine.injector.hasten();
    }
}

/// Calls `visit` with `data` and the start and end of each buffer that the CPU would reach over
/// PCIe, and with whether it holds doorbells.
#[unsafe(no_mangle)]
extern "C" fn rosehip_softgpu_list_device_ranges(
    visit: Option<extern "C" fn(*mut c_void, u64, u64, bool)>,
    data: *mut c_void,
) {
    let (Some(visit), Some(device)) = (visit, Device::current()) else {
        return;
    };
    for (range, flags) in device.driver.machine.memory.device_ranges() {
        visit(
            data,
            range.start,
            range.end,
            flags.contains(Flags::DOORBELL),
        );
    }
}

/// Where the runtime finds the checker of `rosehip check`.
#[unsafe(no_mangle)]
extern "C" fn rosehip_check_table(version: u32) -> Option<&'static rosehip_check::Table> {
    rosehip_check::table(version)
}
