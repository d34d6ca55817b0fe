//! Writing text that came from files and other programs, so that a terminal only shows it.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

/// Control characters, and those that change the direction of text.
fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` as one line, with its end.
pub fn line(text: impl Display) -> String {
    let mut line = String::new();
    for character in text.to_string().chars() {
        if is_active(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line + "\n"
}

/// Prints `report` as JSON, or else the lines that `describe` gives for it.
pub fn print<T: Serialize>(report: &T, json: bool, describe: fn(&T) -> Vec<String>) -> Result<()> {
    Ok(io::stdout().write_all(render(report, json, describe)?.as_bytes())?)
}

/// The text that [`print`] writes.
pub fn render<T: Serialize>(
    report: &T,
    json: bool,
    describe: fn(&T) -> Vec<String>,
) -> Result<String> {
    let mut text = String::new();
    if json {
        // JSON itself escapes only the first 32 characters.
        for character in serde_json::to_string_pretty(report)?.chars() {
            if is_active(character) && character != '\n' {
                write!(text, "\\u{:04x}", u32::from(character))?;
            } else {
                text.push(character);
            }
        }
        text.push('\n');
    } else {
        text.extend(describe(report).into_iter().map(line));
    }
    Ok(text)
}

/// The items with commas between them, or "none".
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() {
        "none".to_owned()
    } else {
        items.join(", ")
    }
}
