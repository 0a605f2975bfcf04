//! The built-in tools, as models are told of them, and which role has which.

use clawtrail_schemas::ToolDefinition;
use clawtrail_schemas::events::Reach;
use serde_json::{Value, json};

use super::{Recipe, Role};
use crate::Rules;
use crate::safety::{self, Caller};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SessionTool {
    Spawn,
    Yield,
    Subagents,
    AgentsList,
    SessionsList,
    History,
    Send,
    Status,
    Message,
}

const TOOLS: [(SessionTool, &str); 9] = [
    (SessionTool::Spawn, "sessions_spawn"),
    (SessionTool::Yield, "sessions_yield"),
    (SessionTool::Subagents, "subagents"),
    (SessionTool::AgentsList, "agents_list"),
    (SessionTool::SessionsList, "sessions_list"),
    (SessionTool::History, "sessions_history"),
    (SessionTool::Send, "sessions_send"),
    (SessionTool::Status, "session_status"),
    (SessionTool::Message, "message"),
];

/// The tools that the core carries out itself.
pub fn session_tool_names() -> impl Iterator<Item = &'static str> {
    TOOLS.into_iter().map(|(_, name)| name)
}

impl Role {
    /// A spawn that was never offered is still decided, so that its refusal is on record.
    pub fn tool(self, name: &str) -> Option<SessionTool> {
        let (tool, _) = TOOLS.into_iter().find(|(_, listed)| *listed == name)?;
        (self.has(tool) || tool == SessionTool::Spawn).then_some(tool)
    }

    pub(super) fn offered<'a>(self, rules: &'a Rules, caller: &Caller) -> Vec<&'a str> {
        let built_in = TOOLS.into_iter().filter(|(tool, _)| self.has(*tool));
        let built_in = built_in.map(|(_, name)| (name, false, Reach::Own));
        let plugins = rules.surroundings.tools.iter();
        let plugins = plugins.map(|it| (it.definition.name.as_str(), it.owner_only, it.reach));
        let is_offered = safety::offer(rules.config(), caller);
        let tools = built_in.chain(plugins);
        tools.filter(|&(name, only, reach)| is_offered(name, only, reach)).map(|it| it.0).collect()
    }

    fn has(self, tool: SessionTool) -> bool {
        use SessionTool::*;
        match tool {
            Spawn | Yield | Subagents | SessionsList | History => self.may_spawn,
            AgentsList | Send => self.may_spawn && !self.is_subagent,
            Status | Message => !self.is_subagent,
        }
    }
}

impl Recipe<'_> {
    pub(super) fn definitions(&self, rules: &Rules) -> Vec<ToolDefinition> {
        let definition = |name: &&str| match TOOLS.iter().find(|(_, listed)| listed == name) {
            Some((tool, _)) => Some(define(*tool, name, self.takes_attachments)),
            None => rules.tool(name).map(|tool| tool.definition.clone()),
        };
        self.tools.iter().filter_map(definition).collect()
    }
}

fn define(tool: SessionTool, name: &str, takes_attachments: bool) -> ToolDefinition {
    let text = json!({ "type": "string" });
    let (description, properties, required): (_, _, &[&str]) = match tool {
        SessionTool::Spawn => (
            "Hand a task to a subagent that works in the background. Returns at once. The result reaches you later as a new message.",
            spawn_properties(takes_attachments),
            &["task"],
        ),
        SessionTool::Yield => {
            ("End your turn with no reply, until your subagents report.", json!({}), &[])
        }
        SessionTool::Subagents => (
            "List your subagents, or cancel one.",
            json!({ "action": { "type": "string", "enum": ["list", "cancel"] }, "sessionKey": text }),
            &[],
        ),
        SessionTool::AgentsList => ("List the agents that you may spawn.", json!({}), &[]),
        SessionTool::SessionsList => {
            ("List your session and those that it spawned.", json!({}), &[])
        }
        SessionTool::History => (
            "Read the last messages of one of those sessions.",
            json!({ "sessionKey": text, "limit": { "type": "integer" } }),
            &["sessionKey"],
        ),
        SessionTool::Send => (
            "Give a running subagent a further message.",
            json!({ "sessionKey": text, "message": text }),
            &["sessionKey", "message"],
        ),
        SessionTool::Status => ("Show your model, context size and subagents.", json!({}), &[]),
        SessionTool::Message => (
            "Send a message now: to this chat, or for an owner to another. Your final reply is sent without this.",
            json!({ "message": text, "channel": text, "to": text, "accountId": text, "threadId": text }),
            &["message"],
        ),
    };
    let parameters = json!({ "type": "object", "properties": properties, "required": required });
    ToolDefinition { name: name.to_owned(), description: description.to_owned(), parameters }
}

fn spawn_properties(takes_attachments: bool) -> Value {
    let text = json!({ "type": "string" });
    let mut properties = json!({
        "task": { "type": "string", "description": "The whole task. The subagent sees nothing else." },
        "agentId": text,
        "label": text,
        "model": text,
        "runTimeoutSeconds": { "type": "integer" },
        "context": { "type": "string", "enum": ["isolated", "fork"], "description": "fork shows it this conversation." },
        "thread": { "type": "boolean", "description": "Hand this conversation over to it." },
        "expectsCompletionMessage": { "type": "boolean" },
    });
    if takes_attachments {
        let file = json!({ "type": "object", "properties": { "name": text, "content": text } });
        properties["attachments"] = json!({ "type": "array", "items": file });
    }
    properties
}
