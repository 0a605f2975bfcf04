//! The form of a config that goes into the log, and the secrets in it that must never get there.

use clawtrail_schemas::config::{Config, REDACTED};
use serde_json::Value;
use url::{Origin, Url};

use super::tree::{Content, Node};
use super::variables::reference;
use crate::secrets::KnownSecrets;

pub(super) fn logged(config: &Config, tree: &Node) -> Value {
    let mut logged = serde_json::to_value(config).expect("a config is plain data");
    describe_redacted(&mut logged, &tree.written(), &tree.value());
    logged
}

/// Says of each redacted value what is safe to say: the server that it points to, or the variable.
fn describe_redacted(logged: &mut Value, written: &Value, resolved: &Value) {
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

/// It goes by names, since only a channel's plugin knows which of its settings are secret.
pub(super) fn gather_secrets(name: &str, node: &Node, secrets: &mut KnownSecrets) {
    match &node.content {
        Content::Resolved { written: Value::Object(_), value: Value::String(referred_to) } => {
            secrets.add(referred_to);
            secrets.add_from_url(referred_to);
        }
        Content::Scalar(Value::String(text)) if text.contains("${") => {}
        Content::Scalar(value) | Content::Resolved { value, .. } => match value {
            Value::String(text) => secrets.add_by_name(name, text),
            other => secrets.add_by_name(name, &other.to_string()),
        },
        Content::List(items) => items.iter().for_each(|item| gather_secrets(name, item, secrets)),
        Content::Map(entries) => {
            for (inner_name, entry) in entries {
                // Whoever wrote these chose their names, which may then say nothing.
                if let ("headers" | "env", Some(text)) = (name, entry.text()) {
                    secrets.add_if_random(text);
                }
                gather_secrets(inner_name, entry, secrets);
            }
        }
        Content::Unresolved(_) | Content::Refused => {}
    }
}

#[cfg(test)]
mod tests {
    use crate::config::LoadedConfig;

    const CONFIG: &str = r#"{
      env: { vars: { OTHER: "inline" } },
      models: { providers: { local: { baseUrl: "http://h/${KEY}", apiKey: "${KEY}", headers: { k: "inline" } } } },
      agents: { defaults: { model: "local/small" } },
      channels: { webhook: {
        token: "${KEY}", deliverTo: "http://u:inline@h/",
        accounts: { shop: { token: { source: "env", id: "KEY" } } },
      } },
    }"#;

    #[test]
    fn the_logged_config_holds_references_and_no_secret() {
        let loaded = LoadedConfig::parse(CONFIG, |_| Some("sk-secret".to_owned())).unwrap();
        let webhook = &loaded.logged["channels"]["webhook"];
        assert_eq!(loaded.logged["models"]["providers"]["local"]["apiKey"], "${KEY}");
        assert_eq!(webhook["token"], "${KEY}");
        assert_eq!(webhook["deliverTo"], "http://h/[redacted]");
        assert_eq!(webhook["accounts"]["shop"]["token"], "[redacted]");
        let logged = loaded.logged.to_string();
        assert!(!logged.contains("sk-secret") && !logged.contains("inline"), "{logged}");
    }
}
