//! kill -9 loses nothing and repeats nothing.

use std::collections::{HashMap, HashSet};

use clawtrail::projections::State;
use clawtrail::schemas::events::LiveWork;
use clawtrail::schemas::{Content, Event, Seq};
use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::until;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::process::Signal;
use tokio::task::JoinSet;

use crate::rig::{Consumer, Rig, count, direct};

const DELEGATIONS: usize = 200;
const PEERS: usize = 40;
const STILL_POLLS_MAX: u32 = 50;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Moment {
    ModelCall,
    RunningChild,
    UnannouncedResult,
    Send,
    /// Wherever the gateway happens to be after some more model calls.
    Anywhere,
    AnywhereWithPostgres,
}

/// Every step has an answer of its own, so an answer names its step.
fn script(chat: &Chat) -> Answer {
    match chat.texts("user").last() {
        Some(task) if chat.follows_tool() => Answer::Text(format!("started: {task}")),
        _ => chat.delegate(),
    }
}

fn step_of_request(chat: &Chat) -> String {
    match script(chat) {
        Answer::Text(text) => text,
        _ => serde_json::json!({ "task": chat.last() }).to_string(),
    }
}

fn step_of_reply(reply: &Content) -> String {
    reply.calls().first().map_or(reply.text(), |call| &call.arguments).to_owned()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_hundred_delegations_survive_twenty_kills() {
    use Moment::*;
    let moments = [
        ModelCall,
        Anywhere,
        RunningChild,
        Anywhere,
        UnannouncedResult,
        Anywhere,
        Send,
        Anywhere,
        Anywhere,
        AnywhereWithPostgres,
    ];
    let moments = moments.repeat(2);
    let mut rng = StdRng::seed_from_u64(2027);
    let mut rig = Rig::start(script).await;
    let consumer = Consumer::start(&rig.site).await;
    let (mut senders, mut tasks) = (JoinSet::new(), 0..DELEGATIONS);
    let mut checkpoints = Vec::new();

    for &moment in &moments {
        hold_at(moment, &rig);
        let calls = rig.model.count() + rng.random_range(1..30);
        for task in tasks.by_ref().take(DELEGATIONS / moments.len()) {
            let message =
                direct(&format!("m{task}"), &format!("u{}", task % PEERS), &format!("task {task}"));
            senders.spawn(rig.hook().post_until_accepted(message));
        }
        if matches!(moment, Anywhere | AnywhereWithPostgres) {
            rig.model.wait_for(calls).await;
        } else {
            reach(moment, &rig).await;
        }
        rig.site.kill();
        if moment == AnywhereWithPostgres {
            rig.site.signal_server(0, Signal::KILL);
            until("Postgres to die", async || rig.site.server_pids()[0].is_none().then_some(()))
                .await;
        }
        rig.model.release();
        rig.receiver.release();
        let (_log, _keep_running) = rig.site.log().await;
        checkpoints.push(Checkpoint::take(&rig).await);
        rig.site.start().await;
    }
    senders.join_all().await;
    rig.site.settle().await;
    let events = rig.site.events().await;

    let starts = events.iter().filter_map(|event| match &event.record.event {
        Event::GatewayStarted(started) => Some(started.found),
        _ => None,
    });
    let found: Vec<_> = starts.skip(1).collect();
    assert_eq!(found.len(), moments.len());
    for moment in [ModelCall, RunningChild, UnannouncedResult, Send] {
        assert!(found.iter().any(|found| hits(moment, *found)), "no kill hit {moment:?}");
    }

    let mut keys_by_text = HashMap::<_, HashSet<_>>::new();
    for sent in rig.receiver.seen() {
        keys_by_text.entry((sent.to, sent.text)).or_default().insert(sent.key);
    }
    assert_eq!(keys_by_text.len(), 2 * DELEGATIONS);
    for task in 0..DELEGATIONS {
        for text in [format!("started: task {task}"), format!("final: done: task {task}")] {
            assert_eq!(keys_by_text[&(format!("u{}", task % PEERS), text)].len(), 1, "task {task}");
        }
    }
    assert_eq!(keys_by_text.values().flatten().collect::<HashSet<_>>().len(), 2 * DELEGATIONS);

    assert_eq!(count(&events, "model.responded"), 4 * DELEGATIONS);
    assert_eq!(count(&events, "spawn.granted"), DELEGATIONS);
    assert_eq!(count(&events, "announce.queued"), DELEGATIONS);
    for checkpoint in &checkpoints {
        checkpoint.assert_nothing_ran_again(&rig);
    }
    consumer.assert_has_read(&events).await;
}

#[tokio::test]
async fn a_snapshot_of_live_work_and_the_events_after_it_give_the_whole_state() {
    let mut rig = Rig::start(Chat::delegate).await;
    rig.model.hold(|chat| chat.is_subagent() && chat.last() == "held");
    rig.say("m1", "first", "held").await;
    // Enough events for a snapshot to fall due.
    for person in 0..40 {
        rig.say("m1", &format!("u{person}"), "task").await;
    }
    let (log, _server) = rig.site.log().await;
    until("a snapshot", async || log.rebuild().await.unwrap().snapshot).await;
    rig.say("m1", "last", "held").await;
    rig.site.kill();

    let rebuilt = log.rebuild().await.unwrap();
    let snapshot = log.fold(State::default(), rebuilt.snapshot.unwrap()).await.unwrap();
    assert!(snapshot.size() > 0 && snapshot.head < rebuilt.state.head);
    assert_eq!(rebuilt.state, log.fold(State::default(), rebuilt.state.head).await.unwrap());
}

fn hold_at(moment: Moment, rig: &Rig) {
    match moment {
        Moment::ModelCall => rig.model.hold(|chat| !chat.is_subagent()),
        Moment::RunningChild => rig.model.hold(Chat::is_subagent),
        Moment::UnannouncedResult => rig.model.hold(Chat::follows_tool),
        Moment::Send => rig.receiver.hold(|_| true),
        Moment::Anywhere | Moment::AnywhereWithPostgres => {}
    }
}

/// Turns that have met several crashes go on a few at a time, so the held ones can keep all the
/// others waiting. Then they are let through.
async fn reach(moment: Moment, rig: &Rig) {
    let (mut last_head, mut still_polls) = (Seq::ZERO, 0);
    until(&format!("{moment:?}"), async || {
        let status = rig.site.status().await;
        still_polls = if status.head == last_head { still_polls + 1 } else { 0 };
        last_head = status.head;
        let is_reached = hits(moment, status.live?);
        if !is_reached && still_polls > STILL_POLLS_MAX {
            rig.model.release();
            until("some progress", async || {
                (rig.site.status().await.head > last_head).then_some(())
            })
            .await;
            hold_at(moment, rig);
        }
        is_reached.then_some(())
    })
    .await;
}

fn hits(moment: Moment, work: LiveWork) -> bool {
    match moment {
        Moment::ModelCall => work.model_calls > work.running_subagents,
        Moment::RunningChild => work.running_subagents > 0,
        Moment::UnannouncedResult => work.unannounced_results > 0,
        Moment::Send => work.sends > 0,
        Moment::Anywhere | Moment::AnywhereWithPostgres => true,
    }
}

/// What the log had recorded at a crash, and how many requests the fakes had seen by then.
struct Checkpoint {
    answered: HashSet<String>,
    sent: HashSet<String>,
    model_requests: usize,
    sends: usize,
}

impl Checkpoint {
    async fn take(rig: &Rig) -> Self {
        let (log, _server) = rig.site.log().await;
        let rebuilt = log.rebuild().await.unwrap();
        let from_first_event = async |until| log.fold(State::default(), until).await.unwrap();
        assert_eq!(rebuilt.state, from_first_event(rebuilt.state.head).await);

        let events = rig.site.events().await;
        let (mut replies, mut sent) = (Vec::<Seq>::new(), HashSet::new());
        for event in &events {
            match &event.record.event {
                Event::ModelResponded(_) => replies.push(event.record.seq),
                Event::DeliverySent(done) => {
                    sent.insert(events[done.delivery.0 as usize - 1].record.id.to_string());
                }
                _ => {}
            }
        }
        Self {
            answered: log
                .contents(&replies)
                .await
                .unwrap()
                .values()
                .map(|reply| step_of_reply(reply))
                .collect(),
            sent,
            model_requests: rig.model.count(),
            sends: rig.receiver.count(),
        }
    }

    fn assert_nothing_ran_again(&self, rig: &Rig) {
        let steps: Vec<_> = rig.model.seen().iter().map(step_of_request).collect();
        let (before, after) = steps.split_at(self.model_requests);
        assert!(self.answered.is_subset(&before.iter().cloned().collect()), "steps are misnamed");
        assert_eq!(after.iter().find(|step| self.answered.contains(*step)), None);
        assert_eq!(
            rig.receiver.seen()[self.sends..].iter().find(|sent| self.sent.contains(&sent.key)),
            None
        );
    }
}

#[tokio::test]
async fn f5_messages_queued_behind_a_slow_turn_are_answered_in_order_after_a_kill_or_a_stop() {
    let mut rig = Rig::start(Chat::echo).await;
    let mut expected = Vec::new();
    for signal in ["kill", "term"] {
        rig.model.hold(|_| true);
        let calls = rig.model.count();
        for number in 0..4 {
            let text = format!("{signal} {number}");
            rig.say(&text, "u1", &text).await;
            expected.push(format!("echo: {text}"));
        }
        rig.model.wait_for(calls + 1).await;
        if signal == "kill" {
            rig.site.kill()
        } else {
            rig.site.stop().await
        }
        rig.model.release();
        rig.site.start().await;
        assert_eq!(rig.replies().await, expected);
    }
}

#[tokio::test]
async fn f5_nothing_is_acknowledged_before_it_is_committed() {
    let mut rig = Rig::start(Chat::echo).await;
    let (log, _server) = rig.site.log().await;
    let mut blocker = log.pool().begin().await.unwrap();
    sqlx::query("LOCK clawtrail.events IN SHARE MODE").execute(&mut *blocker).await.unwrap();

    let hook = rig.hook();
    let posting =
        tokio::spawn(async move { hook.post(direct("m1", "u1", "hello").to_string()).await });
    let waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'";
    until("the commit to block", async || {
        sqlx::query(waiting).fetch_optional(log.pool()).await.unwrap()
    })
    .await;
    rig.site.kill();
    assert!(!matches!(posting.await.unwrap(), Ok((202, _))));
    assert_eq!(rig.model.count(), 0);

    blocker.rollback().await.unwrap();
    rig.site.start().await;
    rig.say("m1", "u1", "hello").await;
    assert_eq!(rig.replies().await, ["echo: hello"]);
}

#[tokio::test]
async fn f1_a_finished_a_running_and_an_unstarted_child_are_each_announced_once() {
    let spawn = |task| ("sessions_spawn", serde_json::json!({ "task": task }).to_string());
    let script = move |chat: &Chat| match chat.last() {
        "go" => Answer::Calls(["one", "two", "three"].map(spawn).to_vec()),
        _ => chat.delegate(),
    };
    let mut rig = Rig::prepare(script, |_| 200).await;
    rig.site.config["agents"]["defaults"]["subagents"]["maxConcurrent"] = 1.into();
    rig.site.start().await;
    rig.model.hold(|chat| chat.follows_tool() || chat.last() == "two");
    rig.say("m1", "u1", "go").await;
    let one_of_each = |live: &LiveWork| {
        [live.unannounced_results, live.running_subagents, live.pending_subagents] == [1; 3]
    };
    until("one child in each state", async || rig.site.status().await.live.filter(one_of_each))
        .await;

    rig.site.kill();
    rig.model.release();
    rig.site.start().await;
    rig.site.settle().await;
    let read = rig.model.seen().pop().unwrap().texts("user").concat();
    assert_eq!(
        ["one", "two", "three"].map(|task| read.matches(&format!("done: {task}")).count()),
        [1; 3],
        "{read}"
    );
    assert_eq!(rig.model.seen().iter().filter(|chat| chat.last() == "one").count(), 1);
    assert_eq!(count(&rig.site.events().await, "announce.queued"), 3);
}
