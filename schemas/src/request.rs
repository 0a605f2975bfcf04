//! A conversation as a model reads it, in a form that belongs to no provider.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;

use crate::Image;

/// Each call of an `Assistant` is followed by its `Result`, in order. A `User` may follow a `User`
/// or a `Result`, and no `Assistant` is empty.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "role", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Message<'a> {
    User {
        speaker: Speaker,
        text: Cow<'a, str>,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        images: &'a [Image],
    },
    Assistant {
        text: &'a str,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        calls: Vec<Call<'a>>,
        /// Empty unless this very model wrote it, and all that came before is still the same.
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        reasoning: &'a [Value],
    },
    Result {
        call_id: &'a str,
        text: Cow<'a, str>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        failed: bool,
    },
}

/// Whose words a user message holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Speaker {
    Person,
    /// It sets a subagent its task.
    Parent,
    Subagent,
    /// A summary, or the time and the host.
    Gateway,
}

/// A call that every provider accepts in a history, whatever the model first wrote.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Call<'a> {
    /// `call_` and 24 hex digits.
    pub id: &'a str,
    /// Up to 64 letters, digits, `_` and `-`.
    pub name: &'a str,
    /// A JSON object.
    pub arguments: &'a str,
    /// Absent whenever its message's reasoning is withheld.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<&'a Value>,
}

impl<'a> Message<'a> {
    pub fn user(speaker: Speaker, text: impl Into<Cow<'a, str>>) -> Self {
        Self::User { speaker, text: text.into(), images: &[] }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::User { text, .. } | Self::Result { text, .. } => text,
            Self::Assistant { text, .. } => text,
        }
    }
}
