//! Name expressions, such as `scale<float>`, and the symbols that they stand for.
//!
//! The source gets a table with the address of each. That instantiates templates, and the table's
//! relocations name the symbols.

use std::ffi::CString;

use super::c_text;
use crate::runtime::{Result, error};

const SECTION: &str = ".hiprtc.names";

/// The one spelling of `name` and `&name`.
pub fn normalised(expression: &[u8]) -> &[u8] {
    let trimmed = expression.trim_ascii();
    trimmed.strip_prefix(b"&").unwrap_or(trimmed).trim_ascii()
}

/// Defines a macro that stands for what `expression` names, in `source`, and returns its name.
pub fn alias(index: usize, expression: &[u8], source: &mut Vec<u8>) -> String {
    let alias = format!("__hiprtc_name_{index}");
    let on_one_line = |&byte| {
        if matches!(byte, b'\n' | b'\r') {
            b' '
        } else {
            byte
        }
    };
    let mut text: Vec<u8> = expression.iter().map(on_one_line).collect();
    source.extend(b"#line 1 \"name expression\"\n");
    // A cast gives a pointer to one of several overloads, and only the host's side may pick one.
    if text.starts_with(b"(") || text.ends_with(b")") {
        source.extend(format!("static constexpr auto {alias}_pointer = ").bytes());
        source.extend(text);
        source.extend(b"\n\n;\n");
        text = format!("*{alias}_pointer").into();
    }
    source.extend([format!("#define {alias} ").as_bytes(), &text, b"\n\n"].concat());
    alias
}

/// The text to put behind the source.
pub fn table(expressions: &[Vec<u8>]) -> Vec<u8> {
    if expressions.is_empty() {
        return Vec::new();
    }
    let mut text = b"#pragma clang diagnostic ignored \"-Weverything\"\n".to_vec();
    let mut entries = String::new();
    for (index, expression) in expressions.iter().enumerate() {
        entries += &format!("(const void*)&{},\n", alias(index, expression, &mut text));
    }
    let attributes = format!("__attribute__((device, used, section(\"{SECTION}\")))");
    let table = format!("static {attributes} const void* __hiprtc_names[] = {{\n{entries}}};\n");
    text.extend(table.bytes());
    text
}

/// The symbol of each expression, from the object that was compiled with their [`table`].
pub fn symbols(relocatable: &[u8], expressions: &[Vec<u8>]) -> Result<Vec<CString>> {
    let names = rosehip_code_object::pointer_names(relocatable, SECTION)?;
    let symbol = |(index, expression): (usize, &Vec<u8>)| {
        let name = names.get(index).copied().flatten();
        let name = name.filter(|_| names.len() == expressions.len());
        name.map(c_text).ok_or_else(|| {
            let text = String::from_utf8_lossy(expression);
            error!(
                hipErrorInvalidSource,
                "the name expression {text:?} is not one kernel or variable"
            )
        })
    };
    expressions.iter().enumerate().map(symbol).collect()
}
