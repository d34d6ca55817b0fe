//! The processors that an ELF header can name, and the generic targets that cover them.

/// `(EF_AMDGPU_MACH, name, the generic target whose code it also runs)`.
const PROCESSORS: &[(u8, &str, Option<&str>)] = &[
    (0x20, "gfx600", None),
    (0x21, "gfx601", None),
    (0x3a, "gfx602", None),
    (0x22, "gfx700", None),
    (0x23, "gfx701", None),
    (0x24, "gfx702", None),
    (0x25, "gfx703", None),
    (0x26, "gfx704", None),
    (0x3b, "gfx705", None),
    (0x28, "gfx801", None),
    (0x29, "gfx802", None),
    (0x2a, "gfx803", None),
    (0x3c, "gfx805", None),
    (0x2b, "gfx810", None),
    (0x2c, "gfx900", GFX9),
    (0x2d, "gfx902", GFX9),
    (0x2e, "gfx904", GFX9),
    (0x2f, "gfx906", GFX9),
    (0x31, "gfx909", GFX9),
    (0x32, "gfx90c", GFX9),
    (0x30, "gfx908", None),
    (0x3f, "gfx90a", None),
    (0x40, "gfx940", None),
    (0x4b, "gfx941", None),
    (0x4c, "gfx942", GFX9_4),
    (0x4f, "gfx950", GFX9_4),
    (0x33, "gfx1010", GFX10_1),
    (0x34, "gfx1011", GFX10_1),
    (0x35, "gfx1012", GFX10_1),
    (0x42, "gfx1013", GFX10_1),
    (0x36, "gfx1030", GFX10_3),
    (0x37, "gfx1031", GFX10_3),
    (0x38, "gfx1032", GFX10_3),
    (0x39, "gfx1033", GFX10_3),
    (0x3e, "gfx1034", GFX10_3),
    (0x3d, "gfx1035", GFX10_3),
    (0x45, "gfx1036", GFX10_3),
    (0x41, "gfx1100", GFX11),
    (0x46, "gfx1101", GFX11),
    (0x47, "gfx1102", GFX11),
    (0x44, "gfx1103", GFX11),
    (0x43, "gfx1150", GFX11),
    (0x4a, "gfx1151", GFX11),
    (0x55, "gfx1152", GFX11),
    (0x58, "gfx1153", GFX11),
    (0x48, "gfx1200", GFX12),
    (0x4e, "gfx1201", GFX12),
    (0x49, "gfx1250", None),
    (0x5a, "gfx1251", None),
    (0x51, "gfx9-generic", None),
    (0x5f, "gfx9-4-generic", None),
    (0x52, "gfx10-1-generic", None),
    (0x53, "gfx10-3-generic", None),
    (0x54, "gfx11-generic", None),
    (0x59, "gfx12-generic", None),
];

const GFX9: Option<&str> = Some("gfx9-generic");
const GFX9_4: Option<&str> = Some("gfx9-4-generic");
const GFX10_1: Option<&str> = Some("gfx10-1-generic");
const GFX10_3: Option<&str> = Some("gfx10-3-generic");
const GFX11: Option<&str> = Some("gfx11-generic");
const GFX12: Option<&str> = Some("gfx12-generic");

/// The sets of processors to which LLVM 22 gives exactly the same features, hardware bugs and
/// register counts included. Each starts with the one that libraries most often carry.
const TWINS: &[&[&str]] = &[
    &["gfx900", "gfx902", "gfx909", "gfx90c"],
    &["gfx1012", "gfx1011"],
    &[
        "gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036",
    ],
    &["gfx1150", "gfx1152"],
    &["gfx1201", "gfx1200"],
];

/// The other processors with the very same instruction set and limits.
pub(crate) fn twins(processor: &str) -> impl Iterator<Item = &'static str> {
    let set = TWINS.iter().filter(move |set| set.contains(&processor));
    set.flat_map(|set| set.iter().copied())
        .filter(move |&twin| twin != processor)
}

/// The `EF_AMDGPU_MACH` number of `processor`.
pub(crate) fn number(processor: &str) -> Option<u8> {
    PROCESSORS
        .iter()
        .find(|row| row.1 == processor)
        .map(|row| row.0)
}

/// The name of the processor with this `EF_AMDGPU_MACH` number.
pub(crate) fn name(mach: u8) -> Option<&'static str> {
    PROCESSORS.iter().find(|row| row.0 == mach).map(|row| row.1)
}

/// The generic target whose code `processor` runs.
pub(crate) fn generic(processor: &str) -> Option<&'static str> {
    PROCESSORS.iter().find(|row| row.1 == processor)?.2
}
