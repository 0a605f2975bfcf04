//! Sending: in order for each address, and each part under one key however often it is tried.

use std::time::Duration;

use clawtrail_projections::{Delivery, DeliveryStep};
use clawtrail_schemas::events::{
    ChannelState, DeliveryDismissed, DeliveryExpired, DeliveryFailed, DeliveryInterrupted,
    DeliveryRetried, DeliverySent, DeliveryStarted, SendFailure,
};
use clawtrail_schemas::step::{SendError, Sent};
use clawtrail_schemas::{Account, Address, ChannelId, Content, Event, Seq, Timestamp};

use crate::agenda::Subject;
use crate::trail::{Draft, Trail, Why};
use crate::{Receipt, Report, Sending, Work, channel};

/// After each failure that may pass; the last repeats. A send cut off by a restart is no failure.
const RETRY_WAITS_MS: [u64; 6] = [400, 1_000, 5_000, 25_000, 120_000, 300_000];
/// Of `clawtrail.channelRetryMs`. The only repeat must outlast the trouble that called for it.
const REPEAT_WAIT_FACTOR: u32 = 5;
/// A platform that says to wait for no time must not be asked in a tight loop.
const WAIT_MIN: Duration = Duration::from_millis(100);
const DEAD_FOR: Duration = Duration::from_hours(7 * 24);

pub(crate) fn advance(trail: &mut Trail, id: Seq) {
    let state = trail.state();
    let Some(delivery) = state.deliveries.get(id).cloned() else { return };
    let (expiry, dismissal) = (expiry(trail, &delivery), delivery.since + DEAD_FOR);
    let subject = Subject::Delivery(id);
    match delivery.step {
        DeliveryStep::Sending
            if state.is_orphan(delivery.last) && is_on_last_repeat(trail, &delivery) =>
        {
            let error = SendError::new(SendFailure::Unknown, "a restart cut off its repeat too");
            done(trail, id, delivery.last, Err(error));
        }
        DeliveryStep::Sending if state.is_orphan(delivery.last) => doubt(trail, id, state.started),
        DeliveryStep::Sending => {}
        DeliveryStep::Waiting { .. } if expiry <= trail.now => {
            record(trail, id, draft(&delivery, delivery.last, DeliveryExpired { delivery: id }));
        }
        DeliveryStep::Waiting { .. }
            if state.deliveries.first_for(&delivery.address) != Some(id) => {}
        DeliveryStep::Waiting { .. }
            if is_held(trail, &delivery.address) || awaits_connection(trail, &delivery) =>
        {
            trail.engine.agenda.wake_at(subject, expiry)
        }
        DeliveryStep::Waiting { not_before } if not_before > trail.now => {
            trail.engine.agenda.wake_at(subject, not_before.min(expiry))
        }
        DeliveryStep::Waiting { .. } => start(trail, id),
        DeliveryStep::Dead { .. } if dismissal > trail.now => {
            trail.engine.agenda.wake_at(subject, dismissal)
        }
        DeliveryStep::Dead { .. } => {
            record(trail, id, draft(&delivery, delivery.last, DeliveryDismissed { delivery: id }));
        }
    }
}

/// It may have arrived, as the event `by` has shown, and is sent again.
pub(crate) fn doubt(trail: &mut Trail, id: Seq, by: Seq) {
    let is_live = |delivery: &&Delivery| !matches!(delivery.step, DeliveryStep::Dead { .. });
    let Some(delivery) = trail.state().deliveries.get(id).filter(is_live) else { return };
    let (attempt, possible_duplicate) = (delivery.attempts, repeats_show(trail, delivery));
    let interrupted = DeliveryInterrupted { delivery: id, attempt, possible_duplicate };
    record(trail, id, draft(delivery, delivery.last, interrupted).inputs(vec![by]));
}

pub(super) fn is_held(trail: &Trail, address: &Address) -> bool {
    let health = trail.state().channels.get(&address.channel, &address.account_id);
    let is_paused = trail.state().paused.is_some() && address.channel != ChannelId::WEBCHAT;
    is_paused || health.is_some_and(|health| health.holds_sends())
}

fn repeats_show(trail: &Trail, delivery: &Delivery) -> bool {
    trail.engine.rules.channel(&delivery.address.channel).repeats_show
}

