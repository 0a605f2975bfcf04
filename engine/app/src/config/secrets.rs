//! Secret references: `{ source, provider, id }` where a secret would be.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::Files;
use super::problem::Fault;
use super::tree::Node;
use super::variables::{self, Variables};

pub(super) struct Secrets<'a> {
    /// `secrets.providers`.
    pub providers: Option<Node>,
    /// What a relative path starts from.
    pub folder: &'a Path,
    pub files: &'a mut Files,
}

pub(super) fn is_reference(node: &Node) -> bool {
    let source = node.get("source").and_then(Node::text);
    matches!(source, Some("env" | "file" | "exec" | "store")) && node.get("id").is_some()
}

impl Secrets<'_> {
    pub fn resolve(&mut self, reference: &Node, variables: &Variables) -> Result<String, Fault> {
        let field = |name| reference.get(name).and_then(Node::text).unwrap_or_default();
        let id = variables.expand(field("id"))?;
        match field("source") {
            "env" => variables.get(field("id")).ok_or_else(|| variables::unset(field("id"))),
            "file" => self.read(field("provider"), &id, variables),
            source => Err(Fault::error(
                format!("clawtrail cannot fetch secrets from the source {source:?}"),
                r#"use the source "env" or "file""#,
            )),
        }
    }

    fn read(&mut self, name: &str, pointer: &str, variables: &Variables) -> Result<String, Fault> {
        let provider = self.providers.as_ref().and_then(|providers| providers.get(name));
        let setting = |key| provider?.get(key)?.text();
        let written = setting("path").ok_or_else(|| {
            let cure = r#"add it to secrets.providers, like { source: "file", path: "keys.json" }"#;
            Fault::error(format!("there is no secret provider {name:?} with a path"), cure)
        })?;
        let path = self.folder.join(in_home(&variables.expand(written)?));
        let text = self.files.read(&path).map_err(|error| {
            let cure = format!("check secrets.providers.{name}.path");
            Fault::error(format!("cannot read the secrets in {written}: {error}"), cure)
        })?;
        if setting("mode") == Some("singleValue") {
            return Ok(text.trim().to_owned());
        }
        let secrets: Value = serde_json::from_str(&text).map_err(|error| {
            let message = format!("{written} is not valid JSON at line {}", error.line());
            Fault::error(message, r#"mend it, or set mode: "singleValue" if it is one secret"#)
        })?;
        secrets.pointer(pointer).and_then(Value::as_str).map(str::to_owned).ok_or_else(|| {
            let message = format!("{written} has no string at this reference's id");
            Fault::error(message, r#"write the id as a JSON pointer, like "/openai/key""#)
        })
    }
}

/// With a leading `~` expanded.
pub(crate) fn in_home(path: &str) -> PathBuf {
    let rest = Path::new(path).strip_prefix("~").ok();
    rest.and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or_else(|| path.into())
}
