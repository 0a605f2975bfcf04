//! Binding a conversation to a subagent's session, until it is unbound or left idle.

use clawtrail_schemas::events::{ConversationBound, ConversationUnbound};
use clawtrail_schemas::{Address, Seq, SessionKey, Timestamp};

use crate::trail::{Draft, Trail};

/// A binding is found to have expired when it is next needed, or when another is made.
pub(crate) fn expire_if_due(trail: &mut Trail, address: &Address) {
    let Some(binding) = trail.state().conversations.get(address) else { return };
    let limits = &trail.config().session.thread_bindings;
    let is_past = |since: Timestamp, hours: f64| {
        hours > 0.0 && trail.now.since(since).as_secs_f64() >= hours * 3600.0
    };
    let is_due = !limits.enabled
        || is_past(binding.used_at, limits.idle_hours)
        || is_past(binding.bound_at, limits.max_age_hours);
    if is_due {
        let unbound = ConversationUnbound { address: address.clone(), expired: true };
        trail.emit(Draft::caused(&binding.session, binding.bound, unbound));
    }
}

pub(crate) fn bind(trail: &mut Trail, session: &SessionKey, cause: Seq, address: &Address) {
    let bound = trail.state().conversations.iter().map(|binding| binding.address.clone());
    for address in Vec::from_iter(bound) {
        expire_if_due(trail, &address);
    }
    trail.emit(Draft::caused(session, cause, ConversationBound { address: address.clone() }));
}

/// Returns whether it was bound.
pub(crate) fn unbind(trail: &mut Trail, cause: Seq, address: &Address) -> bool {
    let Some(binding) = trail.state().conversations.get(address) else { return false };
    trail.emit(Draft::caused(
        &binding.session,
        cause,
        ConversationUnbound { address: address.clone(), expired: false },
    ));
    true
}
