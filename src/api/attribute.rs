//! A device's properties, one at a time.

use std::ffi::{c_int, c_uint};
use std::mem::MaybeUninit;

use super::entry::entry;
use super::not_null;
use super::properties::current_layout;
use crate::abi::hipDeviceAttribute_t::{self, *};
use crate::abi::{self, Release, hipError_t};
use crate::runtime::{Properties, error};

/// One property of a device. The two HDP attributes store a pointer, not an `int`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDeviceGetAttribute(
    value: *mut c_int,
    attribute: MaybeUninit<hipDeviceAttribute_t>,
    device: c_int,
) -> hipError_t {
    let number = abi::raw(attribute);
    entry("hipDeviceGetAttribute", (number, device), |call| {
        not_null(value, "pointer for the result")?;
        let device = &call.runtime.device(device)?.properties;
        let unknown = || error!(hipErrorInvalidValue, "devices have no attribute {number}");
        let attribute = hipDeviceAttribute_t::from_repr(number);
        let attribute = attribute
            .filter(|_| Release::current().has_attribute(number))
            .ok_or_else(unknown)?;
        let register = match attribute {
            hipDeviceAttributeHdpMemFlushCntl => Some(device.hdp_flush[0] as *mut c_uint),
            hipDeviceAttributeHdpRegFlushCntl => Some(device.hdp_flush[1] as *mut c_uint),
            _ => None,
        };
        // SAFETY: the call's contract.
        unsafe {
            match register {
                Some(register) => value.cast::<*mut c_uint>().write_unaligned(register),
                None => value.write(number_for(attribute, device).ok_or_else(unknown)?),
            }
        }
        Ok(())
    })
}

fn int(value: impl TryInto<c_int>) -> c_int {
    value.try_into().unwrap_or(c_int::MAX)
}

