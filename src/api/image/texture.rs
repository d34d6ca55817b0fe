//! Texture objects.

use std::ffi::{c_int, c_uint};

use super::{check_support, format, mipmap};
use crate::abi::{self, *};
use crate::api::entry::{Call, entry};
use crate::api::properties::current_layout;
use crate::api::{given, pointer, required};
use crate::runtime::image::{Addressing, Array, Format, Number, Reading, Sampler, Source, Texture};
use crate::runtime::{Device, Result, bail};

/// A texture as the program describes it.
#[derive(Clone, Copy)]
pub(super) struct Stated {
    pub resource: hipResourceDesc,
    pub sampling: hipTextureDesc,
    pub view: Option<hipResourceViewDesc>,
    /// How far behind its start the memory is that a reference was bound to.
    pub offset: usize,
}

// SAFETY: the one pointer in it is never followed.
unsafe impl Send for Stated {}
// SAFETY: as above.
unsafe impl Sync for Stated {}

impl Stated {
    pub fn of(texture: hipTextureObject_t) -> Result<Self> {
        let stated = Texture::get(texture.addr())?.stated.downcast_ref().copied();
        Ok(stated.expect("all textures are made here"))
    }

    /// Gives the new texture's handle.
    pub fn create(self, call: Call<'_>) -> Result<usize> {
        check_support(call)?;
        let (source, format) = self.texels(call.device())?;
        let reading = self.reading(&source)?;
        let (texels, sampler) = ((source, format, reading), self.sampler()?);
        Texture::create(call.runtime, call.device(), texels, sampler, Box::new(self))
    }

    fn reading(&self, source: &Source) -> Result<Reading> {
        let (mode, is_srgb) = (self.sampling.readMode, self.sampling.sRGB == 1);
        // AMD's library looks at the mode only where it has to choose a format.
        let is_ignored = matches!(source, Source::Array(array)
            if matches!(array.format.number, Number::U32 | Number::I32)
                || (self.view.is_none() && !is_srgb));
        if mode > hipReadModeNormalizedFloat && !is_ignored {
            bail!(hipErrorInvalidValue, "{mode} is not a read mode");
        }
        Ok(Reading {
            is_normalized: mode == hipReadModeNormalizedFloat,
            is_srgb,
        })
    }

    fn texels(&self, device: &Device) -> Result<(Source, Format)> {
        let hipResourceDesc { width, height, .. } = self.resource;
        let (address, pitch) = (self.resource.devPtr.addr(), self.resource.pitchInBytes);
        let source = match self.resource.resType {
            hipResourceTypeArray => {
                let array = Array::get(address)?;
                self.check_filter(device, &array)?;
                let view = self.view.map_or(hipResViewFormatNone, |view| view.format);
                let format = format::of_view(view)?.unwrap_or(array.format);
                return Ok((Source::Array(array), format));
            }
            hipResourceTypeMipmappedArray => return Err(mipmap::no_resource()),
            hipResourceTypeLinear => Source::Linear {
                address,
                bytes: width,
            },
            hipResourceTypePitch2D => Source::Pitched {
                address,
                width,
                height,
                pitch,
            },
            other => bail!(hipErrorInvalidValue, "{other} is not a type of resource"),
        };
        if self.view.is_some() {
            let code = abi::rules().images.view_of_memory;
            bail!({ code }, "only an array can have a view");
        }
        Ok((source, format_of_memory(&self.resource)?))
    }

    fn check_filter(&self, device: &Device, array: &Array) -> Result<()> {
        let is_refused =
            abi::rules().images.checks_filter && device.properties.version == (9, 0, 10);
        if is_refused && array.sides[2] != 0 && self.sampling.filterMode == hipFilterModeLinear {
            bail!(
                hipErrorNotSupported,
                "gfx90a cannot filter three-dimensional or layered arrays"
            );
        }
        Ok(())
    }

    fn sampler(&self) -> Result<Sampler> {
        let all = &self.sampling;
        if all.maxAnisotropy != 0 || all.mipmapLevelBias != 0.0 {
            bail!(
                hipErrorNotSupported,
                "ROCr's samplers have no anisotropy and no bias"
            );
        }
        let is_normalized = all.normalizedCoords != 0;
        // Linear memory is only ever fetched by index.
        if self.resource.resType == hipResourceTypeLinear {
            return Ok(Sampler {
                is_normalized,
                is_linear: false,
                addressing: [Addressing::Edge; 3],
            });
        }
        let modes = match abi::rules().images.has_axis_modes {
            true => all.addressMode,
            false => [all.addressMode[0]; 3],
        };
        if modes.contains(&hipAddressModeBorder) {
            note_border_color(&all.borderColor);
        }
        Ok(Sampler {
            is_normalized,
            is_linear: all.filterMode == hipFilterModeLinear,
            addressing: modes.map(|mode| addressing(mode, is_normalized)),
        })
    }
}

