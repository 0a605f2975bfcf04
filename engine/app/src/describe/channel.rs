//! An account's health, as sentences.

use clawtrail_schemas::Timestamp;
use clawtrail_schemas::events::{
    ChannelConnecting, ChannelDisconnected, ChannelFailed, ChannelStart, ChannelStarted,
    ConnectionFailure,
};

use super::duration;

pub(super) fn started(ChannelStarted { account, by }: &ChannelStarted) -> String {
    match by {
        ChannelStart::Config => format!("{account} starts, as its settings are new"),
        ChannelStart::Restart => format!("{account} had failed, and starts again with the gateway"),
        ChannelStart::Operator => format!("{account} is started"),
    }
}

pub(super) fn connecting(
    ChannelConnecting { account, attempt, probe }: &ChannelConnecting,
) -> String {
    match probe {
        true => format!("the monitor tries {account} again"),
        false => format!("{account} connects, attempt {attempt}"),
    }
}

pub(super) fn disconnected(lost: &ChannelDisconnected, at: Timestamp) -> String {
    let wait = duration(lost.retry_at.since(at));
    format!("{} is disconnected, as {}; it waits {wait}", lost.account, why(lost.reason))
}

pub(super) fn failed(failed: &ChannelFailed, at: Timestamp) -> String {
    let next = match failed.probe_at {
        Some(time) => format!("the monitor tries again in {}", duration(time.since(at))),
        None => "it waits for an operator".to_owned(),
    };
    format!("{} is PERMANENTLY_FAILED, as {}; {next}", failed.account, why(failed.reason))
}

fn why(reason: ConnectionFailure) -> &'static str {
    match reason {
        ConnectionFailure::Unavailable => "the platform is out of reach",
        ConnectionFailure::Stalled => "it had gone silent",
        ConnectionFailure::Conflict => "another program uses the account",
        ConnectionFailure::Credentials => "its credentials are refused",
        ConnectionFailure::Settings => "the platform refuses how it is set up",
    }
}
