//! The functions of libdrm that ROCr calls. Descriptors and handles of real cards pass through.

use std::ffi::{c_char, c_int, c_ulong, c_void};
use std::os::fd::IntoRawFd;
use std::ptr;

use super::next::interpose;
use super::ours;
use super::state::{Device, setup};
use crate::machine::{Gpu, Machine};
use crate::memory::{Flags, Metadata, Rights};
use crate::os::{self, Errno};

/// `amdgpu_device_handle` or `amdgpu_bo_handle`: a pointer, in libdrm's own.
type Handle = usize;

/// The top halves of our handles, which no pointer has. Below are a GPU's index or an import's.
const DEVICE_TAG: Handle = 0x50f7_de71 << 32;
const BUFFER_TAG: Handle = 0x50f7_b0ff << 32;

const HANDLE_TYPE_KMS: c_int = 1;
const HANDLE_TYPE_DMABUF: c_int = 2;
const COMMAND_GEM_MMAP: c_ulong = 1;
const HEAP_GTT: u32 = 2;
const HEAP_VRAM: u32 = 4;
const OPERATION_MAP: u32 = 1;
const OPERATION_UNMAP: u32 = 2;

/// `struct amdgpu_bo_import_result`.
#[repr(C)]
struct Imported {
    handle: Handle,
    size: u64,
}

/// `struct amdgpu_bo_info`.
#[repr(C)]
struct BufferInfo {
    size: u64,
    alignment: u64,
    heap: u32,
    flags: u64,
    metadata: Metadata,
}

/// `struct amdgpu_gpu_info`, as words.
type GpuInfo = [u32; 104];

/// libdrm returns errors as negative numbers.
fn status(body: impl FnOnce() -> Option<Result<c_int, Errno>>) -> Option<c_int> {
    Some(ours(body)?.unwrap_or_else(|Errno(code)| -code))
}

fn untag(handle: Handle, tag: Handle) -> Option<u32> {
    (handle >> 32 == tag >> 32).then_some(handle as u32)
}

/// Runs `body` if `handle` is one of our devices.
fn with_gpu(
    handle: Handle,
    body: impl FnOnce(&Device, &Gpu) -> Result<c_int, Errno>,
) -> Option<c_int> {
    let index = untag(handle, DEVICE_TAG)? as usize;
    let found =
        Device::current().and_then(|device| Some((device, device.driver.machine.gpus.get(index)?)));
    status(|| {
        Some(
            found
                .ok_or(Errno::INVALID)
                .and_then(|(device, gpu)| body(device, gpu)),
        )
    })
}

/// Runs `body` if `handle` is one of our imports.
fn with_import(
    handle: Handle,
    body: impl FnOnce(&Machine, u32) -> Result<(), Errno>,
) -> Option<c_int> {
    let import = untag(handle, BUFFER_TAG)?;
    let device = Device::current().ok_or(Errno::INVALID);
    status(|| {
        Some(
            device
                .and_then(|device| body(device.driver.machine, import))
                .map(|()| 0),
        )
    })
}

fn unsupported(what: &str) -> Errno {
    os::report(format_args!("{what} is not supported"));
    Errno::INVALID
}

fn open_render_node(minor: c_int) -> Option<c_int> {
    status(|| {
        let setup = setup()?.ok()?;
        Some(Device::open(setup, Some(setup.gpu_at(minor as u32)?)))
    })
}

fn gpu_info(gpu: &Gpu) -> GpuInfo {
    let mut info = [0; 104];
    info[0] = gpu.model.device_id;
    info[3] = gpu.model.family;
    // `AMDGPU_IDS_FLAGS_FUSION`
    info[4] = gpu.is_apu.into();
    // The frequency of the timestamp counter, in kHz.
    info[18] = gpu.model.ticks(1_000_000) as u32;
    info
}

fn import(device: &Device, gpu: &Gpu, kind: c_int, descriptor: c_int) -> Result<Imported, Errno> {
    if kind != HANDLE_TYPE_DMABUF {
        return Err(Errno::INVALID);
    }
    let memory = &device.driver.machine.memory;
    let (import, size) = os::with_file(descriptor, |dmabuf| memory.import(gpu.index, dmabuf))?;
    Ok(Imported {
        handle: BUFFER_TAG | import as Handle,
        size,
    })
}

/// libdrm's `amdgpu_bo_va_op` ignores its caller's flags, and maps with these.
const ALL_RIGHTS: Rights = Rights {
    read: true,
    write: true,
    execute: true,
};

