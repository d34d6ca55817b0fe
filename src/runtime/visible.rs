//! Which GPUs the program sees, and in what order.

use hsa_rs::Agent;

use super::{Result, bail};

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
            "{name}={list:?} hides all of ROCr's {} GPUs",
            gpus.len()
        );
    }
    Ok(chosen.into_iter().map(|index| gpus[index]).collect())
}

/// Entries are indices or the unique start of a UUID. The first that names no GPU ends the list,
/// and repeats are dropped.
fn parse(list: &str, uuids: &[String]) -> Vec<usize> {
    let index_of = |entry: &str| {
        if !entry.starts_with("GPU-") {
            return entry.parse().ok().filter(|&index| index < uuids.len());
        }
        let mut matches = (0..uuids.len()).filter(|&index| uuids[index].starts_with(entry));
        matches.next().filter(|_| matches.next().is_none())
    };
    let mut chosen = Vec::new();
    for index in list.split(',').map(str::trim).map_while(index_of) {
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
        let cases: [(&str, &[usize]); 9] = [
            ("2,0", &[2, 0]),
            (" 1 , 2,", &[1, 2]),
            ("0,0,1", &[0, 1]),
            ("0,7,1", &[0]),
            ("1,-1,0", &[1]),
            ("", &[]),
            ("GPU-b,0", &[2, 0]),
            ("GPU-aa2", &[1]),
            ("GPU-aa,2", &[]),
        ];
        for (list, expected) in cases {
            assert_eq!(super::parse(list, &uuids), expected, "{list:?}");
        }
    }
}
