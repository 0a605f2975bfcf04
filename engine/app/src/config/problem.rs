//! What can be wrong with a config, and where.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(
        "there is no config at {0}. Write one with `clawtrail init`, or name yours with --config"
    )]
    Missing(PathBuf),
    #[error("cannot read the config {path}: {source}. It must be UTF-8 text of at most 2 MiB")]
    Unreadable { path: PathBuf, source: std::io::Error },
    /// Every error that was found, in the order of the file.
    #[error("the config was not used, because of this:{}", lines(.0))]
    Invalid(Vec<Problem>),
}

fn lines(problems: &[Problem]) -> String {
    problems.iter().map(|problem| format!("\n  {problem}")).collect()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// A config that did not come from a file has no file, and one that was never text has no line.
#[derive(Debug, Default, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// As it was written, such as `agents.list[1].model`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub key: String,
}

/// It never quotes a secret.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    pub severity: Severity,
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
    pub suggestion: String,
}

/// A problem that has not been given its place yet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Fault {
    severity: Severity,
    message: String,
    suggestion: String,
}

impl Fault {
    pub fn error(message: impl Into<String>, suggestion: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), suggestion: suggestion.into() }
    }

    pub fn warning(message: impl Into<String>, suggestion: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message, suggestion) }
    }

    pub fn at(self, place: &Place) -> Problem {
        let Self { severity, message, suggestion } = self;
        Problem { severity, place: place.clone(), message, suggestion }
    }
}

impl Problem {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl Place {
    pub(crate) fn in_file(path: &Path) -> Self {
        Self { file: Some(path.to_string_lossy().into()), ..Self::default() }
    }

    pub(super) fn on_line(&self, line: usize) -> Self {
        Self { line: Some(line), ..self.clone() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Place { file, line, key } = &self.place;
        match (file, line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        if !key.is_empty() {
            write!(f, "{key}: ")?;
        }
        write!(f, "{}; {}", self.message, self.suggestion)
    }
}
