//! The environment variables that the runtime reads when it starts.

use super::Command;
use crate::abi;
use crate::environment::read;

pub struct Settings {
    pub queues_per_priority: usize,
    pub ring_slots: u32,
    pub ring_in_device_memory: bool,
    /// Whether kernels' arguments are in device memory, if the user says.
    pub device_kernargs: Option<bool>,
    /// Whether pinned memory is coherent when its flags do not say.
    pub host_coherent: bool,
    /// The most memory that the program may hold on each device.
    pub memory_limit: Option<usize>,
    /// Whether `hipFree` keeps a few small allocations for `hipMalloc`.
    pub keeps_spares: bool,
    pub offers_pools: bool,
    /// Whether all pools use virtual memory, and not just those for export.
    pub virtual_pools: bool,
    /// Whether registered code is loaded at once, on all devices.
    pub loads_eagerly: bool,
    pub substitutes_code: bool,
    pub abort_on_fault: bool,
    /// Whether a record of an event with no release flag releases to system scope.
    pub events_release: bool,
    pub serializes: Serializes,
}

/// Whether the host waits for a stream before and after it submits a command.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Serialize {
    pub before: bool,
    pub after: bool,
}

impl Serialize {
    #[inline]
    pub fn any(self) -> bool {
        self.before | self.after
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Serializes {
    pub kernels: Serialize,
    copies: Serialize,
}

impl Serializes {
    #[inline]
    pub fn any(self) -> bool {
        self.kernels.any() | self.copies.any()
    }

    pub fn of(self, command: &Command<'_>) -> Serialize {
        match command {
            Command::Launch(_) => self.kernels,
            Command::Copy { .. } | Command::Write { .. } | Command::Fill { .. } => self.copies,
            _ => Serialize::default(),
        }
    }
}

impl Settings {
    pub fn from_environment() -> Self {
        let number = |range: std::ops::RangeInclusive<u32>| {
            move |text: &str| text.parse().ok().filter(|number| range.contains(number))
        };
        let switch = |name| read(name, "0 or 1", number(0..=1)) == Some(1);
        let on_by_default = |name| read(name, "0 or 1", number(0..=1)) != Some(0);
        let on_fault = |text: &str| match text {
            "abort" => Some(true),
            "error" => Some(false),
            _ => None,
        };
        let size = |text: &str| {
            let bytes = parse_size::Config::new().with_binary().parse_size(text);
            usize::try_from(bytes.ok()?).ok().filter(|&bytes| bytes > 0)
        };
        let is_virtual = |text: &str| match text {
            "virtual" => Some(true),
            "blocks" => Some(false),
            _ => None,
        };
        let queues = read(
            "GPU_MAX_HW_QUEUES",
            "a number from 1 to 128",
            number(1..=128),
        );
        let slots = read(
            "ROC_AQL_QUEUE_SIZE",
            "a number from 64 to 131072",
            number(64..=1 << 17),
        );
        let blocking = switch("HIP_LAUNCH_BLOCKING");
        let serialize = |name, always_after: bool| {
            let bits = read(name, "a number from 0 to 3", number(0..=3)).unwrap_or(0);
            Serialize {
                before: bits & 1 != 0,
                after: bits & 2 != 0 || always_after,
            }
        };
        Self {
            events_release: !switch("ROC_EVENT_NO_FLUSH"),
            serializes: Serializes {
                kernels: serialize("AMD_SERIALIZE_KERNEL", blocking),
                copies: serialize("AMD_SERIALIZE_COPY", false),
            },
            queues_per_priority: queues.unwrap_or(4) as usize,
            ring_slots: slots.unwrap_or(32768).next_power_of_two(),
            ring_in_device_memory: switch("HSA_ALLOCATE_QUEUE_DEV_MEM"),
            device_kernargs: read("HIP_FORCE_DEV_KERNARG", "0 or 1", number(0..=1)).map(|n| n == 1),
            host_coherent: switch("HIP_HOST_COHERENT"),
            memory_limit: read("ROSEHIP_MEMORY_LIMIT", "a size such as 512M or 8G", size),
            // Who sets ROCr's switch wants a kernel that uses freed memory to fault.
            keeps_spares: on_by_default("ROSEHIP_MALLOC_CACHE")
                && std::env::var_os("HSA_DISABLE_FRAGMENT_ALLOCATOR").is_none_or(|set| set != "1"),
            offers_pools: on_by_default("HIP_MEM_POOL_SUPPORT"),
            loads_eagerly: !on_by_default("HIP_ENABLE_DEFERRED_LOADING"),
            substitutes_code: on_by_default("ROSEHIP_SUBSTITUTE_CODE"),
            virtual_pools: read("ROSEHIP_POOL_MEMORY", "blocks or virtual", is_virtual)
                == Some(true),
            abort_on_fault: read("ROSEHIP_ON_FAULT", "abort or error", on_fault)
                .unwrap_or(abi::rules().aborts_on_fault),
        }
    }
}
