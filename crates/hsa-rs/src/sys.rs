//! The C functions and structures of ROCr that we use.

use std::ffi::{c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use crate::image::Image;
use crate::leak_checker::LeakChecker;
use crate::library::Library;
use crate::pointer::RawPointerInfo;
use crate::virtual_memory::Grant;
use crate::{Error, Result, Status};

/// Agents, pools, signals, executables and the like are all one opaque word.
pub type Handle = u64;
pub type Visitor = unsafe extern "C" fn(Handle, *mut c_void) -> Status;
pub type SymbolVisitor = unsafe extern "C" fn(Handle, Handle, *mut c_void) -> Status;
pub type QueueCallback = unsafe extern "C" fn(Status, *mut RawQueue, *mut c_void);
pub type EventCallback = unsafe extern "C" fn(*const RawEvent, *mut c_void) -> Status;

/// `hsa_queue_t`
#[repr(C)]
pub struct RawQueue {
    pub kind: u32,
    pub features: u32,
    pub base_address: *mut c_void,
    pub doorbell: Handle,
    pub size: u32,
    pub reserved: u32,
    pub id: u64,
}

/// `hsa_amd_event_t`; the last two fields are those of a memory fault.
#[repr(C)]
pub struct RawEvent {
    pub kind: u32,
    pub agent: Handle,
    pub address: u64,
    pub reasons: u32,
}

macro_rules! functions {
    (
        $(fn $name:ident($($argument:ty),*) $(-> $result:ty)?;)*
        later {$(fn $later:ident($($later_argument:ty),*) -> Status;)*}
    ) => {
        pub struct Api {
            pub leak_checker: LeakChecker,
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            $(pub $later: Option<unsafe extern "C" fn($($later_argument),*) -> Status>,)*
        }

        impl Api {
            fn resolve(library: &Library) -> Result<Self> {
                // SAFETY: the signatures are those in ROCr's headers.
                unsafe {
                    Ok(Self {
                        leak_checker: LeakChecker::find(),
                        $($name: function(library, concat!(stringify!($name), "\0"))?,)*
                        $($later: function(library, concat!(stringify!($later), "\0")).ok(),)*
                    })
                }
            }
        }
    };
}

/// # Safety
/// `F` must be the type of a pointer to that function.
unsafe fn function<F>(library: &Library, name: &'static str) -> Result<F> {
    let address = library.function(name)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { std::mem::transmute_copy(&address) })
}

