//! Who may talk to an agent. Nobody is admitted unless the config says so.

use clawtrail_schemas::config::{ChannelConfig, DmPolicy, GroupPolicy};
use clawtrail_schemas::events::DropReason;
use clawtrail_schemas::{ExternalId, Inbound, PeerKind};

pub(crate) fn decide(channel: Option<&ChannelConfig>, inbound: &Inbound) -> Result<(), DropReason> {
    let channel = channel.ok_or(DropReason::SenderNotAllowed)?;
    let senders = match (
        inbound.peer.kind,
        channel.dm_policy.unwrap_or_default(),
        channel.group_policy.unwrap_or_default(),
    ) {
        (PeerKind::Direct, DmPolicy::Disabled, _) => return Err(DropReason::DmDisabled),
        (PeerKind::Direct, _, _) => channel.allow_from.as_ref(),
        (_, _, GroupPolicy::Disabled) => return Err(DropReason::GroupsDisabled),
        (_, _, GroupPolicy::Open) => return Ok(()),
        (_, _, GroupPolicy::Allowlist) => {
            if !is_listed(
                channel.groups.iter().flat_map(|groups| groups.keys()),
                Some(&inbound.peer.id),
            ) {
                return Err(DropReason::GroupNotAllowed);
            }
            channel.group_allow_from.as_ref().or(channel.allow_from.as_ref())
        }
    };
    if is_listed(senders.into_iter().flatten(), inbound.sender()) {
        Ok(())
    } else {
        Err(DropReason::SenderNotAllowed)
    }
}

fn is_listed<'a>(list: impl IntoIterator<Item = &'a ExternalId>, id: Option<&ExternalId>) -> bool {
    list.into_iter().any(|entry| entry.as_str() == "*" || Some(entry) == id)
}
