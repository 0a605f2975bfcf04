//! Reading the config file.

mod check;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use clawtrail_schemas::config::{Config, Gateway};
use serde_json::Value;

#[derive(Debug, Clone)]
pub struct LoadedConfig {
    pub config: Arc<Config>,
    /// The keys that this build does not act on, as dotted paths.
    pub ignored: Vec<String>,
    /// The form that goes into the log.
    pub(crate) logged: Value,
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(
        "there is no config at {0}. Write one with `clawtrail init`, or name yours with --config"
    )]
    Missing(PathBuf),
    #[error("cannot read the config {path}: {source}. It must be a file of UTF-8 text")]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("the config is not valid JSON5: {0}")]
    Syntax(json5::Error),
    #[error("in the config, {key}: {problem}")]
    Invalid { key: String, problem: String },
}

impl ConfigError {
    pub(crate) fn invalid(key: impl ToString, problem: impl ToString) -> Self {
        let problem = problem.to_string();
        // serde quotes a value of the wrong type, and a misplaced secret is just such a value.
        let expected =
            problem.rsplit_once(", expected ").filter(|_| problem.contains("invalid type: "));
        let problem =
            expected.map_or(problem.clone(), |(_, expected)| format!("expected {expected}"));
        Self::Invalid { key: key.to_string(), problem }
    }
}

impl LoadedConfig {
    /// Takes `${NAME}` from the process's environment.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let text = fs::read_to_string(path).map_err(|source| match source.kind() {
            io::ErrorKind::NotFound => ConfigError::Missing(path.to_owned()),
            _ => ConfigError::Unreadable { path: path.to_owned(), source },
        })?;
        Self::parse(&text, |name| std::env::var(name).ok())
    }

    pub fn parse(
        text: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ConfigError> {
        let written: Value = json5::from_str(text).map_err(ConfigError::Syntax)?;
        let (resolved, unset) = variables::resolve(&written, &variable);

        let mut ignored = Vec::new();
        let mut note_ignored = |path: serde_ignored::Path| ignored.push(path.to_string());
        let input = serde_ignored::Deserializer::new(&resolved, &mut note_ignored);
        let parsed: Result<Config, _> = serde_path_to_error::deserialize(input);
        let mut config = parsed.map_err(|error| {
            let key = error.path().to_string();
            match unset.iter().find(|unset| unset.key == key) {
                Some(unset) => unset.error(),
                None if key == "." => ConfigError::invalid("agents.defaults.model", error.inner()),
                None => ConfigError::invalid(key, error.inner()),
            }
        })?;

        let turned_off =
            config.channels.extract_if(.., |_, channel| channel.enabled == Some(false));
        let turned_off: Vec<_> = turned_off.map(|(id, _)| format!("channels.{id}")).collect();
        let is_needed =
            |key: &str| !ignored.iter().chain(&turned_off).any(|part| is_within(key, part));
        if let Some(unset) = unset.iter().find(|unset| is_needed(&unset.key)) {
            return Err(unset.error());
        }
        check::check(&config)?;

        let mut logged = serde_json::to_value(&config).expect("a config is plain data");
        variables::describe_redacted(&mut logged, &written, &resolved);
        Ok(Self { config: Arc::new(config), ignored, logged })
    }
}

/// The one section that a client needs, whatever state the rest of the file is in.
pub(crate) fn read_gateway_section(path: &Path) -> Option<Gateway> {
    let written: Value = json5::from_str(&fs::read_to_string(path).ok()?).ok()?;
    let (resolved, _) = variables::resolve(&written["gateway"], &|name| std::env::var(name).ok());
    serde_json::from_value(resolved).ok()
}

fn is_within(key: &str, part: &str) -> bool {
    key.strip_prefix(part).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFIG: &str = r#"{
      // A comment.
      models: { providers: { local: { baseUrl: "http://h/${KEY}", apiKey: "${KEY}", headers: { k: "inline" } } } },
      agents: { defaults: { model: "local/small" } },
      channels: { webhook: { token: "${KEY}", deliverTo: "http://u:inline@h/", allowFrom: [7] } },
      browser: { key: "${UNSET}" },
    }"#;

    fn parse(text: &str) -> Result<LoadedConfig, ConfigError> {
        LoadedConfig::parse(text, |name| (name == "KEY").then(|| "sk-secret".to_owned()))
    }

    fn problem(from: &str, to: &str) -> String {
        parse(&CONFIG.replace(from, to)).unwrap_err().to_string()
    }

    #[test]
    fn the_logged_config_holds_references_and_no_secret() {
        let logged = parse(CONFIG).unwrap().logged;
        assert_eq!(logged["models"]["providers"]["local"]["apiKey"], "${KEY}");
        assert_eq!(logged["channels"]["webhook"]["token"], "${KEY}");
        assert_eq!(logged["channels"]["webhook"]["deliverTo"], "http://h/[redacted]");
        assert!(
            !logged.to_string().contains("sk-secret") && !logged.to_string().contains("inline")
        );
    }

    #[test]
    fn a_file_saved_by_notepad_gives_the_same_config() {
        let saved = format!("\u{feff}{}\r\n\r\n", CONFIG.replace('\n', "\r\n"));
        assert_eq!(parse(&saved).unwrap().logged, parse(CONFIG).unwrap().logged);
    }

    #[test]
    fn a_variable_is_needed_only_by_what_is_in_use() {
        assert_eq!(parse(CONFIG).unwrap().ignored, ["browser"]);
        assert!(
            parse(&CONFIG.replace(r#"token: "${KEY}""#, r#"enabled: false, token: "${NO}""#))
                .is_ok()
        );
        let error = problem(r#"apiKey: "${KEY}""#, r#"apiKey: "${NO}""#);
        assert!(
            error.contains("models.providers.local.apiKey: the variable NO is not set"),
            "{error}"
        );
    }

    #[test]
    fn a_mistake_is_reported_with_its_place() {
        assert!(problem("local/small", "small").contains("agents.defaults.model"));
        assert!(
            problem("allowFrom: [7]", "dmPolicy: 'open'").contains("channels.webhook.allowFrom")
        );
        assert!(!problem(r#"{ k: "inline" }"#, r#""${KEY}""#).contains("sk-secret"));
        assert!(problem("agents: {", "agents {").contains("line 4"));
    }
}
