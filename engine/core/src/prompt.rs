//! The system prompts and tool lists. Nothing in them varies by turn, so providers can cache them.

use clawtrail_schemas::Prompt;

use crate::{Rules, spawn};

const ASSISTANT: &str = "You are a helpful assistant in a chat. Answer plainly and briefly.";

const SUBAGENT: &str = "You are a subagent. Do the task that you are given. Your last reply goes \
    to the agent that asked for it, so make it the whole result.";

/// Which prompt a session gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Role {
    is_subagent: bool,
    may_spawn: bool,
}

impl Role {
    pub fn at_depth(depth: u32, rules: &Rules) -> Self {
        let depth_max = rules.config.agents.defaults.subagents.max_spawn_depth;
        Self { is_subagent: depth > 0, may_spawn: depth < depth_max }
    }

    /// The roles of every depth, some perhaps twice.
    pub fn all(rules: &Rules) -> [Self; 3] {
        [0, 1, u32::MAX].map(|depth| Self::at_depth(depth, rules))
    }

    pub fn prompt(self, rules: &Rules) -> Prompt {
        let spawn = self.may_spawn.then(spawn::tool_definition);
        let plugins = rules.tools.iter().map(|tool| tool.definition.clone());
        let system = if self.is_subagent { SUBAGENT } else { ASSISTANT };
        Prompt { system: system.to_owned(), tools: spawn.into_iter().chain(plugins).collect() }
    }
}
