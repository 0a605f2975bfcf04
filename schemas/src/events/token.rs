//! Named tokens for the gateway's RPC.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, TokenName};

/// A token was made. The token itself is shown once, and kept nowhere.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TokenIssued {
    pub name: TokenName,
    pub scopes: BTreeSet<TokenScope>,
    /// Of the token, which is too long and too random to be found from it.
    pub digest: Digest,
}

/// The token is refused from now on, and its name is never given out again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TokenRevoked {
    pub name: TokenName,
}

/// What a token may do. None includes another.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum TokenScope {
    /// List, show, wait and subscribe.
    Read,
    /// Talk to agents, and act on sessions, runs, deliveries and cooldowns.
    Operate,
    /// Decide who is admitted.
    Approve,
}

impl TokenScope {
    pub const ALL: [Self; 3] = [Self::Read, Self::Operate, Self::Approve];
}