/// Where a repeat shows, a part that may have arrived is sent once more and no oftener.
fn is_on_last_repeat(trail: &Trail, delivery: &Delivery) -> bool {
    delivery.doubts > 0 && repeats_show(trail, delivery)
}

/// The only repeat is not spent on a platform that is known to be in trouble.
fn awaits_connection(trail: &Trail, delivery: &Delivery) -> bool {
    let Address { channel, account_id, .. } = &delivery.address;
    let health = trail.state().channels.get(channel, account_id);
    is_on_last_repeat(trail, delivery) && health.is_some_and(|health| health.failure.is_some())
}

/// What has waited for the account need wait no longer.
pub(crate) fn account_is_back(trail: &mut Trail, account: &Account) {
    let health = trail.state().channels.of(account);
    let is_connected = health.is_some_and(|health| health.state == ChannelState::Connected);
    let deliveries = &trail.state().deliveries;
    let is_next = |id: &Seq, address: &Address| {
        address.account() == *account && deliveries.first_for(address) == Some(*id)
    };
    let next = deliveries.iter().filter(|(id, delivery)| is_next(id, &delivery.address));
    for id in next.map(|(id, _)| *id).collect::<Vec<_>>() {
        trail.engine.agenda.wake(Subject::Delivery(id));
        if is_connected { start(trail, id) } else { hurry(trail, id) }
    }
}

/// Cuts a wait short on a mere hope, which is too little for a part's last repeat.
pub(super) fn hurry(trail: &mut Trail, id: Seq) {
    if trail.state().deliveries.get(id).is_some_and(|it| !is_on_last_repeat(trail, it)) {
        start(trail, id);
    }
}

/// Starts an attempt now, unless one is in flight, it is too late, or the platform has said to wait.
fn start(trail: &mut Trail, id: Seq) {
    let may_start = |delivery: &&Delivery| {
        let DeliveryStep::Waiting { not_before } = delivery.step else { return false };
        (not_before <= trail.now || !delivery.is_rate_limited)
            && expiry(trail, delivery) > trail.now
            && trail.state().paused.is_none()
    };
    let Some(delivery) = trail.state().deliveries.get(id).filter(may_start) else { return };
    let started = DeliveryStarted { delivery: id, attempt: delivery.attempts + 1 };
    record(trail, id, draft(delivery, delivery.last, started));
    send(trail, id);
}

pub(super) fn send(trail: &mut Trail, id: Seq) {
    let Some(delivery) = trail.state().deliveries.get(id) else { return };
    trail.start(Work::Send(Sending {
        step: delivery.last,
        delivery: id,
        key: match delivery.parts_sent {
            0 => delivery.key.to_string(),
            sent => format!("{}-{}", delivery.key, sent + 1),
        },
        address: delivery.address.clone(),
        chat: delivery.chat,
        text: delivery.text,
        part: delivery.split.map(|split| (delivery.parts_sent, split.into())),
        approval: delivery.approval.clone().filter(|_| parts_after(delivery) == 0),
    }));
}

fn parts_after(delivery: &Delivery) -> u32 {
    delivery.split.map_or(0, |split| split.parts.saturating_sub(delivery.parts_sent + 1))
}

pub(crate) fn done(trail: &mut Trail, id: Seq, step: Seq, result: Result<Sent, SendError>) {
    let awaits_it = |found: &&Delivery| found.step == DeliveryStep::Sending && found.last == step;
    let Some(delivery) = trail.state().deliveries.get(id).filter(awaits_it) else { return };
    let attempt = delivery.attempts;
    let SendError { reason, detail, retry_after, .. } = match result {
        Ok(Sent { tracking_id, .. }) => {
            let is_new = |id: &_| trail.seen(DeliverySent::once_key(id)).is_none();
            let (parts_left, tracking_id) = (parts_after(delivery), tracking_id.filter(is_new));
            let sent = DeliverySent { delivery: id, attempt, parts_left, tracking_id };
            record(trail, id, draft(delivery, step, sent));
            return;
        }
        Err(error) => error,
    };
    let usual = usual_wait(trail, delivery, reason);
    let wait = retry_after.map_or(usual, |it| it.clamp(WAIT_MIN, DEAD_FOR));
    let is_dead = reason == SendFailure::Rejected
        || (reason == SendFailure::Unknown && is_on_last_repeat(trail, delivery));
    let failed = DeliveryFailed {
        delivery: id,
        attempt,
        reason,
        retry_at: (!is_dead).then(|| trail.now + wait),
    };
    let (account, draft) = (delivery.address.account(), draft(delivery, step, failed));
    let failed = record(trail, id, draft.content(Content::Note { text: detail }));
    if reason == SendFailure::Unauthorized {
        channel::refuse_credentials(trail, &account, step, failed);
    }
}

