//! The answers to `tokens.*`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::events::TokenScope;
use crate::{Seq, Timestamp, TokenName};

/// It is not `Debug`, so that the token cannot slip into a log.
#[derive(Serialize, Deserialize)]
pub struct NewToken {
    pub name: TokenName,
    pub scopes: BTreeSet<TokenScope>,
    /// Told this once.
    pub token: String,
    /// The position of its `token.issued`.
    pub seq: Seq,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TokenView {
    pub name: TokenName,
    pub scopes: BTreeSet<TokenScope>,
    pub issued_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revoked_at: Option<Timestamp>,
}
