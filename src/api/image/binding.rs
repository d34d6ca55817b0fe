//! Binding texture references. Each binding is a texture object, whose handle goes into the host's
//! and the device's copy of the reference.

use std::ffi::{c_char, c_uint, c_void};
use std::ptr;

use super::check_support;
use super::format::{self, NO_CHANNELS};
use super::texture::{Stated, format_of_memory};
use crate::abi::{self, *};
use crate::api::entry::{Call, entry};
use crate::api::module::given_module;
use crate::api::{
    NULL_STREAM, c_string, copy, given, handle, not_null, pointer, required, store_if_wanted,
};
use crate::runtime::copy::Return;
use crate::runtime::image::{Array, Format, Texture, reference};
use crate::runtime::{Module, Object, Result, Variable, bail, memory, registry};

/// The host's and the device's copy of one reference.
struct Copies<'a> {
    host: &'a mut textureReference,
    device: Variable,
}

impl<'a> Copies<'a> {
    /// A `texture<>` variable of the program.
    ///
    /// # Safety
    /// No other thread may be using it.
    unsafe fn of_program(call: Call<'_>, host: *const textureReference) -> Result<Self> {
        let device = registry::variable(host.addr(), call.device())?;
        if device.len != size_of::<textureReference>() {
            bail!(hipErrorInvalidSymbol, "{host:p} is not a texture reference");
        }
        // SAFETY: the program has registered a variable of this size there.
        let host = unsafe { &mut *host.cast_mut() };
        Ok(Self { host, device })
    }

    /// One that `hipModuleGetTexRef` gave.
    fn of_module(host: Option<&'a mut textureReference>) -> Result<Self> {
        let host = required(host)?;
        let device = reference::module_variable(ptr::from_mut(host).addr())?;
        Ok(Self { host, device })
    }

    fn bind(
        &mut self,
        call: Call<'_>,
        resource: hipResourceDesc,
        view: Option<hipResourceViewDesc>,
        offset: usize,
    ) -> Result<()> {
        let stream = call.stream_for(NULL_STREAM, Return::WhenVisible)?;
        let all = &*self.host;
        let sampling = hipTextureDesc {
            addressMode: all.addressMode,
            filterMode: all.filterMode,
            readMode: all.readMode,
            sRGB: all.sRGB,
            borderColor: [0.0; 4],
            normalizedCoords: all.normalized,
            maxAnisotropy: all.maxAnisotropy,
            mipmapFilterMode: all.mipmapFilterMode,
            mipmapLevelBias: all.mipmapLevelBias,
            minMipmapLevelClamp: all.minMipmapLevelClamp,
            maxMipmapLevelClamp: all.maxMipmapLevelClamp,
        };
        let texture = Stated {
            resource,
            sampling,
            view,
            offset,
        }
        .create(call)?;
        self.host.textureObject = pointer(texture);
        let host = ptr::from_ref(&*self.host);
        let ends = (pointer(self.device.address), host.cast(), self.device.len);
        let kind = hipMemcpyKind::hipMemcpyHostToDevice as usize;
        // SAFETY: the source is the reference.
        let copied = unsafe { copy::submit(call, &stream, ends, kind, Return::WhenVisible) };
        reference::rebind(call.runtime, call.device(), host.addr(), Some(texture)).and(copied)
    }

    fn bind_array(&mut self, call: Call<'_>, array: hipArray_t, format: Format) -> Result<()> {
        let [width, height, depth] = Array::get(array.addr())?.sides;
        let view = hipResourceViewDesc {
            format: format::view(format),
            width,
            height,
            depth,
            ..Default::default()
        };
        self.bind(
            call,
            resource(hipResourceTypeArray, array, NO_CHANNELS),
            Some(view),
            0,
        )
    }

    /// Binds from the aligned address at or below `memory`'s, and gives how far below that is.
    fn bind_memory(
        &mut self,
        call: Call<'_>,
        mut memory: hipResourceDesc,
        offset: Option<&mut usize>,
    ) -> Result<()> {
        let below = memory.devPtr.addr() % Texture::ALIGNMENT;
        let texel = format_of_memory(&memory)?.bytes();
        if memory.devPtr.is_null()
            || !below.is_multiple_of(texel)
            || (below != 0 && offset.is_none())
        {
            bail!(
                hipErrorInvalidValue,
                "{:p} is null, inside a texel, or needs an offset",
                memory.devPtr
            );
        }
        memory.devPtr = memory.devPtr.wrapping_byte_sub(below);
        memory.width = memory.width.saturating_add(match memory.resType {
            hipResourceTypeLinear => below,
            _ => below / texel,
        });
        self.bind(call, memory, None, below)?;
        store_if_wanted(offset, below);
        Ok(())
    }
}

