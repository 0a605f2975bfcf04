//! Folding events as they are read.

use clawtrail_projections::{Session, State};
use clawtrail_schemas::{Seq, SessionKey};

use super::{History, RawEvent, Scan};
use crate::log::{Filter, LogError};

/// Folds into `state` the events that follow it, as far as `until`.
pub(crate) async fn state(
    history: &impl History,
    mut state: State,
    until: Seq,
) -> Result<State, LogError> {
    let rest = Scan { after: state.head, until, with_content: false };
    let apply = |event: RawEvent| {
        let record = event.record()?;
        if record.seq != state.head.next() {
            return Err(LogError::Gap(state.head.next()));
        }
        state.apply(&record);
        Ok(())
    };
    history.scan(rest, apply).await?;
    Ok(state)
}

/// From its first event.
pub(crate) async fn session(
    history: &(impl History + ?Sized),
    key: &SessionKey,
    until: Seq,
) -> Result<Session, LogError> {
    let mut own = Filter { until, ..Filter::within(Some(key), Seq::ZERO) };
    let mut session = Session::default();
    while let Some(events) = history.next_page(&mut own).await? {
        events.iter().for_each(|event| session.apply(&event.record));
    }
    Ok(session)
}
