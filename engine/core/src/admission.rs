//! Who may talk to an agent. Nobody is admitted unless the config, or an operator, says so.

use std::collections::BTreeMap;

use clawtrail_schemas::config::{ChannelConfig, DmPolicy, Group, GroupPolicy, ToolLists};
use clawtrail_schemas::events::{DropReason, MessageReceived};
use clawtrail_schemas::{Address, ChannelId, ExternalId, GroupPlace, Origin, PeerKind};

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
    let senders =
        layers.iter().find_map(|layer| layer.allow_from.as_ref().or(layer.users.as_ref()));
    let roles = layers.iter().find_map(|layer| layer.roles.as_ref());
    let has_role = |role: &ExternalId| {
        message.context.member_role_ids.iter().any(|held| held.as_str() == role.as_str())
    };
    let of_account = account.group_allow_from.as_ref().or(account.allow_from.as_ref());
    // A Slack workspace or a Discord guild has let its members in already.
    let is_for_members = account.groups.is_none() && of_account.is_none();
    match policy {
        GroupPolicy::Disabled => Err(DropReason::GroupsDisabled),
        _ if is_turned_off => Err(DropReason::GroupsDisabled),
        GroupPolicy::Open if account.group_maps().next().is_none() => Ok(()),
        _ if layers.is_empty() => Err(DropReason::GroupNotAllowed),
        _ if let Some(roles) = roles => match roles.iter().any(has_role) {
            true => Ok(()),
            false => require(senders, DropReason::SenderNotAllowed),
        },
        _ if senders.is_none() && (policy == GroupPolicy::Open || is_for_members) => Ok(()),
        _ => require(senders.or(of_account), DropReason::SenderNotAllowed),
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
    address: &Address,
    chat: PeerKind,
    person: Option<&ExternalId>,
) -> bool {
    match rules.account(&address.channel, &address.account_id).allow_from.as_deref() {
        Some(only @ [_]) => {
            chat == PeerKind::Direct && !is_listed(rules, only, &address.channel, person)
        }
        _ => false,
    }
}

pub(crate) fn group<'a>(account: &'a ChannelConfig, id: &ExternalId) -> Option<&'a Group> {
    let groups = account.groups.as_ref()?;
    groups.get(id).or_else(|| groups.get(&ExternalId::ANY))
}

/// Those of the most specific of a group's settings that has any.
pub(crate) fn tool_lists(rules: &Rules, origin: &Origin) -> Vec<ToolLists> {
    if origin.chat == PeerKind::Direct {
        return Vec::new();
    }
    let Address { channel, account_id, to, .. } = &origin.reply_to;
    let layers = layers_of(rules.account(channel, account_id), to, &origin.within);
    layers.into_iter().map(Group::tool_lists).find(|lists| !lists.is_empty()).unwrap_or_default()
}

fn layers<'a>(account: &'a ChannelConfig, message: &MessageReceived) -> Vec<&'a Group> {
    layers_of(account, &message.reply_to().to, &message.within())
}

/// The settings of a topic, its group, the parent chat and the guild, the most specific first. Empty if it is not listed.
fn layers_of<'a>(
    account: &'a ChannelConfig,
    chat: &ExternalId,
    within: &GroupPlace,
) -> Vec<&'a Group> {
    let any = &ExternalId::ANY;
    let chats_in = |groups: &'a BTreeMap<ExternalId, Group>| -> Vec<_> {
        let chats = [Some(chat), within.parent.as_ref(), Some(any)].into_iter().flatten();
        chats.filter_map(|id| groups.get(id)).collect()
    };
    if let (Some(guilds), Some(id)) = (&account.guilds, &within.guild) {
        let Some(guild) = guilds.get(id).or(guilds.get(any)) else { return Vec::new() };
        let chats = chats_in(&guild.channels);
        let is_listed = !chats.is_empty() || guild.channels.is_empty();
        return chats.into_iter().chain(is_listed.then_some(guild)).collect();
    }
    let chats =
        account.groups.as_ref().or(account.channels.as_ref()).map(chats_in).unwrap_or_default();
    let topics =
        within.topic.iter().zip(chats.first()).flat_map(|(topic, group)| {
            [topic, any].into_iter().filter_map(|id| group.topics.get(id))
        });
    topics.chain(chats.iter().copied()).collect()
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
