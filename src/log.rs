//! The log: `tracing` events as lines on stderr.
//!
//! It keeps nothing in thread-locals and takes no lock, so it works in destructors and at exit.

use std::fmt::{self, Write as _};
use std::sync::Once;

use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};
use tracing_subscriber::filter::Targets;

use crate::{environment, stderr};

/// Reads the filter from the environment, the first time.
pub fn init() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        stderr::note_if_closed();
        let expected = "a level (off, error, warn, info, debug), or TARGET=LEVEL pairs";
        let filter = environment::read("ROSEHIP_LOG", expected, parse_filter);
        let filter = filter.unwrap_or_else(|| Targets::new().with_default(amd_log_level()));
        // The dispatcher is private to this library, so nobody else can have set it.
        let _ = tracing::subscriber::set_global_default(StderrLog(filter));
        std::panic::set_hook(Box::new(|panic| tracing::error!("internal error: {panic}")));
    });
}

/// A misspelt level would pass for the name of a target, and silence the log.
fn parse_filter(text: &str) -> Option<Targets> {
    let filter: Targets = text.parse().ok()?;
    let is_ours = |target: &str| target.starts_with(env!("CARGO_CRATE_NAME"));
    let is_sound = filter.iter().all(|(target, _)| is_ours(target));
    is_sound.then_some(filter)
}

fn amd_log_level() -> LevelFilter {
    match environment::read("AMD_LOG_LEVEL", "a number", |text| text.parse::<u32>().ok()) {
        None | Some(0) => LevelFilter::ERROR,
        Some(1 | 2) => LevelFilter::WARN,
        Some(_) => LevelFilter::DEBUG,
    }
}

/// Writes one line to stderr in one piece, whatever the filter. A failure to write is ignored.
pub fn write_line(message: fmt::Arguments<'_>) {
    stderr::write(line(message).as_bytes());
}

/// Names and paths come from programs and files, so control characters are shown, not obeyed.
fn line(message: fmt::Arguments<'_>) -> String {
    let mut line = String::from("rosehip: ");
    for character in message.to_string().chars() {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line + "\n"
}

struct StderrLog(Targets);

impl Subscriber for StderrLog {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && self.0.would_enable(metadata.target(), metadata.level())
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        self.0
            .iter()
            .map(|(_, level)| level)
            .chain(self.0.default_level())
            .max()
    }

    fn event(&self, event: &Event<'_>) {
        let mut message = String::new();
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| {
            let _ = write!(message, "{value:?}");
        });
        write_line(format_args!("{message}"));
    }

    // No span is ever enabled.
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_forge_a_line_or_drive_the_terminal() {
        let name = "k\nrosehip: fine\x1b[2J";
        assert_eq!(
            line(format_args!("{name}")),
            "rosehip: k\\nrosehip: fine\\u{1b}[2J\n"
        );
    }

    #[test]
    fn a_misspelt_level_is_refused() {
        assert!(parse_filter("warn").is_some());
        assert!(parse_filter("warn,amdhip64::api=debug").is_some());
        assert!(parse_filter("wran").is_none());
    }
}
