//! A report for people.

use std::{env, fs};

use rosehip_check::finding::{Action, Frame, Memory};
use rosehip_check::{Kind, Site, Source};

use super::report::{Folded, Report};

/// `--json` has the rest.
const MOST_FRAMES: usize = 12;

pub fn lines(report: &Report) -> Vec<String> {
    let mut lines: Vec<String> = report.findings.iter().flat_map(of_finding).collect();
    lines.push(format!("rosehip: {}", summary(report)));
    lines
}

pub fn summary(report: &Report) -> String {
    let mut summary = match report.findings.len() {
        _ if report.processes == 0 => {
            "nothing was checked, since no process started HIP on rosehip".to_owned()
        }
        0 => "no findings".to_owned(),
        1 => "1 finding".to_owned(),
        count => format!("{count} findings"),
    };
    if report.suppressed > 0 {
        summary += &format!(", and {} suppressed", report.suppressed);
    }
    if report.program_status != 0 {
        summary += &format!("; the program ended with status {}", report.program_status);
    }
    summary
}

fn of_finding(Folded { first, count }: &Folded) -> Vec<String> {
    let times = if *count > 1 {
        format!(" ({count} times)")
    } else {
        String::new()
    };
    let mut lines = vec![format!("{}: {}{times}", first.kind, first.message)];
    let is_one_launch =
        |a: &Action, b: &Action| first.kind != Kind::StreamRace && a.stack == b.stack;
    for actions in first.actions.chunk_by(is_one_launch) {
        lines.extend(actions.iter().flat_map(of_deed));
        lines.extend(of_call(&actions[0]));
    }
    lines.extend(first.allocation.iter().flat_map(of_memory));
    lines.push(String::new());
    lines
}

/// What a kernel or a transfer did.
fn of_deed(action: &Action) -> Vec<String> {
    let Some(doer) = action.kernel.as_ref().or(action.transfer.as_ref()) else {
        return Vec::new();
    };
    let deed = format!("{} by {doer}", action.verb);
    match &action.site {
        None => vec![format!("  {deed}")],
        Some(site) => of_site(&deed, site),
    }
}

/// The host's part in it.
fn of_call(action: &Action) -> impl Iterator<Item = String> {
    let title = match &action.stream {
        Some(stream) => format!("submitted to {stream} at"),
        None => format!("{} at", action.verb),
    };
    titled(title, &action.stack)
}

fn of_site(deed: &str, site: &Site) -> Vec<String> {
    let [block, thread] = [site.block, site.thread].map(|[x, y, z]| format!("({x}, {y}, {z})"));
    let mut lines = vec![format!("  {deed}, block {block}, thread {thread}")];
    lines.extend(of_code(
        &site.source,
        &format!("code object+{:#x}", site.offset),
    ));
    lines
}

fn of_memory(memory: &Memory) -> Vec<String> {
    let Memory {
        kind,
        address,
        size,
        stack,
        freed,
    } = memory;
    let title = format!("{size} bytes of {kind} at {address:#x}, allocated at");
    let freed = freed
        .iter()
        .flat_map(|stack| titled("freed at".into(), stack));
    titled(title, stack).chain(freed).collect()
}

fn titled(title: String, stack: &[Frame]) -> impl Iterator<Item = String> {
    let frames = stack.iter().take(MOST_FRAMES);
    let frames = frames.flat_map(|it| {
        of_code(
            &it.source,
            &format!("{}+{:#x}", shortened(&it.object), it.offset),
        )
    });
    let more = (stack.len() > MOST_FRAMES).then(|| "      ...".to_owned());
    [format!("  {title}")].into_iter().chain(frames).chain(more)
}

/// A line for each function at one `address`, which stands in for a source line that is not known.
fn of_code(chain: &[Source], address: &str) -> Vec<String> {
    let line = |source: &Source| {
        let file = source.file.as_deref().map(shortened);
        let place = Source {
            file,
            ..source.clone()
        }
        .place()
        .unwrap_or_else(|| address.to_owned());
        match &source.function {
            Some(function) => format!("      {place} in {function}"),
            None => format!("      {place}"),
        }
    };
    match chain {
        [] => vec![line(&Source::default())],
        _ => chain.iter().map(line).collect(),
    }
}

/// From the current folder, if the file is below that.
fn shortened(path: &str) -> String {
    let real = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let here = env::current_dir().unwrap_or_default();
    real.strip_prefix(here)
        .unwrap_or(&real)
        .display()
        .to_string()
}
