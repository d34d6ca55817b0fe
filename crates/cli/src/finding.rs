//! One thing that is, or is not, in a program's way.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warning,
    Fault,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub level: Level,
    /// A name for scripts to match. `docs/usage.md` lists them.
    pub cause: &'static str,
    pub message: String,
    pub fix: Option<String>,
}

impl Finding {
    pub fn ok(cause: &'static str, message: impl Into<String>) -> Self {
        Self {
            level: Level::Ok,
            cause,
            message: message.into(),
            fix: None,
        }
    }

    pub fn fault(cause: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            level: Level::Fault,
            fix: Some(fix.into()),
            ..Self::ok(cause, message)
        }
    }

    /// The same, for something that need not stop a program.
    pub fn softened(self) -> Self {
        Self {
            level: Level::Warning,
            ..self
        }
    }
}
