//! Who is the same person on several channels, and whether that person is the only owner.

use clawtrail_schemas::ChannelId;
use clawtrail_schemas::config::Config;
use foldhash::{HashMap, HashSet};

use super::Request;
use super::key::push_folded;
use crate::Rules;

#[derive(Debug, Default, Clone)]
pub(super) struct Links {
    /// By folded entry, earliest first.
    entries: HashMap<String, Vec<Link>>,
    names: HashSet<String>,
}

#[derive(Debug, Clone)]
pub(super) struct Link {
    pub index: usize,
    pub name: String,
    written: String,
}

impl Links {
    pub fn new(config: &Config) -> Self {
        let mut links = Self::default();
        for (index, (name, entries)) in config.session.identity_links.iter().enumerate() {
            let name = name.trim().to_lowercase().replace(char::is_control, "");
            for written in
                entries.iter().map(|entry| entry.as_str().trim()).filter(|_| !name.is_empty())
            {
                let link = Link {
                    index,
                    name: name.chars().take(64).collect(),
                    written: written.to_owned(),
                };
                links.entries.entry(written.to_lowercase()).or_default().push(link);
            }
            links.names.insert(name);
        }
        links
    }

    pub fn find(&self, channel: &ChannelId, id: &str, exact: bool) -> Option<&Link> {
        if self.entries.is_empty() {
            return None;
        }
        let mut qualified = String::with_capacity(channel.as_str().len() + 1 + id.len());
        qualified.extend([channel.as_str(), ":"]);
        push_folded(&mut qualified, id);
        // Where anyone can choose their id, only an entry that names the channel counts.
        let bare = Some(&qualified[channel.as_str().len() + 1..]).filter(|_| !exact);
        let found = [Some(qualified.as_str()), bare]
            .into_iter()
            .flatten()
            .filter_map(|entry| self.entries.get(entry));
        let is_this_id = |link: &&Link| {
            !exact || link.written.split_once(':').is_some_and(|(_, written)| written == id)
        };
        found.flatten().filter(is_this_id).min_by_key(|link| link.index)
    }

    pub fn is_name(&self, id: &str) -> bool {
        self.names.contains(id)
    }

    fn index_of_entry(&self, entry: &str) -> Option<usize> {
        let (channel, id) = entry.split_once(':')?;
        self.find(&channel.parse().ok()?, id, false).map(|link| link.index)
    }

    pub fn owners(&self, config: &Config) -> Owners {
        let mut entries =
            config.commands.owner_allow_from.iter().map(|entry| entry.as_str().trim());
        let Some(first) = entries.next() else { return Owners::NotOne };
        let link = self.index_of_entry(first);
        let is_same_person =
            |entry: &str| entry == first || (link.is_some() && self.index_of_entry(entry) == link);
        if entries.all(is_same_person) { Owners::One { link } } else { Owners::NotOne }
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Owners {
    One { link: Option<usize> },
    NotOne,
}

pub(super) fn is_sole_owner(rules: &Rules, Request { channel, peer, .. }: Request) -> bool {
    let Owners::One { link } = rules.routes.owners else { return false };
    let peers_link =
        || rules.routes.links.find(channel, peer.id.as_str(), rules.has_exact_ids(channel));
    rules.is_owner(channel, &peer.id)
        || link.is_some_and(|link| peers_link().is_some_and(|found| found.index == link))
}
