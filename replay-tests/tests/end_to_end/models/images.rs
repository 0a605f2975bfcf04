//! An image on its way down a chain of models.

use clawtrail::schemas::Image;
use clawtrail_replay_tests::fakes::{Chat, Protocol};
use serde_json::json;

use super::setup::{error, facts, text};
use crate::rig::{Rig, count, direct};

const GIF: &str = "R0lGODdhAgACAIEAAP8AAAAAAAAAAAAAACwAAAAAAgACAAAIBgABCAQQEAA7";

#[tokio::test]
async fn an_image_reaches_a_model_over_each_protocol_and_one_that_refuses_it_is_told_of_it() {
    let script = |chat: &Chat| match chat.model.as_str() {
        "blind" if chat.images().is_empty() => text("I cannot see it."),
        "blind" => error(400, "This model does not support image input."),
        _ => error(400, "Unexpected field."),
    };
    let chain = ["a/claude", "b/gpt", "c/blind"];
    let mut rig = Rig::with_chain(Protocol::Completions, &chain, script).await;
    rig.provider("a")["api"] = Protocol::Messages.api().into();
    rig.provider("b")["api"] = Protocol::Responses.api().into();
    rig.site.start().await;
    let mut message = direct("m1", "u1", "look");
    message["attachments"] = json!([{ "content": GIF }]);
    rig.hook().post_until_accepted(message).await;
    assert_eq!(rig.replies().await[0], "I cannot see it.");

    let [messages, responses, completions, without] = rig.model.seen().try_into().unwrap();
    let image = Image { media_type: "image/gif".into(), data: GIF.into() };
    for chat in [messages, responses, completions] {
        assert_eq!(chat.images(), [&image], "{:?}", chat.protocol);
    }
    assert_eq!(without.last(), "look\n[An image was attached, which you cannot see.]");
    let events = rig.site.events().await;
    assert_eq!(facts(&events, "model.failed", "rejected")[2], "images");
    assert_eq!(count(&events, "cooldown.started"), 0);
}