/// The format of linear or pitched memory.
pub(super) fn format_of_memory(memory: &hipResourceDesc) -> Result<Format> {
    format::of_channels(&memory.desc).map_err(|error| {
        match memory.resType == hipResourceTypeLinear && format::bits(&memory.desc) == 0 {
            true => error.with_code(abi::rules().images.bad_resource),
            false => error,
        }
    })
}

fn addressing(mode: c_uint, is_normalized: bool) -> Addressing {
    match mode {
        hipAddressModeWrap if is_normalized => Addressing::Repeat,
        hipAddressModeMirror if is_normalized => Addressing::Mirror,
        hipAddressModeWrap | hipAddressModeMirror | hipAddressModeClamp => Addressing::Edge,
        hipAddressModeBorder => Addressing::Border,
        // Programs leave the modes of unused axes unset.
        _ => Addressing::Repeat,
    }
}

/// AMD's library takes any colour too, and ignores it.
pub(super) fn note_border_color(color: &[f32; 4]) {
    if *color != [0.0; 4] {
        tracing::warn!(
            "the border of a texture reads as 0, not {color:?}: ROCr has no other colour"
        );
    }
}

/// An object through which kernels sample an array or plain memory. `view` may be null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCreateTextureObject(
    texture: Option<&mut hipTextureObject_t>,
    resource: Option<&hipResourceDesc>,
    sampling: Option<&hipTextureDesc>,
    view: Option<&hipResourceViewDesc>,
) -> hipError_t {
    entry("hipCreateTextureObject", (), |call| {
        check_support(call)?;
        let (Some(texture), Some(&resource), Some(&sampling)) = (texture, resource, sampling)
        else {
            let code = abi::rules().images.bad_resource;
            bail!(
                { code },
                "a description or the pointer for the result is null"
            );
        };
        let view = view.copied();
        *texture = pointer(
            Stated {
                resource,
                sampling,
                view,
                offset: 0,
            }
            .create(call)?,
        );
        Ok(())
    })
}

pub(super) fn destroy(name: &'static str, texture: hipTextureObject_t) -> hipError_t {
    entry(name, texture, |call| match texture.addr() {
        0 => Ok(()),
        handle => Texture::destroy(call.runtime, handle),
    })
}

/// Waits for all devices, and destroys a texture object, which may be null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDestroyTextureObject(texture: hipTextureObject_t) -> hipError_t {
    destroy("hipDestroyTextureObject", texture)
}

/// Stores a part of what `texture` was made with.
pub(super) fn read<T>(
    name: &'static str,
    result: Option<&mut T>,
    texture: hipTextureObject_t,
    part: impl FnOnce(Stated) -> Result<T>,
) -> hipError_t {
    entry(name, texture, |_| {
        *required(result)? = part(Stated::of(texture)?)?;
        Ok(())
    })
}

/// What a texture object reads.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetTextureObjectResourceDesc(
    resource: Option<&mut hipResourceDesc>,
    texture: hipTextureObject_t,
) -> hipError_t {
    read(
        "hipGetTextureObjectResourceDesc",
        resource,
        texture,
        |all| Ok(all.resource),
    )
}

/// How a texture object samples.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetTextureObjectTextureDesc(
    sampling: Option<&mut hipTextureDesc>,
    texture: hipTextureObject_t,
) -> hipError_t {
    read("hipGetTextureObjectTextureDesc", sampling, texture, |all| {
        Ok(all.sampling)
    })
}

/// A texture object's view, or zeros if it has none.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipGetTextureObjectResourceViewDesc(
    view: Option<&mut hipResourceViewDesc>,
    texture: hipTextureObject_t,
) -> hipError_t {
    read(
        "hipGetTextureObjectResourceViewDesc",
        view,
        texture,
        |all| Ok(all.view.unwrap_or_default()),
    )
}

/// The most texels that a texture in linear memory is sure to hold.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetTexture1DLinearMaxWidth(
    width: Option<&mut usize>,
    channels: Option<&hipChannelFormatDesc>,
    device: c_int,
) -> hipError_t {
    entry("hipDeviceGetTexture1DLinearMaxWidth", device, |call| {
        let (width, channels) = (required(width)?, given(channels)?);
        let bytes = current_layout(&call.runtime.device(device)?.properties).maxTexture1DLinear;
        let Some(texels) = (bytes as usize).checked_div(format::bits(channels) / 8) else {
            bail!(hipErrorInvalidValue, "a texel has less than a byte");
        };
        *width = texels;
        Ok(())
    })
}
