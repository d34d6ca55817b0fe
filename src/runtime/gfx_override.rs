//! `HSA_OVERRIDE_GFX_VERSION`, which has ROCr take a GPU for another architecture.
//!
//! ROCr fails to start, with no reason, unless the value is exactly three numbers. And it applies
//! the value to a GPU of any generation, which then hangs or faults on the first kernel.

use hsa_rs::{Agent, agent_info};
use rosehip_code_object::TargetId;

use super::properties::version_of;
use super::{Result, bail};
use crate::environment::{read, unquoted};
use crate::log;

/// With `_` and the driver's number of a node behind it, it is for that GPU alone.
const NAME: &str = "HSA_OVERRIDE_GFX_VERSION";

fn names() -> Vec<String> {
    let is_one = |name: &String| {
        name.strip_prefix(NAME).is_some_and(|rest| {
            rest.is_empty()
                || rest
                    .strip_prefix('_')
                    .is_some_and(|node| node.parse::<u32>().is_ok())
        })
    };
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(is_one).collect()
}

fn parse(text: &str) -> Option<(u32, u32, u32)> {
    let text = unquoted(text);
    if text.starts_with("gfx") {
        return version_of(text.parse::<TargetId>().ok()?.processor());
    }
    let numbers: Option<Vec<u32>> = text.split('.').map(|part| part.parse().ok()).collect();
    match numbers?[..] {
        [major @ 1..64, minor @ 0..256] => Some((major, minor, 0)),
        [major @ 1..64, minor @ 0..256, stepping @ 0..256] => Some((major, minor, stepping)),
        _ => None,
    }
}

/// Rewrites the variables in the form that ROCr takes. One that is empty or makes no sense goes.
/// Gives whether any stays.
pub fn normalise() -> bool {
    let mut is_any_set = false;
    for name in names() {
        let version = read(
            &name,
            "a version such as 10.3.0, or a name such as gfx1030",
            parse,
        );
        let text = version.map(|(major, minor, stepping)| format!("{major}.{minor}.{stepping}"));
        is_any_set |= text.is_some();
        // SAFETY: the C library's functions change one pointer of the list for this, or close a
        // gap in it. That is done only where ROCr would not start otherwise.
        unsafe {
            match text {
                Some(text) if std::env::var(&name).as_ref() == Ok(&text) => {}
                Some(text) => std::env::set_var(&name, text),
                None => std::env::remove_var(&name),
            }
        }
    }
    is_any_set
}

/// The major version that the driver gives for a node, if it is new enough to give one.
fn real_generation(node: u32) -> Option<u32> {
    let path = format!("/sys/devices/virtual/kfd/kfd/topology/nodes/{node}/properties");
    let properties = std::fs::read_to_string(path).ok()?;
    let version = properties
        .lines()
        .find_map(|line| line.strip_prefix("gfx_target_version "));
    Some(version?.trim().parse::<u32>().ok()? / 10_000).filter(|&major| major > 0)
}

/// Why `gpu` cannot be used, if it is being taken for one of another generation.
fn objection(gpu: Agent) -> Option<String> {
    let node = gpu.get(agent_info::NODE).ok()?;
    let taken_for = TargetId::from_isa_name(&gpu.isa_name().ok()?).ok()?;
    let real = real_generation(node)?;
    (version_of(taken_for.processor())?.0 != real).then(|| {
        format!(
            "{NAME} has the gfx{real} GPU of node {node} pass for {}, whose code it cannot run; \
             unset it, or set {NAME}_<node> for the GPU that needs it",
            taken_for.processor()
        )
    })
}

/// Leaves out the GPUs that an override has moved to another generation.
pub fn refuse_other_generations(mut gpus: Vec<Agent>) -> Result<Vec<Agent>> {
    let mut objections = Vec::new();
    gpus.retain(|&gpu| objection(gpu).map(|why| objections.push(why)).is_none());
    for why in &objections {
        log::write_line(format_args!("a GPU is left out: {why}"));
    }
    match objections.first() {
        Some(why) if gpus.is_empty() => bail!(hipErrorNoDevice, "{why}"),
        _ => Ok(gpus),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_are_read_as_people_write_them() {
        for text in [
            "10.3.0",
            "10.3",
            "\"10.3.0\"",
            "'10.3.0'",
            "gfx1030",
            "gfx1030:xnack-",
        ] {
            assert_eq!(super::parse(text), Some((10, 3, 0)), "{text}");
        }
        assert_eq!(super::parse("gfx90a"), Some((9, 0, 10)));
        for text in [
            "10", "1030", "10.3.0.1", "10.3.x", "64.0.0", "0.0.0", "-1.0.0", "gfx", "\"",
        ] {
            assert_eq!(super::parse(text), None, "{text}");
        }
    }
}
