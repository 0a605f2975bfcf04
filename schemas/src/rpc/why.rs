//! The answer to `events.why`: the work that an event is part of, as a tree.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::events::Attempt;
use crate::json::is_default;
use crate::{Actor, Seq, SessionKey, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WhyView {
    /// The event that was asked about.
    pub seq: Seq,
    /// In the order of the log, but for those that a subagent took.
    pub steps: Vec<WhyStep>,
    /// Some of the work had not ended where the log does.
    pub unfinished: bool,
    /// The work is larger than one answer may be.
    pub truncated: bool,
    /// A cause that the log does not have, as when an export was filtered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Seq>,
}

/// An event, with the keys of its published form, and what explains it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WhyStep {
    pub seq: Seq,
    pub at: Timestamp,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Seq>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub inputs: Vec<Seq>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor: Option<Actor>,
    pub data: Value,
    pub relation: Relation,
    /// For people. Its wording may change.
    pub summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub words: Option<Words>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grounds: Option<Grounds>,
    /// Of a `spawn.granted`: what the subagent did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subagent: Vec<WhyStep>,
}

/// To the event that was asked about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Relation {
    Cause,
    Subject,
    Effect,
    /// Part of the same work, and neither a cause nor an effect.
    Beside,
}

/// What can be shown of an event's content.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Words {
    /// Its start, on one line.
    Shown {
        text: String,
    },
    Erased,
    /// This reader may not see it.
    Withheld,
}

/// What a decision went by.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Grounds {
    /// The position of the `config.loaded` that was in force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config: Option<Seq>,
    /// As that config has them. Empty for a reader who may not see it.
    pub rules: Vec<Setting>,
    pub lost: Vec<LostOption>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    /// Such as `bindings[1]` or `channels.webhook.dmPolicy`.
    pub path: String,
    /// Absent if it is unset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum LostOption {
    Binding {
        #[serde(flatten)]
        setting: Setting,
        /// The key of its `match` that kept it from fitting. Absent if another came first.
        #[serde(skip_serializing_if = "Option::is_none")]
        differs: Option<String>,
    },
    /// A resting key that was passed over, or a model that has none.
    Key(Attempt),
    /// As the config before had it.
    Replaced(Setting),
}

impl WhyView {
    /// Every step, each before those of its subagent.
    pub fn all_steps(&self) -> Vec<&WhyStep> {
        let (mut all, mut to_visit) = (Vec::new(), Vec::from_iter(self.steps.iter().rev()));
        while let Some(step) = to_visit.pop() {
            all.push(step);
            to_visit.extend(step.subagent.iter().rev());
        }
        all
    }
}
