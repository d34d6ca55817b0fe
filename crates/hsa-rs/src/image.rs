//! HSA's image extension, as a source of the descriptors that image instructions take.
//!
//! ROCr's images and samplers are nothing but these words in memory, so each is destroyed as soon as
//! it has been read.

use crate::sys::{Handle, api, call_if_present};
use crate::{Agent, Result, agent_info as info};

/// What a kernel reads to find an image: the hardware's descriptor, then its format and width.
pub type ImageWords = [u32; 12];
/// What a kernel reads to sample.
pub type SamplerWords = [u32; 8];

const READ_AND_WRITE: u32 = 3;
const LINEAR: u32 = 1;

/// `hsa_ext_image_geometry_t`
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Geometry {
    /// One dimension.
    Line,
    /// Two.
    Plane,
    /// Three.
    Volume,
    /// Layers of one dimension.
    Lines,
    /// Layers of two.
    Planes,
    /// One dimension of plain memory, which cannot be filtered.
    Buffer,
}

/// `hsa_ext_image_channel_type_t`
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
#[allow(missing_docs)]
pub enum ChannelType {
    Snorm8,
    Snorm16,
    Unorm8,
    Unorm16,
    Signed8 = 8,
    Signed16,
    Signed32,
    Unsigned8,
    Unsigned16,
    Unsigned32,
    Half,
    Float,
}

/// `hsa_ext_image_channel_order_t`
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
#[allow(missing_docs)]
pub enum ChannelOrder {
    R = 1,
    Rg = 3,
    Rgba = 8,
    Srgba = 14,
}

/// `hsa_ext_image_format_t`
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct ImageFormat(pub ChannelType, pub ChannelOrder);

/// `hsa_ext_image_descriptor_t`
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub struct Image {
    /// Which sides it has.
    pub geometry: Geometry,
    /// The width, height, depth and layers; 0 for those that it lacks.
    pub sides: [usize; 4],
    /// Of each texel.
    pub format: ImageFormat,
}

impl Image {
    /// The size and the alignment of the memory that it needs in the layout that `gpu` prefers.
    pub fn storage(&self, gpu: Agent) -> Result<[usize; 2]> {
        let mut storage = [0; 2];
        // SAFETY: both structures are ROCr's.
        unsafe {
            call_if_present!(hsa_ext_image_data_get_info(
                gpu.0,
                self,
                READ_AND_WRITE,
                &raw mut storage
            ))
        }?;
        Ok(storage)
    }

    /// Describes it at `address`, in rows of `pitch` bytes or else in the layout that `gpu` prefers.
    pub fn words(&self, gpu: Agent, address: usize, pitch: Option<usize>) -> Result<ImageWords> {
        let mut image: Handle = 0;
        // SAFETY: ROCr does not touch `address`, and an image's handle is the address of its words.
        unsafe {
            match pitch {
                None => call_if_present!(hsa_ext_image_create(
                    gpu.0,
                    self,
                    address,
                    READ_AND_WRITE,
                    &raw mut image
                )),
                Some(pitch) => call_if_present!(hsa_ext_image_create_with_layout(
                    gpu.0,
                    self,
                    address,
                    READ_AND_WRITE,
                    LINEAR,
                    pitch,
                    0,
                    &raw mut image
                )),
            }?;
            let words = (image as *const ImageWords).read();
            call_if_present!(hsa_ext_image_destroy(gpu.0, image))?;
            Ok(words)
        }
    }
}

/// What a coordinate outside an image reads: `hsa_ext_sampler_addressing_mode_t`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
#[allow(missing_docs)]
pub enum Addressing {
    Edge = 1,
    Border,
    Repeat,
    Mirror,
}

/// How an image is sampled.
#[derive(Debug, Clone, Copy)]
pub struct Sampler {
    /// Whether coordinates go from 0 to 1.
    pub is_normalized: bool,
    /// Whether it blends the nearest texels.
    pub is_linear: bool,
    /// For each axis. Before ROCr 6.4 the first holds for all.
    pub addressing: [Addressing; 3],
}

impl Sampler {
    /// Describes it for `gpu`.
    pub fn words(&self, gpu: Agent) -> Result<SamplerWords> {
        let [x, y, z] = self.addressing.map(|mode| mode as u32);
        // The first version of the structure is the start of the second.
        let fields = [self.is_normalized.into(), self.is_linear.into(), x, y, z];
        let mut sampler: Handle = 0;
        // SAFETY: the structure is ROCr's, and a sampler's handle is the address of its four words.
        let [a, b, c, d] = unsafe {
            let created = &raw mut sampler;
            match api().hsa_ext_sampler_create_v2 {
                Some(_) => call_if_present!(hsa_ext_sampler_create_v2(gpu.0, &fields, created)),
                None => call_if_present!(hsa_ext_sampler_create(gpu.0, &fields, created)),
            }?;
            let words = (sampler as *const [u32; 4]).read();
            call_if_present!(hsa_ext_sampler_destroy(gpu.0, sampler))?;
            words
        };
        Ok([a, b, c, d, 0, 0, 0, 0])
    }
}

/// The most texels along each side, by [`Geometry`].
#[derive(Debug, Clone, Copy, Default)]
#[allow(missing_docs)]
pub struct ImageLimits {
    pub line: u32,
    pub plane: [u32; 2],
    pub volume: [u32; 3],
    pub lines: [u32; 2],
    pub planes: [u32; 3],
    pub buffer: u32,
}

impl Agent {
    /// `None` if the GPU has no image hardware, or ROCr was built without images.
    pub fn image_limits(self) -> Option<ImageLimits> {
        const IMAGES: u8 = 1 << 1;
        if self.get(info::EXTENSIONS).ok()?[0] & IMAGES == 0
            || self.get(info::WRITABLE_IMAGES).ok()? == 0
        {
            return None;
        }
        let get = |attribute| self.get::<[u32; 6]>(attribute).ok();
        let (plane, planes) = (get(info::IMAGE_2D)?, get(info::IMAGE_2D_LAYERED)?);
        let (volume, layers) = (get(info::IMAGE_3D)?, get(info::IMAGE_LAYERS)?[0]);
        Some(ImageLimits {
            line: get(info::IMAGE_1D)?[0],
            plane: [plane[0], plane[1]],
            volume: [volume[0], volume[1], volume[2]],
            lines: [get(info::IMAGE_1D_LAYERED)?[0], layers],
            planes: [planes[0], planes[1], layers],
            buffer: get(info::IMAGE_BUFFER)?[0],
        })
    }
}
