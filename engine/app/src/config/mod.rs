//! Reading the config file: `load` has the steps, and `check` the rules beyond its shape.
//!
//! What depends on the plugins, such as a channel's own settings, is checked as they are set up.

mod check;
mod deserialize;
mod files;
mod include;
mod load;
mod migrate;
mod migrate_channels;
mod model_names;
mod problem;
#[cfg(test)]
mod properties;
mod redaction;
mod report;
mod resolve;
mod schema;
mod secrets;
pub(crate) mod spelling;
mod syntax;
mod tree;
mod unsupported;
mod variables;

pub(crate) use check::{
    DEFAULTS, check_dm_policy, check_tool_lists, chosen_models, is_whatsapp_web,
};
pub(crate) use deserialize::expectation;
pub(crate) use files::Files;
pub(crate) use model_names::provider_named;
pub(crate) use problem::Fault;
pub use problem::{ConfigError, Place, Problem, Severity};
pub(crate) use report::{Key, Report};
pub use schema::json_schema;
pub(crate) use secrets::in_home;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clawtrail_schemas::config::{Config, Gateway, Secret};
use serde_json::Value;

use crate::secrets::KnownSecrets;

#[derive(Debug, Clone)]
pub struct LoadedConfig {
    pub config: Arc<Config>,
    /// The form that goes into the log.
    pub(crate) logged: Value,
    pub(crate) report: Report,
    /// By provider, the keys that were found under the presets' usual variables.
    pub(crate) preset_keys: BTreeMap<&'static str, PresetKey>,
    pub(crate) secrets: KnownSecrets,
    pub(crate) source: Option<Source>,
}

#[derive(Debug, Clone)]
pub(crate) struct PresetKey {
    pub variable: &'static str,
    pub key: Secret,
}

/// Where a config was read from.
#[derive(Debug, Clone)]
pub(crate) struct Source {
    pub path: PathBuf,
    pub files: Files,
}

impl LoadedConfig {
    /// Takes `${NAME}` from the process's environment first. A gateway follows edits to the file.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        Self::examine(path, &mut Files::default())?.unless_errors()
    }

    /// With no file, there is no `.env`, no `$include` and no reloading.
    pub fn parse(
        text: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ConfigError> {
        load::load(text, None, &variable, &mut Files::default())?.checked().unless_errors()
    }

    /// Keeps its errors in the report, so that those of the plugins can be told along with them.
    pub(crate) fn examine(path: &Path, files: &mut Files) -> Result<Self, ConfigError> {
        load_file(path, files).map(Self::checked)
    }

    /// A config that says nothing, with the variables that one at `path` would have.
    pub(crate) fn blank(path: &Path) -> Result<Self, ConfigError> {
        load::load("{}", Some(path), &|name| std::env::var(name).ok(), &mut Files::default())
    }

    /// What its relative paths start from.
    pub(crate) fn folder(&self) -> &Path {
        self.source.as_ref().map_or(Path::new("."), |source| include::folder_of(&source.path))
    }

    fn checked(mut self) -> Self {
        check::check(&self.config, &mut self.report);
        self
    }

    fn unless_errors(self) -> Result<Self, ConfigError> {
        self.report.fail_on_errors().map(|()| self)
    }
}

/// Only migrates older spellings and deserialises: no variables, no includes and no checks.
pub fn typed(value: Value) -> Result<Config, ConfigError> {
    let (mut tree, mut problems) = (tree::Node::from_value(value), Vec::new());
    tree.name_keys(String::new());
    migrate::migrate(&mut tree, &mut problems);
    match deserialize::deserialize(&mut tree, &mut problems) {
        Some(config) if !problems.iter().any(Problem::is_error) => Ok(config),
        _ => Err(load::failure(problems)),
    }
}

/// For commands that call nothing. Under `channels`, `models`, `auth` and `gateway`, a value whose
/// variable or secret is missing is left out. Misspelt keys and malformed values are still errors.
pub fn read_leniently(path: &Path) -> Result<Config, ConfigError> {
    let loaded = load_file(path, &mut Files::default())?.unless_errors()?;
    Ok(Arc::unwrap_or_clone(loaded.config))
}

/// The one section that a client needs, whatever mistakes the others hold.
pub(crate) fn read_gateway_section(path: &Path) -> Option<Gateway> {
    load_file(path, &mut Files::default()).ok().map(|loaded| loaded.config.gateway.clone())
}

fn load_file(path: &Path, files: &mut Files) -> Result<LoadedConfig, ConfigError> {
    let text = files.read(path).map_err(|source| match source.kind() {
        ErrorKind::NotFound => ConfigError::Missing(path.to_owned()),
        _ => ConfigError::Unreadable { path: path.to_owned(), source },
    })?;
    load::load(&text, Some(path), &|name| std::env::var(name).ok(), files)
}
