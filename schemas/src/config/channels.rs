//! `channels`: who is admitted, and the settings that belong to each channel's plugin.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::REDACTED;
use crate::ExternalId;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ChannelConfig {
    pub enabled: bool,
    pub dm_policy: DmPolicy,
    pub allow_from: Vec<ExternalId>,
    pub group_policy: GroupPolicy,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_allow_from: Option<Vec<ExternalId>>,
    pub groups: BTreeMap<ExternalId, Group>,
    /// Every other key. Only the plugin knows which are secret, so none of the values is logged.
    #[serde(flatten, serialize_with = "redact_values")]
    pub settings: BTreeMap<String, Value>,
}

impl Default for ChannelConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            dm_policy: DmPolicy::Pairing,
            allow_from: Vec::new(),
            group_policy: GroupPolicy::Allowlist,
            group_allow_from: None,
            groups: BTreeMap::new(),
            settings: BTreeMap::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DmPolicy {
    Pairing,
    Allowlist,
    Open,
    Disabled,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GroupPolicy {
    Allowlist,
    Open,
    Disabled,
}

/// Being listed admits a group. A key in here would be a restriction that nothing enforces.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {}

fn redact_values<S: Serializer>(
    map: &BTreeMap<String, Value>,
    output: S,
) -> Result<S::Ok, S::Error> {
    output.collect_map(map.keys().map(|key| (key, REDACTED)))
}
