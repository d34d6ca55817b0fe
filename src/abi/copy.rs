//! The types of shaped and batched copies.

use std::ffi::{c_int, c_uint, c_void};
use std::mem::MaybeUninit;

use super::{hipDeviceptr_t, hipMemLocation, hipMemcpyKind, rules};

pub const hipMemcpySrcAccessOrderStream: c_uint = 1;
pub const hipMemcpySrcAccessOrderDuringApiCall: c_uint = 2;
pub const hipMemcpySrcAccessOrderAny: c_uint = 3;
pub const hipMemcpyFlagPreferOverlapWithCompute: c_uint = 1;
pub const hipMemcpyOperandTypePointer: c_uint = 1;
pub const hipMemcpyOperandTypeArray: c_uint = 2;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct hipPos {
    pub x: usize,
    pub y: usize,
    pub z: usize,
}

#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub struct hipExtent {
    pub width: usize,
    pub height: usize,
    pub depth: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipPitchedPtr {
    pub ptr: *mut c_void,
    pub pitch: usize,
    pub xsize: usize,
    pub ysize: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipMemcpy3DParms {
    pub srcArray: *mut c_void,
    pub srcPos: hipPos,
    pub srcPtr: hipPitchedPtr,
    pub dstArray: *mut c_void,
    pub dstPos: hipPos,
    pub dstPtr: hipPitchedPtr,
    pub extent: hipExtent,
    pub kind: MaybeUninit<hipMemcpyKind>,
}

/// One end of a `HIP_MEMCPY3D`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HIP_MEMCPY3D_END {
    pub position: hipPos,
    pub level: usize,
    /// A `hipMemoryType`.
    pub memoryType: c_uint,
    pub host: *mut c_void,
    pub device: hipDeviceptr_t,
    pub array: *mut c_void,
    pub pitch: usize,
    pub height: usize,
}

/// The layout from ABI 6, with its fields in groups.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HIP_MEMCPY3D {
    pub src: HIP_MEMCPY3D_END,
    pub dst: HIP_MEMCPY3D_END,
    pub extent: hipExtent,
}

/// One end of a `hip_Memcpy2D`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct hip_Memcpy2D_END {
    pub xInBytes: usize,
    pub y: usize,
    /// A `hipMemoryType`.
    pub memoryType: c_uint,
    pub host: *mut c_void,
    pub device: hipDeviceptr_t,
    pub array: *mut c_void,
    pub pitch: usize,
}

/// With its fields in groups.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct hip_Memcpy2D {
    pub src: hip_Memcpy2D_END,
    pub dst: hip_Memcpy2D_END,
    pub WidthInBytes: usize,
    pub Height: usize,
}

impl From<hip_Memcpy2D> for HIP_MEMCPY3D {
    fn from(all: hip_Memcpy2D) -> Self {
        let end = |end: hip_Memcpy2D_END| HIP_MEMCPY3D_END {
            position: hipPos {
                x: end.xInBytes,
                y: end.y,
                z: 0,
            },
            level: 0,
            memoryType: end.memoryType,
            host: end.host,
            device: end.device,
            array: end.array,
            pitch: match end.pitch {
                0 if rules().memory.implies_pitch_from_column => {
                    end.xInBytes.saturating_add(all.WidthInBytes)
                }
                given => given,
            },
            height: 0,
        };
        Self {
            src: end(all.src),
            dst: end(all.dst),
            extent: hipExtent {
                width: all.WidthInBytes,
                height: all.Height,
                depth: 1,
            },
        }
    }
}

/// One end of a `HIP_MEMCPY3D_hip5`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HIP_MEMCPY3D_END_hip5 {
    xInBytes: c_uint,
    y: c_uint,
    z: c_uint,
    level: c_uint,
    memoryType: c_uint,
    host: *mut c_void,
    device: hipDeviceptr_t,
    array: *mut c_void,
    pitch: c_uint,
    height: c_uint,
}

