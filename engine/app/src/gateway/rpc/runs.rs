//! Who is following which run. A run is known here by the position of its message.

use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use clawtrail_core::Update;
use clawtrail_schemas::events::TurnOutcome;
use clawtrail_schemas::rpc::{
    AgentEvent, Lifecycle, Progress, RunResult, RunState, TurnReply, Until,
};
use clawtrail_schemas::{ExternalId, Seq};
use foldhash::HashMap;
use tokio::sync::Notify;

use super::approvals::ApprovalNews;
use super::news::News;
use super::outbox::Outbox;

#[derive(Default)]
pub(crate) struct Runs {
    followers: Mutex<HashMap<Seq, Vec<Follower>>>,
    /// For those who follow more than one message's run.
    pub news: News,
    pub approvals: ApprovalNews,
}

enum Follower {
    /// The connection that started the run, or joined it with `agent`.
    Stream { outbox: Outbox, run_id: ExternalId, pushes: u64, request: Option<(ExternalId, Until)> },
    /// A request that looks in the log each time a turn of the run ends.
    Alarm(Arc<Notify>),
}

/// Stops following when dropped.
pub(super) struct Joined<'a> {
    runs: &'a Runs,
    message: Seq,
    alarm: Arc<Notify>,
    streaming: Option<Outbox>,
}

impl Runs {
    /// For a run that has not begun. It is followed until it settles, and `request` is answered.
    pub(super) fn follow(
        &self,
        message: Seq,
        outbox: Outbox,
        run_id: ExternalId,
        request: (ExternalId, Until),
    ) {
        let follower = Follower::Stream { outbox, run_id, pushes: 0, request: Some(request) };
        self.lock().entry(message).or_default().push(follower);
    }

    /// For a run that may be at any stage, even long over.
    pub(super) fn join(&self, message: Seq, stream: Option<(&Outbox, &ExternalId)>) -> Joined<'_> {
        let mut followers = self.lock();
        let followers = followers.entry(message).or_default();
        let stream = stream
            .filter(|(outbox, _)| !followers.iter().any(|follower| follower.streams_to(outbox)));
        if let Some((outbox, run_id)) = stream {
            let (outbox, run_id) = (outbox.clone(), run_id.clone());
            followers.push(Follower::Stream { outbox, run_id, pushes: 0, request: None });
        }
        let alarm = Arc::new(Notify::new());
        followers.push(Follower::Alarm(alarm.clone()));
        Joined { runs: self, message, alarm, streaming: stream.map(|(outbox, _)| outbox.clone()) }
    }

    pub fn publish(&self, updates: Vec<Update>) {
        let mut followers = self.lock();
        for Update { message, progress } in updates {
            let Entry::Occupied(mut run) = followers.entry(message) else { continue };
            run.get_mut().iter_mut().for_each(|follower| follower.tell(&progress));
            if matches!(
                progress,
                Progress::Lifecycle(Lifecycle::End(TurnReply { settled: true, .. }))
            ) {
                run.remove();
            }
        }
    }

    pub fn stream(&self, message: Seq, delta: &str) {
        let progress = Progress::Assistant { delta: delta.into() };
        self.lock()
            .get_mut(&message)
            .into_iter()
            .flatten()
            .for_each(|follower| follower.tell(&progress));
    }

    pub(super) fn tell_one(&self, message: Seq, outbox: &Outbox, progress: &Progress) {
        let mut followers = self.lock();
        let followers = followers.get_mut(&message).into_iter().flatten();
        followers.filter(|it| it.streams_to(outbox)).for_each(|follower| follower.tell(progress));
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Seq, Vec<Follower>>> {
        self.followers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Follower {
    fn tell(&mut self, progress: &Progress) {
        let reply = match progress {
            Progress::Lifecycle(Lifecycle::End(reply)) => Some(reply),
            _ => None,
        };
        match self {
            Self::Stream { outbox, run_id, pushes, request } => {
                *pushes += 1;
                outbox.push(
                    "agent",
                    AgentEvent { run_id: run_id.clone(), seq: *pushes, progress: progress.clone() },
                );
                if let Some(reply) = reply
                    && let Some((id, _)) =
                        request.take_if(|(_, until)| ends_wait(*until, reply.settled))
                {
                    outbox.respond(id, result(run_id.clone(), reply.clone()));
                }
            }
            Self::Alarm(alarm) if reply.is_some() => alarm.notify_one(),
            Self::Alarm(_) => {}
        }
    }

    fn streams_to(&self, to: &Outbox) -> bool {
        matches!(self, Self::Stream { outbox, .. } if outbox.is_same(to))
    }
}

impl Joined<'_> {
    pub async fn turn_ended(&self) {
        self.alarm.notified().await;
    }
}

impl Drop for Joined<'_> {
    fn drop(&mut self) {
        let mut followers = self.runs.lock();
        let Entry::Occupied(mut run) = followers.entry(self.message) else { return };
        run.get_mut().retain(|follower| match follower {
            Follower::Alarm(alarm) => !Arc::ptr_eq(alarm, &self.alarm),
            stream => !self.streaming.as_ref().is_some_and(|outbox| stream.streams_to(outbox)),
        });
        if run.get().is_empty() {
            run.remove();
        }
    }
}

pub(super) fn ends_wait(until: Until, settled: bool) -> bool {
    settled || until == Until::Turn
}

pub(super) fn result(run_id: ExternalId, reply: TurnReply<'_>) -> RunResult<'_> {
    let status = if reply.outcome == TurnOutcome::Completed {
        RunState::Ok(reply)
    } else {
        RunState::Error(reply)
    };
    RunResult { run_id, status }
}
