//! Which GPUs the program sees, and in what order.

use hsa_rs::Agent;

use super::{Result, bail};
use crate::environment::unquoted;

/// Applies `HIP_VISIBLE_DEVICES`, or else `CUDA_VISIBLE_DEVICES`, to the GPUs that ROCr lists.
pub fn select(gpus: Vec<Agent>) -> Result<Vec<Agent>> {
    let set = |name| std::env::var_os(name).map(|list| (name, list));
    let Some((name, list)) = set("HIP_VISIBLE_DEVICES").or_else(|| set("CUDA_VISIBLE_DEVICES"))
    else {
        return Ok(gpus);
    };
    let uuids: Vec<String> = gpus
        .iter()
        .map(|gpu| gpu.uuid().unwrap_or_default())
        .collect();
    let chosen = parse(&list.to_string_lossy(), &uuids);
    if chosen.is_empty() {
        bail!(
            hipErrorNoDevice,
            "{name}={list:?} hides all of ROCr's {} GPUs{}",
            gpus.len(),
            rocr_filter()
        );
    }
    Ok(chosen.into_iter().map(|index| gpus[index]).collect())
}

/// For the end of a message about missing GPUs: the list that ROCr has applied first, if any.
pub fn rocr_filter() -> String {
    let describe = |list| format!(", since it lists only those of ROCR_VISIBLE_DEVICES={list:?}");
    std::env::var_os("ROCR_VISIBLE_DEVICES")
        .map(describe)
        .unwrap_or_default()
}

/// Entries are indices or the unique start of a UUID. The first that names no GPU ends the list,
/// and repeats are dropped.
fn parse(list: &str, uuids: &[String]) -> Vec<usize> {
    let index_of = |entry: &str| {
        let entry = entry.to_ascii_lowercase();
        if !entry.starts_with("gpu-") {
            return entry.parse().ok().filter(|&index| index < uuids.len());
        }
        let mut matches =
            (0..uuids.len()).filter(|&index| uuids[index].to_ascii_lowercase().starts_with(&entry));
        matches.next().filter(|_| matches.next().is_none())
    };
    let mut chosen = Vec::new();
    for index in unquoted(list).split(',').map(str::trim).map_while(index_of) {
        if !chosen.contains(&index) {
            chosen.push(index);
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    #[test]
    fn lists_are_read_as_people_write_them() {
        let uuids = ["GPU-aa10", "GPU-aa20", "GPU-bb30"].map(String::from);
        let cases: [(&str, &[usize]); 10] = [
            ("\"1,0\"", &[1, 0]),
            ("2,0", &[2, 0]),
            (" 1 , 2,", &[1, 2]),
            ("0,0,1", &[0, 1]),
            ("0,7,1", &[0]),
            ("1,-1,0", &[1]),
            ("", &[]),
            ("GPU-b,0", &[2, 0]),
            ("GPU-AA2", &[1]),
            ("GPU-aa,2", &[]),
        ];
        for (list, expected) in cases {
            assert_eq!(super::parse(list, &uuids), expected, "{list:?}");
        }
    }
}
