//! A command that waits for a person, and changes to what is allowed.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ToolVerdict, code};
use crate::{ApprovalId, ChannelId, OnceKey, Seq, Timestamp};

/// The turn gives up its slot until this is resolved. Content: the command line.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalRequested {
    pub id: ApprovalId,
    pub tool: String,
    pub expires_at: Timestamp,
    /// An owner set the work off, so an `allow-always` will serve owners alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub owner: bool,
    pub verdict: ToolVerdict,
}

/// Its `actor` is whoever decided, and its first input the request. If nobody did, the request is
/// its `cause`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalResolved {
    pub id: ApprovalId,
    pub outcome: ApprovalOutcome,
    /// The channel on which the actor has that id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<ChannelId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ApprovalOutcome {
    AllowOnce,
    /// From now on that same command runs for this agent without asking.
    AllowAlways,
    Deny,
    Expired,
    /// Its turn ended first.
    Withdrawn,
}

impl ApprovalOutcome {
    pub const ALL: [Self; 5] =
        [Self::AllowOnce, Self::AllowAlways, Self::Deny, Self::Expired, Self::Withdrawn];

    /// By it, a late answer finds out what came of the request.
    pub fn once_key(self, id: &ApprovalId) -> OnceKey {
        OnceKey::of(&["approval", id.as_str(), &code(&self)])
    }
}

/// The outcomes that a person can choose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    AllowOnce,
    AllowAlways,
    Deny,
}

impl From<Decision> for ApprovalOutcome {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::AllowOnce => Self::AllowOnce,
            Decision::AllowAlways => Self::AllowAlways,
            Decision::Deny => Self::Deny,
        }
    }
}

impl FromStr for Decision {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_lowercase().replace([' ', '_'], "-").as_str() {
            "allow-once" | "allow" | "once" | "yes" => Ok(Self::AllowOnce),
            "allow-always" | "always" => Ok(Self::AllowAlways),
            "deny" | "no" => Ok(Self::Deny),
            _ => Err("the decision is allow-once, allow-always or deny"),
        }
    }
}

/// An `allow-always` no longer stands. Its input is the request that got it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalRevoked {
    pub id: ApprovalId,
}

/// A new config changes what tools may do. Content: each key's old and new value.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PolicyChanged {
    pub keys: Vec<String>,
    pub previous: Seq,
    pub config: Seq,
}
