//! `gateway`: where it listens and who may call it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Secret;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Gateway {
    pub port: u16,
    pub bind: Bind,
    pub auth: GatewayAuth,
    pub control_ui: ControlUi,
    pub reload: Reload,
}

impl Default for Gateway {
    fn default() -> Self {
        Self {
            port: 18789,
            bind: Bind::Loopback,
            auth: GatewayAuth::default(),
            control_ui: ControlUi::default(),
            reload: Reload::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Bind {
    Loopback,
    Lan,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GatewayAuth {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<Secret>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ControlUi {
    /// Whether the console is served.
    pub enabled: bool,
    /// The only web pages that may call the gateway, beside its own console.
    pub allowed_origins: Vec<String>,
}

impl Default for ControlUi {
    fn default() -> Self {
        Self { enabled: true, allowed_origins: Vec::new() }
    }
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Reload {
    pub mode: ReloadMode,
}

/// Whether a running gateway takes up edits to the config.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReloadMode {
    #[default]
    #[serde(alias = "hot", alias = "restart")]
    Hybrid,
    Off,
}
