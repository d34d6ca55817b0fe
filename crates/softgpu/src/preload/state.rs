//! What the process has of the device so far. Each part is made when it is first asked for.

use std::collections::BTreeMap;
use std::os::fd::{IntoRawFd, RawFd};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{LazyLock, Mutex, Once};

use rosehip_softgpu_settings::Settings;

use crate::kfd::Driver;
use crate::machine::Gpu;
use crate::model::render_minor;
use crate::os::{self, Errno, Unpoisoned};
use crate::topology::{Host, Topology};

/// What the environment asks for.
pub struct Setup {
    pub settings: Settings,
    pub topology: Topology,
}

static SETUP: LazyLock<Option<Result<Setup, Errno>>> = LazyLock::new(|| {
    let settings = Settings::from_env().transpose()?.map_err(|error| {
        os::report(format_args!("{error}"));
        Errno::NOT_FOUND
    });
    Some(settings.map(|settings| {
        // SAFETY: `sysconf` has no preconditions.
        let cores = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u64;
        let topology = Topology::new(
            &settings,
            &Host {
                cores,
                memory: os::host_memory(),
            },
        );
        Setup { settings, topology }
    }))
});

/// `None` if no software GPU is asked for. After a bad setting there is no device at all.
pub fn setup() -> Option<Result<&'static Setup, Errno>> {
    Some(SETUP.as_ref()?.as_ref().map_err(|&errno| errno))
}

impl Setup {
    /// The index of the GPU whose render node has this minor number.
    pub fn gpu_at(&self, minor: u32) -> Option<usize> {
        (0..self.settings.gpus.len()).find(|&index| render_minor(index) == minor)
    }
}

/// The driver, and which descriptors lead to it.
pub struct Device {
    pub driver: Driver,
    /// The GPU of each descriptor that was opened as a render node.
    render_nodes: Mutex<BTreeMap<RawFd, usize>>,
    /// The descriptor that libdrm would keep for itself.
    drm_descriptor: Mutex<RawFd>,
}

/// Null until a device node is opened; then never freed.
static DEVICE: AtomicPtr<Device> = AtomicPtr::new(ptr::null_mut());

/// A forked child has none of our threads. As with KFD, its inherited descriptors are of no use,
/// and opening the device gives it one of its own.
extern "C" fn forget_device() {
    DEVICE.store(ptr::null_mut(), Ordering::Relaxed);
}

impl Device {
    /// The device, if this process has opened it.
    pub fn current() -> Option<&'static Self> {
        // SAFETY: it is null or leaked. Acquire pairs with the exchange in `get`.
        unsafe { DEVICE.load(Ordering::Acquire).as_ref() }
    }

    /// The device, if `descriptor` is one of its nodes.
    pub fn behind(descriptor: RawFd) -> Option<&'static Self> {
        Self::current().filter(|device| device.driver.machine.memory.file.is(descriptor))
    }

    fn get(settings: &Settings) -> Result<&'static Self, Errno> {
        static WATCH_FORKS: Once = Once::new();
        loop {
            if let Some(device) = Self::current() {
                return Ok(device);
            }
            WATCH_FORKS.call_once(|| {
                // SAFETY: the handler only stores to an atomic.
                unsafe { libc::pthread_atfork(None, None, Some(forget_device)) };
            });
            let driver = Driver::new(settings)
                .inspect_err(|error| os::report(format_args!("cannot start: {error}")))?;
            let new = Self {
                driver,
                render_nodes: Mutex::default(),
                drm_descriptor: Mutex::new(-1),
            };
            // A thread that loses this race leaks an empty device. A lock could be held at a fork.
            let new = Box::into_raw(Box::new(new));
            let _ =
                DEVICE.compare_exchange(ptr::null_mut(), new, Ordering::Release, Ordering::Relaxed);
        }
    }

    /// Opens the render node of `gpu`, or else `/dev/kfd`.
    pub fn open(setup: &Setup, gpu: Option<usize>) -> Result<RawFd, Errno> {
        let device = Self::get(&setup.settings)?;
        let descriptor = device.driver.machine.memory.file.duplicate()?.into_raw_fd();
        let mut render_nodes = device.render_nodes.lock().unpoisoned();
        match gpu {
            Some(gpu) => render_nodes.insert(descriptor, gpu),
            None => render_nodes.remove(&descriptor),
        };
        Ok(descriptor)
    }

    /// The GPU whose render node was opened as `descriptor`.
    pub fn gpu_of(&self, descriptor: RawFd) -> Option<&'static Gpu> {
        let index = *self.render_nodes.lock().unpoisoned().get(&descriptor)?;
        Some(&self.driver.machine.gpus[index])
    }

    /// A descriptor to map buffers from, which its callers do not own.
    pub fn drm_descriptor(&self) -> Result<RawFd, Errno> {
        let file = &self.driver.machine.memory.file;
        let mut descriptor = self.drm_descriptor.lock().unpoisoned();
        if !file.is(*descriptor) {
            *descriptor = file.duplicate()?.into_raw_fd();
        }
        Ok(*descriptor)
    }
}
