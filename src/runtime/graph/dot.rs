//! A graph in the DOT language.

use std::fmt::{self, Display, Formatter, Write as _};

use super::{Body, NodeKind, Plan};
use crate::runtime::Command;
use crate::runtime::copy::End;

impl Plan {
    /// With `verbose`, labels give the nodes' parameters too.
    pub fn dot(&self, verbose: bool) -> impl Display {
        fmt::from_fn(move |f| {
            writeln!(f, "digraph dot {{\nsubgraph cluster {{")?;
            self.write_nodes(f, verbose)?;
            writeln!(f, "}}\n}}")
        })
    }

    fn write_nodes(&self, f: &mut Formatter<'_>, verbose: bool) -> fmt::Result {
        for (index, handle) in self.handles.iter().enumerate() {
            let body = &self.specs[index].body;
            let label = label(body, verbose);
            writeln!(f, "  n{handle:x} [shape=box label=\"{}\"];", quoted(&label))?;
            for from in &self.edges[index].dependencies {
                writeln!(f, "  n{from:x} -> n{handle:x};")?;
            }
            if let Body::Child(child) = body {
                writeln!(
                    f,
                    "  subgraph cluster_n{handle:x} {{\n  label=\"n{handle:x}\";"
                )?;
                child.write_nodes(f, verbose)?;
                writeln!(f, "  }}")?;
            }
        }
        Ok(())
    }
}

/// Scripts search AMD's files for these words.
fn title(kind: NodeKind) -> &'static str {
    match kind {
        NodeKind::Kernel => "KERNEL",
        NodeKind::Copy => "MEMCPY",
        NodeKind::Fill => "MEMSET",
        NodeKind::Host => "HOST",
        NodeKind::Child => "GRAPH",
        NodeKind::Empty => "EMPTY",
        NodeKind::EventWait => "EVENT_WAIT",
        NodeKind::EventRecord => "EVENT_RECORD",
        NodeKind::Values => "BATCH_MEM_OP_NODE",
        NodeKind::Allocate => "MEM_ALLOC",
        NodeKind::Free => "MEM_FREE",
        NodeKind::SignalSemaphores => "EXTERNAL_SEMAPHORE_SIGNAL",
        NodeKind::WaitSemaphores => "EXTERNAL_SEMAPHORE_WAIT",
    }
}

fn letter(end: End) -> char {
    match end.in_array() {
        Some(_) => 'A',
        None if end.is_on_device() => 'D',
        None => 'H',
    }
}

fn label(body: &Body, verbose: bool) -> String {
    let mut label = title(body.kind()).to_owned();
    let Body::Command(command) = body else {
        return label;
    };
    if let Command::Launch(launch) = command {
        let _ = write!(label, "\n{}", launch.kernel.name().to_string_lossy());
    } else if let Command::Copy(job) = command {
        let _ = write!(label, "\n{}to{}", letter(job.from), letter(job.to));
    }
    let _ = match command {
        _ if !verbose => Ok(()),
        Command::Launch(launch) => {
            let (kernel, shape) = (&**launch.kernel, launch.shape);
            write!(
                label,
                "\n{kernel}\n{:?} blocks of {:?}, {} shared bytes",
                shape.blocks(),
                shape.group,
                shape.dynamic_lds
            )
        }
        Command::Copy(job) => {
            write!(
                label,
                "\n{} bytes from {:#x} to {:#x}",
                job.extent.bytes(),
                job.from.address,
                job.to.address
            )
        }
        Command::Fill(job) => write!(
            label,
            "\n{} bytes of {:?} at {:#x}",
            job.extent.bytes(),
            job.pattern,
            job.to.address
        ),
        Command::Record { event, .. } | Command::Wait { event, .. } => {
            write!(label, "\n{:#x}", event.handle())
        }
        _ => Ok(()),
    };
    label
}

/// The inside of a quoted string. Kernel names come from code objects, and stay text.
fn quoted(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|character| match character {
            '"' | '\\' => write!(f, "\\{character}"),
            '\n' => f.write_str("\\n"),
            '&' => f.write_str("&amp;"),
            _ if character.is_control() => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(character),
        })
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_leave_its_label() {
        let quoted = super::quoted("k\\\"];\nx&lt;\x1b").to_string();
        assert_eq!(quoted, "k\\\\\\\"];\\nx&amp;lt;\u{fffd}");
    }
}
