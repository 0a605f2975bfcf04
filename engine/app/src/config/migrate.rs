//! Older spellings, moved to where the current layout has them. If both are there, the newer wins.

use serde_json::Value;

use super::migrate_channels::migrate_channels;
use super::problem::{Fault, Problem};
use super::tree::{Content, Node};

pub(super) fn migrate(root: &mut Node, problems: &mut Vec<Problem>) {
    if let Some(agents) = root.get_mut("agents")
        && let Some(list) = agents.take("list")
    {
        file_by_id(list, agents, "entries", problems);
    }
    if let Some(models) = root.get_mut("models")
        && models.get("providers").is_some_and(|found| matches!(found.content, Content::List(_)))
        && let Some(list) = models.take("providers")
    {
        file_by_id(list, models, "providers", problems);
    }
    if let Some(session) = root.get_mut("session") {
        move_idle_minutes(session);
        rename(session.get_mut("resetByType"), "dm", "direct");
        rename(session.get_mut("threadBindings"), "ttlHours", "idleHours");
    }
    migrate_channels(root, problems);
    migrate_exec(root);
    if let Some(defaults) = root.at_mut("agents.defaults") {
        move_per_session(defaults, problems);
    }
    for agent in root.children_at("agents.entries") {
        migrate_exec(agent);
        move_per_session(agent, problems);
    }
}

fn migrate_exec(holder: &mut Node) {
    rename(holder.at_mut("tools.exec"), "timeoutSec", "timeoutSeconds");
    let entries = holder.children_at("tools.exec.allowlist");
    for entry in entries.into_iter().filter(|entry| entry.text().is_some()) {
        entry.content = Content::Map([("pattern".to_owned(), entry.clone())].into());
    }
}

fn move_per_session(holder: &mut Node, problems: &mut Vec<Problem>) {
    let Some(sandbox) = holder.get_mut("sandbox") else { return };
    let Some(old) = sandbox.take("perSession") else { return };
    let Some(per_session) = boolean(&old, problems) else { return };
    let content = Content::Scalar(if per_session { "session" } else { "shared" }.into());
    if let Some(entries) = sandbox.entries_mut() {
        entries.entry("scope".to_owned()).or_insert(Node { content, ..old });
    }
}

pub(super) fn boolean(node: &Node, problems: &mut Vec<Problem>) -> Option<bool> {
    let value = node.value().as_bool();
    if value.is_none() {
        let fault = Fault::error("this is the wrong kind of value", "write true or false");
        problems.push(fault.at(&node.place));
    }
    value
}

/// Moves each `{ id, … }` of the list into the map `parent.<name>`.
fn file_by_id(list: Node, parent: &mut Node, name: &str, problems: &mut Vec<Problem>) {
    let shape = r#"write it like [{ id: "main" }]"#;
    let Content::List(items) = list.content else {
        return problems.push(Fault::error("expected a list", shape).at(&list.place));
    };
    let Some(siblings) = parent.entries_mut() else { return };
    let map = siblings.entry(name.to_owned()).or_insert_with(|| Node::empty_map(list.place));
    let Some(entries) = map.entries_mut() else { return };
    for mut item in items {
        let id = match item.take("id").map(|id| id.value()) {
            Some(Value::String(id)) => id,
            Some(Value::Number(id)) => id.to_string(),
            _ => {
                problems.push(Fault::error("it has no `id`", shape).at(&item.place));
                continue;
            }
        };
        if entries.contains_key(&id) {
            let message = format!("it has no effect, because another has the id {id:?}");
            problems.push(Fault::warning(message, "merge the two").at(&item.place));
        } else {
            entries.insert(id, item);
        }
    }
}

/// With no `reset` beside it, the old key meant a reset when idle and never a daily one.
fn move_idle_minutes(session: &mut Node) {
    let Some(minutes) = session.take("idleMinutes") else { return };
    let Some(entries) = session.entries_mut() else { return };
    let when_idle = || Node {
        place: minutes.place.clone(),
        ..Node::from_value(serde_json::json!({ "mode": "idle" }))
    };
    if let Some(reset) = entries.entry("reset".to_owned()).or_insert_with(when_idle).entries_mut() {
        reset.entry("idleMinutes".to_owned()).or_insert(minutes);
    }
}

fn rename(parent: Option<&mut Node>, old: &str, new: &str) {
    if let Some(entries) = parent.and_then(Node::entries_mut)
        && let Some(node) = entries.shift_remove(old)
    {
        entries.entry(new.to_owned()).or_insert(node);
    }
}
