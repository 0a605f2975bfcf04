//! `clawtrail pairing`, and the methods `channels.pairing.*`.

use clawtrail_core::Operation;
use clawtrail_schemas::events::{PairedSender, PairingOutcome};
use clawtrail_schemas::rpc::{Listing, PairingStatus, PairingView};
use clawtrail_schemas::{AccountId, ChannelId, ExternalId, Timestamp};
use serde::{Deserialize, Serialize};

use super::limit::Limit;
use super::{Noun, Outcome, Plan, Report};
use crate::clock;
use crate::log::Log;

#[derive(clap::Subcommand, Serialize, Deserialize)]
#[serde(rename_all_fields = "camelCase")]
pub(crate) enum Pairing {
    /// List the strangers who wait, and then the senders who are approved
    #[serde(rename = "channels.pairing.list")]
    List {
        /// At most this many
        #[arg(long, default_value_t)]
        #[serde(default)]
        limit: Limit,
    },
    /// Admit the direct messages of the sender who was given this code
    #[serde(rename = "channels.pairing.approve")]
    Approve {
        /// As `pairing list` prints it
        code: String,
    },
    /// Drop a request. It is no ban: the sender's next message asks again
    #[serde(rename = "channels.pairing.dismiss")]
    Dismiss {
        /// As `pairing list` prints it
        code: String,
    },
    /// Take an approval back
    #[serde(rename = "channels.pairing.revoke")]
    Revoke {
        /// The channel that they write on
        channel: ChannelId,
        /// Their id there
        sender_id: ExternalId,
        /// The account that they were approved for [default: default]
        #[arg(long = "account", value_name = "ID")]
        account_id: Option<AccountId>,
    },
}

impl Noun for Pairing {
    const METHODS: &[&str] = &[
        "channels.pairing.list",
        "channels.pairing.approve",
        "channels.pairing.dismiss",
        "channels.pairing.revoke",
    ];

    fn plan(self) -> Plan {
        let resolve = |code, outcome| Plan::Do(Operation::ResolvePairing { code, outcome });
        match self {
            Self::List { limit } => Plan::read(move |log| list(log, limit)),
            Self::Approve { code } => resolve(code, PairingOutcome::Approved),
            Self::Dismiss { code } => resolve(code, PairingOutcome::Dismissed),
            Self::Revoke { channel, sender_id, account_id } => {
                let account_id = account_id.unwrap_or(AccountId::DEFAULT);
                let sender = PairedSender { channel, account_id, sender_id };
                Plan::Do(Operation::RevokePairing(sender))
            }
        }
    }
}

async fn list(log: Log, limit: Limit) -> Outcome<Report> {
    let pairing = log.rebuild().await?.state.pairing;
    Ok(Report::Pairing(listing(&pairing, clock::now(), limit)))
}

pub(super) fn listing(
    pairing: &clawtrail_projections::Pairing,
    now: Timestamp,
    limit: Limit,
) -> Listing<PairingView> {
    let pending = pairing.pending(now).cloned().map(|request| PairingView {
        sender: request.sender,
        status: PairingStatus::Pending { code: request.code, expires_at: request.expires_at },
    });
    let approved = pairing.approved.iter().cloned();
    let approved = approved.map(|sender| PairingView { sender, status: PairingStatus::Approved });
    Listing::first(limit.get(), pending.chain(approved))
}
