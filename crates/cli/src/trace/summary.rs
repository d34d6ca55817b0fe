//! The tables of what took the most time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::timeline::{NameId, Timeline};

const MOST_ROWS: usize = 10;
/// The names of some libraries' kernels fill a screen. The trace has them whole.
const LONGEST_NAME: usize = 160;

#[derive(Default)]
struct Total {
    count: u64,
    nanoseconds: u64,
    longest: u64,
}

pub fn lines(timeline: &Timeline) -> Vec<String> {
    if timeline.calls().next().is_none() {
        return vec!["rosehip: the program made no HIP call".into()];
    }
    let names = &timeline.names;
    let calls = timeline.calls();
    let calls = calls.filter_map(|call| Some((call.name, call.end?.saturating_sub(call.begin))));
    let work = |is_kernel| {
        let work = timeline
            .work()
            .filter(move |it| it.bytes.is_none() == is_kernel);
        work.map(|work| (work.name, work.end - work.begin))
    };
    [
        table("call", calls, names),
        table("kernel", work(true), names),
        table("copy or fill", work(false), names),
        vec![String::new()],
    ]
    .concat()
}

/// The calls that have an entry and no exit.
pub fn unfinished_calls(timeline: &Timeline) -> Vec<String> {
    let (names, mut lines) = (&timeline.names, Vec::new());
    for process in timeline.processes.values() {
        for (id, thread) in &process.threads {
            for call in thread.calls.iter().filter(|call| call.end.is_none()) {
                let (program, call) = (&process.name, &names[call.name]);
                lines.push(format!(
                    "rosehip: thread {id} of {program} did not return from {call}"
                ));
            }
        }
    }
    lines
}

fn table(
    subject: &str,
    spans: impl Iterator<Item = (NameId, u64)>,
    names: &[String],
) -> Vec<String> {
    let mut totals = BTreeMap::<NameId, Total>::new();
    for (name, nanoseconds) in spans {
        let total = totals.entry(name).or_default();
        total.count += 1;
        total.nanoseconds = total.nanoseconds.saturating_add(nanoseconds);
        total.longest = total.longest.max(nanoseconds);
    }
    if totals.is_empty() {
        return Vec::new();
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|(_, total)| Reverse(total.nanoseconds));

    let row = |[total, count, mean, longest]: [&str; 4], name: &str| {
        format!("{total:>9} {count:>9} {mean:>9} {longest:>9}  {name}")
    };
    let mut lines = vec![
        String::new(),
        row(["total", "count", "mean", "longest"], subject),
    ];
    for (name, total) in totals.iter().take(MOST_ROWS) {
        let cells = [
            duration(total.nanoseconds),
            total.count.to_string(),
            duration(total.nanoseconds / total.count),
            duration(total.longest),
        ];
        lines.push(row(
            cells.each_ref().map(String::as_str),
            &shortened(&names[*name]),
        ));
    }
    if totals.len() > MOST_ROWS {
        lines.push(row(
            [""; 4],
            &format!("and {} more", totals.len() - MOST_ROWS),
        ));
    }
    lines
}

fn duration(nanoseconds: u64) -> String {
    let scaled = |unit: f64| nanoseconds as f64 / unit;
    match nanoseconds {
        ..1_000 => format!("{nanoseconds} ns"),
        1_000..1_000_000 => format!("{:.1} us", scaled(1e3)),
        1_000_000..1_000_000_000 => format!("{:.1} ms", scaled(1e6)),
        _ => format!("{:.2} s", scaled(1e9)),
    }
}

fn shortened(name: &str) -> String {
    match name.char_indices().nth(LONGEST_NAME) {
        Some((cut, _)) => format!("{}...", &name[..cut]),
        None => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_costliest_come_first_and_the_rest_are_counted() {
        let mut names: Vec<String> = (0..12).map(|index| format!("k{index}")).collect();
        names[11] = "é".repeat(200);
        let spans = (0..12).map(|name| (name, name as u64 * 100));
        let spans = spans.chain([(1, 2_999_900), (1, 1_500_000)]);
        let lines = table("kernel", spans, &names);
        assert_eq!(lines[1], "    total     count      mean   longest  kernel");
        assert_eq!(lines[2], "   4.5 ms         3    1.5 ms    3.0 ms  k1");
        assert!(lines[3].ends_with(&format!("1.1 us  {}...", "é".repeat(160))));
        assert_eq!(lines[12..], [format!("{:41}and 2 more", "")]);
    }
}