fn check_given<T>(pointer: *const T, what: &str, code: hipError_t) -> Result<()> {
    not_null(pointer, what)
        .map(drop)
        .map_err(|error| error.with_code(code))
}

fn resource(resType: c_uint, start: *const c_void, desc: hipChannelFormatDesc) -> hipResourceDesc {
    hipResourceDesc {
        resType,
        devPtr: start.cast_mut(),
        desc,
        width: 0,
        height: 0,
        pitchInBytes: 0,
    }
}

fn linear(start: *const c_void, desc: hipChannelFormatDesc, bytes: usize) -> hipResourceDesc {
    // The default size in HIP's headers stands for the rest of the allocation.
    let block = memory::identify(start.addr()).filter(|_| bytes == c_uint::MAX as usize);
    hipResourceDesc {
        width: block.map_or(bytes, |block| {
            bytes.min(block.base + block.len - start.addr())
        }),
        ..resource(hipResourceTypeLinear, start, desc)
    }
}

fn pitched(
    start: *const c_void,
    desc: hipChannelFormatDesc,
    [width, height, pitchInBytes]: [usize; 3],
) -> hipResourceDesc {
    hipResourceDesc {
        width,
        height,
        pitchInBytes,
        ..resource(hipResourceTypePitch2D, start, desc)
    }
}

/// Binds a `texture<>` variable to linear memory. `offset` gets the bytes that fetches must add,
/// and may be null if the memory is aligned.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipBindTexture(
    offset: Option<&mut usize>,
    reference: *const textureReference,
    memory: *const c_void,
    channels: Option<&hipChannelFormatDesc>,
    size: usize,
) -> hipError_t {
    // It is often a field of the reference.
    let channels = channels.copied();
    entry("hipBindTexture", (reference, memory, size), |call| {
        // SAFETY: the call's contract.
        let mut copies = unsafe { Copies::of_program(call, reference) }?;
        check_given(memory, "memory", abi::rules().images.null_texels)?;
        copies.bind_memory(
            call,
            linear(memory, *given(channels.as_ref())?, size),
            offset,
        )
    })
}

/// `hipBindTexture` for rows of `width` texels.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipBindTexture2D(
    offset: Option<&mut usize>,
    reference: *const textureReference,
    memory: *const c_void,
    channels: Option<&hipChannelFormatDesc>,
    width: usize,
    height: usize,
    pitch: usize,
) -> hipError_t {
    let (channels, shape) = (channels.copied(), [width, height, pitch]);
    entry("hipBindTexture2D", (reference, memory, shape), |call| {
        check_given(reference, "reference", abi::rules().images.rows_for_null)?;
        // SAFETY: the call's contract.
        let mut copies = unsafe { Copies::of_program(call, reference) }?;
        check_given(memory, "memory", abi::rules().images.null_texels)?;
        copies.bind_memory(
            call,
            pitched(memory, *given(channels.as_ref())?, shape),
            offset,
        )
    })
}

/// Binds a `texture<>` variable to an array, whose texels it reads as `channels`.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipBindTextureToArray(
    reference: *const textureReference,
    array: hipArray_t,
    channels: Option<&hipChannelFormatDesc>,
) -> hipError_t {
    let channels = channels.copied();
    entry("hipBindTextureToArray", (reference, array), |call| {
        check_given(reference, "reference", abi::rules().images.array_for_null)?;
        not_null(array, "array")?;
        let format = format::of_channels(given(channels.as_ref())?)?;
        // SAFETY: the call's contract.
        unsafe { Copies::of_program(call, reference) }?.bind_array(call, array, format)
    })
}

/// Waits for all devices, and ends a reference's binding on the current one, if it has any.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipUnbindTexture(reference: Option<&mut textureReference>) -> hipError_t {
    entry("hipUnbindTexture", (), |call| {
        let host = required(reference)?;
        check_support(call)?;
        reference::rebind(
            call.runtime,
            call.device(),
            ptr::from_mut(host).addr(),
            None,
        )?;
        host.textureObject = ptr::null_mut();
        Ok(())
    })
}

