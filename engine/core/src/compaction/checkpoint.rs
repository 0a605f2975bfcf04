//! Going back to a checkpoint, in its own session or in a new one.

use clawtrail_schemas::events::{CompactionBranched, CompactionRestored};
use clawtrail_schemas::{Passage, Seq, SessionKey};

use crate::trail::{Draft, Trail, Why};

/// A transcript as it stood just before the event at `seq`. The caller folds it from the log.
#[derive(Debug, Clone, PartialEq)]
pub struct Checkpoint {
    pub session: SessionKey,
    pub seq: Seq,
    pub transcript: Vec<Passage>,
}

pub(crate) fn restore(trail: &mut Trail, why: Why, checkpoint: Checkpoint) -> Result<Seq, String> {
    let Checkpoint { session, seq, mut transcript } = checkpoint;
    let state = trail.state();
    if state.lanes.get(&session).is_some() || state.subagents.run(&session).is_some() {
        return Err("the session is at work; wait for it, or stop it first".to_owned());
    }
    transcript.retain(Passage::has_content);
    let restored = CompactionRestored { checkpoint: seq, transcript };
    Ok(trail.emit(Draft::caused(&session, why, restored)))
}

pub(crate) fn branch(
    trail: &mut Trail,
    why: Why,
    checkpoint: Checkpoint,
    into: &SessionKey,
) -> Result<Seq, String> {
    let Checkpoint { session: from, seq, mut transcript } = checkpoint;
    if into.is_subagent() || !trail.config().agents.has(&into.agent()) {
        return Err(format!(
            "{into} is not a session that an agent could have; choose another name"
        ));
    }
    if trail.session(into).last != Seq::ZERO {
        return Err(format!("{into} exists already; choose another name"));
    }
    transcript.retain(Passage::has_content);
    let branched = CompactionBranched { from, checkpoint: seq, transcript };
    Ok(trail.emit(Draft::caused(into, why, branched)))
}
