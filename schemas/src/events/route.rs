//! Which agent and session a message goes to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::DmScope;
use crate::{Address, AgentId, Seq};

/// The outcome is the record's `agent` and `session`; the inputs are the facts of its cause.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteDecided {
    pub matched_by: MatchedBy,
    /// The scope that shaped the key of a direct chat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dm_scope: Option<DmScope>,
    pub last_route_policy: LastRoutePolicy,
    /// In order. A later step overrides an earlier one.
    pub steps: Vec<RouteStep>,
    pub config: Seq,
}

/// In order of precedence.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum MatchedBy {
    /// An RPC client named the agent or the session.
    #[serde(rename = "explicit")]
    Explicit,
    #[serde(rename = "binding.peer")]
    Peer,
    #[serde(rename = "binding.peer.parent")]
    ParentPeer,
    #[serde(rename = "binding.peer.wildcard")]
    AnyPeer,
    #[serde(rename = "binding.guild+roles")]
    GuildAndRoles,
    #[serde(rename = "binding.guild")]
    Guild,
    #[serde(rename = "binding.team")]
    Team,
    #[serde(rename = "binding.account")]
    Account,
    #[serde(rename = "binding.channel")]
    Channel,
    #[serde(rename = "default")]
    Default,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LastRoutePolicy {
    Main,
    Session,
}

/// A number is a place in the config's `bindings` or `identityLinks`, from 0.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum RouteStep {
    /// The earliest binding that fits, in the highest tier that has one.
    Binding(usize),
    /// None fits, and this made the agent the default.
    Default(DefaultBy),
    /// The channel counts the agent marked `default` as bound to all of its accounts.
    ImpliedBinding,
    TopicAgent(AgentId),
    /// This gave the scope of the key.
    Scope(ScopeBy),
    IdentityLink(usize),
    Thread,
    ConfiguredBinding(usize),
    /// The position of its `conversation.bound`.
    ConversationBinding(Seq),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DefaultBy {
    Marked,
    SystemAgent,
    SoleAgent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScopeBy {
    Binding,
    Config,
    SoleOwner,
    /// `dmScope` is unset, so people are kept apart.
    SafeDefault,
    /// An account other than the default one never shares sessions by accident.
    UnboundAccount,
}

/// Something was sent to this session's peer from elsewhere, which makes this its last route.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteRecorded {
    pub address: Address,
}

/// From now on, messages from this address go to this event's session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConversationBound {
    pub address: Address,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConversationUnbound {
    pub address: Address,
    pub expired: bool,
}
