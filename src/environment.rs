//! Reading one environment variable.

/// The value of `name`, or `None` if it is unset or empty. A value that `parse` refuses is reported
/// as not being `expected`, and counts as unset.
pub fn read<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let raw = std::env::var_os(name)?;
    let text = raw.to_string_lossy();
    if text.trim().is_empty() {
        return None;
    }
    let value = parse(text.trim());
    if value.is_none() {
        crate::log::write_line(format_args!(
            "{name}={text:?} is ignored: expected {expected}"
        ));
    }
    value
}

/// Without the quotes that an environment file or a container's settings leave around a value.
pub fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}
