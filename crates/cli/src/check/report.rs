//! The findings of all processes, with names for their frames, folded and sifted.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use rosehip_check::finding::Frame;
use rosehip_check::{Finding, Kind, journal};
use serde::Serialize;

use super::host_file::HostFiles;
use super::result_use::is_result_used;
use super::suppressions::Suppressions;

#[derive(Serialize)]
pub struct Report {
    /// Those of each process in the order in which they first happened.
    pub findings: Vec<Folded>,
    /// How many more were left out.
    pub suppressed: usize,
    /// How many processes started HIP, and so were checked.
    pub processes: usize,
    /// As a shell would give it.
    pub program_status: u8,
}

#[derive(Serialize)]
pub struct Folded {
    #[serde(flatten)]
    pub first: Finding,
    pub count: u64,
}

impl Report {
    pub fn gather(
        journals: &Path,
        suppressions: &Suppressions,
        program_status: u8,
    ) -> Result<Self> {
        let paths = journal::list(journals).context("the folder of the findings has gone")?;
        let (mut findings, mut places) = (Vec::new(), HashMap::new());
        for path in &paths {
            for (first, count) in
                journal::read(path).with_context(|| format!("cannot read {path:?}"))?
            {
                let place = *places.entry(first.identity()).or_insert(findings.len());
                match findings.get_mut(place) {
                    None => findings.push(Folded { first, count }),
                    Some(known) => known.count += count,
                }
            }
        }
        let mut files = HostFiles::default();
        findings.retain(|Folded { first, .. }| {
            first.kind != Kind::UnreadError || !is_result_used(&mut files, &first.actions[0].stack)
        });
        for stack in findings.iter_mut().flat_map(|it| it.first.stacks_mut()) {
            name_frames(&mut files, stack);
        }
        let suppressed = findings.extract_if(.., |it| suppressions.cover(&it.first));
        Ok(Self {
            suppressed: suppressed.count(),
            findings,
            processes: paths.len(),
            program_status,
        })
    }
}

/// Also drops the frames that lead up to `main`, or to a thread's function.
fn name_frames(files: &mut HostFiles, stack: &mut Vec<Frame>) {
    for frame in stack.iter_mut() {
        if let Some(file) = files.get(&frame.object) {
            // A return address is behind its call.
            frame.source = file.source_of(frame.offset.saturating_sub(1));
        }
    }
    let is_start_up = |frame: &mut Frame| {
        let function = frame.source.last().and_then(|it| it.function.as_deref());
        function == Some("_start") || frame.object.ends_with("/libc.so.6")
    };
    while stack.pop_if(is_start_up).is_some() {}
}
