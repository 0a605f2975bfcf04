//! Keys that are not ours, and whose authors would be surprised to find them merely ignored.

use super::problem::{Fault, Problem};
use super::tree::Node;

/// `holder` is the name of the type in which the key stands.
pub(super) fn remark(holder: &str, key: &str, entry: &Node) -> Option<Problem> {
    if let Some(cure) = where_it_belongs(holder, key) {
        return Some(Fault::error("this would restrict nothing", cure).at(&entry.place));
    }
    let (message, suggestion) = what_happens_instead(holder, key, entry)?;
    Some(Fault::warning(message, suggestion).at(&entry.place))
}

/// Restrictions that are misnamed or misplaced by more than a slip.
fn where_it_belongs(holder: &str, key: &str) -> Option<&'static str> {
    let starts_with = |starts: &[&str]| starts.iter().any(|start| key.starts_with(start));
    Some(match (holder, key) {
        ("Tools" | "ToolLists", _) if starts_with(&["den", "block", "disallow"]) => {
            "did you mean `deny`?"
        }
        ("Tools" | "ToolLists", _) if starts_with(&["allow"]) => "did you mean `allow`?",
        ("Narrowed", "allow" | "deny") => "put it inside `tools: { … }` here",
        ("Narrowed", "mode" | "workspaceAccess") | ("", "sandbox") => {
            "move it to agents.defaults.sandbox"
        }
        ("Group", "deny") => "put it inside `tools: { … }` here",
        ("Group", "groupAllowFrom") => "did you mean `allowFrom`?",
        ("Hooks", "allowedAgents" | "allowAgents") => "did you mean `allowedAgentIds`?",
        ("AgentDefaults", "tools") => "move it to the top level, where it holds for every agent",
        _ => return None,
    })
}

fn what_happens_instead(
    holder: &str,
    key: &str,
    entry: &Node,
) -> Option<(&'static str, &'static str)> {
    Some(match (holder, key) {
        ("Queue", "drop") => (
            "nothing accepted is ever dropped: past the cap, the newest message is refused",
            "remove it, and raise messages.queue.cap if senders are refused",
        ),
        ("Group", "ignoreOtherMentions") if entry.value() == true => (
            "a message that mentions someone else is treated like any other",
            "set requireMention to true",
        ),
        ("Hooks", "presets") | ("HookMapping", "transform" | "forEach") => {
            ("only a mapping's own templates make its text", "write a messageTemplate")
        }
        ("HookMapping", "allowUnsafeExternalContent") if entry.value() == true => {
            ("a hook's text is always marked as untrusted", "remove it")
        }
        ("Heartbeat", "directPolicy") if entry.text() != Some("allow") => {
            ("a reply goes to its target even if that is a direct chat", "name a group in `to`")
        }
        ("Heartbeat", "session") => {
            ("it runs in the main session", "set isolatedSession, or add a job with --session")
        }
        ("AuthProfile", "apiKey" | "token") => {
            ("a profile's secret is not read from here", "rename it to `key`")
        }
        ("Exec", "askFallback") => {
            ("a request that nobody answers is always denied", "remove it, or list the program")
        }
        ("Tools", "elevated") => (
            "no sender can lift a command out of the sandbox or past approval",
            r#"remove it, or give one agent tools.exec.host: "gateway""#,
        ),
        ("Exec", "strictInlineEval") => (
            "a listed interpreter also runs code that it is given inline",
            "give its entry an argPattern, or take it off the allowlist",
        ),
        ("Exec", "safeBinProfiles") => {
            ("a filter that you add passes only with no arguments", "list it with an argPattern")
        }
        ("Container", "user") => ("commands run as the gateway's own user", "remove it"),
        ("Container", "seccompProfile" | "apparmorProfile") => {
            ("the engine's default profile is used", "make yours the engine's default")
        }
        ("Tools", "sessions") if is_other_than_its_tree(entry) => (
            "whatever `visibility` says, a session sees itself and those that it spawned",
            r#"set visibility to "tree""#,
        ),
        ("Container", "setupCommand") => {
            ("it is never run", "build an image with what it installs, and name that in `image`")
        }
        ("Container", "binds") => {
            ("nothing but the workspace is mounted", "put the files in the workspace")
        }
        ("Container", "capDrop") => ("every capability is always dropped", "remove it"),
        ("Container", "readOnlyRoot") if entry.value() == false => {
            ("the root is always read-only", "remove it, and write to the workspace or /tmp")
        }
        _ => return None,
    })
}

fn is_other_than_its_tree(sessions: &Node) -> bool {
    sessions.get("visibility").is_some_and(|it| it.text() != Some("tree"))
}
