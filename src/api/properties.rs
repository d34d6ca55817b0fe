//! A device's properties, in both layouts.
//!
//! A capability whose calls are not implemented reads as absent, so that programs which ask first
//! take their other path.

use std::ffi::{c_char, c_int};

use zerocopy::FromZeros;

use super::entry::opening_entry;
use super::{pointer, required};
use crate::abi::{self, hipDeviceProp_tR0000, hipDeviceProp_tR0600, hipError_t, hipUUID};
use crate::runtime::Properties;
use crate::runtime::image::Texture;

/// All atomics, doubles, warp operations, system fences and 3-D grids.
const FEATURES: u32 = 0b1001_0111_1111_1111;

pub(super) fn uuid(properties: &Properties) -> hipUUID {
    hipUUID {
        bytes: properties.uuid.map(|byte| byte as c_char),
    }
}

fn text(text: &str) -> [c_char; 256] {
    let mut buffer = [0; 256];
    buffer[..255]
        .iter_mut()
        .zip(text.bytes())
        .for_each(|(to, from)| *to = from as c_char);
    buffer
}

/// Sets fields in place, so that the padding between them is zero too: programs compare and hash
/// whole structures.
macro_rules! set {
    ($target:ident { $($field:ident: $value:expr,)* }) => {
        $target.zero();
        $($target.$field = $value;)*
    };
}

/// Without `gcnArchName`, which depends on the code in the process.
pub(super) fn current_layout(device: &Properties) -> hipDeviceProp_tR0600 {
    let mut all = FromZeros::new_zeroed();
    fill_current_layout(&mut all, device);
    all
}

fn fill_current_layout(all: &mut hipDeviceProp_tR0600, device: &Properties) {
    let rules = abi::rules();
    let at_most_int = device.memory_bytes.min(c_int::MAX as usize);
    let registers = if rules.counts_whole_processor {
        device.registers_per_simd_lane() * device.wavefront_size
    } else {
        256 * 64
    };
    let registers = (registers * device.simds_per_processor) as c_int;
    let threads = device.waves_per_processor * device.wavefront_size;
    let smallest_block = if rules.counts_whole_processor {
        device.wavefront_size
    } else {
        device.max_group_size
    };
    let blocks = threads / smallest_block.max(1);
    set!(all {
        name: text(&device.name),

        uuid: uuid(device),
        major: device.version.0 as c_int,
        minor: device.version.1 as c_int,
        asicRevision: device.revision as c_int,
        arch: FEATURES,
        pciDomainID: device.pci.domain as c_int,
        pciBusID: device.pci.bus as c_int,
        pciDeviceID: device.pci.device as c_int,
        multiGpuBoardGroupID: device.pci.device as c_int,

        multiProcessorCount: device.processors as c_int,
        clockRate: device.clock_khz as c_int,
        clockInstructionRate: 1_000_000,
        warpSize: device.wavefront_size as c_int,
        regsPerBlock: registers,
        regsPerMultiprocessor: registers,
        maxThreadsPerBlock: device.max_group_size as c_int,
        maxThreadsDim: device.max_group_dims.map(|threads| threads as c_int),
        maxGridSize: [c_int::MAX, rules.max_grid_rows, rules.max_grid_rows],
        maxThreadsPerMultiProcessor: threads as c_int,
        maxBlocksPerMultiProcessor: blocks as c_int,
        sharedMemPerBlock: device.lds_bytes,
        sharedMemPerBlockOptin: device.lds_bytes,
        sharedMemPerMultiprocessor: device.lds_bytes,
        maxSharedMemoryPerMultiProcessor: device.lds_bytes,

        totalGlobalMem: device.memory_bytes,
        totalConstMem: at_most_int,
        memPitch: at_most_int,
        memoryClockRate: device.memory_clock_khz as c_int,
        memoryBusWidth: device.memory_bus_bits as c_int,
        l2CacheSize: device.l2_bytes as c_int,
        persistingL2CacheMaxSize: device.l2_bytes as c_int,
        globalL1CacheSupported: 1,
        localL1CacheSupported: 1,
        textureAlignment: Texture::ALIGNMENT,
        texturePitchAlignment: Texture::ALIGNMENT,
        surfaceAlignment: Texture::ALIGNMENT,
        hdpMemFlushCntl: pointer(device.hdp_flush[0]),
        hdpRegFlushCntl: pointer(device.hdp_flush[1]),

        cooperativeLaunch: device.cooperative.into(),
        cooperativeMultiDeviceLaunch: device.cooperative.into(),
        cooperativeMultiDeviceUnmatchedFunc: device.cooperative.into(),
        cooperativeMultiDeviceUnmatchedGridDim: device.cooperative.into(),
        cooperativeMultiDeviceUnmatchedBlockDim: device.cooperative.into(),
        cooperativeMultiDeviceUnmatchedSharedMem: device.cooperative.into(),
        concurrentKernels: 1,
        deviceOverlap: 1,
        asyncEngineCount: 8,
        streamPrioritiesSupported: 1,
        canMapHostMemory: 1,
        hostRegisterSupported: 1,
        ipcEventSupported: 1,
        memoryPoolsSupported: device.offers_pools.into(),
        memoryPoolSupportedHandleTypes: (device.offers_pools && device.virtual_memory).into(),
        unifiedAddressing: device.host_reaches_memory.into(),
        integrated: device.integrated.into(),
        isLargeBar: device.large_bar.into(),
        hostNativeAtomicSupported: device.host_atomics.into(),
        canUseHostPointerForRegisteredMem: device.integrated.into(),
        managedMemory: device.managed_memory.into(),
        concurrentManagedAccess: device.managed_memory.into(),
        directManagedMemAccessFromHost: device.host_reaches_memory.into(),
        pageableMemoryAccess: device.reaches_pageable_memory.into(),
        pageableMemoryAccessUsesHostPageTables: device.shares_page_tables.into(),
    });
    if let Some(limits) = &device.images {
        fill_image_limits(all, limits);
    }
}

