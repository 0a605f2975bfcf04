//! One lifecycle for every account that keeps a connection: connect, back off, fail, revive.

use std::time::Duration;

use clawtrail_projections::Health;
use clawtrail_schemas::events::{
    ChannelConnected, ChannelConnecting, ChannelDisconnected, ChannelFailed, ChannelStart,
    ChannelStarted, ChannelState, ChannelStopped, ConnectionFailure, OffsetReset, OffsetSaved,
};
use clawtrail_schemas::step::ConnectionError;
use clawtrail_schemas::{Account, AccountId, ChannelId, Content, ExternalId, Seq};

use crate::agenda::Subject;
use crate::trail::{Draft, Trail, Why};
use crate::{Connection, Rules, Work, delivery};

const RETRIES_MAX: u32 = 10;
/// Of the first wait. So long is also a stable spell, and the monitor's period.
const LONGEST_WAIT_FACTOR: u32 = 60;
const STALL_MS: u32 = 60_000;
/// A platform's mistake must not take an account away for good.
const RETRY_AFTER_MAX: Duration = Duration::from_hours(24);
/// An offset is a fact, and an event must fit in a NATS message.
const OFFSET_BYTES_MAX: usize = 1024;

/// What a connection reports.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ChannelNews {
    Connected { identity: ExternalId },
    Offset(String),
    Lost(ConnectionError),
}

/// After a start or a reload, whose event is `cause`. `old` are the rules that a reload replaced.
pub(crate) fn follow_config(trail: &mut Trail, old: Option<&Rules>, cause: Seq) {
    let wanted = trail.engine.rules.surroundings.connections.clone();
    let known = trail.state().channels.iter().map(|(account, _)| account);
    for account in known.filter(|it| !wanted.contains_key(it)).collect::<Vec<_>>() {
        record(
            trail,
            &account,
            Draft::new(cause, ChannelStopped { account: account.clone(), removed: true }),
        );
    }
    for (account, settings) in wanted {
        let has_changed =
            |old: &Rules| old.surroundings.connections.get(&account) != Some(&settings);
        let by = match (trail.state().channels.of(&account).map(|health| health.state), old) {
            (Some(ChannelState::Stopped), _) => None,
            (Some(ChannelState::PermanentlyFailed), None) => Some(ChannelStart::Restart),
            (Some(_), old) => old.is_some_and(has_changed).then_some(ChannelStart::Config),
            (None, _) => Some(ChannelStart::Config),
        };
        match by {
            Some(by) => drop(begin(trail, &account, cause.into(), by)),
            None => trail.engine.agenda.wake(Subject::Channel(account)),
        }
    }
}

pub(crate) fn advance(trail: &mut Trail, account: &Account) {
    let (state, subject) = (trail.state(), Subject::Channel(account.clone()));
    let Some(health) = state.channels.of(account) else { return };
    match (health.step, health.next_try_at) {
        (Some(step), _) if state.is_orphan(step) => connect(trail, account, vec![state.started]),
        (None, Some(time)) if time > trail.now => trail.engine.agenda.wake_at(subject, time),
        (None, Some(_)) => connect(trail, account, Vec::new()),
        (Some(_), _) | (None, None) => {}
    }
}

fn connect(trail: &mut Trail, account: &Account, inputs: Vec<Seq>) {
    let Some(health) = trail.state().channels.of(account) else { return };
    let (account, offset) = (account.clone(), health.offset.clone().map(|(_, offset)| offset));
    let probe = health.state == ChannelState::PermanentlyFailed;
    let connecting =
        ChannelConnecting { account: account.clone(), attempt: health.failures + 1, probe };
    let step = trail.emit(Draft::new(health.last, connecting).inputs(inputs));
    let settings = trail.engine.rules.account(&account.channel, &account.account_id);
    let stall_ms = settings.polling_stall_threshold_ms.map_or(STALL_MS, u32::from);
    let stall_limit = Duration::from_millis(stall_ms.into());
    trail.start(Work::Connect(Connection { step, account, offset, stall_limit }));
}

