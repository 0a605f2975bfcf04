//! `clawtrail why`

use clawtrail::history::History;
use std::sync::atomic::{AtomicBool, Ordering};

use clawtrail::schemas::rpc::{Relation, WhyView};
use clawtrail_replay_tests::Site;
use clawtrail_replay_tests::fakes::Protocol::Completions;
use clawtrail_replay_tests::fakes::{Answer, Chat};
use serde_json::json;

use super::{all_but_signatures, assert_in_order, positions};
use crate::operations::{one, text};
use crate::rig::{Rig, direct};

async fn tree(site: &Site, seq: u64) -> WhyView {
    serde_json::from_value(one(site, &["why", &seq.to_string()]).await).unwrap()
}

async fn drawn(site: &Site, seq: u64) -> String {
    let drawn = text(site, &["why", &seq.to_string()]).await;
    println!("{drawn}");
    drawn
}

async fn last(site: &Site, type_prefix: &str) -> u64 {
    positions(site, type_prefix).await.pop().unwrap()
}

fn shown(why: &WhyView) -> Vec<u64> {
    let mut seqs: Vec<_> = why.all_steps().iter().map(|step| step.seq.0).collect();
    seqs.sort_unstable();
    seqs
}

#[tokio::test]
async fn a_reply_shows_who_asked_the_binding_of_that_time_and_the_keys_that_failed() {
    let script = |chat: &Chat| match chat.model.as_str() {
        "big" => Answer::Error(429, "Slow down.".to_owned()),
        _ => chat.echo(),
    };
    let mut rig = Rig::with_chain(Completions, &["local/big", "local/small"], script).await;
    let of = |id| json!({ "channel": "webhook", "peer": { "kind": "direct", "id": id } });
    rig.site.config["agents"]["entries"] = json!({ "main": {}, "support": {} });
    rig.site.config["bindings"] = json!([
        { "agentId": "main", "match": { "channel": "webhook" } },
        { "agentId": "support", "match": of("ann") },
        { "agentId": "support", "match": of("bob") },
    ]);
    rig.site.start().await;
    rig.ask("ann", "Where is my parcel?").await;
    rig.ask("bob", "And mine?").await;
    rig.site.stop().await;
    rig.site.config["bindings"] = json!([{ "agentId": "main", "match": { "channel": "webhook" } }]);
    rig.site.start().await;

    let sent = positions(&rig.site, "delivery.sent").await;
    assert_in_order(
        &drawn(&rig.site, sent[0]).await,
        &[
            "● ann writes on webhook/default: “Where is my parcel?”",
            r#"rule  bindings[1] = {agentId: "support""#,
            "lost  bindings[0]",
            "another comes first",
            "lost  bindings[2]",
            "its peer differs",
            "● local/big fails with key local:default (rate_limit, HTTP 429)",
            "├ key local:default rests for 30 s",
            "● local/small is asked",
            "◆ delivery",
        ],
    );
    let later = drawn(&rig.site, sent[2]).await;
    assert_in_order(&later, &["bob writes", "lost  local/big with key local:default: it rests"]);
    assert!(!later.contains("ann writes"));

    let over_rpc: WhyView =
        rig.site.rpc().await.call("events.why", json!({ "seq": sent[0] })).await.unwrap();
    assert_eq!(over_rpc, tree(&rig.site, sent[0]).await);
}

#[tokio::test]
async fn every_event_of_a_delegation_through_a_crash_shows_the_same_tree() {
    let mut rig = Rig::start(Chat::delegate).await;
    rig.model.hold(Chat::is_subagent);
    let message = rig.say("m1", "ann", "dig").await["seq"].as_u64().unwrap();
    rig.wait_for_event("delivery.sent", 1).await;
    assert!(tree(&rig.site, message).await.unfinished);
    rig.site.kill();
    rig.model.release();
    rig.site.start().await;
    rig.site.settle().await;
    let end = last(&rig.site, "delivery.sent").await;
    rig.ask("ann", "swim").await;

    let restart = last(&rig.site, "gateway.started").await;
    let work = all_but_signatures(&rig.site, message..end + 1).await;
    for &seq in work.iter().filter(|seq| **seq != restart) {
        let why = tree(&rig.site, seq).await;
        assert_eq!(shown(&why), work, "{seq}");
        assert!(!why.unfinished && !why.truncated);
    }
    let why = tree(&rig.site, positions(&rig.site, "model.interrupted").await[0]).await;
    let grant = why.steps.iter().find(|step| step.kind == "spawn.granted").unwrap();
    let below: Vec<_> = grant.subagent.iter().map(|it| (it.kind.as_str(), it.relation)).collect();
    let around = [
        ("gateway.started", Relation::Cause),
        ("model.interrupted", Relation::Subject),
        ("model.requested", Relation::Effect),
    ];
    assert_eq!(below[3..6], around);
    assert_in_order(
        &drawn(&rig.site, end).await,
        &["●─╮", "│ ● the gateway started after a crash"],
    );
    assert_in_order(&drawn(&rig.site, restart).await, &["◆", "○ the restart cut the model call"]);
}

