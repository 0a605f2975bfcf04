//! One walk of the tree beside the schema, which sorts out the keys and resolves the references.
//!
//! A key that is not ours is taken out unread, so nothing in it can be missing or wrong.

use indexmap::IndexMap;
use serde_json::Value;

use super::problem::{Fault, Problem};
use super::schema::Shape;
use super::secrets::{self, Secrets};
use super::tree::{Content, Node};
use super::variables::Variables;
use super::{spelling, unsupported};

pub(super) struct Resolver<'a> {
    pub variables: &'a Variables<'a>,
    pub secrets: Secrets<'a>,
    pub problems: &'a mut Vec<Problem>,
    pub ignored: &'a mut Vec<String>,
}

impl Resolver<'_> {
    pub fn visit(&mut self, node: &mut Node, shape: Shape) {
        if shape.takes_secret() && secrets::is_reference(node) {
            let secret = self.variables.substitute(|| self.secrets.resolve(node, self.variables));
            return settle(node, secret.map(Value::from));
        }
        match &mut node.content {
            Content::Scalar(Value::String(text)) if text.contains("${") && !shape.is_section() => {
                let expanded = self.variables.expand(text);
                settle(node, expanded.map(|text| in_shape(text, shape)));
            }
            Content::Scalar(Value::String(text)) if let Some(choice) = shape.choice(text) => {
                choice.clone_into(text)
            }
            // serde would fill the section's keys from the list, in order.
            Content::List(_) if shape.takes_object() && !shape.is_anything() => {
                let fault =
                    Fault::error("a list does not belong here", "write an object, in `{` and `}`");
                self.problems.push(fault.at(&node.place));
                node.content = Content::Refused;
            }
            Content::List(items) => {
                items.iter_mut().for_each(|item| self.visit(item, shape.item()))
            }
            Content::Map(entries) if shape.takes_object() => self.visit_entries(entries, shape),
            _ => {}
        }
    }

    fn visit_entries(&mut self, entries: &mut IndexMap<String, Node>, shape: Shape) {
        for (written, mut entry) in std::mem::take(entries) {
            let name = self.respell(written, &entry, shape);
            match shape.key(&name).or(shape.other_keys()) {
                Some(shape) => {
                    self.visit(&mut entry, shape);
                    entries.insert(name, entry);
                }
                None => match unsupported::remark(shape.name, &name, &entry) {
                    Some(problem) => self.problems.push(problem),
                    None => self.ignored.push(entry.place.key),
                },
            }
        }
    }

    /// Checking goes on under the key that was meant, so that one slip gives one error.
    fn respell(&mut self, written: String, entry: &Node, shape: Shape) -> String {
        if shape.key(&written).is_some() || spelling::is_lookalike(shape.name, &written) {
            return written;
        }
        let Some(meant) = spelling::meant(&written, shape.keys()) else { return written };
        let fault = Fault::error("there is no such key", format!("did you mean `{meant}`?"));
        self.problems.push(fault.at(&entry.place));
        meant.to_owned()
    }
}

fn settle(node: &mut Node, outcome: Result<Value, Fault>) {
    node.content = match outcome {
        Ok(value) => Content::Resolved { written: node.written(), value },
        Err(fault) => Content::Unresolved(fault),
    };
}

/// A variable is always text, also where a number or a boolean belongs.
fn in_shape(text: String, shape: Shape) -> Value {
    let parsed = shape.is_number_or_boolean().then(|| text.parse().ok()).flatten();
    parsed.unwrap_or(Value::String(text))
}
