//! `cron`, `hooks` and `heartbeat`: work that starts itself.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Secret, count};
use crate::events::Wake;
use crate::{AccountId, AgentId, ChannelId, ExternalId, ModelRef, Pattern, Span, TimeOfDay};

/// The jobs themselves are in the log.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Cron {
    /// With false, no job and no heartbeat fires by itself.
    pub enabled: bool,
    /// Slots that were missed get no run. Otherwise they get one between them.
    pub skip_missed_jobs: bool,
    /// Turns at once in jobs' own sessions.
    pub max_concurrent_runs: NonZeroU32,
    /// Sent as a bearer token with each result that goes to a webhook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook_token: Option<Secret>,
    pub webhook_ssrf_policy: PrivateHosts,
    pub failure_alert: FailureAlert,
}

impl Default for Cron {
    fn default() -> Self {
        Self {
            enabled: true,
            skip_missed_jobs: false,
            max_concurrent_runs: count(256),
            webhook_token: None,
            webhook_ssrf_policy: PrivateHosts::default(),
            failure_alert: FailureAlert::default(),
        }
    }
}

/// Which addresses off the public internet a result may be posted to.
#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PrivateHosts {
    pub allowed_hostnames: Vec<String>,
    pub dangerously_allow_private_network: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FailureAlert {
    pub enabled: bool,
    /// Failures in a row.
    pub after: NonZeroU32,
    pub cooldown_ms: u32,
    /// Unset, an alert goes where the job's replies go.
    pub channel: Option<ChannelId>,
    pub to: Option<ExternalId>,
    pub account_id: Option<AccountId>,
}

impl Default for FailureAlert {
    fn default() -> Self {
        let (channel, to, account_id) = Default::default();
        Self { enabled: true, after: count(2), cooldown_ms: 3_600_000, channel, to, account_id }
    }
}

/// A periodic turn. What an agent's own block leaves out is taken from `agents.defaults`.
#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Heartbeat {
    /// `30m` unless set; `0m` is off.
    pub every: Option<Span>,
    pub active_hours: Option<ActiveHours>,
    /// `owner` unless set, `last`, `none`, or a channel.
    pub target: Option<ChannelId>,
    pub to: Option<ExternalId>,
    pub account_id: Option<AccountId>,
    pub prompt: Option<String>,
    pub model: Option<ModelRef>,
    pub timeout_seconds: Option<NonZeroU32>,
    /// Each begins afresh, and not in the main session.
    pub isolated_session: Option<bool>,
}

impl Heartbeat {
    pub(super) fn over(&self, defaults: &Self) -> Self {
        let (own, defaults) = (self.clone(), defaults.clone());
        // A recipient means nothing on another channel.
        let is_redirected = own.target.is_some() && own.target != defaults.target;
        Self {
            every: own.every.or(defaults.every),
            active_hours: own.active_hours.or(defaults.active_hours),
            target: own.target.or(defaults.target),
            to: own.to.or(defaults.to.filter(|_| !is_redirected)),
            account_id: own.account_id.or(defaults.account_id.filter(|_| !is_redirected)),
            prompt: own.prompt.or(defaults.prompt),
            model: own.model.or(defaults.model),
            timeout_seconds: own.timeout_seconds.or(defaults.timeout_seconds),
            isolated_session: own.isolated_session.or(defaults.isolated_session),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ActiveHours {
    pub start: TimeOfDay,
    pub end: TimeOfDay,
    /// `user` unless set, `local`, or an IANA name.
    pub timezone: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Hooks {
    pub enabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<Secret>,
    pub path: String,
    pub max_body_bytes: NonZeroU32,
    /// Unset, or with `*`, any.
    pub allowed_agent_ids: Option<Vec<Pattern>>,
    /// In place of a new session for each request.
    pub default_session_key: Option<String>,
    pub allow_request_session_key: bool,
    pub allowed_session_key_prefixes: Vec<String>,
    /// The first that fits is used.
    pub mappings: Vec<HookMapping>,
}

impl Default for Hooks {
    fn default() -> Self {
        Self {
            enabled: false,
            token: None,
            path: "/hooks".to_owned(),
            max_body_bytes: count(256 * 1024),
            allowed_agent_ids: None,
            default_session_key: None,
            allow_request_session_key: false,
            allowed_session_key_prefixes: Vec::new(),
            mappings: Vec::new(),
        }
    }
}

impl Hooks {
    pub fn allows(&self, agent: &AgentId) -> bool {
        let names_it = |entry: &Pattern| {
            let entry = entry.as_str().trim();
            entry == "*" || (!entry.is_empty() && entry.parse().as_ref() == Ok(agent))
        };
        self.allowed_agent_ids.as_ref().is_none_or(|listed| listed.iter().any(names_it))
    }
}

/// Makes an action of any JSON. The texts, `sessionKey` and `to` are templates.
#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HookMapping {
    /// The `actor` of its events. Unset, that is its path.
    pub id: Option<ExternalId>,
    #[serde(rename = "match")]
    pub matches: HookMatch,
    pub action: HookAction,
    pub agent_id: Option<AgentId>,
    pub session_key: Option<String>,
    pub message_template: Option<String>,
    pub text_template: Option<String>,
    pub wake_mode: Wake,
    pub deliver: Option<bool>,
    pub channel: Option<ChannelId>,
    pub to: Option<Pattern>,
    pub account_id: Option<AccountId>,
    pub model: Option<ModelRef>,
    pub timeout_seconds: Option<NonZeroU32>,
}

impl HookMapping {
    /// A key that starts with `hook:` can reach only the sessions of hooks, whatever follows.
    pub fn lets_caller_choose_session(&self) -> bool {
        let key = self.session_key.as_deref().unwrap_or_default();
        key.contains("{{") && !key.trim().to_lowercase().starts_with("hook:")
    }

    pub fn template(&self) -> Option<&str> {
        let (text, message) = (self.text_template.as_deref(), self.message_template.as_deref());
        match self.action {
            HookAction::Agent => message.or(text),
            HookAction::Wake => text.or(message),
        }
    }
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HookMatch {
    /// What follows `hooks.path`.
    pub path: Option<String>,
    /// The body's own `source`.
    pub source: Option<String>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HookAction {
    /// A turn in a session of its own.
    #[default]
    Agent,
    /// A turn in the agent's main session.
    Wake,
}
