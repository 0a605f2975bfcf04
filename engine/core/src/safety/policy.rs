//! The tool policy: who has which tools, by name.

use clawtrail_schemas::AgentId;
use clawtrail_schemas::config::{Config, ToolLists, ToolProfile, Tools};
use clawtrail_schemas::events::{PolicyLayer, SafetyRule};

use super::{Caller, Ground};

/// OpenClaw's, so most of the members are tools that only a plugin could bring.
pub const GROUPS: [(&str, &str); 11] = [
    ("fs", "ls read write edit apply_patch"),
    ("runtime", "exec process code_execution secrets"),
    ("messaging", "message"),
    ("web", "web_search web_fetch x_search"),
    ("memory", "memory_search memory_get"),
    ("nodes", "nodes computer mobile_ui"),
    (
        "sessions",
        "sessions sessions_list sessions_history sessions_search sessions_send sessions_spawn \
         sessions_yield session_status subagents agents_wait conversations_list \
         conversations_send conversations_turn suggest_task dismiss_task \
         github_identity_status github_publish",
    ),
    ("ui", "browser screen theme dashboard terminal portal canvas show_widget"),
    ("automation", "heartbeat_respond automations gateway plugins openclaw"),
    (
        "agents",
        "agents_list get_goal create_goal update_goal progress_card ask_user skill_workshop",
    ),
    ("media", "view_image image_generate music_generate video_generate tts pdf"),
];

/// Nearly all of the other groups together.
pub const GROUP_OF_GROUPS: &str = "openclaw";

const CODING: [&str; 6] =
    ["group:fs", "group:runtime", "group:web", "group:sessions", "group:memory", "cron"];
const MESSAGING: [&str; 4] = ["message", "session_status", "subagents", "sessions_*"];

pub(super) fn check(
    config: &Config,
    caller: &Caller,
    sandboxed: bool,
    tool: &str,
    owner_only: bool,
) -> Result<(), Ground> {
    if owner_only && (!caller.is_owner || caller.is_subagent) {
        let layer = caller.is_owner.then_some(PolicyLayer::Subagent);
        return Err(Ground { rule: SafetyRule::OwnerOnly, layer });
    }
    let name = &canonical(tool);
    let narrowed = |agent| {
        check_agent(config, agent, name)?;
        for tools in config.tools_of(agent) {
            if sandboxed {
                check_lists(&tools.sandbox.tools, name, PolicyLayer::Sandbox)?;
            }
            if caller.is_subagent {
                check_lists(&tools.subagents.tools, name, PolicyLayer::Subagent)?;
            }
        }
        Ok(())
    };
    narrowed(&caller.agent)?;
    caller.group.iter().try_for_each(|lists| check_lists(lists, name, PolicyLayer::Group))?;
    let of_parent = |ground| Ground { layer: Some(PolicyLayer::Parent), ..ground };
    caller.bound_by().iter().try_for_each(narrowed).map_err(of_parent)
}

/// The profile and the lists that hold for all of an agent's work.
pub fn check_agent(config: &Config, agent: &AgentId, tool: &str) -> Result<(), Ground> {
    let name = &canonical(tool);
    let own = config.agents.entries.get(agent).map(|entry| (&entry.tools, PolicyLayer::Agent));
    let scopes = || own.into_iter().chain([(&config.tools, PolicyLayer::Global)]);
    if let Some((profile, layer)) = scopes().find_map(|(it, layer)| Some((it.profile?, layer)))
        && !is_in_profile(profile, name)
        && !scopes().any(|(tools, _)| allows(&tools.also_allow, name))
    {
        return Err(Ground { rule: SafetyRule::NotInProfile, layer: Some(layer) });
    }
    scopes().try_for_each(|(Tools { allow, deny, by_provider, tools_by_sender, .. }, layer)| {
        check_pair(allow, deny, name, layer)?;
        let mut for_all = by_provider.values().chain(tools_by_sender.values());
        for_all.try_for_each(|lists| check_lists(lists, name, layer))
    })
}

fn is_in_profile(profile: ToolProfile, name: &str) -> bool {
    match profile {
        ToolProfile::Minimal => name == "session_status",
        ToolProfile::Coding => allows(&CODING, name),
        ToolProfile::Messaging => allows(&MESSAGING, name),
        ToolProfile::Full => true,
    }
}

fn check_lists(lists: &ToolLists, name: &str, layer: PolicyLayer) -> Result<(), Ground> {
    if lists.profile.is_some_and(|profile| !is_in_profile(profile, name)) {
        return Err(Ground { rule: SafetyRule::NotInProfile, layer: Some(layer) });
    }
    check_pair(&lists.allow, &lists.deny, name, layer)
}

fn check_pair(
    allow: &[String],
    deny: &[String],
    name: &str,
    layer: PolicyLayer,
) -> Result<(), Ground> {
    let is_open = allow.iter().all(|entry| entry.trim().is_empty());
    let refused = |rule| Err(Ground { rule, layer: Some(layer) });
    if lists(deny, name) {
        refused(SafetyRule::DenyList)
    } else if is_open || allows(allow, name) {
        Ok(())
    } else {
        refused(SafetyRule::NotInAllowList)
    }
}

fn allows(entries: &[impl AsRef<str>], name: &str) -> bool {
    lists(entries, name) || (name == "apply_patch" && lists(entries, "write"))
}

fn lists(entries: &[impl AsRef<str>], name: &str) -> bool {
    entries.iter().any(|entry| {
        let entry = canonical(entry.as_ref());
        let group = entry.strip_prefix("group:").and_then(|group| is_in_group(group, name));
        !entry.is_empty() && group.unwrap_or_else(|| fits(&entry, name))
    })
}

/// The one spelling of a tool's name, or of a list's entry.
pub fn canonical(written: &str) -> String {
    match written.trim().to_lowercase() {
        name if name == "bash" => "exec".to_owned(),
        name if name == "cron" => "automations".to_owned(),
        name if name == "apply-patch" => "apply_patch".to_owned(),
        name => name,
    }
}

/// Of the tool that a model calls so.
pub fn installed_name(called: &str) -> &str {
    if called == "automations" { "cron" } else { called }
}

/// `None` if there is no such group.
fn is_in_group(group: &str, name: &str) -> Option<bool> {
    let has = |members: &str| members.split(' ').any(|member| member == name);
    if group == GROUP_OF_GROUPS {
        let is_in_any = GROUPS.iter().any(|(group, members)| *group != "fs" && has(members));
        return Some(is_in_any && !has("exec process canvas"));
    }
    GROUPS.iter().find(|(listed, _)| *listed == group).map(|(_, members)| has(members))
}

/// `*` is any run of characters, and nothing else is special.
fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    let find_in_order =
        |text| middle.split('*').try_fold(text, |text: &str, part| Some(text.split_once(part)?.1));
    inner.and_then(find_in_order).is_some()
}

#[cfg(test)]
mod tests {
    use clawtrail_awkward::cases;

    use super::*;

    #[test]
    fn a_pattern_fits_what_the_same_regular_expression_matches() {
        cases(100, |dice| {
            let pattern = dice.join(&["*", "*", "a", "é", "."]);
            let literals: Vec<_> = pattern.split('*').map(regex::escape).collect();
            let oracle = regex::Regex::new(&format!("^{}$", literals.join(".*"))).unwrap();
            for _ in 0..20 {
                let near = pattern.replace('*', &dice.join(&["a", "é", "", ""]));
                for name in [dice.damaged(&near).replace('\n', ""), near] {
                    assert_eq!(fits(&pattern, &name), oracle.is_match(&name), "{pattern} {name}");
                }
            }
        });
    }
}
