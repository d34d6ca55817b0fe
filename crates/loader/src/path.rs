//! Paths without an allocator.

use core::ffi::CStr;

const PATH_MAX: usize = 4096;

/// A path in a fixed buffer. One that does not fit becomes the empty path, which names no file.
pub(crate) struct PathBuffer([u8; PATH_MAX]);

impl PathBuffer {
    pub(crate) const EMPTY: Self = Self([0; PATH_MAX]);

    /// Makes the path the concatenation of `parts`.
    pub(crate) fn set(&mut self, parts: &[&[u8]]) -> &CStr {
        let mut len = 0;
        if parts.iter().map(|part| part.len()).sum::<usize>() < PATH_MAX {
            for part in parts {
                self.0[len..][..part.len()].copy_from_slice(part);
                len += part.len();
            }
        }
        self.0[len] = 0;
        self.as_c_str()
    }

    pub(crate) fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.0).unwrap_or_default()
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.as_c_str().to_bytes()
    }
}

/// Splits a path into its folder, with the last slash, and its file name.
pub(crate) fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(
        path.iter()
            .rposition(|&byte| byte == b'/')
            .map_or(0, |slash| slash + 1),
    )
}
