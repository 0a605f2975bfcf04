//! `clawtrail channels`, and the methods `channels.*`.

use clawtrail_core::Operation;
use clawtrail_projections::{self as projections, Health};
use clawtrail_schemas::events::ChannelState;
use clawtrail_schemas::rpc::{ChannelView, Listing};
use clawtrail_schemas::{Account, AccountId, ChannelId};
use serde::{Deserialize, Serialize};

use super::{Noun, OperationError, Outcome, Plan, Report, text_of};
use crate::history::History;
use crate::log::Log;

#[derive(clap::Subcommand, Serialize, Deserialize)]
pub(crate) enum Channels {
    /// List each account that keeps a connection, and how it stands
    #[command(alias = "status")]
    #[serde(rename = "channels.status", alias = "channels.list")]
    List {},
    /// Connect now, with a clean record: after a stop or a failure, or in place of waiting
    #[serde(rename = "channels.start")]
    Start(Named),
    /// Disconnect until started again, also across restarts. Replies wait meanwhile
    #[serde(rename = "channels.stop")]
    Stop(Named),
}

#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Named {
    /// A channel, or one account as `list` prints it
    #[arg(value_name = "CHANNEL[/ACCOUNT]")]
    channel: String,
    /// One of its accounts [default: all]
    #[arg(long = "account", value_name = "ID")]
    account_id: Option<AccountId>,
}

impl Noun for Channels {
    const METHODS: &[&str] =
        &["channels.status", "channels.list", "channels.start", "channels.stop"];

    fn plan(self) -> Plan {
        match self {
            Self::List {} => Plan::read(list),
            Self::Start(it) => {
                Plan::act(it.parse().map(|(id, only)| Operation::StartChannel(id, only)))
            }
            Self::Stop(it) => {
                Plan::act(it.parse().map(|(id, only)| Operation::StopChannel(id, only)))
            }
        }
    }
}

impl Named {
    fn parse(self) -> Outcome<(ChannelId, Option<AccountId>)> {
        let (channel, account) = match (self.channel.split_once('/'), self.account_id) {
            (None, account) => (self.channel.as_str(), account),
            (Some((channel, account)), None) => {
                (channel, Some(account.parse().map_err(OperationError::invalid)?))
            }
            (Some(_), Some(_)) => {
                return Err(OperationError::invalid("the account is named twice; name it once"));
            }
        };
        Ok((channel.parse().map_err(OperationError::invalid)?, account))
    }
}

async fn list(log: Log) -> Outcome<Report> {
    let mut items = explained(&log, &log.rebuild().await?.state.channels).await?;
    if !log.has_writer().await? {
        items = items.into_iter().map(without_gateway).collect();
    }
    Ok(Report::Channels(Listing { items, more: false }))
}

/// Without the details, which are content.
pub(crate) fn views(channels: &projections::Channels) -> impl Iterator<Item = ChannelView> {
    channels.iter().map(|(account, health)| view(account, health))
}

pub(super) async fn explained(
    log: &impl History,
    channels: &projections::Channels,
) -> Outcome<Vec<ChannelView>> {
    let mut items = Vec::new();
    for (account, health) in Vec::from_iter(channels.iter()) {
        let detail = text_of(log, health.failure.map(|(seq, _)| seq)).await?;
        items.push(ChannelView { detail, ..view(account, health) });
    }
    Ok(items)
}

/// The log has each account as the last gateway left it.
pub(crate) fn without_gateway(view: ChannelView) -> ChannelView {
    let state = match view.state {
        ChannelState::PermanentlyFailed | ChannelState::Stopped => view.state,
        _ => ChannelState::Offline,
    };
    ChannelView { state, next_try_at: None, ..view }
}

fn view(account: Account, health: &Health) -> ChannelView {
    ChannelView {
        account,
        state: health.state,
        since: health.since,
        seq: health.last,
        failures: health.failures,
        identity: health.identity.clone(),
        reason: health.failure.map(|(_, reason)| reason),
        detail: None,
        next_try_at: health.next_try_at,
    }
}
