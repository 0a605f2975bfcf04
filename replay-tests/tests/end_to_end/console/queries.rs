//! The reads that the console brought, without a browser.

use clawtrail::schemas::Seq;
use clawtrail::schemas::rpc::{EventPage, SpanKind, TraceView};
use clawtrail_replay_tests::Site;
use serde_json::{Value, json};

use super::scene;
use crate::auditing::{assert_in_order, pad};
use crate::operations::{lines, one, text};

/// The positions found, and how many requests that took.
async fn list_all(site: &Site, mut params: Value) -> (Vec<Seq>, usize) {
    let (mut client, mut found) = (site.rpc().await, Vec::new());
    for requests in 1.. {
        let page: EventPage = client.call("events.list", &params).await.unwrap();
        found.extend(page.items.iter().map(|event| event.seq));
        match page.next {
            Some(next) => params["until"] = json!(next),
            None => return (found, requests),
        }
    }
    unreachable!()
}

#[tokio::test]
async fn pages_of_any_size_hold_each_match_once_and_newest_first() {
    let mut site = Site::scripted("delegate");
    site.config["agents"]["entries"] = json!({ "main": { "default": true }, "coder": {} });
    site.start().await;
    for session in ["main", "agent:coder:main", "main"] {
        text(&site, &["send", "--session", session, "go"]).await;
    }
    let until = site.settle().await.head;
    for (mut params, flags) in [
        (json!({}), &[][..]),
        (json!({ "type": "turn." }), &["--type", "turn."]),
        (json!({ "agentId": "coder" }), &["--agent", "coder"]),
        (json!({ "sessionKey": "main", "since": 20 }), &["--session", "main", "--since", "20"]),
    ] {
        let last = until.to_string();
        let listed = lines(&site, &[&["events", "--until", &last], flags].concat()).await;
        let expected =
            Vec::from_iter(listed.iter().rev().map(|it| Seq(it["seq"].as_u64().unwrap())));
        assert!(expected.len() > 7, "{params}");
        for limit in [1, 7, 1000] {
            (params["until"], params["limit"]) = (json!(until), json!(limit));
            assert_eq!(list_all(&site, params.clone()).await.0, expected, "{params}");
        }
    }

    let export = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&export, text(&site, &["export"]).await).unwrap();
    let (of_coder, file) = (["events", "--agent", "coder"], export.path().to_str().unwrap());
    let listed = lines(&site, &of_coder).await;
    assert!(listed.iter().all(|event| event["agent"] == "coder"));
    assert_eq!(lines(&site, &[&of_coder[..], &["--from", file]].concat()).await, listed);

    site.stop().await;
    let (log, _server) = site.log().await;
    pad(&log, 205_000, None).await;
    site.start().await;
    let (found, requests) = list_all(&site, json!({ "agentId": "coder", "limit": 1000 })).await;
    assert!(!found.is_empty() && requests == 2, "{requests}");
}

#[tokio::test]
async fn a_trace_puts_each_input_with_its_turn_and_a_crash_with_the_work_that_it_met() {
    let rig = scene::set().await;
    let trace = async |flags: &[&str]| -> TraceView {
        let command = [&["sessions", "trace", "agent:main:direct:u1"], flags].concat();
        serde_json::from_value(one(&rig.site, &command).await).unwrap()
    };
    let whole = trace(&[]).await;
    let [asked, told, compacted] = &whole.turns[..] else { panic!("{whole:?}") };
    let roles = [asked, told].map(|turn| Vec::from_iter(turn.messages.iter().map(|it| &it.role)));
    assert_eq!(
        roles,
        [&["user", "assistant", "tool", "assistant"][..], &["subagent", "assistant"]]
    );
    let of_kind = |kind| asked.spans.iter().find(|span| span.kind == kind).unwrap();
    let (run, crash) = (of_kind(SpanKind::Subagent), of_kind(SpanKind::Outage));
    assert!((run.seq..run.end.as_ref().unwrap().seq).contains(&crash.seq));
    assert!(whole.turns.iter().flat_map(|turn| &turn.spans).all(|span| span.end.is_some()));

    let last = trace(&["--limit", "1"]).await;
    assert_eq!(last.turns, std::slice::from_ref(compacted));
    let before = trace(&["--until", &last.next.unwrap().to_string()]).await;
    assert_eq!((&before.turns[..], before.next), (&whole.turns[..2], None));
    let first = trace(&["--until", &crash.seq.to_string()]).await;
    assert_eq!(first.turns, std::slice::from_ref(asked));

    let drawn = text(&rig.site, &["sessions", "trace", "agent:main:direct:u1"]).await;
    assert_in_order(&drawn, &["Count the crabs", "rate_limit", "outage crash", "█", "compaction"]);
}

#[tokio::test]
async fn pages_of_turns_join_up_and_what_is_done_between_turns_stands_apart() {
    let mut site = Site::scripted("delegate");
    site.start().await;
    for words in ["one", "/status", "two", "/new", "three"] {
        text(&site, &["send", words]).await;
    }
    text(&site, &["subagents", "spawn", "by hand", "--session", "main"]).await;
    site.settle().await;
    let mut client = site.rpc().await;
    let mut params = json!({ "sessionKey": "main" });
    let whole: TraceView = client.call("sessions.trace", &params).await.unwrap();
    let shapes = whole.turns.iter().map(|turn| turn.spans[0].kind);
    let [turn, said, reset] = [SpanKind::Turn, SpanKind::Delivery, SpanKind::Reset];
    assert_eq!(
        Vec::from_iter(shapes),
        [turn, turn, said, turn, turn, reset, turn, turn, SpanKind::Subagent]
    );

    for limit in 1..4 {
        let (mut paged, mut next) = (Vec::new(), Some(Seq::END));
        while let Some(until) = next {
            (params["until"], params["limit"]) = (json!(until.0.min(1 << 40)), json!(limit));
            let page: TraceView = client.call("sessions.trace", &params).await.unwrap();
            assert!(page.turns.len() <= limit);
            (paged, next) = ([page.turns, paged].concat(), page.next);
        }
        assert_eq!(paged, whole.turns, "{limit}");
    }
}
