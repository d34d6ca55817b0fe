//! Devices, streams, events, memory and code, in Rust's terms.
//!
//! Locks are taken in the order of [`crate::lock::rank`]. None is held while a program's function runs.

mod activity;
mod cache;
pub mod capture;
pub mod check;
mod code;
mod command;
pub mod compile;
mod configurations;
pub mod cooperative;
pub mod copy;
mod device;
mod error;
mod event;
mod fault;
mod gfx_override;
pub mod graph;
mod handle;
mod host;
pub mod image;
mod ipc;
pub mod kernel;
mod last_codes;
mod library;
mod managed;
pub mod memory;
mod module;
mod occupancy;
pub mod pool;
mod properties;
pub mod registry;
mod services;
mod settings;
mod staging;
mod stream;
mod substitute;
mod thread;
mod threadless;
mod transfer;
mod value;
mod visible;
mod workers;
pub mod wrong_abi;

use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use hsa_rs::Agent;

pub use cache::Cached;
pub use code::Variable;
pub use command::{Command, Launch, LaunchArguments};
pub use configurations::LaunchConfiguration;
pub use device::Device;
pub use error::{Error, Result};
pub(crate) use error::{bail, error};
pub use event::Event;
pub use handle::Object;
pub use host::HostCall;
pub use kernel::Kernel;
pub use last_codes::LastCodes;
pub use library::Library;
pub use managed::Managed;
pub use module::Module;
pub use properties::{PciAddress, Properties};
pub use stream::{Stream, StreamOptions, StreamRef};
pub use thread::Thread;
pub use transfer::Pattern;
pub use value::{Action, Condition, ValueOperation};

use crate::queue::health;
use settings::Settings;

/// The started runtime. It is never torn down: other threads and static destructors may use it
/// until the process is gone.
pub struct Runtime {
    devices: Vec<Device>,
    /// The agents of `devices`.
    agents: Vec<Agent>,
    /// One for each NUMA node.
    cpus: Vec<Agent>,
    /// Whether ROCr can tell a small allocation from one that was freed, which 5.2 cannot.
    rocr_knows_freed_memory: bool,
    settings: Settings,
}

static RUNTIME: OnceLock<Runtime> = OnceLock::new();

