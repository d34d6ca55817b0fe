//! How tracers know the calls: by id, with their arguments in `hip_api_data_t`.

use std::collections::HashMap;
use std::ffi::CString;
use std::ops::Range;
use std::sync::LazyLock;

pub const LARGEST_DATA_SIZE: usize = data_size_in(7);

/// The size of `hip_api_data_t`. That of ABI 5 is HIP 5.7's.
const fn data_size_in(abi: u32) -> usize {
    if abi == 5 { 840 } else { 1520 }
}

pub fn data_size() -> usize {
    data_size_in(super::number())
}

pub struct Call {
    pub id: u32,
    pub name: CString,
    /// The bytes of `hip_api_data_t` that hold each argument.
    pub parameters: Vec<Range<usize>>,
}

/// The calls of one ABI, by name.
struct Calls(HashMap<&'static str, Call>);

static CALLS: LazyLock<Calls> = LazyLock::new(|| Calls::of(super::number()));

impl Calls {
    fn of(abi: u32) -> Self {
        let abi = abi.to_string();
        let place = |word: &str| {
            let (offset, size) = word.split_once(':')?;
            let offset: usize = offset.parse().ok()?;
            Some(offset..offset + size.parse::<usize>().ok()?)
        };
        let row = |line: &'static str| {
            let mut words = line.split(' ');
            let (id, name) = (words.next()?.parse().ok()?, words.next()?);
            words.next().filter(|abis| abis.contains(&abi))?;
            let call = Call {
                id,
                name: CString::new(name).ok()?,
                parameters: words.map(place).collect::<Option<_>>()?,
            };
            Some((name, call))
        };
        let lines = include_str!("api_ids.txt").lines();
        Self(lines.filter_map(row).collect())
    }

    fn named(&self, function: &str) -> Option<&Call> {
        let name = match function.strip_suffix("_spt").unwrap_or(function) {
            // ABI 5 gives it an id, which no release reports.
            "hipGetErrorString" => return None,
            name if self.0.contains_key(name) => name,
            // From ABI 6, these are listed under the name of their layout.
            "hipChooseDevice" => "hipChooseDeviceR0000",
            "hipGetDeviceProperties" => "hipGetDevicePropertiesR0000",
            _ => return None,
        };
        self.0.get(name)
    }
}

/// The call that `function` is reported as. An `_spt` twin is reported as the plain call.
pub fn named(function: &str) -> Option<&'static Call> {
    CALLS.named(function)
}

pub fn numbered(id: u32) -> Option<&'static Call> {
    static BY_ID: LazyLock<HashMap<u32, &Call>> =
        LazyLock::new(|| CALLS.0.values().map(|call| (call.id, call)).collect());
    BY_ID.get(&id).copied()
}

#[cfg(test)]
static EVERY_ABI: LazyLock<[(u32, Calls); 3]> =
    LazyLock::new(|| [5, 6, 7].map(|abi| (abi, Calls::of(abi))));

/// The test that `#[traced]` adds for each entry point.
#[cfg(test)]
pub fn assert_parameter_sizes(function: &str, sizes: &[usize]) {
    for (abi, calls) in &*EVERY_ABI {
        if let Some(call) = calls.named(function) {
            let expected: Vec<usize> = call.parameters.iter().map(Range::len).collect();
            assert_eq!(sizes, expected, "{function} in ABI {abi}");
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::fs;
    use std::path::Path;

    use super::*;

    #[test]
    fn every_row_is_read_and_fits_the_data() {
        let rows = include_str!("api_ids.txt").lines();
        let rows = rows.filter(|line| !line.starts_with('#'));
        let abis: Vec<&str> = rows.map(|line| line.split(' ').nth(2).unwrap()).collect();
        for (abi, calls) in &*EVERY_ABI {
            let listed = abis.iter().filter(|list| list.contains(&abi.to_string()));
            assert_eq!(calls.0.len(), listed.count());
            assert!(data_size_in(*abi) <= LARGEST_DATA_SIZE);
            for place in calls.0.values().flat_map(|call| &call.parameters) {
                assert!(place.start >= 16 && place.end <= data_size_in(*abi) - 8);
            }
        }
    }

    /// Reads the text of the entry points, and of the names that stand for others.
    #[test]
    fn every_call_with_an_id_reports_itself() {
        let id = |name: &str| {
            let mut calls = EVERY_ABI.iter().filter_map(|(_, calls)| calls.named(name));
            calls.next_back().map(|call| call.id)
        };
        let mut traced = HashSet::new();
        for path in
            crate::layers::sources_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/api"))
        {
            let text = fs::read_to_string(path).unwrap();
            let name = |item: &str| {
                let (name, _) = item.split_once("fn ")?.1.split_once(['(', '<'])?;
                Some(name.to_owned())
            };
            traced.extend(text.split("#[traced]").skip(1).filter_map(name));
        }
        for line in include_str!("../../exports.txt").lines() {
            match *line.split(' ').collect::<Vec<_>>() {
                [name, ..] if id(name).is_none() => {}
                [.., "unsupported"] => {}
                [name, .., "=", target] => assert_eq!(id(name), id(target), "{line}"),
                ref words => assert!(traced.contains(words[0]), "{line}: #[traced] is missing"),
            }
        }
    }

    #[test]
    fn twins_and_renamed_calls_have_the_id_of_the_plain_call() {
        for (_, calls) in &*EVERY_ABI {
            let id = |function| calls.named(function).map(|call| call.id);
            assert_eq!(id("hipLaunchKernel"), Some(107));
            assert_eq!(id("hipLaunchKernel_spt"), Some(107));
            assert_eq!(id("hipGetDeviceProperties"), Some(81));
            assert_eq!(id("hipApiName"), None);
        }
    }
}
