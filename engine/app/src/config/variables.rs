//! `${NAME}` in any string of the config. `$${NAME}` is the literal text.

use clawtrail_schemas::config::REDACTED;
use serde_json::Value;
use url::{Origin, Url};

use super::ConfigError;

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A reference to a variable that is missing or empty. It never becomes an empty string.
pub(super) struct Unset {
    pub key: String,
    name: String,
}

impl Unset {
    pub fn error(&self) -> ConfigError {
        let name = &self.name;
        ConfigError::invalid(
            &self.key,
            format!("the variable {name} is not set; export it and try again"),
        )
    }
}

pub(super) fn resolve(written: &Value, variable: Lookup) -> (Value, Vec<Unset>) {
    let (mut resolved, mut unset) = (written.clone(), Vec::new());
    visit(&mut resolved, "", variable, &mut unset);
    (resolved, unset)
}

fn visit(value: &mut Value, key: &str, variable: Lookup, unset: &mut Vec<Unset>) {
    let child =
        |name: &dyn std::fmt::Display| format!("{key}.{name}").trim_start_matches('.').to_owned();
    match value {
        Value::String(text) => match expand(text, variable) {
            Ok(expanded) => *text = expanded,
            Err(name) => unset.push(Unset { key: key.to_owned(), name }),
        },
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                visit(item, &child(&index), variable, unset);
            }
        }
        Value::Object(entries) => {
            for (name, entry) in entries {
                visit(entry, &child(name), variable, unset);
            }
        }
        _ => {}
    }
}

/// Fails with the name of the first variable that is not set.
fn expand(text: &str, variable: Lookup) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some(start) = rest.find("${") {
        let (before, from_dollar) = rest.split_at(start);
        expanded.push_str(before);
        match reference(from_dollar) {
            Some((name, after)) if !before.ends_with('$') => {
                expanded.push_str(&variable(name).filter(|value| !value.is_empty()).ok_or(name)?);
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
fn reference(text: &str) -> Option<(&str, &str)> {
    let (name, after) = text.strip_prefix("${")?.split_once('}')?;
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    is_name.then_some((name, after))
}

/// Says of each redacted value what is safe to say: the server that it points to, or the variable.
pub(super) fn describe_redacted(logged: &mut Value, written: &Value, resolved: &Value) {
    match logged {
        Value::Object(entries) => {
            for (name, entry) in entries {
                describe_redacted(entry, &written[name], &resolved[name]);
            }
        }
        Value::String(text) if text == REDACTED => {
            let url = resolved.as_str().and_then(|text| Url::parse(text).ok());
            let server = url.map(|url| url.origin()).filter(Origin::is_tuple);
            let is_reference =
                |text: &&str| reference(text).is_some_and(|(_, after)| after.is_empty());
            if let Some(server) = server {
                *text = format!("{}/{REDACTED}", server.ascii_serialization());
            } else if let Some(variable) = written.as_str().filter(is_reference) {
                variable.clone_into(text);
            }
        }
        _ => {}
    }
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
