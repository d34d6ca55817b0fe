//! Running code that was built for a twin of the GPU, such as gfx1030's on a gfx1031.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use rosehip_code_object::{Error, TargetId, retarget, select, targets};

use super::{Device, Result, registry};
use crate::lock::{Mutex, rank};

pub struct Substitution {
    is_allowed: bool,
    was_logged: AtomicBool,
    /// The name for programs, and the version of the registry that it was chosen for.
    reported: Mutex<Option<(u64, TargetId)>, rank::Library>,
}

impl Substitution {
    pub fn new(is_allowed: bool) -> Self {
        Self {
            is_allowed,
            was_logged: AtomicBool::new(false),
            reported: Mutex::new(None),
        }
    }
}

impl Device {
    /// The code object in `image` that this device can load: its own, or else a copy of a twin's.
    pub(super) fn select_code<'a>(&self, image: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let own = &self.properties.target;
        let missing = match select(image, own) {
            Err(missing @ Error::NoCodeForDevice { .. }) if self.substitution.is_allowed => missing,
            result => return Ok(result?),
        };
        let twin = own.substitute_among(&targets(image)?).ok_or(missing)?;
        let mut code = select(image, &twin)?.into_owned();
        retarget(&mut code, own)?;
        if !self.substitution.was_logged.swap(true, Ordering::Relaxed) {
            tracing::warn!(
                "there is no code for device {} ({own}); using that for {twin}, which has the same \
                 instructions and limits",
                self.index()
            );
        }
        Ok(code.into())
    }

    /// What `gcnArchName` says. Libraries such as rocBLAS pick their files by it, so it is a twin's
    /// name if something in the process has code only for that, and no library needs the real one.
    pub fn reported_target(&self) -> Cow<'_, TargetId> {
        let own = &self.properties.target;
        if !self.substitution.is_allowed || own.twins().next().is_none() {
            return Cow::Borrowed(own);
        }
        let (version, mut known) = (registry::version(), self.substitution.reported.lock());
        known.take_if(|(chosen_for, _)| *chosen_for != version);
        let (_, reported) =
            known.get_or_insert_with(|| (version, name_for(own, &registry::carried())));
        Cow::Owned(reported.clone())
    }
}

fn name_for(own: &TargetId, carried: &registry::Carried) -> TargetId {
    let serves = |code: &[TargetId], device| code.iter().any(|code| code.runs_on(device));
    let suits_all = |twin: &TargetId| {
        let mut libraries = carried.libraries.iter();
        libraries.all(|code| !serves(code, own) || code.iter().any(|code| code.runs_on(twin)))
    };
    let all = carried.libraries.iter().chain([&carried.program]);
    let twin = all
        .filter_map(|code| own.substitute_among(code))
        .find(suits_all);
    twin.unwrap_or_else(|| own.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_twin_is_named_only_where_that_helps_and_harms_nobody() {
        let cases: [(&str, &[&str], &str); 7] = [
            ("", &[], "gfx1031"),
            ("gfx1030", &[], "gfx1030"),
            ("gfx1030 gfx1031", &["gfx906"], "gfx1031"),
            ("gfx1031", &["gfx906 gfx1030"], "gfx1030"),
            ("", &["gfx1030", "gfx1030 gfx1031"], "gfx1030"),
            ("gfx1030", &["gfx1031"], "gfx1031"),
            ("", &["gfx1030", "gfx1031"], "gfx1031"),
        ];
        let list = |text: &str| {
            text.split_whitespace()
                .map(|id| id.parse().unwrap())
                .collect()
        };
        for (program, libraries, expected) in cases {
            let carried = registry::Carried {
                program: list(program),
                libraries: libraries.iter().map(|text| list(text)).collect(),
            };
            let name = name_for(&"gfx1031".parse().unwrap(), &carried);
            assert_eq!(name.processor(), expected, "{program} with {libraries:?}");
        }
    }
}