// ROCr 5.2 has all but the `later` ones, and those of images are an extension.
functions! {
    fn hsa_init() -> Status;
    fn hsa_system_get_info(u32, *mut c_void) -> Status;
    fn hsa_amd_register_system_event_handler(EventCallback, *mut c_void) -> Status;

    fn hsa_iterate_agents(Visitor, *mut c_void) -> Status;
    fn hsa_agent_get_info(Handle, u32, *mut c_void) -> Status;
    fn hsa_agent_iterate_isas(Handle, Visitor, *mut c_void) -> Status;
    fn hsa_isa_get_info_alt(Handle, u32, *mut c_void) -> Status;

    fn hsa_amd_agent_iterate_memory_pools(Handle, Visitor, *mut c_void) -> Status;
    fn hsa_amd_memory_pool_get_info(Handle, u32, *mut c_void) -> Status;
    fn hsa_amd_agent_memory_pool_get_info(Handle, Handle, u32, *mut c_void) -> Status;
    fn hsa_amd_memory_pool_allocate(Handle, usize, u32, *mut usize) -> Status;
    fn hsa_amd_memory_pool_free(usize) -> Status;
    fn hsa_amd_agents_allow_access(u32, *const Handle, *const u32, usize) -> Status;
    fn hsa_amd_memory_lock_to_pool(usize, usize, *const Handle, c_int, Handle, u32, *mut usize)
        -> Status;
    fn hsa_amd_memory_unlock(usize) -> Status;
    fn hsa_amd_pointer_info(usize, *mut RawPointerInfo, *mut c_void, *mut c_void, *mut c_void)
        -> Status;
    fn hsa_amd_pointer_info_set_userdata(usize, usize) -> Status;
    fn hsa_amd_svm_attributes_set(usize, usize, *mut [u64; 2], usize) -> Status;
    fn hsa_amd_svm_attributes_get(usize, usize, *mut [u64; 2], usize) -> Status;
    fn hsa_amd_svm_prefetch_async(usize, usize, Handle, u32, *const Handle, Handle) -> Status;
    fn hsa_amd_interop_map_buffer(u32, *const Handle, c_int, u32, *mut usize, *mut usize,
        *mut usize, *mut *const c_void) -> Status;
    fn hsa_amd_interop_unmap_buffer(usize) -> Status;
    fn hsa_amd_memory_async_copy(usize, Handle, usize, Handle, usize, u32, *const Handle, Handle)
        -> Status;
    fn hsa_amd_memory_async_copy_rect(
        *const [usize; 3], *const [u32; 3], *const [usize; 3], *const [u32; 3], *const [u32; 3],
        Handle, u32, u32, *const Handle, Handle
    ) -> Status;

    fn hsa_amd_ipc_memory_create(usize, usize, *mut [u32; 8]) -> Status;
    fn hsa_amd_ipc_memory_attach(*const [u32; 8], usize, u32, *const Handle, *mut usize) -> Status;
    fn hsa_amd_ipc_memory_detach(usize) -> Status;

    fn hsa_amd_signal_create(i64, u32, *const Handle, u64, *mut Handle) -> Status;
    fn hsa_signal_destroy(Handle) -> Status;
    fn hsa_signal_load_scacquire(Handle) -> i64;
    fn hsa_signal_store_screlease(Handle, i64);
    fn hsa_signal_silent_store_relaxed(Handle, i64);
    fn hsa_signal_wait_scacquire(Handle, u32, i64, u64, u32) -> i64;

    fn hsa_queue_create(Handle, u32, u32, QueueCallback, *mut c_void, u32, u32, *mut *mut RawQueue)
        -> Status;
    fn hsa_queue_destroy(*mut RawQueue) -> Status;
    fn hsa_queue_load_read_index_scacquire(*const RawQueue) -> u64;
    fn hsa_queue_store_write_index_screlease(*const RawQueue, u64);
    fn hsa_amd_queue_cu_set_mask(*const RawQueue, u32, *const u32) -> Status;
    fn hsa_amd_queue_set_priority(*mut RawQueue, u32) -> Status;
    fn hsa_amd_profiling_set_profiler_enabled(*mut RawQueue, c_int) -> Status;
    fn hsa_amd_profiling_convert_tick_to_system_domain(Handle, u64, *mut u64) -> Status;
    fn hsa_amd_profiling_get_dispatch_time(Handle, Handle, *mut [u64; 2]) -> Status;

    fn hsa_code_object_reader_create_from_memory(*const u8, usize, *mut Handle) -> Status;
    fn hsa_code_object_reader_destroy(Handle) -> Status;
    fn hsa_executable_create_alt(u32, u32, *const c_char, *mut Handle) -> Status;
    fn hsa_executable_destroy(Handle) -> Status;
    fn hsa_executable_load_agent_code_object(Handle, Handle, Handle, *const c_char, *mut Handle)
        -> Status;
    fn hsa_executable_freeze(Handle, *const c_char) -> Status;
    fn hsa_executable_get_symbol_by_name(Handle, *const c_char, *const Handle, *mut Handle)
        -> Status;
    fn hsa_executable_iterate_symbols(Handle, SymbolVisitor, *mut c_void) -> Status;
    fn hsa_executable_symbol_get_info(Handle, u32, *mut c_void) -> Status;

    later {
        fn hsa_ext_image_data_get_info(Handle, *const Image, u32, *mut [usize; 2]) -> Status;
        fn hsa_ext_image_create(Handle, *const Image, usize, u32, *mut Handle) -> Status;
        fn hsa_ext_image_create_with_layout(Handle, *const Image, usize, u32, u32, usize, usize,
            *mut Handle) -> Status;
        fn hsa_ext_image_destroy(Handle, Handle) -> Status;
        fn hsa_ext_sampler_create(Handle, *const [u32; 5], *mut Handle) -> Status;
        fn hsa_ext_sampler_create_v2(Handle, *const [u32; 5], *mut Handle) -> Status;
        fn hsa_ext_sampler_destroy(Handle, Handle) -> Status;
        fn hsa_amd_agent_set_async_scratch_limit(Handle, usize) -> Status;
        fn hsa_amd_vmem_address_reserve(*mut usize, usize, usize, u64) -> Status;
        fn hsa_amd_vmem_address_reserve_align(*mut usize, usize, usize, usize, u64) -> Status;
        fn hsa_amd_vmem_address_free(usize, usize) -> Status;
        fn hsa_amd_vmem_handle_create(Handle, usize, u32, u64, *mut Handle) -> Status;
        fn hsa_amd_vmem_handle_release(Handle) -> Status;
        fn hsa_amd_vmem_get_alloc_properties_from_handle(Handle, *mut Handle, *mut u32) -> Status;
        fn hsa_amd_vmem_export_shareable_handle(*mut c_int, Handle, u64) -> Status;
        fn hsa_amd_vmem_import_shareable_handle(c_int, *mut Handle) -> Status;
        fn hsa_amd_vmem_map(usize, usize, usize, Handle, u64) -> Status;
        fn hsa_amd_vmem_unmap(usize, usize) -> Status;
        fn hsa_amd_vmem_set_access(usize, usize, *const Grant, usize) -> Status;
        fn hsa_amd_portable_export_dmabuf(usize, usize, *mut c_int, *mut u64) -> Status;
    }
}

