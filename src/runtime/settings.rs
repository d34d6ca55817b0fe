//! The environment variables that the runtime reads when it starts.

use crate::abi;
use crate::environment::read;

pub struct Settings {
    pub queues_per_priority: usize,
    pub ring_slots: u32,
    pub ring_in_device_memory: bool,
    /// Whether pinned memory is coherent when its flags do not say.
    pub host_coherent: bool,
    pub abort_on_fault: bool,
}

impl Settings {
    pub fn from_environment() -> Self {
        let number = |range: std::ops::RangeInclusive<u32>| {
            move |text: &str| text.parse().ok().filter(|number| range.contains(number))
        };
        let switch = |name| read(name, "0 or 1", number(0..=1)) == Some(1);
        let on_fault = |text: &str| match text {
            "abort" => Some(true),
            "error" => Some(false),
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
        Self {
            queues_per_priority: queues.unwrap_or(4) as usize,
            ring_slots: slots.unwrap_or(4096).next_power_of_two(),
            ring_in_device_memory: switch("HSA_ALLOCATE_QUEUE_DEV_MEM"),
            host_coherent: switch("HIP_HOST_COHERENT"),
            abort_on_fault: read("ROSEHIP_ON_FAULT", "abort or error", on_fault)
                .unwrap_or(abi::rules().aborts_on_fault),
        }
    }
}
