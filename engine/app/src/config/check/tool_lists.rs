//! The entries of `allow` and `deny`, wherever they stand. A slip in a deny list denies nothing.

use clawtrail_core::safety::policy::{GROUP_OF_GROUPS, GROUPS, canonical};
use clawtrail_schemas::config::{Config, Group, ToolLists};

use super::channels::{enabled_channels, sections};
use super::groups;
use super::tools::scopes;
use crate::config::{Fault, Key, Report, spelling};

/// `installed` names every tool that this gateway has.
pub(crate) fn check_tool_lists(
    config: &Config,
    installed: impl Iterator<Item = String>,
    report: &mut Report,
) {
    let installed: Vec<_> = installed.map(|name| canonical(&name)).collect();
    let mut checker = Checker { installed, report };
    for (key, tools) in scopes(config) {
        checker.allowed(&tools.allow, &key.join("allow"));
        checker.allowed(&tools.also_allow, &key.join("alsoAllow"));
        checker.denied(&tools.deny, &key.join("deny"));
        checker.lists(&tools.subagents.tools, &key.join("subagents").join("tools"));
        checker.lists(&tools.sandbox.tools, &key.join("sandbox").join("tools"));
        for (sender, lists) in &tools.tools_by_sender {
            checker.lists(lists, &key.join("toolsBySender").join(sender));
        }
        for (provider, lists) in &tools.by_provider {
            checker.lists(lists, &key.join("byProvider").join(provider));
        }
    }
    for (id, channel) in enabled_channels(config) {
        for (key, section) in sections(id, channel) {
            for (key, group) in groups::all(section, &key) {
                checker.group(group, &key);
            }
        }
    }
}

struct Checker<'a> {
    installed: Vec<String>,
    report: &'a mut Report,
}

impl Checker<'_> {
    fn group(&mut self, group: &Group, key: &Key) {
        if let Some(lists) = &group.tools {
            self.lists(lists, &key.join("tools"));
        }
        let by_sender = key.join("toolsBySender");
        if !group.tools_by_sender.is_empty() {
            let fault = Fault::warning(
                "each entry's lists hold for every sender, since they share one conversation",
                "move them to the group's `tools`",
            );
            self.report.add(&by_sender, fault);
        }
        for (sender, lists) in &group.tools_by_sender {
            self.lists(lists, &by_sender.join(sender));
        }
    }

    fn lists(&mut self, lists: &ToolLists, key: &Key) {
        self.allowed(&lists.allow, &key.join("allow"));
        self.denied(&lists.deny, &key.join("deny"));
    }

    fn allowed(&mut self, entries: &[String], key: &Key) {
        for (index, entry) in entries.iter().enumerate() {
            if let Some(fault) = unknown_group(&canonical(entry)) {
                self.report.add(&key.join(index), fault);
            }
        }
    }

    fn denied(&mut self, entries: &[String], key: &Key) {
        for (index, entry) in entries.iter().enumerate() {
            let entry = canonical(entry);
            if let Some(fault) = unknown_group(&entry).or_else(|| self.slip(&entry)) {
                self.report.add(&key.join(index), fault);
            }
        }
    }

    /// A name that is close to none of ours is taken for a tool that we lack.
    fn slip(&self, entry: &str) -> Option<Fault> {
        let is_ours = |name: &str| self.installed.iter().any(|installed| installed == name);
        let is_known = GROUPS.iter().any(|(_, members)| members.split(' ').any(|it| it == entry));
        if is_known || is_ours(entry) || entry.contains('*') || entry.starts_with("group:") {
            return None;
        }
        let with_ours = GROUPS.iter().filter(|(_, members)| members.split(' ').any(is_ours));
        let groups: Vec<_> = with_ours.map(|(group, _)| format!("group:{group}")).collect();
        let as_group = groups.iter().find(|group| group.strip_prefix("group:") == Some(entry));
        let names = self.installed.iter().chain(&groups).map(String::as_str);
        let meant = as_group.map(String::as_str).or_else(|| spelling::meant(entry, names))?;
        let message = format!("there is no tool {entry:?}, so this denies nothing");
        Some(Fault::error(message, format!("did you mean {meant:?}?")))
    }
}

fn unknown_group(entry: &str) -> Option<Fault> {
    let name = entry.strip_prefix("group:")?;
    let groups = || GROUPS.iter().map(|(group, _)| *group).chain([GROUP_OF_GROUPS]);
    if groups().any(|group| group == name) {
        return None;
    }
    let message = format!("there is no group of tools {name:?}");
    Some(Fault::error(message, spelling::choose_from(name, groups())))
}
