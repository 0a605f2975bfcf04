//! How each account's connection to its platform stands.

use std::collections::BTreeMap;

use clawtrail_schemas::events::{ChannelState, ConnectionFailure};
use clawtrail_schemas::{Account, AccountId, ChannelId, Event, ExternalId, Record, Seq, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Channels(BTreeMap<ChannelId, BTreeMap<AccountId, Health>>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Health {
    pub state: ChannelState,
    pub since: Timestamp,
    /// Its latest change, and its latest `channel.started`.
    pub last: Seq,
    pub started: Seq,
    /// The `channel.connecting` of the connection that is open or being opened.
    pub step: Option<Seq>,
    pub failures: u32,
    /// Its latest failure, until it connects again. The event's content has the details.
    pub failure: Option<(Seq, ConnectionFailure)>,
    pub next_try_at: Option<Timestamp>,
    pub identity: Option<ExternalId>,
    /// With the event that saved it.
    pub offset: Option<(Seq, String)>,
}

impl Health {
    /// Whether sends must wait. A connection that is merely down says nothing about them.
    pub fn holds_sends(&self) -> bool {
        let is_refused = matches!(self.failure, Some((_, ConnectionFailure::Credentials)));
        self.state == ChannelState::Stopped || is_refused
    }

    fn move_to(&mut self, state: ChannelState, record: &Record) {
        if self.state != state {
            (self.state, self.since) = (state, record.at);
        }
        self.last = record.seq;
    }
}

impl Channels {
    pub fn get(&self, channel: &ChannelId, account: &AccountId) -> Option<&Health> {
        self.0.get(channel)?.get(account)
    }

    pub fn of(&self, account: &Account) -> Option<&Health> {
        self.get(&account.channel, &account.account_id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Account, &Health)> {
        self.0.iter().flat_map(|(channel, accounts)| {
            let account =
                |id: &AccountId| Account { channel: channel.clone(), account_id: id.clone() };
            accounts.iter().map(move |(id, health)| (account(id), health))
        })
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        use ChannelState::*;
        match &record.event {
            Event::ChannelStarted(started) => self.start(&started.account, record),
            Event::ChannelConnecting(it) => self.update(&it.account, |health| {
                health.move_to(if it.probe { PermanentlyFailed } else { Connecting }, record);
                (health.step, health.next_try_at) = (Some(record.seq), None);
            }),
            Event::ChannelConnected(it) => self.update(&it.account, |health| {
                health.move_to(Connected, record);
                (health.identity, health.failure) = (Some(it.identity.clone()), None);
                health.failures = if it.revived { 0 } else { health.failures };
            }),
            Event::ChannelDisconnected(it) => self.update(&it.account, |health| {
                health.move_to(BackingOff, record);
                (health.step, health.next_try_at) = (None, Some(it.retry_at));
                (health.failures, health.failure) = (it.failures, Some((record.seq, it.reason)));
            }),
            Event::ChannelFailed(it) => self.update(&it.account, |health| {
                health.move_to(PermanentlyFailed, record);
                (health.step, health.next_try_at) = (None, it.probe_at);
                (health.failures, health.failure) = (it.failures, Some((record.seq, it.reason)));
            }),
            Event::ChannelStopped(it) if it.removed => self.remove(&it.account),
            Event::ChannelStopped(it) => self.update(&it.account, |health| {
                health.move_to(Stopped, record);
                (health.step, health.next_try_at) = (None, None);
            }),
            Event::OffsetSaved(it) => self.update(&it.account, |health| {
                health.offset = Some((record.seq, it.offset.clone()))
            }),
            // One that the present connection has saved is the new bot's own.
            Event::OffsetReset(it) => self.update(&it.account, |health| {
                health.offset.take_if(|(saved, _)| Some(*saved) < health.step);
            }),
            _ => {}
        }
    }

    fn start(&mut self, Account { channel, account_id }: &Account, record: &Record) {
        let accounts = self.0.entry(channel.clone()).or_default();
        let earlier = accounts.remove(account_id);
        let (identity, offset) = earlier.map(|it| (it.identity, it.offset)).unwrap_or_default();
        let health = Health {
            state: ChannelState::Connecting,
            since: record.at,
            last: record.seq,
            started: record.seq,
            step: None,
            failures: 0,
            failure: None,
            next_try_at: Some(record.at),
            identity,
            offset,
        };
        accounts.insert(account_id.clone(), health);
    }

    fn update(&mut self, account: &Account, change: impl FnOnce(&mut Health)) {
        let accounts = self.0.get_mut(&account.channel);
        if let Some(health) = accounts.and_then(|accounts| accounts.get_mut(&account.account_id)) {
            change(health);
        }
    }

    fn remove(&mut self, account: &Account) {
        if let Some(accounts) = self.0.get_mut(&account.channel) {
            accounts.remove(&account.account_id);
        }
        self.0.retain(|_, accounts| !accounts.is_empty());
    }
}
