//! A graph in the DOT language.

use std::fmt::{self, Display, Formatter, Write as _};

use super::{Body, Plan};
use crate::runtime::Command;

impl Plan {
    /// With `verbose`, labels give the nodes' parameters too.
    pub fn dot(&self, verbose: bool) -> impl Display {
        fmt::from_fn(move |f| {
            writeln!(f, "digraph dot {{")?;
            self.write_nodes(f, verbose)?;
            writeln!(f, "}}")
        })
    }

    fn write_nodes(&self, f: &mut Formatter<'_>, verbose: bool) -> fmt::Result {
        for (handle, node) in &self.nodes {
            let label = label(&node.spec.body, verbose);
            writeln!(f, "  n{handle:x} [shape=box label=\"{}\"];", quoted(&label))?;
            for &from in &node.dependencies {
                let (from, _) = self.nodes.get_index(from).ok_or(fmt::Error)?;
                writeln!(f, "  n{from:x} -> n{handle:x};")?;
            }
            if let Body::Child(child) = &node.spec.body {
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

fn label(body: &Body<Plan>, verbose: bool) -> String {
    let mut label = format!("{:?}", body.kind());
    let Body::Command(command) = body else {
        return label;
    };
    if let Command::Launch(launch) = command {
        let _ = write!(label, "\n{}", launch.kernel.name().to_string_lossy());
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