fn fill_image_limits(all: &mut hipDeviceProp_tR0600, limits: &hsa_rs::ImageLimits) {
    let int = |limit: u32| limit.try_into().unwrap_or(c_int::MAX);
    // In bytes, for the largest texels.
    let linear = int(limits.buffer.saturating_mul(16));
    (all.maxTexture1DLinear, all.maxTexture1DMipmap) = (linear, linear);
    [all.maxTexture1D, all.maxSurface1D] = [int(limits.line); 2];
    [all.maxTexture2D, all.maxSurface2D] = [limits.plane.map(int); 2];
    [all.maxTexture3D, all.maxSurface3D] = [limits.volume.map(int); 2];
    [all.maxTexture1DLayered, all.maxSurface1DLayered] = [limits.lines.map(int); 2];
    [all.maxTexture2DLayered, all.maxSurface2DLayered] = [limits.planes.map(int); 2];
    if abi::rules().images.has_pitched_limits {
        let [width, height] = limits.plane;
        all.maxTexture2DLinear = [width, height, Texture::pitch_limit(limits) as u32].map(int);
    }
}

fn fill_old_layout(all: &mut hipDeviceProp_tR0000, device: &Properties) {
    let new = current_layout(device);
    let (major, minor, stepping) = device.version;
    macro_rules! sharing {
        ($($field:ident)*) => {
            set!(all {
                gcnArch: (major * 100 + minor * 10 + stepping) as c_int,
                $($field: new.$field,)*
            });
        };
    }
    sharing! {
        name totalGlobalMem sharedMemPerBlock regsPerBlock warpSize maxThreadsPerBlock maxThreadsDim
        maxGridSize clockRate memoryClockRate memoryBusWidth totalConstMem major minor
        multiProcessorCount l2CacheSize maxThreadsPerMultiProcessor computeMode clockInstructionRate
        arch concurrentKernels pciDomainID pciBusID pciDeviceID maxSharedMemoryPerMultiProcessor
        isMultiGpuBoard canMapHostMemory integrated cooperativeLaunch
        cooperativeMultiDeviceLaunch maxTexture1DLinear maxTexture1D maxTexture2D maxTexture3D
        hdpMemFlushCntl hdpRegFlushCntl memPitch textureAlignment texturePitchAlignment
        kernelExecTimeoutEnabled ECCEnabled tccDriver cooperativeMultiDeviceUnmatchedFunc
        cooperativeMultiDeviceUnmatchedGridDim cooperativeMultiDeviceUnmatchedBlockDim
        cooperativeMultiDeviceUnmatchedSharedMem isLargeBar asicRevision managedMemory
        directManagedMemAccessFromHost concurrentManagedAccess pageableMemoryAccess
        pageableMemoryAccessUsesHostPageTables
    }
}

/// A device's properties, in the layout of ABI 5.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetDeviceProperties(
    properties: Option<&mut hipDeviceProp_tR0000>,
    device: c_int,
) -> hipError_t {
    opening_entry("hipGetDeviceProperties", device, |call| {
        let properties = required(properties)?;
        let device = call.runtime.device(device)?;
        fill_old_layout(properties, &device.properties);
        properties.gcnArchName = text(&device.reported_target().to_string());
        Ok(())
    })
}

/// A device's properties, in the layout of ABI 6 and 7.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetDevicePropertiesR0600(
    properties: Option<&mut hipDeviceProp_tR0600>,
    device: c_int,
) -> hipError_t {
    opening_entry("hipGetDevicePropertiesR0600", device, |call| {
        let properties = required(properties)?;
        let device = call.runtime.device(device)?;
        fill_current_layout(properties, &device.properties);
        properties.gcnArchName = text(&device.reported_target().to_string());
        Ok(())
    })
}
