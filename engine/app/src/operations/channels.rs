//! `clawtrail channels`, and the methods `channels.*`.

use clawtrail_core::Operation;
use clawtrail_projections::Health;
use clawtrail_schemas::rpc::{ChannelView, Listing};
use clawtrail_schemas::{Account, AccountId, ChannelId};
use serde::{Deserialize, Serialize};

use super::{Noun, Outcome, Plan, Report, text_of};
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
    channel: ChannelId,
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
            Self::Start(it) => Plan::Do(Operation::StartChannel(it.channel, it.account_id)),
            Self::Stop(it) => Plan::Do(Operation::StopChannel(it.channel, it.account_id)),
        }
    }
}

async fn list(log: Log) -> Outcome<Report> {
    let mut items = Vec::new();
    for (account, health) in Vec::from_iter(log.rebuild().await?.state.channels.iter()) {
        let detail = text_of(&log, health.failure.map(|(seq, _)| seq)).await?;
        items.push(ChannelView { detail, ..view(account, health) });
    }
    Ok(Report::Channels(Listing { items, more: false }))
}

/// Without the details, which are content.
pub(crate) fn view(account: Account, health: &Health) -> ChannelView {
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
