//! The tree to a typed config. serde stops at a mistake, so each is cut out and it is run again.

use clawtrail_schemas::config::Config;
use serde_path_to_error::Segment;

use super::problem::{Fault, Problem};
use super::spelling;
use super::tree::{Content, Node};

/// Each costs a pass over the whole config.
const MISTAKES_MAX: usize = 200;

/// `None` if nothing usable is left, in which case `problems` says why.
pub(super) fn deserialize(root: &mut Node, problems: &mut Vec<Problem>) -> Option<Config> {
    if !matches!(root.content, Content::Map(_)) {
        let fault = Fault::error("a config is an object", "write it in `{` and `}`");
        problems.extend((!root.is_gap()).then(|| fault.at(&root.place)));
        return None;
    }
    for _ in 0..MISTAKES_MAX {
        let error = match serde_path_to_error::deserialize(root.value()) {
            Ok(config) => return Some(config),
            Err(error) => error,
        };
        let node = find(root, &error.path().iter().collect::<Vec<_>>());
        problems.extend(explain(node, &error.inner().to_string()));
        node.content = Content::Refused;
        if root.is_gap() {
            return None;
        }
    }
    let message = format!("checking stopped after {MISTAKES_MAX} mistakes");
    problems.push(Fault::error(message, "mend those and check again").at(&root.place));
    None
}

/// The node at the path, or the last one on the way to it.
fn find<'a>(node: &'a mut Node, path: &[&Segment]) -> &'a mut Node {
    let Some((step, rest)) = path.split_first() else { return node };
    let position = match step {
        Segment::Map { key } => node.entries().position(|(name, _)| name == key),
        Segment::Seq { index } => {
            let present = node.items().iter().enumerate().filter(|(_, item)| !item.is_gap());
            present.map(|(position, _)| position).nth(*index)
        }
        Segment::Enum { .. } | Segment::Unknown => None,
    };
    let Some(position) = position else { return node };
    match node.content {
        Content::Map(ref mut entries) => find(&mut entries[position], rest),
        Content::List(ref mut items) => find(&mut items[position], rest),
        _ => node,
    }
}

fn explain(node: &Node, error: &str) -> Vec<Problem> {
    let look_up = "see docs/config.md";
    let fault = if let Some(field) = error.strip_prefix("missing field ") {
        match node.get(field.trim_matches('`')) {
            // It was written, and has an error of its own.
            Some(gap) => return gap.unresolved(),
            None => Fault::error(format!("{field} is missing"), "add it"),
        }
    } else if error.starts_with("unknown variant ") {
        let listed = error.rsplit_once(", expected ").map_or("", |(_, listed)| listed);
        let choices = listed.split('`').skip(1).step_by(2);
        let suggestion = spelling::choose_from(node.text().unwrap_or_default(), choices);
        Fault::error("this is not one of its values", suggestion)
    } else if let Some(expected) = expectation(error) {
        Fault::error("this is the wrong kind of value", format!("write {expected}"))
    } else if matches!(node.content, Content::Resolved { .. }) {
        Fault::error(format!("the value of {} is not valid here", node.written()), look_up)
    } else {
        let (message, suggestion) = error.rsplit_once(": ").unwrap_or((error, look_up));
        Fault::error(message, suggestion)
    };
    vec![fault.at(&node.place)]
}

/// What serde wanted, without the value that it quotes: a misplaced secret is just such a value.
pub(crate) fn expectation(error: &str) -> Option<&str> {
    let quotes_value = error.contains("invalid type: ") || error.contains("invalid value: ");
    let (_, expected) = error.rsplit_once(", expected ").filter(|_| quotes_value)?;
    Some(match expected {
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "a nonzero u16" => "a whole number from 1 to 65535",
        "u32" => "a whole number, 0 or more",
        "a nonzero u32" => "a whole number, 1 or more",
        "f64" => "a number",
        "a boolean" => "true or false",
        "a sequence" => "a list, in `[` and `]`",
        "string or map" => "a string",
        other if other == "a map" || other.starts_with("struct ") => "an object, in `{` and `}`",
        other => other,
    })
}
