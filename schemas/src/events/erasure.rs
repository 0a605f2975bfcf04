//! Erasures. Content that is missing without one of these has been tampered with.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Seq;

/// The content of every earlier event of this session is gone, and the session starts afresh.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionErased {
    pub by: ErasedBy,
}

/// The content of these earlier events of this session is gone, since it held words from an erased one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContentErased {
    pub by: ErasedBy,
    pub events: Vec<Seq>,
}

/// What the operator named.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErasedBy {
    Person,
    Session,
    Age,
}