fn usual_wait(trail: &Trail, delivery: &Delivery, reason: SendFailure) -> Duration {
    if reason == SendFailure::Unknown && repeats_show(trail, delivery) {
        let first = Duration::from_millis(trail.config().clawtrail.channel_retry_ms.get().into());
        return first * REPEAT_WAIT_FACTOR;
    }
    let rung = (delivery.failures as usize).min(RETRY_WAITS_MS.len() - 1);
    Duration::from_millis(RETRY_WAITS_MS[rung])
}

pub(crate) fn report(trail: &mut Trail, report: Report) -> Receipt {
    let Report { sent, session, reported, detail } = report;
    if let Some(seq) = trail.seen(reported.status.once_key(&reported.tracking_id)) {
        return Receipt::Accepted { seq, duplicate: true };
    }
    let id = reported.delivery;
    let later_part = trail.state().deliveries.get(id).filter(|it| it.step == DeliveryStep::Sending);
    if let Some(step) = later_part.map(|it| it.last).filter(|_| reported.undelivered.is_some()) {
        trail.start(Work::Cancel(step));
    }
    let draft = Draft::new(sent, reported).in_session(session);
    let draft = match detail {
        Some(text) => draft.content(Content::Note { text }),
        None => draft,
    };
    Receipt::Accepted { seq: record(trail, id, draft), duplicate: false }
}

pub(crate) fn retry(trail: &mut Trail, why: Why, id: Seq) -> Result<Seq, String> {
    let draft = draft(dead(trail, id)?, why, DeliveryRetried { delivery: id });
    Ok(record(trail, id, draft))
}

pub(crate) fn dismiss(trail: &mut Trail, why: Why, id: Seq) -> Result<Seq, String> {
    let draft = draft(dead(trail, id)?, why, DeliveryDismissed { delivery: id });
    Ok(record(trail, id, draft))
}

/// Whatever state it is in. A send in flight may still arrive.
pub(crate) fn abandon(trail: &mut Trail, id: Seq, why: Why) {
    let Some(delivery) = trail.state().deliveries.get(id) else { return };
    let in_flight = (delivery.step == DeliveryStep::Sending).then_some(delivery.last);
    record(trail, id, draft(delivery, why, DeliveryDismissed { delivery: id }));
    in_flight.into_iter().for_each(|step| trail.start(Work::Cancel(step)));
}

fn dead<'a>(trail: &'a Trail, id: Seq) -> Result<&'a Delivery, String> {
    let found = trail
        .state()
        .deliveries
        .get(id)
        .filter(|delivery| matches!(delivery.step, DeliveryStep::Dead { .. }));
    found.ok_or_else(|| {
        format!("delivery {id} is not dead; `clawtrail deliveries list` shows those that are")
    })
}

fn expiry(trail: &Trail, delivery: &Delivery) -> Timestamp {
    delivery.since
        + Duration::from_secs(trail.config().clawtrail.delivery_expiry_seconds.get().into())
}

fn draft(delivery: &Delivery, why: impl Into<Why>, event: impl Into<Event>) -> Draft {
    Draft::new(why, event).in_session(delivery.session.clone())
}

/// Any change to a delivery may let it, or the next to its address, move on.
fn record(trail: &mut Trail, id: Seq, draft: Draft) -> Seq {
    let address = trail.state().deliveries.get(id).map(|delivery| delivery.address.clone());
    let seq = trail.emit(draft);
    let first = address.and_then(|address| trail.state().deliveries.first_for(&address));
    trail.engine.agenda.clear_timer(&Subject::Delivery(id));
    for id in [id].into_iter().chain(first) {
        trail.engine.agenda.wake(Subject::Delivery(id));
    }
    seq
}