impl Runtime {
    /// Starts the runtime on first use. Fails for good if there is no GPU, or once one has faulted.
    #[inline(always)]
    pub fn get() -> Result<&'static Self> {
        Self::if_usable().map_or_else(Self::start_or_refuse, Ok)
    }

    #[inline(always)]
    pub fn if_usable() -> Option<&'static Self> {
        Self::if_started().filter(|_| health::is_well())
    }

    #[cold]
    fn start_or_refuse() -> Result<&'static Self> {
        let runtime = Self::if_started().map_or_else(Self::first_use, Ok)?;
        health::check()?;
        Ok(runtime)
    }

    fn first_use() -> Result<&'static Self> {
        static OUTCOME: OnceLock<Result<&Runtime>> = OnceLock::new();
        wrong_abi::check()?;
        if OUTCOME.get().is_none() {
            // A child that was forked during the start would wait for that to end.
            health::check()?;
            fault::watch_forks();
        }
        let keep = |runtime| RUNTIME.get_or_init(|| runtime);
        let runtime = OUTCOME.get_or_init(|| Self::start().map(keep)).clone()?;
        managed::share_all();
        registry::load_all_if_eager();
        Ok(runtime)
    }

    #[inline(always)]
    fn if_started() -> Option<&'static Self> {
        RUNTIME.get()
    }

    fn start() -> Result<Self> {
        crate::log::init();
        check::look_up();
        let settings = Settings::from_environment();
        let is_overridden = gfx_override::normalise();
        let hsa = hsa_rs::Runtime::start().map_err(explain_failed_start)?;
        tracing::info!("using ROCr from {}", hsa.path().display());
        let all = hsa.agents()?;
        let gpus: Vec<Agent> = all.iter().copied().filter(|agent| agent.is_gpu()).collect();
        if gpus.is_empty() {
            bail!(
                hipErrorNoDevice,
                "ROCr ({}) lists no GPU{}",
                hsa.path().display(),
                visible::rocr_filter()
            );
        }
        let mut agents = visible::select(gpus)?;
        if is_overridden {
            agents = gfx_override::refuse_other_generations(agents)?;
        }
        let cpus: Vec<Agent> = all.into_iter().filter(|agent| agent.is_cpu()).collect();
        let first_cpu = *cpus
            .first()
            .ok_or_else(|| error!(hipErrorNoDevice, "ROCr lists no CPU"))?;
        let open = |(index, &agent)| Device::open(&hsa, index, agent, first_cpu, &settings);
        let devices = agents.iter().enumerate().map(open).collect::<Result<_>>()?;
        fault::install_handlers(&hsa)?;
        if check::is_on() {
            services::wait_at_exit();
        }
        Ok(Self {
            devices,
            agents,
            cpus,
            rocr_knows_freed_memory: hsa.extension_version().is_some(),
            settings,
        })
    }

    pub fn devices(&'static self) -> &'static [Device] {
        &self.devices
    }

    #[inline]
    pub fn device(&'static self, ordinal: i32) -> Result<&'static Device> {
        let count = self.devices.len();
        let device = usize::try_from(ordinal)
            .ok()
            .and_then(|index| self.devices.get(index));
        device.ok_or_else(|| error!(hipErrorInvalidDevice, "no device {ordinal} among {count}"))
    }

    fn device_of(&'static self, agent: Agent) -> Option<&'static Device> {
        self.devices
            .iter()
            .find(|device| device.gpu.agent() == agent)
    }

    /// The device on which `thread`'s calls act.
    #[inline]
    pub fn current_device(&'static self, thread: &Thread) -> &'static Device {
        &self.devices[thread.device.get()]
    }

    /// Whether a record of an event with no release flag releases to system scope.
    pub fn events_release(&self) -> bool {
        self.settings.events_release
    }

    /// Waits, then destroys `device`'s streams, memory and peer access. Its hardware queues, code and events
    /// stay, so a thread that is still submitting to it does no harm.
    pub fn reset(&'static self, device: &'static Device) -> Result<()> {
        // Any device may be using the pinned memory.
        self.synchronize()?;
        let streams = Stream::table().find_all(|stream| stream.device() == device);
        device.resets.fetch_add(1, Ordering::Relaxed);
        // Another thread may have destroyed some meanwhile.
        streams
            .into_iter()
            .for_each(|stream| drop(Stream::destroy(stream)));
        image::reset(device);
        memory::free_all(device);
        device.graph_ledger.reset();
        device.pool_list.reset(device);
        check::empty_quarantine();
        memory::peers::disable_all(self, device);
        device.reset_settings();
        Ok(())
    }

    /// Waits for all work on all devices.
    fn synchronize(&'static self) -> Result<()> {
        self.devices.iter().try_for_each(Device::synchronize)
    }
}

/// ROCr gives one status for every reason why the driver could not be opened.
fn explain_failed_start(error: hsa_rs::Error) -> Error {
    if let hsa_rs::Error::NotLoaded(_) = error {
        return error!(hipErrorNoDevice, "{error}");
    }
    match std::fs::File::options()
        .read(true)
        .write(true)
        .open("/dev/kfd")
    {
        Ok(_) => error!(hipErrorNoDevice, "{error}"),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => error!(
            hipErrorNoDevice,
            "no GPU: there is no /dev/kfd, so the amdgpu driver is not loaded or not passed to \
             this container ({error}). `rosehip run` gives a software GPU"
        ),
        Err(cause) => error!(
            hipErrorNoDevice,
            "no GPU: cannot open /dev/kfd: {cause} ({error})"
        ),
    }
}
