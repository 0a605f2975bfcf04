//! `gateway`: where it listens and who may call it.

use serde::{Deserialize, Serialize};

use super::Secret;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Gateway {
    pub port: u16,
    pub bind: Bind,
    pub auth: Auth,
    pub control_ui: ControlUi,
}

impl Default for Gateway {
    fn default() -> Self {
        Self {
            port: 18789,
            bind: Bind::Loopback,
            auth: Auth::default(),
            control_ui: ControlUi::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Bind {
    Loopback,
    Lan,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Auth {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<Secret>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ControlUi {
    /// The only web pages that may call the gateway.
    pub allowed_origins: Vec<String>,
}
