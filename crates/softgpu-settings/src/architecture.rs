//! The GPU architectures that the software GPU can present.

use std::{fmt, str::FromStr};

use crate::Error;

/// A GPU architecture, such as `gfx90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Architecture(&'static str);

/// The architectures from Vega on that ROCr 5.2 to 7.2 know between them.
const NAMES: [&str; 33] = [
    "gfx900", "gfx902", "gfx904", "gfx906", "gfx908", "gfx909", "gfx90a", "gfx90c", "gfx940",
    "gfx941", "gfx942", "gfx950", "gfx1010", "gfx1011", "gfx1012", "gfx1013", "gfx1030", "gfx1031",
    "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036", "gfx1100", "gfx1101", "gfx1102",
    "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153", "gfx1200", "gfx1201",
];

impl Architecture {
    /// The architecture to present when nothing suggests another.
    pub const DEFAULT: Self = Self("gfx90a");

    /// Every architecture that can be presented, oldest first.
    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.into_iter().map(Self)
    }

    /// The name that compilers use.
    pub fn name(self) -> &'static str {
        self.0
    }

    /// Whether the software GPU runs this architecture's machine code. The others need no-exec.
    pub fn executes(self) -> bool {
        matches!(self.0, "gfx90a" | "gfx942" | "gfx1100")
    }

    /// Major version, minor version and stepping: `(9, 0, 10)` for `gfx90a`.
    pub fn version(self) -> (u32, u32, u32) {
        let digits = self.0.chars().filter_map(|c| c.to_digit(16));
        // Skip the `f` of `gfx`; the last two digits are hexadecimal and the rest decimal.
        digits
            .skip(1)
            .fold((0, 0, 0), |(major, minor, step), next| {
                (major * 10 + minor, step, next)
            })
    }
}

impl FromStr for Architecture {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::all()
            .find(|known| known.0 == name)
            .ok_or_else(|| Error::UnknownArchitecture(name.to_owned()))
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// The names of the architectures that `keep` accepts, as a list for a message.
pub(crate) fn names(keep: fn(Architecture) -> bool) -> String {
    let kept = Architecture::all().filter(|&architecture| keep(architecture));
    kept.map(Architecture::name).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_follow_the_names() {
        assert_eq!(Architecture::DEFAULT.version(), (9, 0, 10));
        for architecture in Architecture::all() {
            let (major, minor, step) = architecture.version();
            assert_eq!(format!("gfx{major}{minor:x}{step:x}"), architecture.name());
            assert!((9..=12).contains(&major));
        }
    }
}
