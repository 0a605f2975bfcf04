//! An account has one connection at most, keeps to its ladder, and sends nothing that it should not.

use std::collections::HashMap;
use std::time::Duration;

use clawtrail_core::Work;
use clawtrail_schemas::config::Config;
use clawtrail_schemas::events::{ConnectionFailure, DeliveryFailed, Dispatch, SendFailure};
use clawtrail_schemas::{Account, Event, Record, Seq, Timestamp};

use crate::config::connected_account;

#[derive(Default)]
pub struct Channels {
    open: Option<Seq>,
    next_try: Option<Timestamp>,
    holds_sends: bool,
    accounts: HashMap<Seq, Account>,
    rate_limited_until: HashMap<Seq, Timestamp>,
}

impl Channels {
    pub fn committed(&mut self, record: &Record, config: &Config) {
        let seq = record.seq;
        match &record.event {
            Event::GatewayStarted(_) => self.open = None,
            Event::ChannelStarted(_) => {
                (self.next_try, self.holds_sends) = (Some(record.at), false)
            }
            Event::ChannelConnecting(_) => {
                assert!(self.next_try.take() <= Some(record.at), "{seq} does not wait");
                assert!(
                    !self.holds_sends,
                    "{seq} connects an account that only a person may start"
                );
            }
            Event::ChannelDisconnected(lost) => {
                let first = Duration::from_millis(config.clawtrail.channel_retry_ms.get().into());
                let factor = [1, 2, 4, 8, 16, 32, 60, 60, 60, 60][lost.failures as usize - 1];
                assert_eq!(
                    lost.retry_at.since(record.at),
                    first * factor,
                    "{seq} is off the ladder"
                );
                self.next_try = Some(lost.retry_at);
            }
            Event::ChannelFailed(failed) => {
                assert!(
                    failed.failures > 10 || !failed.reason.may_pass(),
                    "{seq} gives up too soon"
                );
                self.next_try = failed.probe_at;
                self.holds_sends = failed.reason == ConnectionFailure::Credentials;
            }
            Event::ChannelStopped(it) => (self.next_try, self.holds_sends) = (None, !it.removed),
            Event::DeliveryPlanned(planned) => {
                self.accounts.insert(seq, planned.address.account());
                if planned.dispatch == Dispatch::Now {
                    self.check_send(seq, record);
                }
            }
            Event::DeliveryStarted(started) => self.check_send(started.delivery, record),
            Event::DeliveryFailed(DeliveryFailed {
                delivery,
                reason: SendFailure::RateLimited,
                retry_at: Some(time),
                ..
            }) => drop(self.rate_limited_until.insert(*delivery, *time)),
            Event::DeliveryRetried(it) => drop(self.rate_limited_until.remove(&it.delivery)),
            _ => {}
        }
    }

    pub fn started(&mut self, work: &Work) {
        match work {
            Work::Connect(connection) => {
                let earlier = self.open.replace(connection.step);
                assert_eq!(earlier, None, "connection {} overlaps another", connection.step);
            }
            Work::Cancel(step) => drop(self.open.take_if(|open| open == step)),
            _ => {}
        }
    }

    pub fn round_is_over(&self, now: Timestamp) {
        assert!(self.next_try.is_none_or(|time| time > now), "an account is overdue");
    }

    fn check_send(&self, delivery: Seq, record: &Record) {
        let (seq, is_ours) = (record.seq, self.accounts[&delivery] == connected_account());
        assert!(!(is_ours && self.holds_sends), "{seq} sends on an account that cannot");
        let limit = self.rate_limited_until.get(&delivery);
        assert!(limit.is_none_or(|time| *time <= record.at), "{seq} defies a rate limit");
    }
}
