//! Thoughts go back to the model that had them, for as long as its server will take them.

use clawtrail_replay_tests::fakes::{Answer, Chat, Protocol};
use serde_json::json;

use super::setup::{error, facts, text};
use crate::rig::{Rig, count};

fn call_a_tool() -> Answer {
    Answer::Calls(vec![("agents_list", "{}".into())])
}

/// One tool call and then an answer, each after a thought.
fn think_twice(chat: &Chat) -> Answer {
    match chat.follows_tool() {
        _ if chat.is_summary() => text("They talk."),
        false => call_a_tool().after_thinking("before the call"),
        true => text("done").after_thinking("before the answer"),
    }
}

async fn start_thinker(script: fn(&Chat) -> Answer) -> Rig {
    let mut rig = Rig::with_small_window(Protocol::Messages, script).await;
    rig.provider("local")["compat"] = json!({ "thinking": "enabled" });
    rig.site.start().await;
    rig
}

#[tokio::test]
async fn a_tool_loop_moves_from_anthropic_to_responses_to_completions_and_the_next_turn_back() {
    let script = |chat: &Chat| {
        let thought = format!("thought of {}", chat.model);
        match (chat.model.as_str(), chat.texts("tool").len()) {
            _ if chat.last() == "next" => chat.echo(),
            ("claude", 0) | ("gpt", 1) | ("qwen", 2) => call_a_tool().after_thinking(&thought),
            ("qwen", _) => text("done"),
            ("gpt", _) => error(429, "Slow down."),
            _ => error(400, "Unexpected field."),
        }
    };
    let chain = ["a/claude", "b/gpt", "c/qwen"];
    let mut rig = Rig::with_chain(Protocol::Completions, &chain, script).await;
    rig.provider("a")["api"] = Protocol::Messages.api().into();
    rig.provider("a")["compat"] = json!({ "thinking": "enabled" });
    rig.provider("b")["api"] = Protocol::Responses.api().into();
    rig.site.start().await;
    assert_eq!(rig.ask("u1", "go").await[0], "done");
    assert_eq!(rig.ask("u1", "next").await[0], "echo: next");

    let seen = rig.model.seen();
    let outline = |chat| (Chat::texts(chat, "tool").len(), chat.protocol, chat.reasoning());
    let expected = [
        (0, Protocol::Messages, vec![]),
        (1, Protocol::Messages, vec!["thought of claude"]),
        (1, Protocol::Responses, vec![]),
        (2, Protocol::Responses, vec!["thought of gpt"]),
        (2, Protocol::Messages, vec!["thought of claude"]),
        (2, Protocol::Completions, vec![]),
        (3, Protocol::Completions, vec!["thought of qwen"]),
        (3, Protocol::Messages, vec!["thought of claude"]),
    ];
    assert_eq!(seen.iter().map(outline).collect::<Vec<_>>(), expected);
    let events = rig.site.events().await;
    assert_eq!(count(&events, "model.requested"), seen.len(), "the server refused a request");
    assert_eq!(count(&events, "tool.finished"), 3);
}

#[tokio::test]
async fn thoughts_from_before_a_compaction_are_left_out_and_later_ones_go_back() {
    let rig = start_thinker(think_twice).await;
    rig.talk_until_full("u1").await;
    rig.ask("u1", "one more").await;
    assert!(rig.replies().await.iter().all(|reply| reply == "done"));

    let seen = rig.model.seen();
    let [before, after] = seen.split(Chat::is_summary).collect::<Vec<_>>().try_into().unwrap();
    assert!(after[0].texts("assistant").contains(&"done"));
    for requests in [before, after] {
        let thoughts: Vec<_> = requests.iter().map(|chat| chat.reasoning().len()).collect();
        assert_eq!(thoughts, Vec::from_iter(0..requests.len()));
    }
    assert_eq!(count(&rig.site.events().await, "model.failed"), 0);
}

#[tokio::test]
async fn an_edit_of_agents_md_in_a_tool_loop_leaves_out_the_thoughts_from_before_it() {
    let rig = start_thinker(think_twice).await;
    rig.ask("u1", "one").await;
    rig.model.hold(|chat| chat.last() == "two");
    rig.say("m2", "u1", "two").await;
    assert_eq!(rig.model.wait_for(3).await[2].reasoning().len(), 2);
    let applied = count(&rig.site.events().await, "config.applied");
    rig.write_workspace_file("AGENTS.md", "Be funny.");
    rig.wait_for_event("config.applied", applied + 1).await;
    rig.model.release();
    rig.ask("u1", "three").await;

    assert_eq!(rig.replies().await, ["done"; 3]);
    let seen = rig.model.seen();
    assert!(seen[3].mentions("Be funny.") == 1 && seen[3].reasoning().is_empty());
    assert_eq!(seen[5].reasoning(), ["before the answer", "before the call"]);
    assert_eq!(count(&rig.site.events().await, "model.failed"), 0);
}

#[tokio::test]
async fn thoughts_that_a_server_has_refused_once_are_never_sent_again() {
    let rig = start_thinker(|chat| match chat.last() {
        "one" => chat.echo().after_thinking("stale"),
        _ if chat.reasoning().contains(&"stale") => {
            error(400, "The block is bound to a different conversation.")
        }
        _ => chat.echo().after_thinking("fresh"),
    })
    .await;
    for message in ["one", "two", "three"] {
        assert_eq!(rig.ask("u1", message).await, [format!("echo: {message}")]);
    }
    assert_eq!(rig.last_request().reasoning(), ["fresh"]);
    assert_eq!(facts(&rig.site.events().await, "model.failed", "rejected"), ["reasoning"]);
}
