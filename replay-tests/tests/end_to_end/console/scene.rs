//! A log with something for every view: a failover, a subagent, a crash, a compaction, a dead
//! delivery, a stranger, and a command that waits.

use std::sync::atomic::{AtomicBool, Ordering};

use clawtrail_replay_tests::fakes::{Answer, Chat, Delivered};
use clawtrail_replay_tests::until;
use serde_json::json;

use crate::operations::text;
use crate::rig::{Rig, count, direct};

const MARKUP: &str = "<script>alert(1)</script><img src=x onerror=alert(2)>";
const QUESTION: &str =
    "Count the crabs on the north beach, and tell me how that compares with June.";
const FINDING: &str = "I walked the north beach at low tide and counted 412 crabs, most of them \
    under the rocks by the old pier. The survey in June found 367 on the same stretch.";
const ANSWER: &str = "There are 412 crabs on the north beach, 45 more than in June.";

fn script(chat: &Chat) -> Answer {
    let say = |text: &str| Answer::Text(text.to_owned());
    match chat.last() {
        _ if chat.model == "small" => Answer::Raw {
            status: 429,
            headers: vec![("retry-after", "1800".to_owned())],
            body: json!({ "error": { "message": "Rate limit reached" } }).to_string(),
        },
        _ if chat.is_summary() => say("412 crabs were counted."),
        _ if chat.is_subagent() => say(FINDING),
        _ if chat.report().is_some() => say(ANSWER),
        _ if chat.follows_tool() => say("That is under way."),
        QUESTION => Answer::spawn("Count the crabs on the north beach."),
        "Print the tag." => Answer::Calls(vec![(
            "exec",
            json!({ "command": format!("echo '{MARKUP}'") }).to_string(),
        )]),
        _ => chat.echo(),
    }
}

pub async fn set() -> Rig {
    let has_refused = AtomicBool::new(false);
    let refuses_once = move |sent: &Delivered| {
        if sent.to == "u2" && !has_refused.swap(true, Ordering::Relaxed) { 400 } else { 200 }
    };
    let mut rig = Rig::prepare(script, refuses_once).await;
    let config = &mut rig.site.config;
    config["models"]["providers"]["spare"] = config["models"]["providers"]["local"].clone();
    config["models"]["providers"]["spare"]["models"][0]["id"] = "large".into();
    config["agents"]["defaults"]["model"] =
        json!({ "primary": "local/small", "fallbacks": ["spare/large"] });
    config["agents"]["defaults"]["sandbox"]["backend"] = "bubblewrap".into();
    config["session"]["dmScope"] = "per-peer".into();
    config["channels"]["webhook"]["dmPolicy"] = "pairing".into();
    config["channels"]["webhook"]["allowFrom"] = json!(["u1", "u2", "u3"]);
    rig.site.start().await;

    rig.model.hold(Chat::is_subagent);
    rig.say("m1", "u1", QUESTION).await;
    wait_for(&rig, "delivery.sent").await;
    until("the subagent", async || rig.model.seen().into_iter().find(Chat::is_subagent)).await;
    rig.site.kill();
    rig.model.release();
    rig.site.start().await;
    rig.site.settle().await;
    text(&rig.site, &["sessions", "compact", "agent:main:direct:u1"]).await;

    rig.say("m2", "u2", MARKUP).await;
    wait_for(&rig, "delivery.failed").await;
    assert_eq!(rig.hook().post(direct("m3", MARKUP, "Hello").to_string()).await.unwrap().0, 403);
    rig.say("m4", "u3", "Print the tag.").await;
    wait_for(&rig, "approval.requested").await;
    rig
}

async fn wait_for(rig: &Rig, kind: &str) {
    until(kind, async || (count(&rig.site.events().await, kind) > 0).then_some(())).await;
}
