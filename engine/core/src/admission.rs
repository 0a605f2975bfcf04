//! Who may talk to an agent. Nobody is admitted unless the config, or an operator, says so.

use clawtrail_schemas::config::{ChannelConfig, DmPolicy, Group, GroupPolicy};
use clawtrail_schemas::events::{DropReason, MessageReceived};
use clawtrail_schemas::{ChannelId, ExternalId, PeerKind};

use crate::Rules;

pub(crate) fn decide(
    rules: &Rules,
    message: &MessageReceived,
    sender: Option<&ExternalId>,
    is_paired: bool,
) -> Result<(), DropReason> {
    let account = rules.account(&message.channel, &message.account_id);
    let require = |list: Option<&Vec<ExternalId>>, reason| {
        let is_listed = list.is_some_and(|list| is_listed(rules, list, &message.channel, sender));
        if is_listed { Ok(()) } else { Err(reason) }
    };
    if message.peer.kind == PeerKind::Direct {
        return match account.dm_policy.unwrap_or_default() {
            DmPolicy::Disabled => Err(DropReason::DmDisabled),
            DmPolicy::Pairing if is_paired => Ok(()),
            DmPolicy::Pairing => require(account.allow_from.as_ref(), DropReason::PairingRequired),
            DmPolicy::Allowlist | DmPolicy::Open => {
                require(account.allow_from.as_ref(), DropReason::SenderNotAllowed)
            }
        };
    }

    let layers = layers(account, message);
    let policy = layers
        .iter()
        .find_map(|layer| layer.group_policy)
        .or(account.group_policy)
        .unwrap_or_default();
    let is_turned_off = layers.iter().find_map(|layer| layer.enabled) == Some(false);
    let senders = layers.iter().find_map(|layer| layer.allow_from.as_ref());
    match policy {
        GroupPolicy::Disabled => Err(DropReason::GroupsDisabled),
        _ if is_turned_off => Err(DropReason::GroupsDisabled),
        GroupPolicy::Open if account.groups.is_none() => Ok(()),
        _ if layers.is_empty() => Err(DropReason::GroupNotAllowed),
        GroupPolicy::Open if senders.is_none() => Ok(()),
        _ => require(
            senders.or(account.group_allow_from.as_ref()).or(account.allow_from.as_ref()),
            DropReason::SenderNotAllowed,
        ),
    }
}

pub(crate) fn requires_mention(rules: &Rules, message: &MessageReceived) -> bool {
    let account = rules.account(&message.channel, &message.account_id);
    message.peer.kind != PeerKind::Direct
        && layers(account, message).iter().find_map(|layer| layer.require_mention).unwrap_or(true)
}

pub(crate) fn may_command(rules: &Rules, channel: &ChannelId, sender: Option<&ExternalId>) -> bool {
    rules.config.commands.allow_from.as_ref().is_none_or(|lists| {
        lists
            .get(channel.as_str())
            .or(lists.get("*"))
            .is_some_and(|list| is_listed(rules, list, channel, sender))
    })
}

/// Where `allowFrom` names one person, nobody else's message may take their session's replies away.
pub(crate) fn is_guest(
    rules: &Rules,
    message: &MessageReceived,
    sender: Option<&ExternalId>,
) -> bool {
    match rules.account(&message.channel, &message.account_id).allow_from.as_deref() {
        Some(only @ [_]) => {
            message.peer.kind == PeerKind::Direct
                && !is_listed(rules, only, &message.channel, sender)
        }
        _ => false,
    }
}

pub(crate) fn group<'a>(account: &'a ChannelConfig, id: &ExternalId) -> Option<&'a Group> {
    let groups = account.groups.as_ref()?;
    groups.get(id).or_else(|| groups.get(&ExternalId::ANY))
}

/// The settings of a message's topic and group, the most specific first. Empty if it is not listed.
fn layers<'a>(account: &'a ChannelConfig, message: &MessageReceived) -> Vec<&'a Group> {
    let topic = message.context.topic();
    let Some(group) = group(account, topic.map_or(&message.peer.id, |topic| &topic.group)) else {
        return Vec::new();
    };
    let topics = topic
        .into_iter()
        .flat_map(|topic| [group.topics.get(&topic.id), group.topics.get(&ExternalId::ANY)]);
    let any_group = account.groups.as_ref().and_then(|groups| groups.get(&ExternalId::ANY));
    topics.chain([Some(group), any_group]).flatten().collect()
}

fn is_listed(
    rules: &Rules,
    list: &[ExternalId],
    channel: &ChannelId,
    sender: Option<&ExternalId>,
) -> bool {
    let is_sender =
        |entry: &ExternalId| sender.is_some_and(|sender| rules.names(entry, channel, sender));
    list.iter().any(|entry| match entry.as_str().strip_prefix("accessGroup:") {
        Some(name) => {
            let members =
                rules.config.access_groups.get(name).and_then(|group| group.members.get(channel));
            members.into_iter().flatten().any(is_sender)
        }
        None => *entry == ExternalId::ANY || is_sender(entry),
    })
}
