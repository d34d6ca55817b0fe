//! Numbers and layouts against Linux's header, and the refusals of its `kfd_chardev.c`.

use std::mem::offset_of;

use super::*;
use crate::memory::Attribute;
use crate::model::gpu_id;
use crate::os::PAGE;
use crate::testing::{Bench, Facts, settings};

/// Each of our fields is where the header's is, and our structure is no longer than its.
macro_rules! layouts {
    ($facts:ident; $($since:ident: $ours:ty = $theirs:ident { $($field:tt $name:ident),* })*) => {$(
        let since = concat!("AMDKFD_IOC_", stringify!($since));
        let theirs = concat!("struct ", stringify!($theirs));
        $facts.equal(since, &format!("sizeof({theirs}) >= {}", size_of::<$ours>()), 1);
        $(
            let offset = format!("offsetof({theirs}, {})", stringify!($name));
            $facts.equal(since, &offset, offset_of!($ours, $field) as u64);
        )*
    )*};
}

#[test]
fn layouts_are_those_of_the_header() {
    let mut facts = Facts::default();
    layouts! { facts;
        GET_VERSION: args::Version = kfd_ioctl_get_version_args { major major_version, minor minor_version }
        CREATE_QUEUE: args::CreateQueue = kfd_ioctl_create_queue_args {
            ring_base ring_base_address, write_pointer write_pointer_address,
            read_pointer read_pointer_address, doorbell_offset doorbell_offset, ring_size ring_size,
            gpu_id gpu_id, queue_type queue_type, percentage queue_percentage,
            priority queue_priority, queue_id queue_id, save_area ctx_save_restore_address
        }
        DESTROY_QUEUE: First<u32> = kfd_ioctl_destroy_queue_args { 0 queue_id }
        UPDATE_QUEUE: args::UpdateQueue = kfd_ioctl_update_queue_args {
            ring_base ring_base_address, queue_id queue_id, ring_size ring_size,
            percentage queue_percentage, priority queue_priority
        }
        SET_CU_MASK: args::SetMask = kfd_ioctl_set_cu_mask_args { queue_id queue_id, bits num_cu_mask }
        ALLOC_QUEUE_GWS: args::AllocateGws = kfd_ioctl_alloc_queue_gws_args {
            queue_id queue_id, count num_gws, first first_gws
        }
        GET_CLOCK_COUNTERS: args::ClockCounters = kfd_ioctl_get_clock_counters_args {
            gpu gpu_clock_counter, cpu cpu_clock_counter, system system_clock_counter,
            system_frequency system_clock_freq, gpu_id gpu_id
        }
        CREATE_EVENT: args::CreateEvent = kfd_ioctl_create_event_args {
            page_offset event_page_offset, trigger_data event_trigger_data, event_type event_type,
            auto_reset auto_reset, node_id node_id, event_id event_id, slot event_slot_index
        }
        DESTROY_EVENT: First<u32> = kfd_ioctl_destroy_event_args { 0 event_id }
        SET_EVENT: First<u32> = kfd_ioctl_set_event_args { 0 event_id }
        RESET_EVENT: First<u32> = kfd_ioctl_reset_event_args { 0 event_id }
        WAIT_EVENTS: args::WaitEvents = kfd_ioctl_wait_events_args {
            events events_ptr, count num_events, wait_for_all wait_for_all, timeout_ms timeout,
            result wait_result
        }
        WAIT_EVENTS: events::Awaited = kfd_event_data { payload memory_exception_data, id event_id }
        GET_TILE_CONFIG: args::TileConfig = kfd_ioctl_get_tile_config_args {
            tables tile_config_ptr, table_lengths num_tile_configs, gpu_id gpu_id,
            address_config gb_addr_config
        }
        GET_PROCESS_APERTURES_NEW: args::GetApertures = kfd_ioctl_get_process_apertures_new_args {
            apertures kfd_process_device_apertures_ptr, count num_of_nodes
        }
        GET_PROCESS_APERTURES_NEW: args::Apertures = kfd_process_device_apertures {
            lds lds_base, scratch scratch_base, gpu_vm gpuvm_base, gpu_id gpu_id
        }
        ALLOC_MEMORY_OF_GPU: args::Allocate = kfd_ioctl_alloc_memory_of_gpu_args {
            address va_addr, size size, handle handle, mmap_offset mmap_offset, gpu_id gpu_id,
            flags flags
        }
        FREE_MEMORY_OF_GPU: First<u64> = kfd_ioctl_free_memory_of_gpu_args { 0 handle }
        MAP_MEMORY_TO_GPU: args::Map = kfd_ioctl_map_memory_to_gpu_args {
            handle handle, gpu_ids device_ids_array_ptr, count n_devices, done n_success
        }
        UNMAP_MEMORY_FROM_GPU: args::Map = kfd_ioctl_unmap_memory_from_gpu_args {
            handle handle, gpu_ids device_ids_array_ptr, count n_devices, done n_success
        }
        SVM: args::Svm = kfd_ioctl_svm_args { address start_addr, size size, operation op, count nattr }
        SVM: Attribute = kfd_ioctl_svm_attribute { kind type, value value }
        SET_XNACK_MODE: First<i32> = kfd_ioctl_set_xnack_mode_args { 0 xnack_enabled }
        AVAILABLE_MEMORY: args::AvailableMemory = kfd_ioctl_get_available_memory_args {
            bytes available, gpu_id gpu_id
        }
        EXPORT_DMABUF: args::ExportDmabuf = kfd_ioctl_export_dmabuf_args {
            handle handle, flags flags, descriptor dmabuf_fd
        }
        GET_DMABUF_INFO: args::DmabufInfo = kfd_ioctl_get_dmabuf_info_args {
            size size, metadata metadata_ptr, metadata_size metadata_size, gpu_id gpu_id,
            flags flags, descriptor dmabuf_fd
        }
        IMPORT_DMABUF: args::ImportDmabuf = kfd_ioctl_import_dmabuf_args {
            address va_addr, handle handle, gpu_id gpu_id, descriptor dmabuf_fd
        }
        RUNTIME_ENABLE: args::RuntimeEnable = kfd_ioctl_runtime_enable_args {
            debug_state r_debug, mode mode_mask, capabilities capabilities_mask
        }
    }
    // These come in arrays, or have one behind them.
    for (since, theirs, size) in [
        (
            "WAIT_EVENTS",
            "kfd_event_data",
            size_of::<events::Awaited>(),
        ),
        (
            "GET_VERSION",
            "kfd_process_device_apertures",
            size_of::<args::Apertures>(),
        ),
        ("SVM", "kfd_ioctl_svm_args", size_of::<args::Svm>()),
        ("SVM", "kfd_ioctl_svm_attribute", size_of::<Attribute>()),
    ] {
        let since = format!("AMDKFD_IOC_{since}");
        facts.equal(&since, &format!("sizeof(struct {theirs})"), size as u64);
    }
    facts.check();
}

