//! Waiting for the writer's lock, and following the log so as to be ready when it is free.

use std::time::Duration;

use clawtrail_projections::State;
use clawtrail_schemas::{Seq, Timestamp};
use tokio::time::sleep;

use crate::history::History;
use crate::log::{Candidate, Head, Log, LogError, within_reason};

const POLL: Duration = Duration::from_millis(100);
/// After an outage of Postgres, the gateway that was active gets the first chance at the lock.
const COURTESY: Duration = Duration::from_millis(1_500);
/// So that a standby which is far behind still looks at the lock.
const STRIDE_EVENTS: u64 = 50_000;

/// The latest event that this process has known to be committed.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Witnessed {
    pub at: Timestamp,
    pub seq: Seq,
}

impl Witnessed {
    pub fn of(state: &State) -> Self {
        Self { at: state.at, seq: state.head }
    }
}

/// The state as of `head`.
#[derive(Default)]
pub(super) struct Followed {
    pub state: State,
    head: Head,
}

pub(super) struct Standby<'a> {
    pub log: &'a Log,
    pub candidate: Option<Candidate>,
    pub followed: Option<Followed>,
}

impl Standby<'_> {
    /// Returns a connection that has the lock. `tell` hears of the state, or why there is none.
    pub async fn wait(
        &mut self,
        mut tell: impl FnMut(Result<&State, &LogError>),
    ) -> Result<Candidate, LogError> {
        let mut wait_once_back = Duration::ZERO;
        loop {
            match within_reason(self.look(wait_once_back)).await {
                Ok(Some(candidate)) => return Ok(candidate),
                Ok(None) => {
                    wait_once_back = Duration::ZERO;
                    self.followed.iter().for_each(|it| tell(Ok(&it.state)));
                }
                Err(error) if error.may_pass() => {
                    wait_once_back = COURTESY;
                    tell(Err(&error));
                }
                Err(error) => return Err(error),
            }
            sleep(POLL).await;
        }
    }

    /// What it takes out of `self` is put back only if all goes well.
    async fn look(&mut self, wait_once_back: Duration) -> Result<Option<Candidate>, LogError> {
        let mut candidate = match self.candidate.take() {
            Some(candidate) => candidate,
            None => Candidate::open(self.log).await?,
        };
        sleep(wait_once_back).await;
        if candidate.lock_within(Duration::ZERO).await? {
            return Ok(Some(candidate));
        }
        candidate.end_silent_holder().await?;
        self.followed = match follow(self.log, self.followed.take(), STRIDE_EVENTS).await {
            // The holder has yet to make the tables.
            Err(LogError::NoLog) => None,
            followed => Some(followed?),
        };
        self.candidate = Some(candidate);
        Ok(None)
    }
}

/// Folds at most so many further events. It begins again if the log has lost what was folded.
pub(super) async fn follow(
    log: &Log,
    so_far: Option<Followed>,
    events_max: u64,
) -> Result<Followed, LogError> {
    let end = log.head().await?;
    let state = match so_far {
        Some(followed) if followed.head == end => return Ok(followed),
        Some(followed) if log.has(followed.head).await? => followed.state,
        _ => log.snapshot(end.seq).await?.unwrap_or_default(),
    };
    let stride = Seq(state.head.0.saturating_add(events_max));
    let head = match stride < end.seq {
        true => log.event(stride).await?.ok_or(LogError::Gap(stride))?.head(),
        false => end,
    };
    Ok(Followed { state: log.fold(state, head.seq).await?, head })
}
