//! What OpenClaw takes on a chat platform and we do not: names in place of ids, and some restrictions.

use clawtrail_core::without_channel;
use clawtrail_schemas::config::{ChannelConfig, Config};
use clawtrail_schemas::{ChannelId, ExternalId};

use super::channels::{enabled_channels, sections};
use super::groups;
use crate::config::{Fault, Key, Report};

/// How a platform's ids look, and where to find one.
#[derive(Clone, Copy)]
struct IdForm {
    fits: fn(&str) -> bool,
    cure: &'static str,
}

struct Platform {
    channel: &'static str,
    person: IdForm,
    chat: IdForm,
}

const DISCORD_ID: IdForm =
    IdForm { fits: is_number, cure: "use its number: turn on Developer Mode, and choose Copy ID" };

const PLATFORMS: [Platform; 3] = [
    Platform {
        channel: "telegram",
        person: IdForm {
            fits: is_number,
            cure: "use their number, which `clawtrail pairing list` shows once they have written",
        },
        chat: IdForm { fits: is_number, cure: "use the chat's number, such as -1001234567890" },
    },
    Platform {
        channel: "slack",
        person: IdForm {
            fits: is_slack_member,
            cure: "use the member ID from their profile, such as U012AB3CD",
        },
        chat: IdForm {
            fits: is_slack_chat,
            cure: "use the ID from the channel's details, such as C012AB3CD",
        },
    },
    Platform { channel: "discord", person: DISCORD_ID, chat: DISCORD_ID },
];

/// Each key, with what happens instead and the cure.
const NOT_APPLIED: [(&str, &str, &str); 3] = [
    (
        "direct",
        "all direct chats are admitted alike, and have the same tools",
        "use dmPolicy and allowFrom, and bind a chat to an agent with fewer tools",
    ),
    (
        "execApprovals",
        "every owner can answer a request for approval, and nobody else",
        "use commands.ownerAllowFrom and approvals.exec",
    ),
    ("mediaMaxMb", "files are taken up to the gateway's own limits", "remove it"),
];

pub(super) fn check(config: &Config, report: &mut Report) {
    for (id, channel) in enabled_channels(config) {
        let platform = PLATFORMS.iter().find(|it| it.channel == id.as_str());
        if platform.is_some() || id.as_str() == "whatsapp" {
            sections(id, channel).iter().for_each(|(key, it)| check_settings(it, key, report));
        }
        let Some(platform) = platform else { continue };
        let mut checker = Checker { id, platform, report };
        sections(id, channel).iter().for_each(|(key, section)| checker.section(section, key));
        for (name, group) in &config.access_groups {
            let key = Key::new("accessGroups").join(name).join("members").join(id);
            checker.people(group.members.get(id).map_or(&[], Vec::as_slice), &key);
        }
    }
}

fn check_settings(section: &ChannelConfig, key: &Key, report: &mut Report) {
    for (name, instead, cure) in NOT_APPLIED {
        if section.settings.contains_key(name) {
            report.add(
                &key.join(name),
                Fault::warning(format!("it is not applied: {instead}"), cure),
            );
        }
    }
}

struct Checker<'a> {
    id: &'a ChannelId,
    platform: &'a Platform,
    report: &'a mut Report,
}

impl Checker<'_> {
    fn section(&mut self, section: &ChannelConfig, key: &Key) {
        let lists =
            [("allowFrom", &section.allow_from), ("groupAllowFrom", &section.group_allow_from)];
        for (name, senders) in lists {
            self.people(senders.as_deref().unwrap_or_default(), &key.join(name));
        }
        for (name, map) in section.group_maps() {
            map.keys().for_each(|id| self.chat(id, &key.join(name)));
        }
        for (key, group) in groups::all(section, key) {
            group.channels.keys().for_each(|id| self.chat(id, &key.join("channels")));
            self.people(group.roles.as_deref().unwrap_or_default(), &key.join("roles"));
            for (key, senders) in groups::sender_lists(group, &key) {
                self.people(senders, &key);
            }
        }
    }

    fn people(&mut self, entries: &[ExternalId], key: &Key) {
        let IdForm { fits, cure } = self.platform.person;
        for (index, entry) in entries.iter().map(ExternalId::as_str).enumerate() {
            let id = without_channel(entry, self.id).unwrap_or(entry).trim();
            if !(fits(id) || id == "*" || id.starts_with("accessGroup:")) {
                let message = format!("{entry:?} is no id, so it matches nobody");
                self.report.add(&key.join(index), Fault::warning(message, cure));
            }
        }
    }

    fn chat(&mut self, id: &ExternalId, map: &Key) {
        let IdForm { fits, cure } = self.platform.chat;
        if !fits(id.as_str()) && *id != ExternalId::ANY {
            let message = format!("{:?} is no id, so these settings hold nowhere", id.as_str());
            self.report.add(&map.join(id), Fault::warning(message, cure));
        }
    }
}

fn is_number(id: &str) -> bool {
    id.parse::<i128>().is_ok()
}

fn is_slack_chat(id: &str) -> bool {
    id.starts_with(['C', 'G', 'D']) && is_capitals_and_digits(id)
}

/// A list may have an id in lower case, which only its digits tell from a name.
fn is_slack_member(id: &str) -> bool {
    let has_digit = id.contains(|it: char| it.is_ascii_digit());
    let id = if has_digit { id.to_ascii_uppercase() } else { id.to_owned() };
    id.starts_with(['U', 'W', 'B']) && is_capitals_and_digits(&id)
}

fn is_capitals_and_digits(id: &str) -> bool {
    id.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit())
}
