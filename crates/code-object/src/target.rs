//! Target ids, and which code runs on which device.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result, processor};

/// A processor with its feature settings, such as `gfx90a:sramecc+:xnack-`.
///
/// For code, a feature that is left out means "runs either way". For a device, it means that the
/// processor does not have the feature.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TargetId {
    processor: Box<str>,
    sramecc: Option<bool>,
    xnack: Option<bool>,
}

impl TargetId {
    /// Reads an ISA name, such as `amdgcn-amd-amdhsa--gfx90a:xnack-`.
    pub fn from_isa_name(name: &str) -> Result<Self> {
        // The triple's empty fourth field is missing from older bundles.
        let id = name.strip_prefix("amdgcn-amd-amdhsa-");
        let id = id.ok_or_else(|| Error::BadTargetId(name.to_owned()))?;
        id.strip_prefix('-')
            .or(id.strip_prefix("unknown-"))
            .unwrap_or(id)
            .parse()
    }

    /// Reads the `e_flags` of a code object of the given version (3 or later).
    pub fn from_elf_flags(flags: u32, code_object_version: u8) -> Result<Self> {
        let mach = flags as u8;
        let name = processor::name(mach)
            .ok_or_else(|| Error::Unsupported(format!("processor number {mach:#x}")))?;
        let (xnack, sramecc) = if code_object_version < 4 {
            // One bit each, and a clear bit cannot be told from a processor without the feature.
            let on = |bit: u32| (flags & bit != 0).then_some(true);
            (on(0x100), on(0x200))
        } else {
            // Two bits each: unsupported, any, off, on.
            let setting =
                |shift: u32| [None, None, Some(false), Some(true)][(flags >> shift) as usize & 3];
            (setting(8), setting(10))
        };
        Ok(Self {
            processor: name.into(),
            sramecc,
            xnack,
        })
    }

    /// The processor alone, such as `gfx90a` or `gfx11-generic`.
    pub fn processor(&self) -> &str {
        &self.processor
    }

    /// The `sramecc` setting, if there is one.
    pub fn sramecc(&self) -> Option<bool> {
        self.sramecc
    }

    /// The `xnack` setting, if there is one.
    pub fn xnack(&self) -> Option<bool> {
        self.xnack
    }

    /// Whether code for this target runs on `processor`, given suitable feature settings.
    pub fn covers_processor(&self, processor: &str) -> bool {
        self.processor() == processor || processor::generic(processor) == Some(self.processor())
    }

    /// Whether code for this target runs on `device`.
    pub fn runs_on(&self, device: &Self) -> bool {
        let allows = |code: Option<bool>, device| code.is_none() || code == device;
        self.covers_processor(device.processor())
            && allows(self.sramecc, device.sramecc)
            && allows(self.xnack, device.xnack)
    }

    /// This device under the names of the processors whose code runs on it once it is
    /// [retargeted](crate::retarget).
    pub fn twins(&self) -> impl Iterator<Item = Self> {
        processor::twins(&self.processor).map(|twin| Self {
            processor: twin.into(),
            ..*self
        })
    }

    /// The twin for which `carried` has code, if it has none for this device itself.
    pub fn substitute_among(&self, carried: &[Self]) -> Option<Self> {
        let is_served = |device: &Self| carried.iter().any(|code| code.runs_on(device));
        self.twins().find(is_served).filter(|_| !is_served(self))
    }

    /// Picks the candidate whose code suits this device best.
    ///
    /// Code for the very processor comes before generic code, then code that fixes more features,
    /// then the earlier candidate.
    pub fn best_match<T>(&self, candidates: impl IntoIterator<Item = (Self, T)>) -> Option<T> {
        let runnable = candidates
            .into_iter()
            .filter(|(code, _)| code.runs_on(self));
        let best = runnable.min_by_key(|(code, _)| {
            let open = u8::from(code.sramecc.is_none()) + u8::from(code.xnack.is_none());
            (code.processor != self.processor, open)
        });
        best.map(|(_, item)| item)
    }
}

impl FromStr for TargetId {
    type Err = Error;

    /// Any well-formed processor name is accepted, so that newer GPUs match their own code.
    fn from_str(text: &str) -> Result<Self> {
        let bad = || Error::BadTargetId(text.to_owned());
        let mut parts = text.split(':');
        let name = parts
            .next()
            .filter(|name| is_processor_name(name))
            .ok_or_else(bad)?;
        let mut id = Self {
            processor: name.into(),
            sramecc: None,
            xnack: None,
        };
        for part in parts {
            let feature = match part {
                "sramecc+" | "sramecc-" => &mut id.sramecc,
                "xnack+" | "xnack-" => &mut id.xnack,
                _ => return Err(bad()),
            };
            if feature.replace(part.ends_with('+')).is_some() {
                return Err(bad());
            }
        }
        Ok(id)
    }
}

fn is_processor_name(name: &str) -> bool {
    name.strip_prefix("gfx").is_some_and(|rest| {
        rest.starts_with(|c: char| c.is_ascii_digit())
            && rest
                .bytes()
                .all(|b| b.is_ascii_digit() || b.is_ascii_lowercase() || b == b'-')
    })
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(on) = setting {
                write!(f, ":{name}{}", if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}