/// `None` for the attributes that AMD's library does not answer either.
fn number_for(attribute: hipDeviceAttribute_t, device: &Properties) -> Option<c_int> {
    let all = current_layout(device);
    Some(match attribute {
        hipDeviceAttributeEccEnabled => all.ECCEnabled,
        hipDeviceAttributeAccessPolicyMaxWindowSize => all.accessPolicyMaxWindowSize,
        hipDeviceAttributeAsyncEngineCount => all.asyncEngineCount,
        hipDeviceAttributeCanMapHostMemory => all.canMapHostMemory,
        hipDeviceAttributeCanUseHostPointerForRegisteredMem => {
            all.canUseHostPointerForRegisteredMem
        }
        hipDeviceAttributeClockRate => all.clockRate,
        hipDeviceAttributeComputeMode => all.computeMode,
        hipDeviceAttributeComputePreemptionSupported => all.computePreemptionSupported,
        hipDeviceAttributeConcurrentKernels => all.concurrentKernels,
        hipDeviceAttributeConcurrentManagedAccess => all.concurrentManagedAccess,
        hipDeviceAttributeCooperativeLaunch => all.cooperativeLaunch,
        hipDeviceAttributeCooperativeMultiDeviceLaunch => all.cooperativeMultiDeviceLaunch,
        hipDeviceAttributeDeviceOverlap => all.deviceOverlap,
        hipDeviceAttributeDirectManagedMemAccessFromHost => all.directManagedMemAccessFromHost,
        hipDeviceAttributeGlobalL1CacheSupported => all.globalL1CacheSupported,
        hipDeviceAttributeHostNativeAtomicSupported => all.hostNativeAtomicSupported,
        hipDeviceAttributeIntegrated => all.integrated,
        hipDeviceAttributeIsMultiGpuBoard => all.isMultiGpuBoard,
        hipDeviceAttributeKernelExecTimeout => all.kernelExecTimeoutEnabled,
        hipDeviceAttributeL2CacheSize => all.l2CacheSize,
        hipDeviceAttributeLocalL1CacheSupported => all.localL1CacheSupported,
        hipDeviceAttributeLuidDeviceNodeMask => int(all.luidDeviceNodeMask),
        hipDeviceAttributeComputeCapabilityMajor => all.major,
        hipDeviceAttributeManagedMemory => all.managedMemory,
        hipDeviceAttributeMaxBlocksPerMultiProcessor => all.maxBlocksPerMultiProcessor,
        hipDeviceAttributeMaxBlockDimX => all.maxThreadsDim[0],
        hipDeviceAttributeMaxBlockDimY => all.maxThreadsDim[1],
        hipDeviceAttributeMaxBlockDimZ => all.maxThreadsDim[2],
        hipDeviceAttributeMaxGridDimX => all.maxGridSize[0],
        hipDeviceAttributeMaxGridDimY => all.maxGridSize[1],
        hipDeviceAttributeMaxGridDimZ => all.maxGridSize[2],
        hipDeviceAttributeMaxSurface1D => all.maxSurface1D,
        hipDeviceAttributeMaxTexture1DWidth => all.maxTexture1D,
        hipDeviceAttributeMaxTexture1DLinear => all.maxTexture1DLinear,
        hipDeviceAttributeMaxTexture1DMipmap => all.maxTexture1DMipmap,
        hipDeviceAttributeMaxTexture2DWidth => all.maxTexture2D[0],
        hipDeviceAttributeMaxTexture2DHeight => all.maxTexture2D[1],
        hipDeviceAttributeMaxTexture3DWidth => all.maxTexture3D[0],
        hipDeviceAttributeMaxTexture3DHeight => all.maxTexture3D[1],
        hipDeviceAttributeMaxTexture3DDepth => all.maxTexture3D[2],
        hipDeviceAttributeMaxTextureCubemap => all.maxTextureCubemap,
        hipDeviceAttributeMaxThreadsPerBlock => all.maxThreadsPerBlock,
        hipDeviceAttributeMaxThreadsPerMultiProcessor => all.maxThreadsPerMultiProcessor,
        hipDeviceAttributeMaxPitch => int(all.memPitch),
        hipDeviceAttributeMemoryBusWidth => all.memoryBusWidth,
        hipDeviceAttributeMemoryClockRate => all.memoryClockRate,
        hipDeviceAttributeComputeCapabilityMinor => all.minor,
        hipDeviceAttributeMultiGpuBoardGroupID => all.multiGpuBoardGroupID,
        hipDeviceAttributeMultiprocessorCount => all.multiProcessorCount,
        hipDeviceAttributePageableMemoryAccess => all.pageableMemoryAccess,
        hipDeviceAttributePageableMemoryAccessUsesHostPageTables => {
            all.pageableMemoryAccessUsesHostPageTables
        }
        hipDeviceAttributePciBusId => all.pciBusID,
        hipDeviceAttributePciDeviceId => all.pciDeviceID,
        hipDeviceAttributePciDomainId => all.pciDomainID,
        hipDeviceAttributePersistingL2CacheMaxSize => all.persistingL2CacheMaxSize,
        hipDeviceAttributeMaxRegistersPerBlock => all.regsPerBlock,
        hipDeviceAttributeMaxRegistersPerMultiprocessor => all.regsPerMultiprocessor,
        hipDeviceAttributeReservedSharedMemPerBlock => int(all.reservedSharedMemPerBlock),
        hipDeviceAttributeMaxSharedMemoryPerBlock => int(all.sharedMemPerBlock),
        hipDeviceAttributeSharedMemPerBlockOptin => int(all.sharedMemPerBlockOptin),
        hipDeviceAttributeSharedMemPerMultiprocessor => int(all.sharedMemPerMultiprocessor),
        hipDeviceAttributeStreamPrioritiesSupported => all.streamPrioritiesSupported,
        hipDeviceAttributeSurfaceAlignment => int(all.surfaceAlignment),
        hipDeviceAttributeTextureAlignment => int(all.textureAlignment),
        hipDeviceAttributeTexturePitchAlignment => int(all.texturePitchAlignment),
        hipDeviceAttributeTotalConstantMemory => int(all.totalConstMem),
        hipDeviceAttributeTotalGlobalMem => int(all.totalGlobalMem),
        hipDeviceAttributeUnifiedAddressing => 1,
        hipDeviceAttributeWarpSize => all.warpSize,
        hipDeviceAttributeMemoryPoolsSupported => all.memoryPoolsSupported,
        hipDeviceAttributeHostRegisterSupported => all.hostRegisterSupported,
        hipDeviceAttributeMemoryPoolSupportedHandleTypes => int(all.memoryPoolSupportedHandleTypes),
        hipDeviceAttributeMaxSharedMemoryPerMultiprocessor => {
            int(all.maxSharedMemoryPerMultiProcessor)
        }
        hipDeviceAttributeCooperativeMultiDeviceUnmatchedFunc => {
            all.cooperativeMultiDeviceUnmatchedFunc
        }
        hipDeviceAttributeCooperativeMultiDeviceUnmatchedGridDim => {
            all.cooperativeMultiDeviceUnmatchedGridDim
        }
        hipDeviceAttributeCooperativeMultiDeviceUnmatchedBlockDim => {
            all.cooperativeMultiDeviceUnmatchedBlockDim
        }
        hipDeviceAttributeCooperativeMultiDeviceUnmatchedSharedMem => {
            all.cooperativeMultiDeviceUnmatchedSharedMem
        }
        hipDeviceAttributeIsLargeBar => all.isLargeBar,
        hipDeviceAttributeAsicRevision => all.asicRevision,
        hipDeviceAttributePhysicalMultiProcessorCount => int(device.physical_processors),
        hipDeviceAttributeWallClockRate => int(device.wall_clock_khz),
        hipDeviceAttributeNumberOfXccs => int(device.chiplets),
        hipDeviceAttributeMaxAvailableVgprsPerThread => int(device.registers_per_thread()),
        hipDeviceAttributePciChipId => int(device.chip_id),
        hipDeviceAttributeVirtualMemoryManagementSupported => {
            (device.virtual_memory && abi::rules().virtual_memory.is_announced).into()
        }
        hipDeviceAttributeHostNumaId => int(device.numa_node),
        hipDeviceAttributeCanUseStreamWaitValue => 1,
        hipDeviceAttributeFineGrainSupport => device.fine_grained_memory.into(),
        hipDeviceAttributeImageSupport => device.images.is_some().into(),
        _ => return None,
    })
}