interpose! {
    fn drmOpenRender(minor: c_int) -> c_int,
    else -libc::ENOSYS => open_render_node(minor);

    fn drmClose(descriptor: c_int) -> c_int,
    else -libc::ENOSYS => Device::behind(descriptor).map(|_| libc::close(descriptor));

    fn drmCommandWriteRead(descriptor: c_int, command: c_ulong, data: *mut u64, size: c_ulong) -> c_int,
    else -libc::ENOSYS => status(|| {
        let memory = &Device::behind(descriptor)?.driver.machine.memory;
        Some(match command {
            // A handle goes in, and the offset to map comes back in its place.
            COMMAND_GEM_MMAP if size >= 8 => memory.import_offset(*data as u32).map(|offset| {
                *data = offset;
                0
            }),
            _ => Err(unsupported(&format!("DRM command {command:#x}"))),
        })
    });

    fn amdgpu_device_initialize(descriptor: c_int, major: *mut u32, minor: *mut u32, handle: *mut Handle) -> c_int,
    else -libc::ENOSYS => status(|| {
        Some(Device::behind(descriptor)?.gpu_of(descriptor).ok_or(Errno::INVALID).map(|gpu| {
            (*major, *minor, *handle) = (3, 57, DEVICE_TAG | gpu.index);
            0
        }))
    });

    fn amdgpu_device_deinitialize(handle: Handle) -> c_int,
    else -libc::ENOSYS => with_gpu(handle, |_, _| Ok(0));

    fn amdgpu_device_get_fd(handle: Handle) -> c_int,
    else -libc::ENOSYS => with_gpu(handle, |device, _| device.drm_descriptor());

    fn amdgpu_get_marketing_name(handle: Handle) -> *const c_char,
    else ptr::null() => untag(handle, DEVICE_TAG).map(|_| c"rosehip software GPU".as_ptr());

    fn amdgpu_query_gpu_info(handle: Handle, info: *mut GpuInfo) -> c_int,
    else -libc::ENOSYS => with_gpu(handle, |_, gpu| {
        *info = gpu_info(gpu);
        Ok(0)
    });

    fn amdgpu_bo_import(handle: Handle, kind: c_int, shared: u32, result: *mut Imported) -> c_int,
    else -libc::ENOSYS => with_gpu(handle, |device, gpu| {
        *result = import(device, gpu, kind, shared as c_int)?;
        Ok(0)
    });

    fn amdgpu_bo_export(handle: Handle, kind: c_int, shared: *mut u32) -> c_int,
    else -libc::ENOSYS => with_import(handle, |machine, import| {
        *shared = match kind {
            HANDLE_TYPE_KMS => import,
            HANDLE_TYPE_DMABUF => machine.memory.imported(import)?.extent()?.dmabuf()?.into_raw_fd() as u32,
            _ => return Err(unsupported("exporting a buffer by name")),
        };
        Ok(())
    });

    fn amdgpu_bo_va_op(handle: Handle, offset: u64, size: u64, address: u64, flags: u64, operation: u32) -> c_int,
    else -libc::ENOSYS => with_import(handle, |machine, import| {
        let size = size.checked_next_multiple_of(os::PAGE).ok_or(Errno::INVALID)?;
        match operation {
            OPERATION_MAP => {
                machine.repurpose(address, size);
                machine.memory.map_import(import, offset, size, address, ALL_RIGHTS)
            }
            OPERATION_UNMAP => machine.memory.unmap_import(import, size, address),
            _ => Err(Errno::INVALID),
        }
    });

    fn amdgpu_bo_free(handle: Handle) -> c_int,
    else -libc::ENOSYS => with_import(handle, |machine, import| machine.memory.free_import(import));

    // The device's own view serves, since it too lasts as long as the buffer.
    fn amdgpu_bo_cpu_map(handle: Handle, address: *mut *mut c_void) -> c_int,
    else -libc::ENOSYS => with_import(handle, |machine, import| {
        let view = machine.memory.imported(import)?.extent()?.host_address();
        *address = ptr::with_exposed_provenance_mut(view.ok_or(Errno::NO_MEMORY)?);
        Ok(())
    });

    fn amdgpu_bo_query_info(handle: Handle, info: *mut BufferInfo) -> c_int,
    else -libc::ENOSYS => with_import(handle, |machine, import| {
        let buffer = machine.memory.imported(import)?;
        *info = BufferInfo {
            size: buffer.size,
            alignment: os::PAGE,
            heap: if buffer.flags.contains(Flags::VRAM) { HEAP_VRAM } else { HEAP_GTT },
            flags: 0,
            metadata: buffer.metadata()?,
        };
        Ok(())
    });

    fn amdgpu_bo_set_metadata(handle: Handle, metadata: *const Metadata) -> c_int,
    else -libc::ENOSYS => with_import(handle, |machine, import| {
        machine.memory.imported(import)?.set_metadata(&*metadata)
    });
}
