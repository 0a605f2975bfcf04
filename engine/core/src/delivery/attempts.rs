//! Sending: in order for each address, and each part under one key however often it is tried.

use std::time::Duration;

use clawtrail_projections::{Delivery, DeliveryStep};
use clawtrail_schemas::events::{
    DeliveryDismissed, DeliveryExpired, DeliveryFailed, DeliveryInterrupted, DeliveryRetried,
    DeliverySent, DeliveryStarted, SendFailure,
};
use clawtrail_schemas::step::SendError;
use clawtrail_schemas::{Content, Event, Seq, Timestamp};

use crate::agenda::Subject;
use crate::trail::{Draft, Trail, Why};
use crate::{Sending, Work};

/// After each failure that may pass; the last repeats. A send cut off by a restart is no failure.
const RETRY_WAITS_MS: [u64; 6] = [400, 1_000, 5_000, 25_000, 120_000, 300_000];
const DEAD_FOR: Duration = Duration::from_hours(7 * 24);

pub(crate) fn advance(trail: &mut Trail, id: Seq) {
    let state = trail.state();
    let Some(delivery) = state.deliveries.get(id).cloned() else { return };
    let (expiry, dismissal) = (expiry(trail, &delivery), delivery.since + DEAD_FOR);
    let subject = Subject::Delivery(id);
    match delivery.step {
        DeliveryStep::Sending if state.is_orphan(delivery.last) => {
            let interrupted = DeliveryInterrupted { delivery: id, attempt: delivery.attempts };
            record(
                trail,
                id,
                draft(&delivery, delivery.last, interrupted).inputs(vec![state.started]),
            );
        }
        DeliveryStep::Sending => {}
        DeliveryStep::Waiting { .. } if expiry <= trail.now => {
            record(trail, id, draft(&delivery, delivery.last, DeliveryExpired { delivery: id }));
        }
        DeliveryStep::Waiting { .. }
            if state.deliveries.first_for(&delivery.address) != Some(id) => {}
        DeliveryStep::Waiting { not_before } if not_before > trail.now => {
            trail.engine.agenda.wake_at(subject, not_before.min(expiry))
        }
        DeliveryStep::Waiting { .. } => hurry(trail, id),
        DeliveryStep::Dead { .. } if dismissal > trail.now => {
            trail.engine.agenda.wake_at(subject, dismissal)
        }
        DeliveryStep::Dead { .. } => {
            record(trail, id, draft(&delivery, delivery.last, DeliveryDismissed { delivery: id }));
        }
    }
}

/// Starts an attempt now, unless one is in flight or it is too late.
pub(super) fn hurry(trail: &mut Trail, id: Seq) {
    let may_start = |delivery: &&Delivery| {
        matches!(delivery.step, DeliveryStep::Waiting { .. }) && expiry(trail, delivery) > trail.now
    };
    let Some(delivery) = trail.state().deliveries.get(id).filter(may_start) else { return };
    record(
        trail,
        id,
        draft(
            delivery,
            delivery.last,
            DeliveryStarted { delivery: id, attempt: delivery.attempts + 1 },
        ),
    );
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
        text: delivery.text,
        part: delivery.split.map(|split| (delivery.parts_sent, split.limit)),
    }));
}

pub(crate) fn done(trail: &mut Trail, id: Seq, step: Seq, result: Result<(), SendError>) {
    let awaits_it = |found: &&Delivery| found.step == DeliveryStep::Sending && found.last == step;
    let Some(delivery) = trail.state().deliveries.get(id).filter(awaits_it) else { return };
    let attempt = delivery.attempts;
    let draft = match result {
        Ok(()) => {
            let parts_left = delivery
                .split
                .map_or(0, |split| split.parts.saturating_sub(delivery.parts_sent + 1));
            draft(delivery, step, DeliverySent { delivery: id, attempt, parts_left })
        }
        Err(SendError { reason, detail }) => {
            let wait = RETRY_WAITS_MS[(delivery.failures as usize).min(RETRY_WAITS_MS.len() - 1)];
            let retry_at = (reason == SendFailure::Unavailable)
                .then(|| trail.now + Duration::from_millis(wait));
            draft(delivery, step, DeliveryFailed { delivery: id, attempt, reason, retry_at })
                .content(Content::Note { text: detail })
        }
    };
    record(trail, id, draft);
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
