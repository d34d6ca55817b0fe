//! The file names and variables that the shim and the command agree on.

/// The shim. It finds rosehip's other libraries in its own folder.
pub const SHIM: &str = "librosehip-loader.so";
/// The software GPU.
pub const SOFTGPU: &str = "librosehip-softgpu.so";
/// The HIP library's name without an ABI number.
pub const UNNUMBERED: &str = "libamdhip64.so";

/// `rosehip` or [`STOCK`].
pub const RUNTIME_VARIABLE: &str = "ROSEHIP_RUNTIME";
/// The value of [`RUNTIME_VARIABLE`] that asks for AMD's library.
pub const STOCK: &str = "stock";
/// The ABI for the unnumbered name, where no file decides it.
pub const ABI_VARIABLE: &str = "ROSEHIP_ABI";

/// Stands for the folder of the HIP library that was displaced, so that the runtime can `dlopen`
/// the ROCr beside it. Without the shim, no such path can exist.
pub const DISPLACED_FOLDER: &str = "/dev/null/displaced/";

/// The number and soname of each ABI that rosehip has.
pub const ABIS: [(&str, &str); 3] = [
    ("5", "libamdhip64.so.5"),
    ("6", "libamdhip64.so.6"),
    ("7", "libamdhip64.so.7"),
];

/// The soname for an ABI number, if rosehip has that ABI.
pub fn soname(abi: &[u8]) -> Option<&'static str> {
    ABIS.iter()
        .find(|(number, _)| number.as_bytes() == abi)
        .map(|(_, soname)| *soname)
}

/// What a file name says about a HIP library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HipName<'a> {
    /// It has no ABI number.
    Unnumbered,
    /// The digits of its ABI number.
    Numbered(&'a [u8]),
}

impl<'a> HipName<'a> {
    /// Accepts `libamdhip64[-HASH].so[.ABI[.ANYTHING]]`. Python wheels add the hash.
    pub fn parse(file_name: &'a [u8]) -> Option<Self> {
        let mut parts = file_name
            .strip_prefix(b"libamdhip64")?
            .split(|&byte| byte == b'.');
        match (parts.next()?, parts.next()?) {
            ([], b"so") => {}
            ([b'-', hash @ ..], b"so") if hash.iter().all(u8::is_ascii_hexdigit) => {}
            _ => return None,
        }
        Some(match parts.next() {
            Some(abi @ [_, ..]) if abi.iter().all(u8::is_ascii_digit) => Self::Numbered(abi),
            _ => Self::Unnumbered,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::HipName::{self, Numbered, Unnumbered};

    #[test]
    fn hip_libraries_are_told_from_others() {
        for (name, expected) in [
            ("libamdhip64.so", Some(Unnumbered)),
            ("libamdhip64.so.6", Some(Numbered(b"6"))),
            ("libamdhip64.so.10", Some(Numbered(b"10"))),
            ("libamdhip64.so.7.2.53211-abc", Some(Numbered(b"7"))),
            ("libamdhip64-1f2e3d4c.so", Some(Unnumbered)),
            ("libamdhip64-1f2e3d4c.so.6.4.1", Some(Numbered(b"6"))),
            ("libamdhip64.so.orig", Some(Unnumbered)),
            ("libamdhip64-tracer.so", None),
            ("libamdhip64_extra.so", None),
            ("libamdhip64.a", None),
            ("libamdhip64", None),
            ("libhiprtc.so.6", None),
            ("", None),
        ] {
            assert_eq!(HipName::parse(name.as_bytes()), expected, "{name}");
        }
    }
}
