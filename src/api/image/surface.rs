//! Surface objects.

use super::check_support;
use crate::abi::{self, *};
use crate::api::entry::entry;
use crate::api::{given, pointer, required};
use crate::runtime::bail;
use crate::runtime::image::{Array, Surface};

/// An object through which kernels read and write an array.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipCreateSurfaceObject(
    surface: Option<&mut hipSurfaceObject_t>,
    resource: Option<&hipResourceDesc>,
) -> hipError_t {
    entry("hipCreateSurfaceObject", (), |call| {
        check_support(call)?;
        let (surface, resource) = (required(surface)?, given(resource)?);
        if resource.resType != hipResourceTypeArray {
            bail!(hipErrorInvalidValue, "only an array can be a surface");
        }
        let array = Array::get(resource.devPtr.addr())?;
        let lacks_flag = array.flags != 0 && array.flags & hipArraySurfaceLoadStore == 0;
        if lacks_flag && abi::rules().images.checks_surface_flag {
            bail!(
                hipErrorInvalidValue,
                "the array was made without hipArraySurfaceLoadStore"
            );
        }
        *surface = pointer(Surface::create(call.runtime, call.device(), array)?);
        Ok(())
    })
}

/// Waits for all devices, and destroys a surface object, which may be null.
#[traced]
#[unsafe(no_mangle)]
pub extern "C" fn hipDestroySurfaceObject(surface: hipSurfaceObject_t) -> hipError_t {
    entry("hipDestroySurfaceObject", surface, |call| {
        match surface.addr() {
            0 => Ok(()),
            handle => Surface::destroy(call.runtime, handle),
        }
    })
}
