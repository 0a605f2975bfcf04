//! The models that a session may use, and telling its chat when it has to use another.

use clawtrail_projections::Turn;
use clawtrail_schemas::config::ModelChoice;
use clawtrail_schemas::events::{FallbackEnded, FallbackStarted};
use clawtrail_schemas::{ModelRef, PeerKind, Seq, SessionKey};

use crate::delivery;
use crate::trail::{Draft, Trail};

/// A session's first choice.
pub(crate) fn primary<'a>(trail: &'a Trail, session: &SessionKey) -> Option<&'a ModelRef> {
    let turn = trail.state().lanes.turn(session).filter(|turn| turn.lane.is_top_level());
    let of_errand = turn.and_then(|turn| turn.origin.errand.as_ref()?.model.as_ref());
    let chosen = of_errand.or(trail.session(session).model.as_ref());
    chosen.or_else(|| trail.config().agents.model(&session.agent()))
}

/// A fallback lasts for the turn: once a model has answered, it comes first.
pub(crate) fn for_turn(trail: &Trail, session: &SessionKey, turn: &Turn) -> Vec<ModelRef> {
    let Some(primary) = primary(trail, session) else { return Vec::new() };
    let fallbacks = choice(trail, session, primary).and_then(|choice| choice.fallbacks.as_deref());
    let mut chain = trail.config().models.chain(primary, fallbacks);
    chain.sort_by_key(|model| Some(model) != turn.answered_by.as_ref());
    chain
}

/// The setting that gave a session its model. Someone who names a model in a chat wants that one.
fn choice<'a>(trail: &'a Trail, key: &SessionKey, primary: &ModelRef) -> Option<&'a ModelChoice> {
    let (agents, agent, session) = (&trail.config().agents, key.agent(), trail.session(key));
    if session.spawned.is_none() {
        return agents.choice(&agent).filter(|_| session.model.is_none());
    }
    let own = agents.entries.get(&agent).and_then(|entry| entry.subagents.model.as_ref());
    let settings = [own, agents.defaults.subagents.model.as_ref(), agents.choice(&agent)];
    settings.into_iter().flatten().find(|choice| choice.primary == *primary)
}

/// After a turn that was answered. Only a direct chat is told, and only if the answer is sent to it.
pub(crate) fn note_change(
    trail: &mut Trail,
    session: &SessionKey,
    turn: &Turn,
    ended: Seq,
    has_spoken: bool,
) {
    // An errand may have had a model of its own, and its chat has asked nothing.
    if turn.origin.errand.is_some() {
        return;
    }
    let (Some(model), Some(primary)) = (&turn.answered_by, primary(trail, session)) else { return };
    let (draft, notice) = match (trail.session(session).on_fallback, model != primary) {
        (false, true) => {
            let started = FallbackStarted { primary: primary.clone(), model: model.clone() };
            let notice = format!("[{primary} is unavailable, so {model} answers for now.]");
            (Draft::caused(session, ended, started), notice)
        }
        (true, false) => {
            let notice = format!("[{model} answers again.]");
            (Draft::caused(session, ended, FallbackEnded { model: model.clone() }), notice)
        }
        _ => return,
    };
    let change = trail.emit(draft);
    let origin = &turn.origin;
    if has_spoken && origin.chat == PeerKind::Direct && origin.waiting_chat().is_some() {
        delivery::tell(trail, session, change, origin, &notice);
    }
}