#[test]
fn numbers_are_those_of_the_header() {
    let mut facts = Facts::default();
    macro_rules! ioctls {
        ($($ours:ident $(as $theirs:ident)?),*) => {$(
            let name = [stringify!($ours) $(, stringify!($theirs))?];
            let name = format!("AMDKFD_IOC_{}", name.last().unwrap());
            facts.equal(&name, &format!("_IOC_NR({name})"), $ours.into());
        )*};
    }
    ioctls! {
        GET_VERSION, CREATE_QUEUE, DESTROY_QUEUE, SET_MEMORY_POLICY, GET_CLOCK_COUNTERS,
        UPDATE_QUEUE, CREATE_EVENT, DESTROY_EVENT, SET_EVENT, RESET_EVENT, WAIT_EVENTS,
        SET_SCRATCH_BACKING_VA, GET_TILE_CONFIG, SET_TRAP_HANDLER, ACQUIRE_VM, SET_CU_MASK,
        GET_PROCESS_APERTURES as GET_PROCESS_APERTURES_NEW, ALLOC_MEMORY as ALLOC_MEMORY_OF_GPU,
        FREE_MEMORY as FREE_MEMORY_OF_GPU, MAP_MEMORY as MAP_MEMORY_TO_GPU,
        UNMAP_MEMORY as UNMAP_MEMORY_FROM_GPU, GET_DMABUF_INFO, IMPORT_DMABUF, ALLOC_QUEUE_GWS, SVM,
        SET_XNACK_MODE, AVAILABLE_MEMORY, EXPORT_DMABUF, RUNTIME_ENABLE, DEBUG_TRAP as DBG_TRAP
    }
    for (name, value) in [
        ("IOC_QUEUE_TYPE_SDMA", QUEUE_SDMA),
        ("IOC_QUEUE_TYPE_COMPUTE_AQL", QUEUE_AQL),
        ("IOC_QUEUE_TYPE_SDMA_XGMI", QUEUE_SDMA_XGMI),
        ("IOC_QUEUE_TYPE_SDMA_BY_ENG_ID", QUEUE_SDMA_BY_ENGINE),
        ("MAX_QUEUE_PERCENTAGE", MOST_PERCENTAGE),
        ("MAX_QUEUE_PRIORITY", MOST_PRIORITY),
        ("IOC_EVENT_SIGNAL", EVENT_SIGNAL),
        ("IOC_EVENT_HW_EXCEPTION", EVENT_HARDWARE_EXCEPTION),
        ("IOC_EVENT_DEBUG_EVENT", EVENT_DEBUG),
        ("IOC_EVENT_MEMORY", EVENT_MEMORY),
        ("IOC_WAIT_RESULT_COMPLETE", WAIT_COMPLETE),
        ("IOC_WAIT_RESULT_TIMEOUT", WAIT_TIMEOUT),
        ("IOC_WAIT_RESULT_FAIL", WAIT_FAILED),
        ("SIGNAL_EVENT_LIMIT", events::SIGNAL_SLOTS),
        ("IOC_ALLOC_MEM_FLAGS_VRAM", Flags::VRAM.bits()),
        ("IOC_ALLOC_MEM_FLAGS_GTT", Flags::GTT.bits()),
        ("IOC_ALLOC_MEM_FLAGS_USERPTR", Flags::USER_POINTER.bits()),
        ("IOC_ALLOC_MEM_FLAGS_DOORBELL", Flags::DOORBELL.bits()),
        ("IOC_ALLOC_MEM_FLAGS_MMIO_REMAP", Flags::MMIO.bits()),
        (
            "IOC_ALLOC_MEM_FLAGS_EXT_COHERENT",
            Flags::EXTENDED_COHERENT.bits(),
        ),
        ("IOC_ALLOC_MEM_FLAGS_UNCACHED", Flags::UNCACHED.bits()),
        ("IOC_ALLOC_MEM_FLAGS_COHERENT", Flags::COHERENT.bits()),
        ("IOC_ALLOC_MEM_FLAGS_PUBLIC", Flags::HOST_VISIBLE.bits()),
        ("IOC_ALLOC_MEM_FLAGS_EXECUTABLE", Flags::EXECUTABLE.bits()),
        ("IOC_ALLOC_MEM_FLAGS_WRITABLE", Flags::WRITABLE.bits()),
    ] {
        facts.equal(&format!("KFD_{name}"), &format!("KFD_{name}"), value.into());
    }
    facts.equal(
        "AMDKFD_IOC_SVM",
        "KFD_IOCTL_SVM_OP_SET_ATTR",
        SVM_SET.into(),
    );
    facts.equal(
        "AMDKFD_IOC_SVM",
        "KFD_IOCTL_SVM_OP_GET_ATTR",
        SVM_GET.into(),
    );
    facts.check();
}

