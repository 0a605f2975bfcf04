//! `plugins`: which channels are loaded.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PluginSwitches {
    /// If false, no channel is loaded.
    pub enabled: Option<bool>,
    /// If it lists any, no other channel is loaded.
    pub allow: Vec<String>,
    /// It wins over all else.
    pub deny: Vec<String>,
    pub entries: BTreeMap<String, PluginSwitch>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PluginSwitch {
    pub enabled: Option<bool>,
}

impl PluginSwitches {
    /// The key that keeps this plugin from loading, if one does.
    pub fn bar_to(&self, id: &str) -> Option<String> {
        let is_left_out = !self.allow.is_empty() && !self.allow.iter().any(|it| names(it, id));
        let of_all = [("enabled", self.enabled == Some(false)), ("allow", is_left_out)];
        let of_all = of_all.into_iter().find(|(_, bars)| *bars);
        self.ban_on(id).or(of_all.map(|(key, _)| format!("plugins.{key}")))
    }

    /// The key that turns this plugin off by name, if one does.
    pub fn ban_on(&self, id: &str) -> Option<String> {
        if self.deny.iter().any(|entry| names(entry, id)) {
            return Some("plugins.deny".to_owned());
        }
        let mut off = self.entries.iter().filter(|(_, entry)| entry.enabled == Some(false));
        off.find(|(name, _)| names(name, id))
            .map(|(name, _)| format!("plugins.entries.{name}.enabled"))
    }
}

fn names(entry: &str, id: &str) -> bool {
    entry.trim().eq_ignore_ascii_case(id)
}
