//! The answer to `usage.get`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Listing;
use crate::{AgentId, ModelRef, SessionKey};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageView {
    /// What the rows are grouped and sorted by.
    pub by: Vec<Grouping>,
    #[serde(flatten)]
    pub rows: Listing<UsageRow>,
    /// Also of any rows that are left out.
    pub total: UsageFigures,
    pub unpriced_models: BTreeSet<ModelRef>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UsageRow {
    #[serde(flatten)]
    pub group: UsageGroup,
    #[serde(flatten)]
    pub figures: UsageFigures,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    Agent,
    Model,
    Session,
    Day,
}

/// Only what the calls were grouped by is set.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageGroup {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_key: Option<SessionKey>,
    /// A local date, as in `2027-01-02`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<String>,
}

impl UsageGroup {
    /// Empty if the calls were not grouped by that.
    pub fn name(&self, by: Grouping) -> String {
        let name = match by {
            Grouping::Agent => self.agent.as_ref().map(ToString::to_string),
            Grouping::Model => self.model.as_ref().map(ToString::to_string),
            Grouping::Session => self.session_key.as_ref().map(ToString::to_string),
            Grouping::Day => self.day.clone(),
        };
        name.unwrap_or_default()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageFigures {
    /// With those that failed.
    pub calls: u64,
    pub failed_calls: u64,
    /// None of the four counts of tokens includes another.
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The share of all tokens sent that came from the cache, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_hit_rate: Option<f64>,
    /// Set only if it is the whole cost, so that no script can take a part for the whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// In place of `cost`, if some calls have a price and some have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_at_least: Option<f64>,
    pub unpriced_calls: u64,
}
