//! JSON in which every value remembers where it was written, through includes and migration.

use indexmap::IndexMap;
use serde_json::Value;

use super::problem::{Fault, Place, Problem};

/// Every node has a copy of its path, so a long key would be multiplied by the values under it.
const PATH_BYTES_MAX: usize = 1024;

#[derive(Clone)]
pub(super) struct Node {
    pub place: Place,
    pub content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    Scalar(Value),
    /// What a variable or a secret reference stood for. Only `written` may be shown.
    Resolved {
        written: Value,
        value: Value,
    },
    List(Vec<Node>),
    Map(IndexMap<String, Node>),
    /// A reference that leads nowhere, which is an error only if something needs the value.
    Unresolved(Fault),
    /// A mistake that has been reported. It is left out, so that the rest can be checked.
    Refused,
}

impl Node {
    pub fn from_value(value: Value) -> Self {
        let content = match value {
            Value::Array(items) => Content::List(items.into_iter().map(Self::from_value).collect()),
            Value::Object(entries) => Content::Map(
                entries.into_iter().map(|(name, entry)| (name, Self::from_value(entry))).collect(),
            ),
            scalar => Content::Scalar(scalar),
        };
        Self { place: Place::default(), content }
    }

    pub fn empty_map(place: Place) -> Self {
        Self { place, content: Content::Map(IndexMap::new()) }
    }

    /// Gives each node the path that leads to it now, by which messages will name it.
    pub fn name_keys(&mut self, mut key: String) {
        if key.len() > PATH_BYTES_MAX {
            key = format!("{}…", &key[..key.floor_char_boundary(PATH_BYTES_MAX)]);
        }
        match &mut self.content {
            Content::List(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    item.name_keys(format!("{key}[{index}]"));
                }
            }
            Content::Map(entries) => {
                let dot = if key.is_empty() { "" } else { "." };
                for (name, entry) in entries {
                    entry.name_keys(format!("{key}{dot}{name}"));
                }
            }
            _ => {}
        }
        self.place.key = key;
    }

    pub fn is_gap(&self) -> bool {
        matches!(self.content, Content::Unresolved(_) | Content::Refused)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&String, &Self)> {
        let entries = if let Content::Map(entries) = &self.content { Some(entries) } else { None };
        entries.into_iter().flatten()
    }

    pub fn entries_mut(&mut self) -> Option<&mut IndexMap<String, Self>> {
        if let Content::Map(entries) = &mut self.content { Some(entries) } else { None }
    }

    pub fn items(&self) -> &[Self] {
        if let Content::List(items) = &self.content { items } else { &[] }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Self> {
        match &mut self.content {
            Content::List(items) => items.iter_mut().collect(),
            Content::Map(entries) => entries.values_mut().collect(),
            _ => Vec::new(),
        }
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.entries().map(|(_, entry)| entry).chain(self.items())
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        if let Content::Map(entries) = &self.content { entries.get(name) } else { None }
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Self> {
        self.entries_mut()?.get_mut(name)
    }

    pub fn at_mut(&mut self, dotted: &str) -> Option<&mut Self> {
        dotted.split('.').try_fold(self, |node, name| node.get_mut(name))
    }

    pub fn children_at(&mut self, dotted: &str) -> Vec<&mut Self> {
        self.at_mut(dotted).map(Self::children_mut).unwrap_or_default()
    }

    pub fn take(&mut self, name: &str) -> Option<Self> {
        self.entries_mut()?.shift_remove(name)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(value) | Content::Resolved { value, .. } => value.as_str(),
            _ => None,
        }
    }

    /// With references resolved and gaps left out.
    pub fn value(&self) -> Value {
        self.to_json(&|_, value| value)
    }

    pub fn written(&self) -> Value {
        self.to_json(&|written, _| written)
    }

    fn to_json(&self, choose: &impl for<'a> Fn(&'a Value, &'a Value) -> &'a Value) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::Resolved { written, value } => choose(written, value).clone(),
            Content::List(items) => {
                let present = items.iter().filter(|item| !item.is_gap());
                present.map(|item| item.to_json(choose)).collect()
            }
            Content::Map(entries) => {
                let present = entries.iter().filter(|(_, entry)| !entry.is_gap());
                present.map(|(name, entry)| (name.clone(), entry.to_json(choose))).collect()
            }
            Content::Unresolved(_) | Content::Refused => Value::Null,
        }
    }

    /// The references at or below this node that lead nowhere.
    pub fn unresolved(&self) -> Vec<Problem> {
        match &self.content {
            Content::Unresolved(fault) => vec![fault.clone().at(&self.place)],
            _ => self.children().flat_map(Self::unresolved).collect(),
        }
    }
}