#[tokio::test]
async fn a_refusal_names_its_rule() {
    let script = |chat: &Chat| match chat.follows_tool() {
        true => chat.echo(),
        false => {
            let arguments = json!({ "task": "pay", "agentId": "billing" }).to_string();
            Answer::Calls(vec![("sessions_spawn", arguments)])
        }
    };
    let mut rig = Rig::prepare(script, |_| 200).await;
    rig.site.config["agents"]["entries"] = json!({
        "main": { "default": true, "subagents": { "allowAgents": ["research"] } },
        "research": {}, "billing": {},
    });
    rig.site.config["channels"]["webhook"]["dmPolicy"] = "pairing".into();
    rig.site.config["channels"]["webhook"]["allowFrom"] = json!(["ann"]);
    rig.site.start().await;
    rig.ask("ann", "pay \u{1b}[2J\nnow").await;
    let refused = drawn(&rig.site, last(&rig.site, "delivery.sent").await).await;
    let rule = r#"agents.entries.main.subagents.allowAgents = ["research"]"#;
    let phrases =
        ["“pay \\u{1b}[2J now”", "billing is not allowed; allowed agents: research", rule];
    assert_in_order(&refused, &phrases);

    rig.hook().post(direct("m", "eve", "hi").to_string()).await.unwrap();
    rig.site.settle().await;
    let dropped = drawn(&rig.site, last(&rig.site, "message.dropped").await).await;
    let rule = r#"channels.webhook.dmPolicy = "pairing""#;
    assert_in_order(&dropped, &["◆ eve is turned away", rule, "○ eve may pair", "has arrived"]);

    let absent = rig.site.run(&["why", "9999"]).await;
    assert!(absent.code == 2 && absent.err.contains("no event 9999"), "{absent:?}");
}

#[tokio::test]
async fn a_stop_and_a_revival_are_shown_with_the_work_that_they_changed() {
    let is_first = AtomicBool::new(true);
    let status = move |_: &_| {
        if is_first.swap(false, Ordering::Relaxed) { 400 } else { 200 }
    };
    let mut rig = Rig::prepare(Chat::delegate, status).await;
    rig.site.start().await;
    rig.model.hold(Chat::is_subagent);
    let message = rig.say("m1", "ann", "dig").await["seq"].as_u64().unwrap();
    rig.wait_for_event("delivery.failed", 1).await;
    let stop = rig.say("m2", "ann", "/stop").await["seq"].as_u64().unwrap();
    rig.site.settle().await;
    let dead = positions(&rig.site, "delivery.planned").await[0].to_string();
    text(&rig.site, &["deliveries", "retry", &dead]).await;
    rig.site.settle().await;

    let story = drawn(&rig.site, message).await;
    let phrases = ["the subagent is killed", "is given up", "“/stop”", "is revived", "has arrived"];
    assert_in_order(&story, &phrases);
    assert!(!story.contains("had not ended"));
    assert_in_order(&drawn(&rig.site, stop).await, &["◆", "○ the subagent is killed", "Stopped"]);
    let sent = drawn(&rig.site, last(&rig.site, "delivery.sent").await).await;
    assert_in_order(&sent, &["● ann writes", "is revived", "◆"]);
}

#[tokio::test]
async fn a_compaction_on_the_way_to_a_reply_is_shown() {
    let mut rig = Rig::with_small_window(Completions, |_| Answer::Text("Noted.".to_owned())).await;
    rig.site.start().await;
    rig.talk_until_full("ann").await;
    rig.site.settle().await;
    let why = drawn(&rig.site, last(&rig.site, "turn.ended").await).await;
    assert_in_order(&why, &["● a compaction begins", "for a summary", "● a summary of", "◆"]);
}

#[tokio::test]
async fn work_that_is_too_large_is_cut_short_around_the_event_and_says_so() {
    let script = |chat: &Chat| match chat.texts("tool").len() {
        500.. => Answer::Text("done".to_owned()),
        _ => Answer::Calls(vec![("agents_list", "{}".to_owned()); 50]),
    };
    let mut rig = Rig::prepare(script, |_| 200).await;
    rig.site.config["models"]["providers"]["local"]["models"][0]["contextWindow"] = 200_000.into();
    rig.site.start().await;
    rig.ask("ann", "list").await;

    let [message, ended, sent] = [
        last(&rig.site, "message").await,
        last(&rig.site, "turn.ended").await,
        last(&rig.site, "delivery.sent").await,
    ];
    let why = tree(&rig.site, ended).await;
    let shown = shown(&why);
    assert!(why.truncated && !why.unfinished && shown.len() < 500);
    assert_eq!((shown.first(), shown.last()), (Some(&message), Some(&sent)));
    assert!(text(&rig.site, &["why", &ended.to_string()]).await.contains("part of a larger"));
}

#[tokio::test]
async fn it_stops_reading_when_the_work_is_over() {
    let mut rig = Rig::start(Chat::echo).await;
    rig.ask("ann", "one").await;
    rig.site.stop().await;
    let (log, _server) = rig.site.log().await;
    let message = last(&rig.site, "message").await;
    super::pad(&log, 30_000, Some(&log.latest_sessions(1).await.unwrap()[0])).await;

    let why = tree(&rig.site, message).await;
    assert_eq!((shown(&why).len(), why.truncated), (8, false));
}
