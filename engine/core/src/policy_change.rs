//! Recording how a new config changes what tools may do.

use std::collections::{BTreeMap, BTreeSet};

use clawtrail_schemas::events::PolicyChanged;
use clawtrail_schemas::{Actor, Content, Seq};
use serde_json::Value;

use crate::trail::{Draft, Trail};

/// A key is part of the policy if it is one of these, or lies under one.
const POLICY: [&str; 7] = [
    "tools",
    "toolsBySender",
    "sandbox",
    "approvals",
    "ownerAllowFrom",
    "workspace",
    "allowAgents",
];

/// `old` is the config of the version `previous`, as it was logged.
pub(crate) fn record(trail: &mut Trail, previous: Seq, old: &Value) {
    let [old, new] = [old, &trail.engine.rules.logged_config].map(|config| {
        let mut settings = BTreeMap::new();
        collect(config, &mut Vec::new(), &mut settings);
        settings
    });
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let keys: Vec<_> = keys.into_iter().filter(|key| old.get(*key) != new.get(*key)).collect();
    if keys.is_empty() {
        return;
    }
    let line = |key: &&String| {
        let [old, new] = [&old, &new].map(|it| it.get(*key).map_or("unset", String::as_str));
        format!("{key}: {old} -> {new}")
    };
    let text = keys.iter().map(line).collect::<Vec<_>>().join("\n");
    let (keys, config) = (keys.into_iter().cloned().collect(), trail.config_version());
    let changed = PolicyChanged { keys, previous, config };
    trail.emit(Draft::new(Actor::ConfigFile, changed).content(Content::Note { text }));
}

fn collect<'a>(value: &'a Value, path: &mut Vec<&'a str>, into: &mut BTreeMap<String, String>) {
    match value {
        Value::Object(entries) => {
            for (name, entry) in entries {
                path.push(name);
                collect(entry, path, into);
                path.pop();
            }
        }
        Value::Null => {}
        // Only under these two names is an empty list something else than none.
        Value::Array(items)
            if items.is_empty() && !matches!(path.last(), Some(&("safeBins" | "allowAgents"))) => {}
        _ if path.iter().any(|name| POLICY.contains(name)) => {
            into.insert(path.join("."), value.to_string());
        }
        _ => {}
    }
}
