//! `auth`: several keys for one provider, and the order in which to try them.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Secret;
use crate::ProfileId;

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Auth {
    pub profiles: IndexMap<ProfileId, AuthProfile>,
    /// By provider: the only profiles to use, and their order. Unset, they take turns.
    pub order: BTreeMap<String, Vec<ProfileId>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AuthProfile {
    pub provider: String,
    #[serde(default)]
    pub mode: AuthMode,
    /// Unset, it is the one that `clawtrail auth add` stored under this id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Secret>,
}

/// In the order of preference.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum AuthMode {
    Oauth,
    /// Sent as a bearer token, whatever the protocol.
    Token,
    #[default]
    ApiKey,
}
