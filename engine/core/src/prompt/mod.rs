//! The system prompts. Nothing in them varies by turn, so providers can cache them.

mod tools;

pub(crate) use tools::SessionTool;

use clawtrail_schemas::{Prompt, SessionKey};

use crate::{Readers, Rules, WorkspaceFile};

const ASSISTANT: &str = "You are a helpful assistant in a chat. Answer plainly and briefly.";

const SUBAGENT: &str = "You are a subagent. Do the task that you are given. Your last reply goes \
    to the agent that asked for it, so make it the whole result.";

const HEARTBEAT: &str = "The gateway, not the user, adds the time in square brackets to messages.";

/// Which prompt, and which tools, a session gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Role {
    is_main: bool,
    is_subagent: bool,
    may_spawn: bool,
}

impl Role {
    pub fn of(session: &SessionKey, depth: u32, rules: &Rules) -> Self {
        Self::new(session.rest() == "main", depth, rules)
    }

    fn new(is_main: bool, depth: u32, rules: &Rules) -> Self {
        let depth_max = rules.config.agents.defaults.subagents.max_spawn_depth;
        Self {
            is_main: is_main && depth == 0,
            is_subagent: depth > 0,
            may_spawn: depth < depth_max,
        }
    }

    /// The roles of every session, some perhaps twice.
    pub fn all(rules: &Rules) -> [Self; 4] {
        [(true, 0), (false, 0), (false, 1), (false, u32::MAX)]
            .map(|(is_main, depth)| Self::new(is_main, depth, rules))
    }

    pub fn prompt(self, rules: &Rules, workspace: &[WorkspaceFile]) -> Prompt {
        let mut system =
            format!("{} {HEARTBEAT}", if self.is_subagent { SUBAGENT } else { ASSISTANT });
        for WorkspaceFile { name, text, .. } in workspace.iter().filter(|file| self.reads(file)) {
            system.push_str(&format!("\n\n# {name}\n\n{text}"));
        }
        Prompt { system, tools: self.definitions(rules) }
    }

    fn reads(self, file: &WorkspaceFile) -> bool {
        match file.readers {
            Readers::All => true,
            Readers::TopLevel => !self.is_subagent,
            Readers::MainSession => self.is_main,
        }
    }
}