pub(crate) fn hear(trail: &mut Trail, account: Account, step: Seq, news: ChannelNews) {
    let health = trail.state().channels.of(&account).filter(|health| health.step == Some(step));
    let Some(health) = health.cloned() else { return };
    match news {
        // A connection that replaces its socket says so again.
        ChannelNews::Connected { .. } if health.state == ChannelState::Connected => {}
        ChannelNews::Connected { identity } => {
            if let Some(previous) = health.identity.filter(|previous| *previous != identity) {
                let (account, identity) = (account.clone(), identity.clone());
                trail.emit(Draft::new(step, OffsetReset { account, previous, identity }));
            }
            let revived = health.state == ChannelState::PermanentlyFailed;
            let connected = ChannelConnected { account: account.clone(), identity, revived };
            trail.emit(Draft::new(step, connected));
            delivery::account_is_back(trail, &account);
        }
        ChannelNews::Offset(offset) => {
            if offset.len() <= OFFSET_BYTES_MAX
                && health.offset.is_none_or(|(_, last)| last != offset)
            {
                trail.emit(Draft::new(step, OffsetSaved { account, offset }));
            }
        }
        ChannelNews::Lost(error) => lose(trail, &account, &health, step, error),
    }
}

/// A send has found out first. One that began under earlier settings proves nothing.
pub(crate) fn refuse_credentials(trail: &mut Trail, account: &Account, send: Seq, failed: Seq) {
    let is_news = |health: &&Health| health.started < send && !health.holds_sends();
    let Some(health) = trail.state().channels.of(account).filter(is_news).cloned() else { return };
    let detail = format!("the platform refused the credentials for a send (event {failed})");
    lose(
        trail,
        account,
        &health,
        failed,
        ConnectionError::new(ConnectionFailure::Credentials, detail),
    );
}

fn lose(trail: &mut Trail, account: &Account, health: &Health, cause: Seq, error: ConnectionError) {
    let ConnectionError { reason, detail, retry_after } = error;
    let first = Duration::from_millis(trail.config().clawtrail.channel_retry_ms.get().into());
    let longest = first * LONGEST_WAIT_FACTOR;
    let was_stable =
        health.state == ChannelState::Connected && trail.now.since(health.since) >= longest;
    let failures = if was_stable { 1 } else { health.failures.saturating_add(1) };
    let after =
        |wait: Duration| trail.now + wait.max(retry_after.unwrap_or_default().min(RETRY_AFTER_MAX));

    let has_retries = failures <= RETRIES_MAX && health.state != ChannelState::PermanentlyFailed;
    let draft = if reason.may_pass() && has_retries {
        let retry_at = after(longest.min(first * 2_u32.pow(failures - 1)));
        Draft::new(
            cause,
            ChannelDisconnected { account: account.clone(), reason, failures, retry_at },
        )
    } else {
        let monitor =
            &trail.engine.rules.account(&account.channel, &account.account_id).health_monitor;
        let probe_at =
            (reason.may_pass() && monitor.enabled != Some(false)).then(|| after(longest));
        Draft::new(cause, ChannelFailed { account: account.clone(), reason, failures, probe_at })
    };
    record(trail, account, draft.content(Content::Note { text: detail }));
}

/// For an operator: one account, or all of a channel's. Returns the last event.
pub(crate) fn operate(
    trail: &mut Trail,
    why: &Why,
    (channel, only): (&ChannelId, Option<&AccountId>),
    to_run: bool,
) -> Result<Seq, String> {
    let is_named =
        |it: &Account| it.channel == *channel && only.is_none_or(|only| *only == it.account_id);
    let named: Vec<_> = trail.state().channels.iter().filter(|(it, _)| is_named(it)).collect();
    if named.is_empty() {
        return Err("no such account keeps a connection; see `clawtrail channels list`".to_owned());
    }
    let goal = if to_run { ChannelState::Connected } else { ChannelState::Stopped };
    let others = named.into_iter().filter(|(_, health)| health.state != goal);
    let mut last = None;
    for account in others.map(|(account, _)| account).collect::<Vec<_>>() {
        last = Some(if to_run {
            begin(trail, &account, why.clone(), ChannelStart::Operator)
        } else {
            let stopped = ChannelStopped { account: account.clone(), removed: false };
            record(trail, &account, Draft::new(why.clone(), stopped))
        });
    }
    last.ok_or_else(|| format!("it is {} already", if to_run { "connected" } else { "stopped" }))
}

fn begin(trail: &mut Trail, account: &Account, why: Why, by: ChannelStart) -> Seq {
    let seq =
        record(trail, account, Draft::new(why, ChannelStarted { account: account.clone(), by }));
    delivery::account_is_back(trail, account);
    seq
}

/// For an event that ends the account's present connection, if it has one.
fn record(trail: &mut Trail, account: &Account, draft: Draft) -> Seq {
    if let Some(step) = trail.state().channels.of(account).and_then(|health| health.step) {
        trail.start(Work::Cancel(step));
    }
    let subject = Subject::Channel(account.clone());
    trail.engine.agenda.clear_timer(&subject);
    trail.engine.agenda.wake(subject);
    trail.emit(draft)
}