/// `args` must hold no address that is read.
fn call<T>(driver: &'static Driver, number: u8, mut args: T) -> Result<T, Errno> {
    let request = 3 << 30 | (size_of::<T>() as u32) << 16 | u32::from(number);
    // SAFETY: the request has the size of `args`, and the driver follows nothing in it.
    unsafe { driver.ioctl(request, (&raw mut args).expose_provenance() as u64) }.map(|()| args)
}

#[test]
fn bad_settings_of_queues_are_refused() {
    let bench = Bench::new(&settings(1));
    let driver: &Driver = Box::leak(Box::new(Driver {
        machine: bench.machine,
        queues: Queues::new(bench.machine, None),
    }));
    let create = |percentage, priority| {
        let pointers = bench.buffer(PAGE);
        let args = args::CreateQueue {
            ring_base: bench.buffer(PAGE),
            write_pointer: pointers + 56,
            read_pointer: pointers + 128,
            doorbell_offset: 0,
            ring_size: PAGE as u32,
            gpu_id: gpu_id(0),
            queue_type: QUEUE_AQL,
            percentage,
            priority,
            queue_id: 0,
            end_of_pipe_buffer: [0; 2],
            save_area: 0,
        };
        call(driver, CREATE_QUEUE, args).map(|args| args.queue_id)
    };
    assert_eq!(create(101, 7), Err(Errno::INVALID));
    assert_eq!(create(0, 16), Err(Errno::INVALID));
    let [first, second] = [0, 15].map(|priority| create(0, priority).unwrap());
    assert_eq!(call(driver, SET_XNACK_MODE, 0), Err(Errno::BUSY));
    assert_eq!(call(driver, SET_XNACK_MODE, -1), Ok(0));

    let mask = |bits| call(driver, SET_CU_MASK, [first, bits, 0, 0]).err();
    assert_eq!(
        [0, 104, 128].map(mask),
        [Some(Errno::INVALID), Some(Errno::INVALID), None]
    );

    let cooperate = |queue, count| call(driver, ALLOC_QUEUE_GWS, [queue, count, 0, 0]).map(drop);
    assert_eq!(cooperate(first, 0), Err(Errno::INVALID));
    assert_eq!(cooperate(first, 64), Ok(()));
    assert_eq!(cooperate(second, 64), Err(Errno::BUSY));
    call(driver, DESTROY_QUEUE, [first, 0]).unwrap();
    assert_eq!(cooperate(second, 64), Ok(()));
}
