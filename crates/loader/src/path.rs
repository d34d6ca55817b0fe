//! Paths without an allocator.

use core::ffi::CStr;

use crate::file::read_link;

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

    /// Gives `path` with a leading `$ORIGIN` replaced by the folder of `object`, which is empty for
    /// the program. The loader shows a `dlopen` request before it does this itself.
    pub(crate) fn expand_origin<'a>(&'a mut self, path: &'a CStr, object: &[u8]) -> &'a CStr {
        let after = |token: &[u8]| path.to_bytes().strip_prefix(token);
        let Some(rest) = after(b"$ORIGIN/").or(after(b"${ORIGIN}/")) else {
            return path;
        };
        let mut program = [0; PATH_MAX];
        let object = match object {
            [] => read_link(c"/proc/self/exe", &mut program).unwrap_or_default(),
            library => library,
        };
        self.set(&[split(object).0, rest])
    }

    /// Makes it `path` for a message, with a question mark for each control character.
    pub(crate) fn set_printable(&mut self, path: &[u8]) -> &[u8] {
        let len = self.set(&[path]).count_bytes();
        let mut previous = 0;
        for byte in &mut self.0[..len] {
            // In UTF-8, the controls from U+0080 on.
            if byte.is_ascii_control() || matches!((previous, *byte), (0xc2, 0x80..0xa0)) {
                *byte = b'?';
            }
            previous = *byte;
        }
        self.bytes()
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
