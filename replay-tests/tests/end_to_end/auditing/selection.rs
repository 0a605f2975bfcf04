//! Choosing events.

use std::process::Stdio;

use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::until;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{all_but_signatures, assert_in_order, in_group, open_groups, positions, selected};
use crate::operations::{column, lines, text};
use crate::rig::{Rig, direct};

#[tokio::test]
async fn a_person_is_followed_under_each_linked_id_and_through_subagents_with_any_other_filter() {
    let mut rig = Rig::prepare(Chat::delegate, |_| 200).await;
    rig.site.config["session"]["identityLinks"] = json!({ "ann": ["webhook:a1", "webhook:a2"] });
    rig.site.config["channels"]["webhook"]["dmPolicy"] = "allowlist".into();
    rig.site.config["channels"]["webhook"]["allowFrom"] = json!(["a1", "bob"]);
    rig.site.start().await;
    rig.ask("a1", "dig").await;
    rig.ask("bob", "swim").await;
    rig.hook().post(direct("m", "a2", "hi").to_string()).await.unwrap();
    let site = &rig.site;

    let [first, second] = positions(site, "message.received").await.try_into().unwrap();
    let dropped = positions(site, "message.dropped").await;
    let hers = [all_but_signatures(site, first..second).await, dropped.clone()].concat();
    for name in ["ann", "a2", "webhook:a1"] {
        assert_eq!(selected(site, &["--person", name]).await, hers, "{name}");
    }
    let his = all_but_signatures(site, second..dropped[0]).await;
    assert_eq!(selected(site, &["--person", "bob"]).await, his);

    let since = hers[10].to_string();
    assert_eq!(selected(site, &["--person", "ann", "--since", &since]).await, hers[10..]);
    let ends = lines(site, &["events", "--person", "ann", "--type", "subagent.ended"]).await;
    let [child] = column(&ends, "session").try_into().unwrap();
    let of_child = selected(site, &["--session", child]).await;
    assert_eq!(selected(site, &["--person", "ann", "--session", child]).await, of_child);
    assert!(selected(site, &["--person", "bob", "--session", child]).await.is_empty());
}

#[tokio::test]
async fn stopping_or_being_overheard_does_not_make_anothers_turn_ones_own() {
    let mut rig = Rig::prepare(Chat::delegate, |_| 200).await;
    open_groups(&mut rig.site.config, "followup");
    rig.site.config["channels"]["webhook"]["groups"]["*"]["requireMention"] = true.into();
    rig.site.config["messages"]["groupChat"]["mentionPatterns"] = json!(["crab"]);
    rig.site.start().await;
    rig.model.hold(Chat::is_subagent);
    rig.hook().post(in_group("1", "eve", "nice weather")).await.unwrap();
    rig.hook().post(in_group("2", "ann", "crab, dig")).await.unwrap();
    rig.model.wait_for(3).await;
    rig.wait_for_event("delivery.sent", 1).await;
    rig.hook().post(in_group("3", "bob", "/stop")).await.unwrap();
    rig.site.settle().await;

    let kinds =
        async |who| column(&lines(&rig.site, &["events", "--person", who]).await, "type").join(" ");
    assert_eq!(kinds("eve").await, "message.received route.decided");
    let stop = "message.received route.decided session.stopped command.handled";
    assert_eq!(kinds("bob").await, format!("{stop} delivery.planned delivery.sent"));
    assert!(kinds("ann").await.ends_with("turn.ended session.stopped subagent.ended"));
}

#[tokio::test]
async fn a_turn_that_someone_else_steers_is_still_followed_to_its_reply() {
    let mut rig = Rig::prepare(Chat::delegate, |_| 200).await;
    open_groups(&mut rig.site.config, "steer");
    rig.site.start().await;
    rig.model.hold(|_| true);
    rig.hook().post(in_group("1", "ann", "dig")).await.unwrap();
    rig.model.wait_for(1).await;
    rig.hook().post(in_group("2", "bob", "deeper")).await.unwrap();
    rig.model.release();
    rig.site.settle().await;

    assert_eq!(positions(&rig.site, "turn.steered").await.len(), 1);
    let sent = positions(&rig.site, "delivery.sent").await;
    for who in ["ann", "bob"] {
        assert_eq!(selected(&rig.site, &["--person", who, "--type", "delivery.sent"]).await, sent);
    }
    let why = text(&rig.site, &["why", &sent[0].to_string()]).await;
    assert_in_order(&why, &["ann writes", "bob writes", "also reads", "◆"]);
}

#[tokio::test]
async fn a_mistyped_name_is_an_error_and_not_an_empty_list() {
    let rig = Rig::start(Chat::echo).await;
    rig.ask("u1", "hi").await;
    assert_eq!(selected(&rig.site, &["--agent", "main"]).await.len(), 8);
    for (flag, name, advice) in [
        ("--agent", "mian", "did you mean \"main\"?"),
        ("--session", "wrok", "no session agent:main:wrok"),
        ("--person", "u2", "nobody has written as \"u2\""),
    ] {
        let said = rig.site.run(&["events", flag, name]).await;
        assert!(said.code == 2 && said.err.contains(advice), "{said:?}");
    }
}

#[tokio::test]
async fn following_a_person_takes_in_an_id_that_is_new_and_ends_quietly_with_its_reader() {
    let mut rig = Rig::prepare(Chat::echo, |_| 200).await;
    rig.site.config["session"]["identityLinks"] = json!({ "ann": ["webhook:a1", "webhook:a2"] });
    rig.site.start().await;
    rig.ask("a1", "one").await;
    let follow =
        rig.site.command(&["events", "-f", "--person", "ann", "--type", "model.responded"]);
    let mut follow = tokio::process::Command::from(follow);
    follow.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut follower = follow.spawn().unwrap();
    let mut followed = BufReader::new(follower.stdout.take().unwrap()).lines();
    assert!(followed.next_line().await.unwrap().unwrap().ends_with("“echo: one”"));

    rig.ask("bob", "two").await;
    rig.ask("a2", "three").await;
    assert!(followed.next_line().await.unwrap().unwrap().ends_with("“echo: three”"));

    drop(followed);
    rig.ask("a1", "four").await;
    until("the follower to end", async || follower.try_wait().unwrap()).await;
    let output = follower.wait_with_output().await.unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
