//! The system prompts. Nothing in them varies by turn, so providers can cache them.

mod tools;

pub(crate) use tools::SessionTool;
pub use tools::session_tool_names;

use clawtrail_schemas::config::ToolLists;
use clawtrail_schemas::workspace::Readers;
use clawtrail_schemas::{AgentId, Prompt, SessionKey};
use foldhash::HashSet;

use crate::safety::Caller;
use crate::{Rules, WorkspaceFile};

const ASSISTANT: &str = "You are a helpful assistant in a chat. Answer plainly and briefly.";

const SUBAGENT: &str = "You are a subagent. Do the task that you are given. Your last reply goes \
    to the agent that asked for it, so make it the whole result.";

const HEARTBEAT: &str = "The gateway, not the user, adds the time in square brackets to messages.";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Role {
    is_main: bool,
    is_subagent: bool,
    may_spawn: bool,
    is_owner: bool,
}

impl Role {
    pub fn of(session: &SessionKey, depth: u32, is_owner: bool, rules: &Rules) -> Self {
        Self::new(session.is_main(), depth, is_owner, rules)
    }

    fn new(is_main: bool, depth: u32, is_owner: bool, rules: &Rules) -> Self {
        let depth_max = rules.config.agents.defaults.subagents.max_spawn_depth;
        Self {
            is_main: is_main && depth == 0,
            is_subagent: depth > 0,
            may_spawn: depth < depth_max,
            is_owner,
        }
    }

    /// The roles of every session, some perhaps twice.
    fn all(rules: &Rules) -> impl Iterator<Item = Self> {
        let sessions = [(true, 0), (false, 0), (false, 1), (false, u32::MAX)];
        sessions.into_iter().flat_map(|(is_main, depth)| {
            [true, false].map(|is_owner| Self::new(is_main, depth, is_owner, rules))
        })
    }

    fn reads(self, file: &WorkspaceFile) -> bool {
        match file.readers {
            Readers::All => true,
            Readers::TopLevel => !self.is_subagent,
            Readers::MainSession => self.is_main,
        }
    }
}

/// All that decides which prompt, and which tools, a turn gets.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Audience {
    /// `None` stands for any agent that is not in the config.
    pub agent: Option<AgentId>,
    pub role: Role,
    pub group: Vec<ToolLists>,
}

/// What a prompt is made of. Many audiences share one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Recipe<'a> {
    is_subagent: bool,
    files: Vec<(&'a str, &'a str)>,
    tools: Vec<&'a str>,
    takes_attachments: bool,
}

impl Audience {
    pub fn all(rules: &Rules) -> Vec<Self> {
        let mut all = Vec::new();
        let groups = distinct_group_lists(rules);
        for agent in rules.config.agents.roster().map(Some).chain([None]) {
            for role in Role::all(rules) {
                let audience = |group| Self { agent: agent.clone(), role, group };
                all.extend(groups.iter().cloned().map(audience));
            }
        }
        all
    }

    pub fn recipe<'a>(&self, rules: &'a Rules) -> Recipe<'a> {
        let Role { is_main, is_subagent, is_owner, .. } = self.role;
        // An agent that has left the config gets the tools of the first that is in it, and no use of them.
        let agent = self.agent.clone().or_else(|| rules.config.agents.roster().next());
        let caller = Caller {
            agent: agent.unwrap_or(AgentId::MAIN),
            is_main,
            is_subagent,
            is_owner,
            is_direct: true,
            group: self.group.clone(),
            above: &[],
        };
        let workspace = self.agent.as_ref().and_then(|it| rules.surroundings.workspaces.get(it));
        let files = workspace.into_iter().flatten().filter(|file| self.role.reads(file));
        Recipe {
            is_subagent,
            files: files.map(|file| (file.name.as_str(), file.text.as_str())).collect(),
            tools: self.role.offered(rules, &caller),
            takes_attachments: rules.config.attachments(&caller.agent).enabled,
        }
    }
}

impl Recipe<'_> {
    pub fn prompt(&self, rules: &Rules) -> Prompt {
        let mut system =
            format!("{} {HEARTBEAT}", if self.is_subagent { SUBAGENT } else { ASSISTANT });
        for (name, text) in &self.files {
            system.push_str(&format!("\n\n# {name}\n\n{text}"));
        }
        Prompt { system, tools: self.definitions(rules) }
    }
}

/// In the config's order, after the empty one.
fn distinct_group_lists(rules: &Rules) -> Vec<Vec<ToolLists>> {
    let channels = rules.config.channels.values();
    let accounts = channels.flat_map(|channel| channel.accounts.values().chain([channel]));
    let groups =
        accounts.flat_map(|account| account.group_maps().flat_map(|(_, map)| map.values()));
    let lists = groups
        .flat_map(|it| it.parts().map(|(.., part)| part).chain([it]))
        .map(|it| it.tool_lists());
    let mut seen = HashSet::default();
    [Vec::new()].into_iter().chain(lists).filter(|lists| seen.insert(lists.clone())).collect()
}
