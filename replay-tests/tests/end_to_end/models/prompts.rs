//! What a request begins with, and that it stays so.

use std::collections::HashMap;

use clawtrail_replay_tests::fakes::{Chat, Protocol};
use serde_json::value::RawValue;

use super::setup::facts;
use crate::rig::Rig;

/// The parts of a request that a provider caches, each in the bytes that were sent.
fn cached_parts(chat: &Chat) -> Vec<String> {
    let body: HashMap<&str, &RawValue> = serde_json::from_slice(&chat.body).unwrap();
    let history = body.get("messages").or(body.get("input")).unwrap();
    let history: Vec<&RawValue> = serde_json::from_str(history.get()).unwrap();
    let opening = ["tools", "system", "instructions"].map(|key| body.get(key).copied());
    // Anthropic's marks move to the end of each request, and are no part of what is cached.
    let unmarked =
        |part: &RawValue| part.get().replace(r#","cache_control":{"type":"ephemeral"}"#, "");
    opening.into_iter().flatten().chain(history).map(unmarked).collect()
}

#[tokio::test]
async fn f20_a_request_after_a_restart_begins_with_the_bytes_of_the_one_before() {
    for protocol in Protocol::ALL {
        let mut rig = Rig::with_chain(protocol, &["local/small"], Chat::echo).await;
        rig.write_workspace_file("AGENTS.md", "Be brief.");
        rig.site.config["agents"]["defaults"]["userTimezone"] = "Asia/Kolkata".into();
        rig.site.start().await;
        rig.ask("u1", "one").await;
        rig.site.kill();
        // Its clocks are a quarter of an hour ahead, which stands in for waiting.
        rig.site.config["agents"]["defaults"]["userTimezone"] = "Asia/Kathmandu".into();
        rig.site.start().await;
        rig.ask("u1", "two").await;

        let [first, second] = rig.model.seen().try_into().unwrap();
        let (before, after) = (cached_parts(&first), cached_parts(&second));
        assert_eq!(after[..after.len() - 2], before, "{protocol:?}");
        let [earlier, later] = second.time_notes().try_into().unwrap();
        assert!(earlier.contains("+05:30") && later.contains("+05:45"), "{earlier} {later}");
        assert!(after.last().unwrap().contains(later));

        let usage = facts(&rig.site.events().await, "model.responded", "usage");
        assert!(usage[0]["cached"].is_null());
        assert_eq!(usage[1]["cached"], first.tokens(), "{protocol:?}");
        if protocol == Protocol::Messages {
            assert_eq!(usage[0]["cacheWrite"], first.tokens());
        }
    }
}

#[tokio::test]
async fn each_workspace_file_reaches_only_the_sessions_that_it_is_for() {
    const FILES: [&str; 6] = ["AGENTS", "TOOLS", "SOUL", "IDENTITY", "USER", "MEMORY"];
    let mut rig = Rig::prepare(Chat::delegate, |_| 200).await;
    for file in FILES {
        rig.write_workspace_file(&format!("{file}.md"), &format!("The text of {file}."));
    }
    rig.site.start().await;
    rig.ask("u1", "from a chat").await;
    assert_eq!(rig.site.run(&["send", "from the owner"]).await.code, 0);
    rig.site.settle().await;

    let files_read = |is_subagent: bool, message: &str| {
        let is_it = |chat: &Chat| chat.is_subagent() == is_subagent && chat.last() == message;
        let chat = rig.model.seen().into_iter().find(is_it).unwrap();
        let system = chat.texts("system").concat();
        let is_read = |file: &&str| system.contains(&format!("The text of {file}."));
        FILES.into_iter().filter(is_read).collect::<Vec<_>>()
    };
    assert_eq!(files_read(false, "from the owner"), FILES);
    assert_eq!(files_read(false, "from a chat"), FILES[..5]);
    assert_eq!(files_read(true, "from the owner"), FILES[..2]);
    assert_eq!(files_read(true, "from a chat"), FILES[..2]);
}
