//! Which HIP release this library stands for.

use std::path::Path;
use std::sync::OnceLock;

use crate::environment;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    major: u32,
    minor: u32,
    patch: u32,
}

const HIP_5_2: Release = Release {
    major: 5,
    minor: 2,
    patch: 21153,
};
const HIP_5_7: Release = Release {
    major: 5,
    minor: 7,
    patch: 31921,
};
const HIP_6_4: Release = Release {
    major: 6,
    minor: 4,
    patch: 43484,
};
const HIP_7_2: Release = Release {
    major: 7,
    minor: 2,
    patch: 53211,
};

impl Release {
    #[inline]
    pub fn current() -> Self {
        static CURRENT: OnceLock<Release> = OnceLock::new();
        *CURRENT.get_or_init(|| {
            let abi = super::number();
            let expected = format!("a version such as {abi}.2 or {abi}.2.21153");
            let of_this_abi = |text: &str| Self::parse(text).filter(|release| release.major == abi);
            let chosen = environment::read("ROSEHIP_HIP_VERSION", &expected, of_this_abi);
            chosen.unwrap_or_else(|| match abi {
                5 => hsa_rs::Runtime::load().map_or(HIP_5_7, |rocr| Self::hip_5_beside(&rocr)),
                6 => HIP_6_4,
                _ => HIP_7_2,
            })
        })
    }

    /// The releases of HIP 5 share a soname, and no import tells them apart. This is the one that
    /// is installed beside `rocr`, or else the one that came with that ROCr.
    fn hip_5_beside(rocr: &Path) -> Self {
        let version_in =
            |path: &Path| Self::parse(path.file_name()?.to_str()?.split_once(".so.")?.1);
        let installed = rocr.with_file_name("libamdhip64.so.5").canonicalize().ok();
        installed
            .and_then(|path| version_in(&path))
            .unwrap_or_else(|| {
                let is_early = version_in(rocr).is_some_and(|rocr| rocr.minor <= 5);
                if is_early { HIP_5_2 } else { HIP_5_7 }
            })
    }

    /// Reads `MAJOR.MINOR[.PATCH]`, and ignores a suffix after a hyphen.
    fn parse(text: &str) -> Option<Self> {
        let numbers = text
            .split('-')
            .next()?
            .split('.')
            .map(|part| part.parse().ok());
        let (major, minor, patch) = match *numbers.collect::<Option<Vec<u32>>>()? {
            [major, minor] => (major, minor, 0),
            [major, minor, patch] => (major, minor, patch),
            _ => return None,
        };
        (major < 100 && minor < 100 && patch < 100_000).then_some(Self {
            major,
            minor,
            patch,
        })
    }

    /// The major and minor version, and the patch.
    pub fn parts(self) -> [u32; 3] {
        [self.major, self.minor, self.patch]
    }

    /// As `hipRuntimeGetVersion` gives it.
    pub fn number(self) -> i32 {
        (self.major * 10_000_000 + self.minor * 100_000 + self.patch) as i32
    }

    /// As rocprofiler-register takes it.
    pub fn number_for_profilers(self) -> u32 {
        self.major * 10_000 + self.minor * 100
    }

    /// Whether `hipDeviceGetAttribute` knows the attribute with this number yet.
    pub fn has_attribute(self, number: usize) -> bool {
        const FROM_6: [usize; 27] = [
            1, 2, 4, 7, 12, 14, 15, 20, 22, 25, 32, 41, 42, 53, 62, 69, 70, 72, 73, 75, 76, 78, 79,
            84, 90, 91, 10011,
        ];
        match number {
            92 | 10018.. => self.major >= 7,
            85 | 89 | 10017 => !self.is_early_5(),
            _ => self.major >= 6 || !FROM_6.contains(&number),
        }
    }

    /// Whether this follows HIP 5.2. Later releases of HIP 5 follow 5.7.
    pub fn is_early_5(self) -> bool {
        (self.major, self.minor) <= (5, 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_as_files_and_people_spell_them() {
        assert_eq!(
            Release::parse("5.2.21153-0").map(Release::number),
            Some(50_221_153)
        );
        assert_eq!(Release::parse("6.4").map(Release::number), Some(60_400_000));
        for bad in ["5", "5.x", "5.2.1.1", "5.100", "999.1", ""] {
            assert_eq!(Release::parse(bad), None, "{bad}");
        }
    }

    #[test]
    fn with_no_hip_5_installed_the_release_follows_rocr() {
        let beside = |name: &str| Release::hip_5_beside(&Path::new("/nonexistent").join(name));
        assert_eq!(beside("libhsa-runtime64.so.1.5.0"), HIP_5_2);
        assert_eq!(beside("libhsa-runtime64.so.1.11.50701"), HIP_5_7);
    }
}
