//! The settings of groups, under any of their three keys, and those that stand where none is read.

use clawtrail_schemas::ExternalId;
use clawtrail_schemas::config::{ChannelConfig, Group};

use crate::config::{Fault, Key, Report};

/// Every group, guild, channel and topic.
pub(super) fn all<'a>(section: &'a ChannelConfig, key: &Key) -> Vec<(Key, &'a Group)> {
    let mut found = Vec::new();
    for (name, map) in section.group_maps() {
        map.iter().for_each(|(id, group)| gather(group, key.join(name).join(id), &mut found));
    }
    found
}

fn gather<'a>(group: &'a Group, key: Key, found: &mut Vec<(Key, &'a Group)>) {
    group.parts().for_each(|(name, id, part)| gather(part, key.join(name).join(id), found));
    found.push((key, group));
}

pub(super) fn sender_lists<'a>(group: &'a Group, key: &Key) -> Vec<(Key, &'a [ExternalId])> {
    let lists = [("allowFrom", &group.allow_from), ("users", &group.users)];
    lists.into_iter().filter_map(|(name, list)| Some((key.join(name), list.as_deref()?))).collect()
}

pub(super) fn check_layout(section: &ChannelConfig, key: &Key, report: &mut Report) {
    for (name, map) in section.group_maps() {
        for (id, group) in map {
            let (misplaced, is_empty, cure) = match name {
                "guilds" => ("topics", group.topics.is_empty(), "list threads in its `channels`"),
                _ => ("channels", group.channels.is_empty(), "only one of `guilds` has channels"),
            };
            if !is_empty {
                let fault = Fault::warning("it is not read, so the settings around it hold", cure);
                report.add(&key.join(name).join(id).join(misplaced), fault);
            }
        }
    }
    for (key, group) in all(section, key) {
        if group.allow_from.is_some() && group.users.is_some() {
            let fault = Fault::warning("it is not read, as `allowFrom` is set", "merge the two");
            report.add(&key.join("users"), fault);
        }
    }
}

/// For an account's settings in force, where the two may have come from different sections.
pub(super) fn check_rivals(account: &ChannelConfig, key: &Key, report: &mut Report) {
    if account.groups.is_some() && account.channels.is_some() {
        let fault = Fault::warning("it is not read, as `groups` is set", "merge the two");
        report.add(&key.join("channels"), fault);
    }
}
