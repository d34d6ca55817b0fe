//! Texture and surface objects. Each handle is the address of the descriptors that kernels load.

use std::any::Any;
use std::sync::Arc;

use hsa_rs::{Geometry, Image, ImageWords, Sampler, SamplerWords};

use super::slot::{Directory, Slot};
use super::{Array, Format, Reading, limits, refused};
use crate::abi;
use crate::runtime::{Device, Result, Runtime, bail, memory};

static TEXTURES: Directory<Texture> = Directory::new("texture object");
static SURFACES: Directory<Surface> = Directory::new("surface object");

/// The texels of a texture.
pub enum Source {
    Array(Arc<Array>),
    Linear {
        address: usize,
        bytes: usize,
    },
    Pitched {
        address: usize,
        /// In texels.
        width: usize,
        height: usize,
        pitch: usize,
    },
}

impl Source {
    fn words(
        &self,
        device: &'static Device,
        format: Format,
        reading: Reading,
    ) -> Result<ImageWords> {
        let (rules, limits) = (&abi::rules().images, limits(device)?);
        let (texel, alignment) = (format.bytes(), Texture::ALIGNMENT);
        let (geometry, address, [width, height], pitch) = match *self {
            Self::Array(ref array) => return array.view(device, format, reading),
            Self::Linear { address, bytes } => {
                // The descriptor counts bytes, in one word.
                let most = (limits.buffer as usize * texel).min(u32::MAX as usize);
                if address == 0 || !address.is_multiple_of(alignment) || bytes > most {
                    bail!(
                        { rules.bad_resource },
                        "{bytes} bytes at {address:#x} are over {most}, or not aligned to {alignment}"
                    );
                }
                let pitch = bytes.next_multiple_of(alignment);
                (Geometry::Buffer, address, [bytes / texel, 1], pitch)
            }
            Self::Pitched {
                address,
                width,
                height,
                pitch,
            } => {
                let [widest, highest] = limits.plane.map(|side| side as usize);
                if width > widest || height > highest || width * texel > pitch {
                    bail!(
                        hipErrorInvalidValue,
                        "{width} by {height} texels are over the limits or their pitch of {pitch}"
                    );
                }
                // The descriptor counts the texels of a pitch in 14 or 16 bits.
                let bits = if matches!(device.properties.version.0, 9 | 12..) {
                    16
                } else {
                    14
                };
                let most = Texture::pitch_limit(limits).min(texel << bits);
                if !(address | pitch).is_multiple_of(alignment) || pitch > most {
                    bail!(
                        hipErrorInvalidValue,
                        "a pitch of {pitch} at {address:#x} is too large, or not aligned to {alignment}"
                    );
                }
                (Geometry::Plane, address, [width, height], pitch)
            }
        };
        if (width == 0 || height == 0) && !rules.takes_empty_texture {
            bail!(hipErrorInvalidValue, "the texture is empty");
        }
        let (width, height, pitch) = (width.max(1), height.max(1), pitch.max(alignment));
        let format = format.read_as(reading)?;
        let block = memory::require(address)
            .and_then(|block| {
                let region = block.region(address, (height - 1) * pitch + width * texel);
                region.map(|_| block)
            })
            .map_err(|error| match geometry {
                Geometry::Buffer => error.with_code(abi::hipError_t::hipErrorOutOfMemory),
                _ => error,
            })?;
        let rows = if geometry == Geometry::Plane {
            height
        } else {
            0
        };
        let image = Image {
            geometry,
            sides: [width, rows, 0, 0],
            format,
        };
        let address = block.device_address(address);
        device.gpu.check_host_room()?;
        let words = image.words(device.gpu.agent(), address, Some(pitch));
        words.map_err(refused)
    }
}

pub struct Texture {
    /// The program's description, which it can read back.
    pub stated: Box<dyn Any + Send + Sync>,
    device: &'static Device,
    _source: Source,
    _slot: Slot,
}

impl Texture {
    /// Of the address and the pitch of a texture in plain memory.
    pub const ALIGNMENT: usize = 256;

    /// The largest pitch: that of the widest row of the largest texels.
    pub fn pitch_limit(limits: &hsa_rs::ImageLimits) -> usize {
        limits.plane[0] as usize * 16
    }

    /// Gives the handle.
    pub fn create(
        runtime: &'static Runtime,
        device: &'static Device,
        (source, format, reading): (Source, Format, Reading),
        sampler: Sampler,
        stated: Box<dyn Any + Send + Sync>,
    ) -> Result<usize> {
        /// As HIP's device headers expect it.
        #[derive(Clone, Copy)]
        #[repr(C)]
        struct Words(ImageWords, SamplerWords);

        let image = source.words(device, format, reading)?;
        let mut slot = Slot::new(runtime, device)?;
        slot.write(Words(image, sampler.words(device.gpu.agent())?));
        let handle = slot.address();
        let texture = Self {
            stated,
            device,
            _source: source,
            _slot: slot,
        };
        Ok(TEXTURES.insert(handle, texture))
    }

    pub fn get(handle: usize) -> Result<Arc<Self>> {
        TEXTURES.get(handle)
    }

    pub fn destroy(runtime: &'static Runtime, handle: usize) -> Result<()> {
        destroy(runtime, &TEXTURES, handle)
    }
}

pub struct Surface {
    device: &'static Device,
    _array: Arc<Array>,
    _slot: Slot,
}

impl Surface {
    /// Gives the handle.
    pub fn create(
        runtime: &'static Runtime,
        device: &'static Device,
        array: Arc<Array>,
    ) -> Result<usize> {
        let mut slot = Slot::new(runtime, device)?;
        slot.write(array.view(device, array.format, Reading::default())?);
        let handle = slot.address();
        let surface = Self {
            device,
            _array: array,
            _slot: slot,
        };
        Ok(SURFACES.insert(handle, surface))
    }

    pub fn destroy(runtime: &'static Runtime, handle: usize) -> Result<()> {
        destroy(runtime, &SURFACES, handle)
    }
}

/// Waits, since a kernel on any device may have yet to load the descriptors.
fn destroy<T>(runtime: &'static Runtime, all: &Directory<T>, handle: usize) -> Result<()> {
    all.get(handle)?;
    runtime.synchronize()?;
    all.remove(handle).map(drop)
}

pub(super) fn reset(device: &Device) {
    TEXTURES.remove_all(|texture| texture.device == device);
    SURFACES.remove_all(|surface| surface.device == device);
}
