//! What becomes of a slot that has come: a run, a skip, or the end of the job.

use std::time::Duration;

use clawtrail_projections::{Job, State};
use clawtrail_schemas::events::{CronSkipped, Disabling, Maker, SkipReason};
use clawtrail_schemas::{Actor, Timestamp};
use serde::Serialize;

use super::schedule::{self, Slots};
use crate::{Permission, Rules};

/// A slot that is no later than this, while the gateway ran, has not been missed.
const GRACE_MS: i64 = 60_000;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "move", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Move {
    Wait,
    Fire { slot: Timestamp, next_at: Option<Timestamp> },
    Skip(CronSkipped),
    Disable { reason: Disabling },
}

/// Any move but `Wait` takes the job's next slot forward, or away.
pub(crate) fn next_move(rules: &Rules, state: &State, job: &Job, now: Timestamp) -> Move {
    let is_due = rules.config.cron.enabled && job.due_at().is_some_and(|time| time <= now);
    let Some(slot) = job.next_at.filter(|_| is_due) else { return Move::Wait };
    if let Some(reason) = obstacle(rules, state, job) {
        return Move::Disable { reason };
    }
    if job.runs_once() {
        return Move::Fire { slot, next_at: None };
    }
    let slots = Slots::new(&job.id, &job.spec.schedule);
    let skip = |reason, end: Timestamp, next_at| CronSkipped {
        job: job.id.clone(),
        reason,
        first: slot,
        slots: slots.count(slot, end),
        catch_up: false,
        next_at,
    };
    let skip_until = |reason, end| skip(reason, end, slots.from(end));
    let just_after = now + Duration::from_millis(1);
    let opening = schedule::opening(job.spec.active_hours.as_ref(), now);
    Move::Skip(match (job.not_before, latest_on_time(&slots, slot, state, now)) {
        (Some(end), _) if slot < end => skip_until(SkipReason::Backoff, end),
        _ if job.run.is_some() => skip_until(SkipReason::StillRunning, just_after),
        // It fires as the hours begin, or a long interval could miss them every day.
        _ if opening != Some(now) => {
            skip(SkipReason::QuietHours, opening.unwrap_or(just_after), opening)
        }
        (_, Some(latest)) if latest == slot => {
            return Move::Fire { slot, next_at: slots.after(slot) };
        }
        (_, Some(latest)) => skip_until(SkipReason::Missed, latest),
        (_, None) => CronSkipped {
            catch_up: !rules.config.cron.skip_missed_jobs,
            ..skip_until(SkipReason::Missed, just_after)
        },
    })
}

fn latest_on_time(
    slots: &Slots,
    first: Timestamp,
    state: &State,
    now: Timestamp,
) -> Option<Timestamp> {
    let since = Timestamp::from_millis(now.millis() - GRACE_MS).max(state.started_at);
    let first = if first >= since { Some(first) } else { slots.from(since) };
    slots.starting(first).take_while(|slot| *slot <= now).last()
}

/// Why it may not run at all.
pub(super) fn obstacle(rules: &Rules, state: &State, job: &Job) -> Option<Disabling> {
    if !rules.config.agents.has(&job.home.agent()) {
        return Some(Disabling::AgentGone);
    }
    (!is_still_an_owner(rules, state, &job.spec.maker)).then_some(Disabling::MakerGone)
}

pub(super) fn is_still_an_owner(rules: &Rules, state: &State, maker: &Maker) -> bool {
    match &maker.by {
        Actor::Sender(id) => rules.is_owner(&maker.address.channel, id),
        Actor::Token(name) => {
            let name = name.as_str().parse();
            name.is_ok_and(|name| Permission::OPERATE.check(&name, &state.tokens).is_ok())
        }
        Actor::ConfigFile | Actor::Gateway => true,
        Actor::Hook(_) => false,
    }
}
