//! A reply goes to whoever asked, in order for each address, and each part under one key.

use std::collections::{BTreeMap, HashMap, HashSet};

use clawtrail_core::Sending;
use clawtrail_core::delivery::chunk;
use clawtrail_schemas::events::{DeliveryPlanned, Dispatch, Lane, TurnOutcome};
use clawtrail_schemas::{Actor, Address, Event, Record, Seq, SessionKey};

use crate::log::Log;

#[derive(Default)]
pub struct Deliveries {
    /// Where each message came from.
    senders: HashMap<Seq, Address>,
    lanes: HashMap<Seq, Lane>,
    /// The answers that are neither planned nor suppressed yet, and the message of each.
    owed: BTreeMap<Seq, Seq>,
    /// The message of the turn that was stopped last, and those that each stop cut off.
    stopped_turn: Option<Seq>,
    cut_off: HashMap<Seq, Vec<Seq>>,
    /// The events that a chat may be told of, once, and the sessions that each chat has written to.
    news: HashSet<Seq>,
    chats: HashSet<(Option<SessionKey>, Address)>,
    restored: Seq,
    latest_request: Option<Seq>,
    /// The latest end of a job's run, whether it alerts, and the delivery that it names.
    finished: Option<(Seq, bool, Option<Seq>)>,
    unsent: BTreeMap<Seq, Delivery>,
    /// The delivery and part that each attempt is for.
    attempts: HashMap<Seq, Part>,
    key_of_part: HashMap<Part, String>,
    part_of_key: HashMap<String, Part>,
}

type Part = (Seq, u32);

struct Delivery {
    address: Address,
    parts: u32,
    parts_sent: u32,
    attempt: Option<Seq>,
    is_dead: bool,
}

impl Delivery {
    fn of(planned: &DeliveryPlanned) -> Self {
        let (address, parts) = (planned.address.clone(), planned.split.map_or(1, |it| it.parts));
        Self { address, parts, parts_sent: 0, attempt: None, is_dead: false }
    }
}

impl Deliveries {
    pub fn committed(&mut self, record: &Record) {
        self.follow_answers(record);
        let seq = record.seq;
        match &record.event {
            Event::DeliveryPlanned(planned) => self.plan(seq, planned),
            Event::DeliveryStarted(started) => self.begin_attempt(started.delivery, seq),
            Event::LogRestored(_) => self.restored = seq,
            Event::DeliveryInterrupted(cut) if record.inputs == [self.restored] => {
                self.get(cut.delivery).attempt = None
            }
            Event::DeliveryInterrupted(cut) => {
                self.end_attempt(cut.delivery, record);
            }
            Event::DeliveryFailed(failed) => {
                self.end_attempt(failed.delivery, record).is_dead = failed.retry_at.is_none();
            }
            Event::DeliverySent(sent) => {
                let delivery = self.end_attempt(sent.delivery, record);
                delivery.parts_sent += 1;
                let parts_left = delivery.parts - delivery.parts_sent;
                assert_eq!(sent.parts_left, parts_left, "{seq} miscounts its parts");
                if parts_left == 0 {
                    self.unsent.remove(&sent.delivery);
                }
            }
            Event::DeliveryReported(reported) if let Some(lost) = &reported.undelivered => {
                let unsent = self.unsent.get(&reported.delivery).map(|it| it.parts_sent);
                let parts_sent = unsent.map_or(lost.part, |sent| sent.min(lost.part));
                let dead = Delivery { parts_sent, is_dead: true, ..Delivery::of(&lost.planned) };
                self.unsent.insert(reported.delivery, dead);
            }
            Event::DeliveryExpired(expired) => self.get(expired.delivery).is_dead = true,
            Event::DeliveryRetried(retried) => {
                let delivery = self.get(retried.delivery);
                assert!(delivery.is_dead, "{seq} revives a live delivery");
                delivery.is_dead = false;
            }
            Event::DeliveryDismissed(dismissed) => {
                let is_allowed = self.get(dismissed.delivery).is_dead || record.actor.is_some();
                assert!(is_allowed, "{seq} dismisses a live delivery");
                self.unsent.remove(&dismissed.delivery);
            }
            _ => {}
        }
    }

    pub fn started(&mut self, sending: &Sending, log: &Log) {
        let Sending { step, key, .. } = sending;
        let part = (sending.delivery, sending.part.map_or(0, |(index, _)| index));
        assert_eq!(self.attempts.remove(step), Some(part), "send {step} is of the wrong part");
        let first_key = self.key_of_part.entry(part).or_insert_with(|| key.clone());
        assert_eq!(first_key, key, "send {step} has a new key");
        let first_part = self.part_of_key.entry(key.clone()).or_insert(part);
        assert_eq!(*first_part, part, "send {step} has the key of another part");

        let text = log.content(sending.text).text();
        let exists = |(index, limit)| (index as usize) < chunk::split(text, limit).len();
        assert!(sending.part.is_none_or(exists), "send {step} is of a part that its text lacks");
    }

    pub fn commit_is_whole(&self) {
        assert_eq!(self.owed.keys().next(), None, "a reply is neither planned nor suppressed");
    }

