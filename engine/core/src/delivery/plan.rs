//! Where a message goes, given what was asked for and where the session last heard from.

use clawtrail_schemas::events::{Overrides, PlanRequest};
use clawtrail_schemas::{AccountId, ChannelId, ExternalId};
use serde::Serialize;

use crate::Rules;

/// Besides every channel that has a plugin.
const DELIVERABLE: [&str; 26] = [
    "a2a",
    "buzz",
    "clickclack",
    "discord",
    "feishu",
    "googlechat",
    "imessage",
    "irc",
    "line",
    "matrix",
    "mattermost",
    "msteams",
    "nextcloud-talk",
    "nostr",
    "raft",
    "reef",
    "signal",
    "slack",
    "sms",
    "synology-chat",
    "telegram",
    "tlon",
    "twitch",
    "whatsapp",
    "zalo",
    "zalouser",
];

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub channel: ChannelId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<ExternalId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account_id: Option<AccountId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<ExternalId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Explicit,
    Implicit,
}

pub fn decide(rules: &Rules, request: &PlanRequest) -> Plan {
    let (asked, origin) = (&request.overrides, origin(rules, request).unwrap_or_default());
    let named = asked.channel.as_ref().filter(|channel| !channel.is_last());
    let channel = named.or(origin.channel.as_ref()).cloned().unwrap_or(ChannelId::WEBCHAT);
    let mode = match asked.to {
        Some(_) => Some(Mode::Explicit),
        None => is_deliverable(rules, &channel).then_some(Mode::Implicit),
    };
    let is_origins = origin.channel.as_ref() == Some(&channel);
    Plan {
        to: asked.to.clone().or(origin.to.filter(|_| is_origins)),
        account_id: asked
            .account_id
            .clone()
            .or(origin.account_id.filter(|_| is_origins && mode == Some(Mode::Implicit))),
        thread_id: asked
            .thread_id
            .clone()
            .or(origin.thread_id.filter(|_| is_origins || channel == ChannelId::WEBCHAT)),
        channel,
        mode,
    }
}

/// The turn's source, or else the last route. Their fields are not mixed, but for a missing thread.
pub(super) fn origin(rules: &Rules, request: &PlanRequest) -> Option<Overrides> {
    let usable = |route: &Option<Overrides>| {
        let route = route.clone().filter(|route| {
            route.channel.as_ref().is_some_and(|channel| is_deliverable(rules, channel))
        })?;
        Some(Overrides {
            thread_id: route.thread_id.clone().filter(|_| route.to.is_some()),
            ..route
        })
    };
    let last = usable(&request.last_route);
    let Some(source) = usable(&request.turn_source) else { return last };
    let is_same_chat = |last: &Overrides| {
        let accounts_conflict =
            source.account_id.as_ref().zip(last.account_id.as_ref()).is_some_and(|(a, b)| a != b);
        last.channel == source.channel
            && (source.to.is_none() || (source.to == last.to && !accounts_conflict))
    };
    let thread_id =
        source.thread_id.clone().or(last.filter(is_same_chat).and_then(|last| last.thread_id));
    Some(Overrides { thread_id, ..source })
}

fn is_deliverable(rules: &Rules, channel: &ChannelId) -> bool {
    DELIVERABLE.contains(&channel.as_str()) || rules.surroundings.channels.contains_key(channel)
}
