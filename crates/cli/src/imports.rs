//! What a file asks of HIP, against what rosehip exports.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use rosehip_code_object::Import;
use rosehip_loader::names::HipName;
use serde::Serialize;

struct Export {
    /// Numbers, separated by commas.
    abis: &'static str,
    is_implemented: bool,
}

/// A name has several rows if its ABIs differ.
static EXPORTS: LazyLock<HashMap<&str, Vec<Export>>> =
    LazyLock::new(|| read_exports(include_str!("../../../exports.txt")));

fn read_exports(table: &'static str) -> HashMap<&'static str, Vec<Export>> {
    let rows: Vec<Vec<_>> = table
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split_whitespace().collect())
        .collect();
    let stubs = rows.iter().filter(|row| row.ends_with(&["unsupported"]));
    let stubs: BTreeSet<_> = stubs.map(|row| row[0]).collect();
    let mut exports = HashMap::<_, Vec<_>>::new();
    for row in &rows {
        if let [name, _version, abis, ref definition @ ..] = row[..] {
            let mut names = definition.iter().chain([&name]);
            exports.entry(name).or_default().push(Export {
                abis,
                is_implemented: !names.any(|name| stubs.contains(name)),
            });
        }
    }
    exports
}

/// Whether this is a name of the HIP library, with or without a folder.
pub fn is_hip_library(name: &str) -> bool {
    hip_name(name).is_some()
}

/// The ABI number in a name of the HIP library.
pub fn abi_in(name: &str) -> Option<String> {
    match hip_name(name)? {
        HipName::Numbered(digits) => Some(String::from_utf8_lossy(digits).into_owned()),
        HipName::Unnumbered => None,
    }
}

fn hip_name(path: &str) -> Option<HipName<'_>> {
    HipName::parse(path.rsplit('/').next()?.as_bytes())
}

/// The HIP functions that a file imports and will not get.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Gaps {
    /// Exported, but they only return `hipErrorNotSupported`.
    pub unsupported: BTreeSet<String>,
    /// Not exported by the ABI's library.
    pub absent: BTreeSet<String>,
}

impl Gaps {
    /// With no `abi`, a name counts as exported if any ABI has it.
    pub fn among(imports: &[Import<'_>], abi: Option<&str>) -> Self {
        Self::against(&EXPORTS, imports, abi)
    }

    fn against(
        exports: &HashMap<&str, Vec<Export>>,
        imports: &[Import<'_>],
        abi: Option<&str>,
    ) -> Self {
        let has_abi =
            |export: &&Export| abi.is_none_or(|abi| export.abis.split(',').any(|has| has == abi));
        let mut gaps = Self::default();
        for &Import { name, versioned } in imports {
            let set = match exports.get(name).into_iter().flatten().find(has_abi) {
                Some(export) if !export.is_implemented => &mut gaps.unsupported,
                None if versioned && is_runtime_call(name) => &mut gaps.absent,
                _ => continue,
            };
            set.insert(name.to_owned());
        }
        gaps
    }
}

/// As against `hipblasCreate` or `hiprtcVersion`, which other libraries may define.
fn is_runtime_call(name: &str) -> bool {
    let rest = name.strip_prefix("hip").or(name.strip_prefix("__hip"));
    rest.is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_uppercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_sorted_by_what_the_abi_does_with_them() {
        let exports = read_exports(
            "# a comment = unsupported\nhipDone v 5,6\nhipStub v 5,6 = unsupported\n\
             _Zalias v 5,6 = hipStub\nhipTwin v 6 = hipDone\nhiprtcOld v 5 = unsupported\n",
        );
        let names = "hipDone hipStub _Zalias hipTwin hiprtcOld hipblasCreate __hipNew puts";
        let versioned = names.split(' ').map(|name| (name, true));
        let imports: Vec<_> = versioned
            .chain([("hipOfTheUser", false)])
            .map(|(name, versioned)| Import { name, versioned })
            .collect();
        for (abi, unsupported, absent) in [
            (Some("5"), "_Zalias hipStub hiprtcOld", "__hipNew hipTwin"),
            (Some("6"), "_Zalias hipStub", "__hipNew"),
            (None, "_Zalias hipStub hiprtcOld", "__hipNew"),
        ] {
            let set = |names: &str| names.split(' ').map(str::to_owned).collect();
            let expected = Gaps {
                unsupported: set(unsupported),
                absent: set(absent),
            };
            assert_eq!(Gaps::against(&exports, &imports, abi), expected);
        }
    }
}
