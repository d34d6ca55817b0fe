//! What the command asks of the checker in each process, through the environment.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use strum::{EnumString, IntoStaticStr, VariantArray};

const CHECKS_VARIABLE: &str = "ROSEHIP_CHECKS";
const JOURNALS_VARIABLE: &str = "ROSEHIP_CHECK_JOURNALS";

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Check {
    /// Bounds and use after free.
    Memory,
    /// Device memory that was never written.
    Uninitialized,
    LdsRaces,
    StreamRaces,
    HostBuffers,
    Errors,
    Leaks,
}

impl Check {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks(u8);

impl Checks {
    pub fn has(self, check: Check) -> bool {
        self.0 >> check as u8 & 1 != 0
    }
}

impl FromIterator<Check> for Checks {
    fn from_iter<I: IntoIterator<Item = Check>>(checks: I) -> Self {
        let bits = checks.into_iter().map(|check| 1 << check as u8);
        Self(bits.fold(0, |all, bit| all | bit))
    }
}

pub struct Settings {
    pub checks: Checks,
    /// The folder in which each process keeps its journal.
    pub journals: PathBuf,
}

impl Settings {
    /// `None` unless this process is to be checked.
    pub(crate) fn from_environment() -> Option<Self> {
        let names = env::var(CHECKS_VARIABLE).ok()?;
        let checks = names.split(',').filter_map(|name| name.parse().ok());
        Some(Self {
            checks: checks.collect(),
            journals: env::var_os(JOURNALS_VARIABLE)?.into(),
        })
    }

    pub fn variables(&self) -> [(&'static str, OsString); 2] {
        let checks = Check::all().filter(|&one| self.checks.has(one));
        let names: Vec<&str> = checks.map(Into::into).collect();
        [
            (CHECKS_VARIABLE, names.join(",").into()),
            (JOURNALS_VARIABLE, self.journals.clone().into()),
        ]
    }
}
