//! `bindings`: which agent gets which messages.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DmScope, GroupScope};
use crate::{AccountId, AgentId, ChannelId, Pattern, PeerKind};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Binding {
    #[serde(default, rename = "type")]
    pub kind: BindingKind,
    pub agent_id: AgentId,
    #[serde(rename = "match")]
    pub matches: BindingMatch,
    #[serde(default)]
    pub session: BindingSession,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BindingKind {
    #[default]
    Route,
    /// Pins one conversation to a session of its own, whatever the other bindings say.
    Acp,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BindingMatch {
    pub channel: ChannelId,
    /// An account, or `*` for all. Unset, it is the account `default`.
    pub account_id: Option<Pattern>,
    pub peer: Option<PeerMatch>,
    pub guild_id: Option<Pattern>,
    pub team_id: Option<Pattern>,
    /// The sender must have one of them.
    #[serde(default)]
    pub roles: Vec<Pattern>,
}

impl BindingMatch {
    /// `None` is every account.
    pub fn account(&self) -> Option<AccountId> {
        let written = self.account_id.as_ref().map_or("", |id| id.as_str().trim());
        (written != "*").then(|| written.parse().unwrap_or(AccountId::DEFAULT))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PeerMatch {
    pub kind: PeerKind,
    /// An id, or `*` for all of that kind.
    pub id: Pattern,
}

/// Overrides `session` for the messages that the binding matches.
#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BindingSession {
    pub dm_scope: Option<DmScope>,
    pub group_scope: Option<GroupScope>,
}
