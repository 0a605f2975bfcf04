//! Gathering what is found in a typed config, and tracing each finding back to its line.

use std::fmt;
use std::sync::Arc;

use clawtrail_schemas::AgentId;

use super::problem::{ConfigError, Fault, Problem};
use super::tree::{Content, Node};
use super::variables::reference;

/// A path in the typed config.
#[derive(Clone)]
pub(crate) struct Key(Vec<String>);

impl Key {
    pub fn new(dotted: &str) -> Self {
        Self(dotted.split('.').map(str::to_owned).collect())
    }

    pub fn join(&self, step: impl ToString) -> Self {
        Self(self.0.iter().cloned().chain([step.to_string()]).collect())
    }
}

#[derive(Clone)]
pub(crate) struct Report {
    tree: Arc<Node>,
    problems: Vec<Problem>,
    ignored: Vec<String>,
}

/// Leaves out the tree, which holds secrets.
impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Report").field("problems", &self.problems).finish_non_exhaustive()
    }
}

impl Report {
    pub(super) fn new(tree: Node, problems: Vec<Problem>, ignored: Vec<String>) -> Self {
        Self { tree: Arc::new(tree), problems, ignored }
    }

    /// Says nothing of a value that was left out, since the cause of that is the thing to mend.
    pub fn add(&mut self, key: &Key, fault: Fault) {
        let (node, rest) = self.nearest(key);
        if !node.is_gap() {
            let mut place = node.place.clone();
            let steps = [&place.key].into_iter().filter(|key| !key.is_empty()).chain(rest);
            place.key = steps.map(String::as_str).collect::<Vec<_>>().join(".");
            self.problems.push(fault.at(&place));
        }
    }

    /// Whether the value, or one directly inside it, was written and then left out.
    pub fn has_gap(&self, key: &Key) -> bool {
        let (node, rest) = self.nearest(key);
        node.is_gap() || (rest.is_empty() && node.children().any(Node::is_gap))
    }

    /// The variable that the value was taken from, if it is that and nothing more.
    pub fn variable(&self, key: &Key) -> Option<String> {
        let (node, []) = self.nearest(key) else { return None };
        let Content::Resolved { written, .. } = &node.content else { return None };
        let name = match written.as_str() {
            Some(text) => reference(text).filter(|(_, after)| after.is_empty())?.0,
            None => written["id"].as_str().filter(|_| written["source"] == "env")?,
        };
        Some(name.to_owned())
    }

    /// Makes an error of each unresolved reference under `key`, but for those under its `except`.
    pub fn require(&mut self, key: &Key, except: &[&str]) {
        if let (node, []) = self.nearest(key) {
            let needed = node.entries().filter(|(name, _)| !except.contains(&name.as_str()));
            let mut missing: Vec<_> = needed.flat_map(|(_, entry)| entry.unresolved()).collect();
            if node.is_gap() {
                missing.extend(node.unresolved());
            }
            self.problems.extend(missing);
        }
    }

    /// Lists a key as ignored, in place of any inside it.
    pub fn ignore(&mut self, key: &Key) {
        let written = self.nearest(key).0.place.key.clone();
        let inside = format!("{written}.");
        self.ignored.retain(|listed| !listed.starts_with(&inside));
        self.ignored.push(written);
    }

    pub fn ignored(&self) -> &[String] {
        &self.ignored
    }

    /// Errors first, and then in the order of the files. Accounts can repeat their channel's.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = self.problems.clone();
        problems.sort();
        problems.dedup();
        problems
    }

    pub fn fail_on_errors(&self) -> Result<(), ConfigError> {
        let errors: Vec<_> = self.problems().into_iter().filter(Problem::is_error).collect();
        if errors.is_empty() { Ok(()) } else { Err(ConfigError::Invalid(errors)) }
    }

    /// The last node on the way to `key`, and the steps that lead on from there.
    fn nearest<'k>(&self, key: &'k Key) -> (&Node, &'k [String]) {
        let (mut node, mut rest) = (&*self.tree, key.0.as_slice());
        while let Some((step, after)) = rest.split_first()
            && let Some(child) = child(node, step)
        {
            (node, rest) = (child, after);
        }
        (node, rest)
    }
}

/// The typed config has no gaps in its lists, and its names are folded: `My Bot` is `my-bot`.
fn child<'a>(node: &'a Node, step: &str) -> Option<&'a Node> {
    let item = || node.items().iter().filter(|item| !item.is_gap()).nth(step.parse().ok()?);
    let folds_to_step = |name: &str| name.parse::<AgentId>().is_ok_and(|id| id.as_str() == step);
    let folded = || node.entries().find(|(name, _)| folds_to_step(name)).map(|(_, entry)| entry);
    node.get(step).or_else(item).or_else(folded)
}