/// The `HIP_MEMCPY3D` of ABI 5, whose numbers have 32 bits.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HIP_MEMCPY3D_hip5 {
    src: HIP_MEMCPY3D_END_hip5,
    dst: HIP_MEMCPY3D_END_hip5,
    WidthInBytes: c_uint,
    Height: c_uint,
    Depth: c_uint,
}

impl HIP_MEMCPY3D {
    /// Reads the structure in this ABI's layout.
    ///
    /// # Safety
    /// `parameters` must be null or point to that structure.
    pub unsafe fn read(parameters: *const Self) -> Option<Self> {
        if super::number() > 5 {
            // SAFETY: the caller's promise.
            return unsafe { parameters.as_ref() }.copied();
        }
        // SAFETY: the caller's promise.
        let all = unsafe { parameters.cast::<HIP_MEMCPY3D_hip5>().as_ref() }?;
        let end = |end: HIP_MEMCPY3D_END_hip5| {
            let [x, y, z] = [end.xInBytes, end.y, end.z].map(|at| at as usize);
            HIP_MEMCPY3D_END {
                position: hipPos { x, y, z },
                level: end.level as usize,
                memoryType: end.memoryType,
                host: end.host,
                device: end.device,
                array: end.array,
                pitch: end.pitch as usize,
                height: end.height as usize,
            }
        };
        let [width, height, depth] =
            [all.WidthInBytes, all.Height, all.Depth].map(|side| side as usize);
        Some(Self {
            src: end(all.src),
            dst: end(all.dst),
            extent: hipExtent {
                width,
                height,
                depth,
            },
        })
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipMemcpy3DPeerParms {
    pub srcArray: *mut c_void,
    pub srcPos: hipPos,
    pub srcPtr: hipPitchedPtr,
    pub srcDevice: c_int,
    pub dstArray: *mut c_void,
    pub dstPos: hipPos,
    pub dstPtr: hipPitchedPtr,
    pub dstDevice: c_int,
    pub extent: hipExtent,
}

#[repr(C)]
pub struct hipMemcpyAttributes {
    pub srcAccessOrder: c_uint,
    pub srcLocHint: hipMemLocation,
    pub dstLocHint: hipMemLocation,
    pub flags: c_uint,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipMemcpy3DPointerOperand {
    pub ptr: *mut c_void,
    /// The pitch, or 0 for the width of the copy.
    pub rowLength: usize,
    /// The rows of a slice, or 0 for the height of the copy.
    pub layerHeight: usize,
    pub locHint: hipMemLocation,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipMemcpy3DArrayOperand {
    pub array: *mut c_void,
    pub offset: hipPos,
}

/// The member for a `hipMemcpy3DOperand`'s type.
#[repr(C)]
pub union hipMemcpy3DOperandOfType {
    pub ptr: hipMemcpy3DPointerOperand,
    pub array: hipMemcpy3DArrayOperand,
}

#[repr(C)]
pub struct hipMemcpy3DOperand {
    pub r#type: c_uint,
    pub op: hipMemcpy3DOperandOfType,
}

#[repr(C)]
pub struct hipMemcpy3DBatchOp {
    pub src: hipMemcpy3DOperand,
    pub dst: hipMemcpy3DOperand,
    pub extent: hipExtent,
    pub srcAccessOrder: c_uint,
    pub flags: c_uint,
}

const _: () = {
    assert!(size_of::<hipMemcpy3DParms>() == 160);
    assert!(size_of::<HIP_MEMCPY3D>() == 184);
    assert!(size_of::<hip_Memcpy2D>() == 128);
    assert!(size_of::<HIP_MEMCPY3D_hip5>() == 128);
    assert!(size_of::<hipMemcpy3DPeerParms>() == 168);
    assert!(size_of::<hipMemcpyAttributes>() == 24);
    assert!(size_of::<hipMemcpy3DBatchOp>() == 112);
};
