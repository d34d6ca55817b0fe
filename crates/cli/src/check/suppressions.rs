//! Findings that the user has asked not to hear of.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use rosehip_check::finding::Frame;
use rosehip_check::{Finding, Kind, Source};

use crate::output;

pub struct Suppressions(Vec<Rule>);

struct Rule {
    /// `None` for any.
    kind: Option<Kind>,
    pattern: String,
}

impl Suppressions {
    pub fn read(files: &[PathBuf]) -> Result<Self> {
        let mut rules = Vec::new();
        for path in files {
            let text = fs::read_to_string(path).with_context(|| format!("cannot read {path:?}"))?;
            for (number, line) in (1..).zip(text.lines().map(str::trim)) {
                if !line.is_empty() && !line.starts_with('#') {
                    rules.push(
                        Rule::parse(line)
                            .with_context(|| format!("{}:{number}", path.display()))?,
                    );
                }
            }
        }
        Ok(Self(rules))
    }

    pub fn cover(&self, finding: &Finding) -> bool {
        let names = names_in(finding);
        self.0.iter().any(|Rule { kind, pattern }| {
            kind.is_none_or(|kind| kind == finding.kind)
                && names.iter().any(|name| matches(pattern, name))
        })
    }
}

impl Rule {
    fn parse(line: &str) -> Result<Self> {
        let (kind, pattern) = line.split_once(':').context("a rule is KIND:PATTERN")?;
        let (kind, pattern) = (kind.trim(), pattern.trim().to_owned());
        ensure!(
            !pattern.is_empty(),
            "the pattern is empty; * matches anything"
        );
        let unknown = |_| anyhow!("{kind:?} is not one of *, {}", output::list(Kind::names()));
        let kind = (kind != "*")
            .then(|| kind.parse())
            .transpose()
            .map_err(unknown)?;
        Ok(Self { kind, pattern })
    }
}

/// Its message, and every kernel, function, file, line and library in it.
fn names_in(finding: &Finding) -> Vec<String> {
    let actions = || finding.actions.iter();
    let frames: Vec<&Frame> = finding.stacks().flatten().collect();
    let on_device = actions()
        .filter_map(|it| it.site.as_ref())
        .flat_map(|it| &it.source);
    let sources = on_device.chain(frames.iter().flat_map(|frame| &frame.source));
    let of_source = |source: &Source| [source.function.clone(), source.place()];
    (sources.flat_map(of_source).flatten())
        .chain(actions().filter_map(|action| action.kernel.clone()))
        .chain(frames.iter().map(|frame| frame.object.clone()))
        .chain([finding.message.clone()])
        .collect()
}

/// Whether `pattern` is somewhere in `name`, or with a final `$` at its end. `*` stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    let (pattern, name) = match pattern.strip_suffix('$') {
        None => (pattern, Some(name)),
        Some(anchored) => {
            let (start, last) = anchored.rsplit_once('*').unwrap_or(("", anchored));
            (start, name.strip_suffix(last))
        }
    };
    let mut parts = pattern.split('*');
    name.and_then(|name| parts.try_fold(name, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_a_part_of_a_name_with_gaps() {
        assert!(matches("scale", "ns::scale<int>(int*)") && matches("*", ""));
        assert!(matches("ns::*<int>", "ns::scale<int>(int*)") && !matches("int*ns", "ns::f(int)"));
        assert!(matches("a.hip:1", "/src/a.hip:12") && !matches("a.hip:1$", "/src/a.hip:12"));
        assert!(matches("src*.hip:12$", "/src/a.hip:12") && !matches("12*12$", "/src/a.hip:12"));
    }

    #[test]
    fn a_rule_needs_a_known_kind_and_a_pattern() {
        let rule = Rule::parse("leak : ns::f").unwrap();
        assert_eq!(
            (rule.kind, rule.pattern.as_str()),
            (Some(Kind::Leak), "ns::f")
        );
        assert_eq!(Rule::parse("*:f").unwrap().kind, None);
        assert!(
            ["leak", "leak:", "leek:f"]
                .iter()
                .all(|line| Rule::parse(line).is_err())
        );
    }
}
