use clawtrail_awkward::cases;
use serde_json::{Value, json};

use super::*;

fn message(fields: Value) -> Value {
    let chat = json!({ "id": -5, "type": "supergroup" });
    let mut message = json!({ "message_id": 3, "chat": chat, "from": { "id": 7 } });
    message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    message
}

fn read_update(kind: &str, body: Value) -> Option<Arrival> {
    let me = Me { id: 1, username: "our_bot".to_owned(), has_topics_enabled: false };
    of(&serde_json::from_value(json!({ "update_id": 2, kind: body })).unwrap(), &me)
}

fn read(fields: Value) -> Option<Arrival> {
    read_update("message", message(fields))
}

#[track_caller]
fn assert_reads(fields: Value, text: &str, mentioned: bool) {
    let message = read(fields).unwrap().message;
    assert_eq!((message.text.as_str(), message.mentioned), (text, mentioned));
}

fn marked(text: &str, kind: &str, offset: usize, length: usize) -> Value {
    let entity = json!({ "type": kind, "offset": offset, "length": length, "user": { "id": 1 } });
    json!({ "text": text, "entities": [entity] })
}

#[test]
fn a_mention_is_an_entity_counted_in_utf16_units() {
    assert_reads(marked("🦀é @Our_Bot hi", "mention", 4, 8), "🦀é @Our_Bot hi", true);
    assert_reads(marked("@our_bot, /stop", "mention", 0, 8), "/stop", true);
    assert_reads(marked("@our_bot", "mention", 0, 8), "@our_bot", true);
    assert_reads(marked("🦀 Bot hi", "text_mention", 0, 6), "hi", true);
    assert_reads(marked("/stop@our_bot", "bot_command", 0, 13), "/stop@our_bot", true);
    assert_reads(marked("@our_bot2 hi", "mention", 0, 9), "@our_bot2 hi", false);
    assert_reads(marked("@our_bot", "code", 0, 8), "@our_bot", false);
    for (offset, length) in [(1, 9), (2, 99), (usize::MAX, usize::MAX)] {
        assert_reads(marked("🦀@our_bot", "mention", offset, length), "🦀@our_bot", false);
    }
}

#[test]
fn a_reply_is_quoted_and_one_to_the_bot_is_a_mention() {
    let ours = message(json!({ "from": { "id": 1 }, "text": "It is\nlate" }));
    let reply = json!({ "text": "Why?", "reply_to_message": ours });
    assert_reads(reply, "Why?\n[In reply to: \"It is late\"]", true);
    assert_reads(json!({ "text": "/status", "reply_to_message": ours }), "/status", true);
    let picked = json!({ "text": "So", "reply_to_message": ours, "quote": { "text": "late" } });
    assert_reads(picked, "So\n[In reply to: \"late\"]", true);

    let mut for_another = marked("/stop@their_bot", "bot_command", 0, 15);
    for_another["reply_to_message"] = ours;
    assert_reads(for_another, "/stop@their_bot", false);

    let long = message(json!({ "caption": "é".repeat(300) }));
    let shortened = format!("So\n[In reply to: \"{}…\"]", "é".repeat(200));
    assert_reads(json!({ "text": "So", "reply_to_message": long }), &shortened, false);

    let our_topic = message(json!({ "from": { "id": 1 }, "forum_topic_created": {} }));
    assert_reads(json!({ "text": "Hi", "reply_to_message": our_topic }), "Hi", false);
}

#[test]
fn bots_edits_and_service_messages_are_passed_over_but_not_an_anonymous_admin() {
    let stand_in = json!({ "id": 1_087_968_824, "is_bot": true });
    assert_eq!(read(json!({ "text": "Hi", "from": stand_in })), None);
    assert_eq!(read(json!({ "migrate_to_chat_id": -1005 })), None);
    assert_eq!(read_update("edited_message", message(json!({ "text": "Hi" }))), None);

    let admin = read(json!({ "text": "Hi", "from": stand_in, "sender_chat": { "id": -5 } }));
    assert_eq!(admin.unwrap().message.sender_id, Some((-5_i64).into()));
}

#[test]
fn the_largest_photo_that_fits_is_taken_and_what_cannot_be_read_is_named() {
    let size = |id, width, bytes| json!({ "file_id": id, "width": width, "file_size": bytes });
    let photo = [size("m", 800, 90_000), size("l", 2560, 6_000_000), size("s", 90, 900)];
    assert_eq!(read(json!({ "photo": photo })).unwrap().files[0].locator, "m");

    let gif = read(json!({ "caption": "Ha", "animation": {}, "document": { "file_id": "g" } }));
    let Arrival { message, files } = gif.unwrap();
    assert_eq!(message.text, "Ha\n[An animation, which cannot be read here.]");
    assert_eq!(files, []);
}

#[test]
fn neither_a_forward_nor_a_forged_button_gives_a_command() {
    assert_reads(json!({ "text": "/new", "forward_origin": {} }), "[Forwarded]\n/new", false);

    let press = |data| {
        let ours = message(json!({ "from": { "id": 1 } }));
        let press = json!({ "id": "q", "from": { "id": 8 }, "message": ours, "data": data });
        read_update("callback_query", press).map(|arrival| arrival.message)
    };
    assert_eq!(press("/new"), None);
    let approval = press("/approve a deny").unwrap();
    assert_eq!((approval.sender_id, approval.mentioned), (Some(8_i64.into()), true));
}

#[test]
fn a_mention_is_found_after_any_text_and_only_at_its_own_offset() {
    cases(300, |dice| {
        let before = format!("a{}", dice.text(&[]));
        let (text, offset) = (format!("{before}@our_bot, hi"), before.encode_utf16().count());
        for (offset, is_found) in [(offset, true), (offset + 1, false), (offset - 1, false)] {
            let message = read(marked(&text, "mention", offset, 8)).unwrap().message;
            assert_eq!(message.mentioned, is_found, "{text:?} at {offset}");
        }
    });
}
