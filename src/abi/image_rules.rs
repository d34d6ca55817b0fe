//! Where the ABIs differ about arrays and textures.

use super::hipError_t::{self, *};

pub struct ImageRules {
    pub cubemap: hipError_t,
    /// What a question about an array that does not exist gives.
    pub null_array: hipError_t,
    /// Whether an array is refused flags that are unknown, or do not suit its shape.
    pub checks_array_flags: bool,
    /// Whether the runtime-style calls refuse mipmapped arrays unseen, while `hipMipmappedArrayCreate`
    /// makes one when it is asked for no levels.
    pub has_early_mipmaps: bool,
    /// For a texture of a mipmapped array.
    pub mipmapped_resource: hipError_t,
    /// For a pitch that is less than the width, in a copy of an array.
    pub short_pitch: hipError_t,
    /// Whether `hipMemcpyHtoA` and its kin take a size of 0.
    pub takes_empty_row: bool,
    pub empty_reference_name: hipError_t,
    /// For a null reference in `hipGetTextureAlignmentOffset`, `hipBindTexture2D` and
    /// `hipBindTextureToArray`.
    pub offset_of_null: hipError_t,
    pub rows_for_null: hipError_t,
    pub array_for_null: hipError_t,
    /// For null memory in `hipBindTexture` and `hipBindTexture2D`.
    pub null_texels: hipError_t,
    /// For a null description of a texture, and for linear memory that cannot be one.
    pub bad_resource: hipError_t,
    pub view_of_memory: hipError_t,
    /// Whether a texture of no texels has one, rather than being refused.
    pub takes_empty_texture: bool,
    /// Whether each axis has an address mode of its own, rather than that of the first.
    pub has_axis_modes: bool,
    /// Whether a surface's array needs `hipArraySurfaceLoadStore` among its flags, if it has any.
    pub checks_surface_flag: bool,
    /// Whether the linear filter is refused where gfx90a lacks it.
    pub checks_filter: bool,
    /// Whether the properties give the limits of textures in pitched memory.
    pub has_pitched_limits: bool,
}

pub const IMAGES_5_2: ImageRules = ImageRules {
    cubemap: hipErrorNotSupported,
    null_array: hipErrorInvalidValue,
    checks_array_flags: true,
    has_early_mipmaps: true,
    mipmapped_resource: hipErrorInvalidValue,
    short_pitch: hipErrorInvalidValue,
    takes_empty_row: false,
    empty_reference_name: hipErrorNotFound,
    offset_of_null: hipErrorInvalidValue,
    rows_for_null: hipErrorInvalidSymbol,
    array_for_null: hipErrorInvalidSymbol,
    null_texels: hipErrorInvalidValue,
    bad_resource: hipErrorInvalidValue,
    view_of_memory: hipErrorInvalidValue,
    takes_empty_texture: false,
    has_axis_modes: false,
    checks_surface_flag: false,
    checks_filter: false,
    has_pitched_limits: false,
};

pub const IMAGES_5_7: ImageRules = ImageRules {
    cubemap: hipErrorInvalidValue,
    checks_array_flags: false,
    has_early_mipmaps: false,
    short_pitch: hipErrorInvalidPitchValue,
    empty_reference_name: hipErrorInvalidValue,
    checks_filter: true,
    ..IMAGES_5_2
};

pub const IMAGES_6: ImageRules = ImageRules {
    null_array: hipErrorInvalidHandle,
    mipmapped_resource: hipErrorNotSupported,
    checks_array_flags: true,
    array_for_null: hipErrorInvalidValue,
    checks_surface_flag: true,
    ..IMAGES_5_7
};

pub const IMAGES_7: ImageRules = ImageRules {
    takes_empty_row: true,
    offset_of_null: hipErrorInvalidTexture,
    rows_for_null: hipErrorUnknown,
    null_texels: hipErrorNotFound,
    bad_resource: hipErrorInvalidChannelDescriptor,
    view_of_memory: hipErrorUnknown,
    takes_empty_texture: true,
    has_axis_modes: true,
    has_pitched_limits: true,
    ..IMAGES_6
};
