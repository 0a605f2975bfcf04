//! What decisions go by: the config, and what the plugins say about themselves.

use std::collections::BTreeSet;
use std::sync::Arc;

use clawtrail_schemas::config::Config;
use clawtrail_schemas::{ChannelId, ToolDefinition};

#[derive(Debug, Clone)]
pub struct Rules {
    pub config: Arc<Config>,
    /// The config as it goes into the log.
    pub logged_config: serde_json::Value,
    /// The channels on which ids that differ in case are different people.
    pub exact_id_channels: BTreeSet<ChannelId>,
    pub tools: Vec<ToolRule>,
}

/// A tool that a plugin provides.
#[derive(Debug, Clone)]
pub struct ToolRule {
    pub definition: ToolDefinition,
    pub side_effects: bool,
}

impl Rules {
    pub(crate) fn tool(&self, name: &str) -> Option<&ToolRule> {
        self.tools.iter().find(|tool| tool.definition.name == name)
    }
}
