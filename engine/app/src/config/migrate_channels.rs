//! Older spellings of who is admitted. One that turns something off wins over a newer one.

use super::migrate::boolean;
use super::problem::{Fault, Problem};
use super::spelling;
use super::tree::{Content, Node};

const DM_KEYS: [&str; 5] = ["enabled", "policy", "allowFrom", "groupEnabled", "groupChannels"];

pub(super) fn migrate_channels(root: &mut Node, problems: &mut Vec<Problem>) {
    for name in ["channels.slack", "channels.discord"] {
        let Some(channel) = root.at_mut(name) else { continue };
        let switch = move_dm(channel, None, problems);
        for account in channel.children_at("accounts") {
            move_dm(account, switch.clone(), problems);
        }
    }
    for channel in root.children_at("channels") {
        move_allow_below(channel);
        channel.children_at("accounts").into_iter().for_each(move_allow_below);
    }
}

/// Returns the `dm.enabled` in force, which an account inherits whatever its own policy is.
fn move_dm(
    section: &mut Node,
    inherited: Option<Node>,
    problems: &mut Vec<Problem>,
) -> Option<Node> {
    let mut switch = inherited;
    if let Some(mut dm) = section.take("dm") {
        switch = dm.take("enabled").or(switch);
        for (old, new) in [("policy", "dmPolicy"), ("allowFrom", "allowFrom")] {
            dm.take(old).into_iter().for_each(|old| put_unless_set(section, new, old, problems));
        }
        keep_the_rest(section, dm, problems);
    }
    let switch = switch?;
    if !boolean(&switch, problems)? {
        let content = Content::Scalar("disabled".into());
        put(section, "dmPolicy", Node { content, ..switch.clone() });
    }
    Some(switch)
}

fn keep_the_rest(section: &mut Node, mut dm: Node, problems: &mut Vec<Problem>) {
    if dm.entries_mut().is_none() {
        let fault = Fault::error("this would restrict nothing", "use dmPolicy and allowFrom");
        return problems.push(fault.at(&dm.place));
    }
    for old in ["groupEnabled", "groupChannels"].map(|name| dm.take(name)).into_iter().flatten() {
        let fault = Fault::warning(
            "it is not applied: a direct chat of several people is admitted like any group",
            r#"leave groupPolicy as "allowlist", and list only the chats to admit"#,
        );
        problems.push(fault.at(&old.place));
    }
    for (name, entry) in dm.entries() {
        if let Some(meant) = spelling::meant(name, DM_KEYS.into_iter()) {
            let fault = Fault::error("there is no such key", format!("did you mean `{meant}`?"));
            problems.push(fault.at(&entry.place));
        }
    }
    if dm.entries().next().is_some() {
        put(section, "dm", dm);
    }
}

/// `allow` is the older name of a group's `enabled`.
fn move_allow_below(holder: &mut Node) {
    for map in ["groups", "channels", "guilds", "topics"] {
        for group in holder.children_at(map) {
            if let Some(allow) = group.take("allow")
                && (allow.value() != true || group.get("enabled").is_none())
            {
                put(group, "enabled", allow);
            }
            move_allow_below(group);
        }
    }
}

fn put_unless_set(section: &mut Node, name: &str, old: Node, problems: &mut Vec<Problem>) {
    match section.get(name) {
        None => put(section, name, old),
        Some(new) if new.value() == old.value() => {}
        Some(_) => {
            let message = format!("it is not read, as `{name}` is set");
            problems.push(Fault::warning(message, "merge the two").at(&old.place));
        }
    }
}

fn put(holder: &mut Node, name: &str, node: Node) {
    if let Some(entries) = holder.entries_mut() {
        entries.insert(name.to_owned(), node);
    }
}