/// The host's copy of a module's `texture<>` variable; the same each time.
#[traced]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleGetTexRef(
    reference: Option<&mut *mut textureReference>,
    module: hipModule_t,
    name: *const c_char,
) -> hipError_t {
    entry("hipModuleGetTexRef", (module, name), |call| {
        // SAFETY: the call's contract.
        let (result, name) = (required(reference)?, unsafe { c_string(name, "name") }?);
        if name.is_empty() {
            let code = abi::rules().images.empty_reference_name;
            bail!({ code }, "the name is empty");
        }
        Module::get(given_module(module)?)?;
        check_support(call)?;
        let first = textureReference {
            normalized: 0,
            readMode: hipReadModeNormalizedFloat,
            filterMode: hipFilterModePoint,
            addressMode: [hipAddressModeClamp; 3],
            channelDesc: format::channels(format::of_code(HIP_AD_FORMAT_FLOAT, 1)?),
            sRGB: 0,
            maxAnisotropy: 0,
            mipmapFilterMode: hipFilterModePoint,
            mipmapLevelBias: 0.0,
            minMipmapLevelClamp: 0.0,
            maxMipmapLevelClamp: 0.0,
            textureObject: ptr::null_mut(),
            numChannels: 1,
            format: HIP_AD_FORMAT_FLOAT,
        };
        let place = (handle(module), name.to_bytes());
        *result = pointer(reference::of_module(
            call.runtime,
            call.device(),
            place,
            first,
        )?);
        Ok(())
    })
}

/// `hipBindTexture` for a module's reference, in the format that it has been given.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefSetAddress(
    offset: Option<&mut usize>,
    reference: Option<&mut textureReference>,
    memory: hipDeviceptr_t,
    size: usize,
) -> hipError_t {
    entry("hipTexRefSetAddress", (memory, size), |call| {
        let mut copies = Copies::of_module(reference)?;
        let code = abi::rules().images.bad_resource;
        let format = format::of_code(copies.host.format, copies.host.numChannels as c_uint)
            .map_err(|error| error.with_code(code))?;
        check_given(memory, "memory", code)?;
        copies.bind_memory(call, linear(memory, format::channels(format), size), offset)
    })
}

/// `hipBindTexture2D` for a module's reference and aligned memory.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefSetAddress2D(
    reference: Option<&mut textureReference>,
    descriptor: Option<&HIP_ARRAY_DESCRIPTOR>,
    memory: hipDeviceptr_t,
    pitch: usize,
) -> hipError_t {
    entry("hipTexRefSetAddress2D", (memory, pitch), |call| {
        let all = given(descriptor)?;
        let mut copies = Copies::of_module(reference)?;
        let channels = format::channels(format::of_code(all.Format, all.NumChannels)?);
        copies.bind_memory(
            call,
            pitched(memory, channels, [all.Width, all.Height, pitch]),
            None,
        )
    })
}

/// Binds a module's reference to an array, whose format it takes.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefSetArray(
    reference: Option<&mut textureReference>,
    array: hipArray_t,
    flags: c_uint,
) -> hipError_t {
    entry("hipTexRefSetArray", (array, flags), |call| {
        if flags != HIP_TRSA_OVERRIDE_FORMAT {
            bail!(
                hipErrorInvalidValue,
                "the flags must be HIP_TRSA_OVERRIDE_FORMAT"
            );
        }
        let format = Array::get(array.addr())?.format;
        let mut copies = Copies::of_module(reference)?;
        copies.bind_array(call, array, format)?;
        copies.host.format = format::code(format);
        copies.host.numChannels = format.channels().cast_signed();
        Ok(())
    })
}

/// Stores the start of what `reference` is bound to, which must be of one of the `types`.
fn bound(
    name: &'static str,
    result: Option<&mut *mut c_void>,
    reference: Option<&textureReference>,
    types: &[c_uint],
) -> hipError_t {
    entry(name, (), |_| {
        let result = required(result)?;
        let resource = Stated::of(given(reference)?.textureObject)?.resource;
        if !types.contains(&resource.resType) {
            bail!(
                hipErrorInvalidValue,
                "the reference is bound to something else"
            );
        }
        *result = resource.devPtr;
        Ok(())
    })
}

/// The memory that a reference is bound to.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefGetAddress(
    memory: Option<&mut hipDeviceptr_t>,
    reference: Option<&textureReference>,
) -> hipError_t {
    let types = [hipResourceTypeLinear, hipResourceTypePitch2D];
    bound("hipTexRefGetAddress", memory, reference, &types)
}

/// The array that a reference is bound to.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipTexRefGetArray(
    array: Option<&mut hipArray_t>,
    reference: Option<&textureReference>,
) -> hipError_t {
    bound(
        "hipTexRefGetArray",
        array,
        reference,
        &[hipResourceTypeArray],
    )
}
