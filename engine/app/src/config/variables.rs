//! `${NAME}` in any string of the config. `$${NAME}` is the literal text.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;

use super::files::Files;
use super::problem::{Fault, Place, Problem};
use super::tree::Node;
use crate::secrets::KnownSecrets;

pub(super) type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// An empty variable counts as unset, so a reference never becomes an empty string.
pub(super) struct Variables<'a> {
    process: Lookup<'a>,
    /// From `.env` and `env.vars`. The first to define a name keeps it.
    defined: BTreeMap<String, String>,
    /// Of the variables that were defined or asked for, used or not.
    secrets: RefCell<KnownSecrets>,
}

impl<'a> Variables<'a> {
    pub fn new(process: Lookup<'a>) -> Self {
        Self { process, defined: BTreeMap::new(), secrets: RefCell::default() }
    }

    pub fn into_secrets(self) -> KnownSecrets {
        self.secrets.into_inner()
    }

    pub fn add_dotenv(&mut self, path: &Path, files: &mut Files, problems: &mut Vec<Problem>) {
        let file = Place::in_file(path);
        let text = files.read(path).unwrap_or_else(|error| {
            if error.kind() != ErrorKind::NotFound {
                let message = format!("its variables were not read: {error}");
                problems.push(Fault::warning(message, "make it readable UTF-8 text").at(&file));
            }
            String::new()
        });
        for entry in dotenvy::from_read_iter(text.as_bytes()) {
            match entry {
                Ok((name, value)) => self.define(name, value),
                // The error quotes the line, which may hold a secret.
                Err(_) => {
                    let fault = Fault::warning("a line was skipped", "write each as NAME='value'");
                    problems.push(fault.at(&file));
                }
            }
        }
    }

    pub fn add_config_vars(&mut self, vars: &Node) {
        for (name, node) in vars.entries() {
            let text = match node.value() {
                Value::String(text) => text,
                other => other.to_string(),
            };
            if let Ok(value) = self.expand(&text) {
                self.define(name.clone(), value);
            }
        }
    }

    fn define(&mut self, name: String, value: String) {
        self.secrets.get_mut().add_by_name(&name, &value);
        if !value.is_empty() {
            self.defined.entry(name).or_insert(value);
        }
    }

    pub fn get(&self, name: &str) -> Option<String> {
        let from_process = (self.process)(name).filter(|value| !value.is_empty());
        if let Some(value) = &from_process {
            self.secrets.borrow_mut().add_by_name(name, value);
        }
        from_process.or_else(|| self.defined.get(name).cloned())
    }

    pub fn expand(&self, text: &str) -> Result<String, Fault> {
        expand(text, &|name| self.get(name)).map_err(|name| unset(&name))
    }
}

pub(super) fn unset(name: &str) -> Fault {
    let cure = "export it, or put it in a .env file beside the config";
    Fault::error(format!("the variable {name} is not set"), cure)
}

/// Fails with the name of the first variable that is not set.
fn expand(text: &str, variable: Lookup) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some(start) = rest.find("${") {
        let (before, from_dollar) = rest.split_at(start);
        expanded.push_str(before);
        match reference(from_dollar) {
            Some((name, after)) if !before.ends_with('$') => {
                expanded.push_str(&variable(name).ok_or(name)?);
                rest = after;
            }
            escaped => {
                expanded.push_str(if escaped.is_some() { "{" } else { "${" });
                rest = &from_dollar[2..];
            }
        }
    }
    Ok(expanded + rest)
}

/// The name in a leading `${NAME}`, and the text after it.
pub(super) fn reference(text: &str) -> Option<(&str, &str)> {
    let (name, after) = text.strip_prefix("${")?.split_once('}')?;
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    is_name.then_some((name, after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_well_formed_reference_is_replaced() {
        let expand = |text| expand(text, &|name| (name == "A").then(|| "${A}!".to_owned()));
        assert_eq!(expand("x${A}y${A}").unwrap(), "x${A}!y${A}!");
        assert_eq!(expand("$${A} ${a} ${} ${ $").unwrap(), "${A} ${a} ${} ${ $");
        assert_eq!(expand("${B}"), Err("B".to_owned()));
    }
}
