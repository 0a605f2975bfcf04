//! Jobs: defining them, firing them at their slots, and what follows from how a run ends.

mod define;
mod finish;
mod heartbeat;
mod request;
mod rule;
mod run;
pub mod schedule;
mod timing;

pub use define::JobAction;
pub(crate) use define::{Asker, act, forget_words, use_tool};
pub(crate) use heartbeat::follow_config;
pub use rule::Move;
pub(crate) use rule::next_move;
pub(crate) use run::advance;

use clawtrail_projections::State;
use clawtrail_schemas::{JobId, SessionKey, Timestamp};

use crate::{Engine, Needs, Rules};

/// For each batch, so that a crowd of jobs never holds up a message for long.
const DUE_AT_ONCE_MAX: usize = 256;

pub(crate) fn next_deadline(rules: &Rules, state: &State) -> Option<Timestamp> {
    let slot = state.jobs.timers().next().filter(|_| may_fire(rules, state));
    state.jobs.ended().next().map(|_| state.at).or(slot.map(|(time, _)| *time))
}

pub(crate) fn due<'a>(
    rules: &'a Rules,
    state: &'a State,
    now: Timestamp,
) -> impl Iterator<Item = JobId> + 'a {
    let is_due = move |(time, _): &&(Timestamp, JobId)| may_fire(rules, state) && *time <= now;
    let slots = state.jobs.timers().take_while(is_due).map(|(_, job)| job);
    state.jobs.ended().take(DUE_AT_ONCE_MAX).chain(slots.take(DUE_AT_ONCE_MAX)).cloned()
}

fn may_fire(rules: &Rules, state: &State) -> bool {
    rules.config.cron.enabled && state.paused.is_none()
}

pub(crate) fn need_for_run(engine: &Engine, id: &JobId, needs: &mut Needs) {
    let Some(job) = engine.state.jobs.get(id) else { return };
    needs.contents.extend((!id.is_heartbeat()).then_some(job.defined));
    needs.contents.extend(job.run.as_ref().and_then(|run| run.reply));
    for session in [&job.spec.session_key, &SessionKey::main(&job.home.agent())] {
        engine.need_session(session, needs);
    }
}

pub(crate) fn need_for_action(engine: &Engine, action: &JobAction, needs: &mut Needs) {
    needs.keys.extend(action.once_key());
    need_for_run(engine, action.job(), needs);
}
