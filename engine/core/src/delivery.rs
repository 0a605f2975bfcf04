//! Getting a reply out: in order for each address, and under one key however often it is tried.

use std::time::Duration;

use clawtrail_projections::{Delivery, DeliveryStep};
use clawtrail_schemas::events::{
    DeliveryFailed, DeliveryInterrupted, DeliveryPlanned, DeliverySent, DeliveryStarted, Dispatch,
    SendFailure,
};
use clawtrail_schemas::step::SendError;
use clawtrail_schemas::{Address, ChannelId, Content, Seq, SessionKey};

use crate::agenda::Subject;
use crate::trail::{Draft, Trail};
use crate::{Sending, Work};

/// After each failure that may pass; the last repeats. A send cut off by a restart is no failure.
const RETRY_WAITS_MS: [u64; 6] = [400, 1_000, 5_000, 25_000, 120_000, 300_000];
const RETRY_FOR: Duration = Duration::from_secs(24 * 60 * 60);

pub(crate) fn plan(trail: &mut Trail, session: &SessionKey, cause: Seq, to: &Address, text: Seq) {
    let ahead = trail.state().deliveries.first_for(to);
    let dispatch = match ahead {
        _ if to.channel == ChannelId::WEBCHAT => Dispatch::Internal,
        Some(_) => Dispatch::Queued,
        None => Dispatch::Now,
    };
    let planned = DeliveryPlanned { address: to.clone(), text, dispatch };
    let id = trail.emit(Draft::caused(session, cause, planned));
    match ahead {
        // The person is writing again, so the way to them may well be open again.
        Some(ahead) => start_attempt(trail, ahead),
        None => send(trail, id),
    }
}

pub(crate) fn advance(trail: &mut Trail, id: Seq) {
    let state = trail.state();
    let Some(delivery) = state.deliveries.get(id) else { return };
    let Delivery { session, last, attempts, .. } = delivery;
    match delivery.step {
        DeliveryStep::Sending if state.is_orphan(*last) => {
            let interrupted = DeliveryInterrupted { delivery: id, attempt: *attempts };
            trail.emit(Draft::caused(session, *last, interrupted).inputs(vec![state.started]));
            trail.engine.agenda.wake(Subject::Delivery(id));
        }
        DeliveryStep::Sending => {}
        DeliveryStep::Waiting { .. }
            if state.deliveries.first_for(&delivery.address) != Some(id) => {}
        DeliveryStep::Waiting { not_before } if not_before > trail.now => {
            trail.engine.agenda.wake_at(Subject::Delivery(id), not_before);
        }
        DeliveryStep::Waiting { .. } => start_attempt(trail, id),
    }
}

fn start_attempt(trail: &mut Trail, id: Seq) {
    let is_waiting = |delivery: &&Delivery| delivery.step != DeliveryStep::Sending;
    let Some(delivery) = trail.state().deliveries.get(id).filter(is_waiting) else { return };
    let started = DeliveryStarted { delivery: id, attempt: delivery.attempts + 1 };
    trail.emit(Draft::caused(&delivery.session, delivery.last, started));
    trail.engine.agenda.clear_timer(&Subject::Delivery(id));
    send(trail, id);
}

pub(crate) fn done(trail: &mut Trail, id: Seq, step: Seq, result: Result<(), SendError>) {
    let awaits_it = |found: &&Delivery| found.step == DeliveryStep::Sending && found.last == step;
    let Some(delivery) = trail.state().deliveries.get(id).filter(awaits_it).cloned() else {
        return;
    };
    let (session, attempt) = (&delivery.session, delivery.attempts);
    trail.emit(match result {
        Ok(()) => Draft::caused(session, step, DeliverySent { delivery: id, attempt }),
        Err(SendError { reason, detail }) => {
            let wait = RETRY_WAITS_MS[(delivery.failures as usize).min(RETRY_WAITS_MS.len() - 1)];
            let may_retry =
                reason == SendFailure::Unavailable && trail.now < delivery.planned_at + RETRY_FOR;
            let retry_at = may_retry.then(|| trail.now + Duration::from_millis(wait));
            Draft::caused(session, step, DeliveryFailed { delivery: id, attempt, reason, retry_at })
                .content(Content::Note { text: detail })
        }
    });
    if let Some(next) = trail.state().deliveries.first_for(&delivery.address) {
        trail.engine.agenda.wake(Subject::Delivery(next));
    }
}

fn send(trail: &mut Trail, id: Seq) {
    let Some(delivery) = trail.state().deliveries.get(id) else { return };
    trail.start(Work::Send(Sending {
        step: delivery.last,
        delivery: id,
        key: delivery.key,
        address: delivery.address.clone(),
        text: delivery.text,
    }));
}