    pub fn all_work_has_ended(&self) {
        assert_eq!(self.unsent.keys().next(), None, "a delivery is neither sent nor dismissed");
    }

    fn follow_answers(&mut self, record: &Record) {
        let seq = record.seq;
        match &record.event {
            Event::MessageReceived(received) => {
                self.senders.insert(seq, received.reply_to());
                self.chats.insert((record.session.clone(), received.reply_to()));
            }
            Event::ErrandQueued(errand) => {
                let address = &errand.origin.errand.as_ref().expect("it is an errand").address;
                self.senders.insert(seq, address.clone());
            }
            Event::CronFinished(finished) => {
                self.finished = Some((seq, finished.alert, finished.delivery));
            }
            Event::DeliveryPlanned(_)
                if let Some((_, alert, post)) =
                    self.finished.filter(|it| Some(it.0) == record.cause) =>
            {
                assert!(
                    alert || post == Some(seq),
                    "{seq} is neither a job's alert nor its result"
                );
            }
            Event::CompactionRequested(_) => {
                let token = record.actor.as_ref().and_then(Actor::token);
                self.senders.extend(token.map(|name| (seq, Address::of_token(name.clone()))));
            }
            Event::FallbackStarted(_)
            | Event::FallbackEnded(_)
            | Event::CompactionCompleted(_)
            | Event::TurnParked(_) => {
                self.news.insert(seq);
            }
            Event::DeliveryPlanned(planned)
                if record.cause.is_some_and(|news| self.news.remove(&news)) =>
            {
                let chat = (record.session.clone(), planned.address.clone());
                assert!(self.chats.contains(&chat), "{seq} tells a chat of another's session");
            }
            Event::ApprovalRequested(_) => self.latest_request = Some(seq),
            Event::DeliveryPlanned(planned)
                if record.cause.is_some() && record.cause == self.latest_request =>
            {
                let has_written = self.chats.iter().any(|(_, chat)| *chat == planned.address);
                let is_target = planned.address.to.as_str() == "cy";
                assert!(has_written || is_target, "{seq} shows a command to a bystander");
            }
            Event::TurnStarted(started) => drop(self.lanes.insert(seq, started.lane)),
            Event::TurnEnded(ended) if self.lanes[&ended.turn] != Lane::Subagent => {
                self.stopped_turn =
                    Some(ended.message).filter(|_| ended.outcome == TurnOutcome::Stopped);
                self.owed.extend(ended.reply.map(|_| (seq, ended.message)));
            }
            Event::CommandHandled(_) => self.owed.extend(record.cause.map(|cause| (seq, cause))),
            Event::DeliverySuppressed(_) => {
                self.owed.retain(|answer, _| Some(*answer) != record.cause)
            }
            Event::SessionStopped(stopped) => {
                let messages = stopped.messages.iter().copied().chain(self.stopped_turn.take());
                self.cut_off.insert(seq, messages.collect());
            }
            Event::DeliveryPlanned(planned)
                if let Some(messages) =
                    record.cause.and_then(|stop| self.cut_off.remove(&stop)) =>
            {
                let is_theirs = |message| self.senders.get(message) == Some(&planned.address);
                assert!(
                    messages.iter().any(is_theirs),
                    "{seq} tells of a stop that cut off nobody there"
                );
            }
            // One with a request is no reply, and neither is a pairing code, which has no session.
            Event::DeliveryPlanned(planned)
                if planned.request.is_none() && record.session.is_some() =>
            {
                let message = record.cause.and_then(|answer| self.owed.remove(&answer));
                let sender = message.and_then(|message| self.senders.get(&message));
                assert_eq!(sender, Some(&planned.address), "{seq} is not owed to that address");
            }
            _ => {}
        }
    }

    fn plan(&mut self, id: Seq, planned: &DeliveryPlanned) {
        if planned.dispatch == Dispatch::Internal {
            return;
        }
        self.unsent.insert(id, Delivery::of(planned));
        if planned.dispatch == Dispatch::Now {
            self.begin_attempt(id, id);
        }
    }

    fn begin_attempt(&mut self, id: Seq, step: Seq) {
        let delivery = self.get(id);
        assert_eq!(delivery.attempt.replace(step), None, "{step} overlaps another attempt");
        let (address, part) = (delivery.address.clone(), delivery.parts_sent);
        let mut live = self.unsent.iter().filter(|(_, other)| !other.is_dead);
        let oldest = live.find(|(_, other)| other.address == address).map(|(id, _)| *id);
        assert_eq!(oldest, Some(id), "{step} sends out of order");
        self.attempts.insert(step, (id, part));
    }

    fn end_attempt(&mut self, id: Seq, record: &Record) -> &mut Delivery {
        let delivery = self.get(id);
        assert_eq!(delivery.attempt.take(), record.cause, "{} is a stale result", record.seq);
        delivery
    }

    fn get(&mut self, id: Seq) -> &mut Delivery {
        self.unsent.get_mut(&id).unwrap_or_else(|| panic!("delivery {id} is over, and goes on"))
    }
}
