//! Replies that have not been sent: in order for each address, or dead and waiting for an operator.

use std::collections::{BTreeMap, VecDeque};

use clawtrail_schemas::events::{DeliveryPlanned, Dispatch, SendFailure, Split, Undelivered};
use clawtrail_schemas::{
    Account, Address, ApprovalId, Event, EventId, PeerKind, Record, Seq, SessionKey, Timestamp,
};
use foldhash::HashMap;
use serde::{Deserialize, Serialize, Serializer};

#[derive(Debug, Default, Clone, PartialEq, Deserialize)]
#[serde(from = "BTreeMap<Seq, Delivery>")]
pub struct Deliveries {
    pending: BTreeMap<Seq, Delivery>,
    /// These two are indexes over `pending`, and so not saved.
    queues: HashMap<Address, VecDeque<Seq>>,
    unsent: HashMap<Account, usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub key: EventId,
    pub session: Option<SessionKey>,
    pub address: Address,
    pub chat: PeerKind,
    pub text: Seq,
    pub split: Option<Split>,
    pub parts_sent: u32,
    /// When it was planned, revived, or found dead.
    pub since: Timestamp,
    pub step: DeliveryStep,
    /// Its latest event: the start of the send in flight, or else the cause of the next.
    pub last: Seq,
    pub attempts: u32,
    pub failures: u32,
    /// How many attempts at this part may have arrived.
    pub doubts: u32,
    /// Its wait is the platform's, and may not be cut short.
    pub is_rate_limited: bool,
    pub approval: Option<ApprovalId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum DeliveryStep {
    Waiting {
        not_before: Timestamp,
    },
    Sending,
    /// With no failure, it expired.
    Dead {
        failure: Option<SendFailure>,
    },
}

impl Delivery {
    fn new(record: &Record, planned: &DeliveryPlanned, step: DeliveryStep) -> Self {
        Self {
            key: record.id,
            session: record.session.clone(),
            address: planned.address.clone(),
            chat: planned.chat,
            text: planned.text,
            split: planned.split,
            parts_sent: 0,
            since: record.at,
            step,
            last: record.seq,
            attempts: 0,
            failures: 0,
            doubts: 0,
            is_rate_limited: false,
            approval: planned.approval.clone(),
        }
    }
}

impl Deliveries {
    pub fn get(&self, id: Seq) -> Option<&Delivery> {
        self.pending.get(&id)
    }

    /// The only delivery to this address that may be sent now.
    pub fn first_for(&self, address: &Address) -> Option<Seq> {
        self.queues.get(address)?.front().copied()
    }

    /// Oldest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Seq, &Delivery)> {
        self.pending.iter()
    }

    /// Not counting the dead.
    pub fn count_unsent(&self, account: &Account) -> usize {
        self.unsent.get(account).copied().unwrap_or_default()
    }