static API: OnceLock<Api> = OnceLock::new();

/// Takes the functions from `library`, unless the process has done so before.
pub fn bind(library: &Library) -> std::result::Result<(), Error> {
    let api = Api::resolve(library)?;
    API.get_or_init(|| api);
    Ok(())
}

#[inline]
pub fn api() -> &'static Api {
    API.get()
        .expect("every HSA object descends from a started Runtime")
}

/// Calls an HSA function that returns a status, and names it in the error.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let api = $crate::sys::api();
        let _paused = api.leak_checker.pause();
        (api.$name)($($argument),*).check(stringify!($name))
    }};
}
pub(crate) use call;

/// As [`call`], for one of the later functions.
macro_rules! call_if_present {
    ($name:ident($($argument:expr),* $(,)?)) => {
        match $crate::sys::api().$name {
            Some(function) => {
                let _paused = $crate::sys::api().leak_checker.pause();
                function($($argument),*).check(stringify!($name))
            }
            None => Err($crate::Error::Missing(stringify!($name))),
        }
    };
}
pub(crate) use call_if_present;

/// Runs one of the `get_info` calls.
///
/// # Safety
/// `get` must write at most a `T`, and all zeros must be a valid `T`.
pub unsafe fn query<T>(get: impl FnOnce(*mut c_void) -> Result<()>) -> Result<T> {
    let mut value = MaybeUninit::<T>::zeroed();
    get(value.as_mut_ptr().cast())?;
    // SAFETY: zeroed, then written as a `T` or not at all.
    Ok(unsafe { value.assume_init() })
}

/// Runs one of the `iterate` calls and lists what it visits.
pub fn collect(iterate: impl FnOnce(Visitor, *mut c_void) -> Result<()>) -> Result<Vec<Handle>> {
    unsafe extern "C" fn push(handle: Handle, list: *mut c_void) -> Status {
        // SAFETY: `list` is the vector below, which outlives the iteration.
        unsafe { &mut *list.cast::<Vec<Handle>>() }.push(handle);
        Status::SUCCESS
    }
    let mut list = Vec::new();
    iterate(push, (&raw mut list).cast())?;
    Ok(list)
}
