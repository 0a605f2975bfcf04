//! `${NAME}` in any string of the config. `$${NAME}` is the literal text.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;

use super::files::Files;
use super::problem::{Fault, Place, Problem};
use super::tree::Node;
use crate::secrets::KnownSecrets;

/// For all references together. Variables that each name the last one twice would fill the memory.
const SUBSTITUTED_BYTES_MAX: usize = 4 * 1024 * 1024;

pub(super) type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// An empty variable counts as unset, so a reference never becomes an empty string.
pub(super) struct Variables<'a> {
    process: Lookup<'a>,
    /// From `.env` and `env.vars`. The first to define a name keeps it.
    defined: BTreeMap<String, String>,
    /// Of the variables that were defined or asked for, used or not.
    secrets: RefCell<KnownSecrets>,
    substituted_bytes: Cell<usize>,
}

impl<'a> Variables<'a> {
    pub fn new(process: Lookup<'a>) -> Self {
        Self {
            process,
            defined: BTreeMap::new(),
            secrets: RefCell::default(),
            substituted_bytes: Cell::new(0),
        }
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
        // Or a quoted value of several lines would depend on the editor that saved it.
        let text = text.replace("\r\n", "\n");
        // dotenvy substitutes with no limit, so it is stopped at a value that every `$` could name.
        let value_bytes_max = SUBSTITUTED_BYTES_MAX / text.matches('$').count().max(1);
        for entry in dotenvy::from_read_iter(text.as_bytes()) {
            match entry {
                Ok((_, value)) if value.len() > value_bytes_max => {
                    return problems.push(too_much().at(&file));
                }
                Ok((name, value)) => self.define(name, value),
                // The error quotes the line, which may hold a secret.
                Err(_) => {
                    let fault = Fault::warning("a line was skipped", "write each as NAME='value'");
                    problems.push(fault.at(&file));
                }
            }
        }
    }

    pub fn add_config_vars(&mut self, vars: &Node, problems: &mut Vec<Problem>) {
        for (name, node) in vars.entries() {
            let text = match node.value() {
                Value::String(text) => text,
                other => other.to_string(),
            };
            match self.expand(&text) {
                Ok(value) => self.define(name.clone(), value),
                Err(fault) if fault == too_much() => return problems.push(fault.at(&node.place)),
                // That it is unset is an error only where it is used.
                Err(_) => {}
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
        expand(text, |name| self.substitute(|| self.get(name).ok_or_else(|| unset(name))))
    }

    /// What a reference stands for, counted against the limit. Past that, nothing more is fetched.
    pub fn substitute(
        &self,
        fetch: impl FnOnce() -> Result<String, Fault>,
    ) -> Result<String, Fault> {
        if self.substituted_bytes.get() > SUBSTITUTED_BYTES_MAX {
            return Err(too_much());
        }
        fetch().inspect(|value| self.substituted_bytes.update(|bytes| bytes + value.len()))
    }
}

fn too_much() -> Fault {
    let cure = "use fewer references, or shorter values";
    Fault::error("the references could stand for over 4 MiB of text", cure)
}

pub(super) fn unset(name: &str) -> Fault {
    let cure = "export it, or put it in a .env file beside the config";
    Fault::error(format!("the variable {name} is not set"), cure)
}

fn expand(text: &str, variable: impl Fn(&str) -> Result<String, Fault>) -> Result<String, Fault> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some(start) = rest.find("${") {
        let (before, from_dollar) = rest.split_at(start);
        expanded.push_str(before);
        match reference(from_dollar) {
            Some((name, after)) if !before.ends_with('$') => {
                expanded.push_str(&variable(name)?);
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
    let opened = text.strip_prefix("${")?;
    let (name, rest) =
        opened.split_at(opened.find(|it| !matches!(it, 'A'..='Z' | '0'..='9' | '_'))?);
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit());
    is_name.then_some((name, rest.strip_prefix('}')?))
}

#[cfg(test)]
mod tests;