    pub fn count_dead(&self) -> u64 {
        let is_dead = |delivery: &&Delivery| matches!(delivery.step, DeliveryStep::Dead { .. });
        self.pending.values().filter(is_dead).count() as u64
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::DeliveryPlanned(planned) => self.plan(record, planned),
            Event::DeliveryStarted(started) => self.update(started.delivery, record, |delivery| {
                delivery.attempts = started.attempt;
                delivery.step = DeliveryStep::Sending;
            }),
            Event::DeliveryInterrupted(cut) => self.update(cut.delivery, record, |delivery| {
                delivery.doubts += 1;
                // A restore casts doubt on one that waits too, and that wait still holds.
                if delivery.step == DeliveryStep::Sending {
                    delivery.step = DeliveryStep::Waiting { not_before: record.at };
                }
            }),
            Event::DeliveryFailed(failed) => match failed.retry_at {
                Some(not_before) => self.update(failed.delivery, record, |delivery| {
                    delivery.failures += 1;
                    delivery.doubts += u32::from(failed.reason == SendFailure::Unknown);
                    delivery.is_rate_limited = failed.reason == SendFailure::RateLimited;
                    delivery.step = DeliveryStep::Waiting { not_before };
                }),
                None => self.move_to(
                    failed.delivery,
                    record,
                    DeliveryStep::Dead { failure: Some(failed.reason) },
                ),
            },
            Event::DeliverySent(sent) if sent.parts_left > 0 => {
                self.update(sent.delivery, record, |delivery| {
                    delivery.parts_sent += 1;
                    (delivery.attempts, delivery.failures, delivery.doubts) = (0, 0, 0);
                    delivery.step = DeliveryStep::Waiting { not_before: record.at };
                })
            }
            Event::DeliverySent(sent) => drop(self.remove(sent.delivery)),
            Event::DeliveryExpired(expired) => {
                self.move_to(expired.delivery, record, DeliveryStep::Dead { failure: None })
            }
            Event::DeliveryRetried(retried) => {
                self.move_to(
                    retried.delivery,
                    record,
                    DeliveryStep::Waiting { not_before: record.at },
                );
            }
            Event::DeliveryReported(reported) => reported
                .undelivered
                .iter()
                .for_each(|it| self.bring_back(reported.delivery, record, it)),
            Event::DeliveryDismissed(dismissed) => drop(self.remove(dismissed.delivery)),
            _ => {}
        }
    }

    fn plan(&mut self, record: &Record, planned: &DeliveryPlanned) {
        let (step, attempts) = match planned.dispatch {
            Dispatch::Now => (DeliveryStep::Sending, 1),
            Dispatch::Queued => (DeliveryStep::Waiting { not_before: record.at }, 0),
            Dispatch::Internal => return,
        };
        self.insert(record.seq, Delivery { attempts, ..Delivery::new(record, planned, step) });
    }

    fn bring_back(&mut self, id: Seq, record: &Record, undelivered: &Undelivered) {
        let Undelivered { key, planned, part } = undelivered;
        let parts_sent = self.remove(id).map_or(*part, |unsent| unsent.parts_sent.min(*part));
        let step = DeliveryStep::Dead { failure: Some(SendFailure::Rejected) };
        let dead = Delivery::new(record, planned, step);
        self.insert(id, Delivery { key: *key, parts_sent, attempts: 1, ..dead });
    }

    fn insert(&mut self, id: Seq, delivery: Delivery) {
        if !matches!(delivery.step, DeliveryStep::Dead { .. }) {
            let queue = self.queues.entry(delivery.address.clone()).or_default();
            queue.insert(queue.partition_point(|earlier| *earlier < id), id);
            *self.unsent.entry(delivery.address.account()).or_default() += 1;
        }
        self.pending.insert(id, delivery);
    }

    fn update(&mut self, id: Seq, record: &Record, change: impl FnOnce(&mut Delivery)) {
        if let Some(delivery) = self.pending.get_mut(&id) {
            delivery.last = record.seq;
            change(delivery);
        }
    }

    /// Into or out of its address's queue.
    fn move_to(&mut self, id: Seq, record: &Record, step: DeliveryStep) {
        if let Some(delivery) = self.remove(id) {
            self.insert(
                id,
                Delivery {
                    step,
                    last: record.seq,
                    since: record.at,
                    failures: 0,
                    doubts: 0,
                    ..delivery
                },
            );
        }
    }

    fn remove(&mut self, id: Seq) -> Option<Delivery> {
        let delivery = self.pending.remove(&id)?;
        if let Some(queue) = self.queues.get_mut(&delivery.address) {
            if let Ok(index) = queue.binary_search(&id) {
                queue.remove(index);
                let account = delivery.address.account();
                match self.unsent.get_mut(&account) {
                    Some(count @ 2..) => *count -= 1,
                    _ => drop(self.unsent.remove(&account)),
                }
            }
            if queue.is_empty() {
                self.queues.remove(&delivery.address);
            }
        }
        Some(delivery)
    }
}

impl Serialize for Deliveries {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        self.pending.serialize(output)
    }
}

impl From<BTreeMap<Seq, Delivery>> for Deliveries {
    fn from(pending: BTreeMap<Seq, Delivery>) -> Self {
        let mut deliveries = Self::default();
        for (id, delivery) in pending {
            deliveries.insert(id, delivery);
        }
        deliveries
    }
}
