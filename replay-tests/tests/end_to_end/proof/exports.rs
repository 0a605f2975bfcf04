//! Exports, whole and filtered.

use std::process::Stdio;

use clawtrail_replay_tests::Site;
use clawtrail_replay_tests::fakes::{Answer, Chat};
use serde_json::json;

use super::forger::{Signatures, rewrite, stand_in};
use super::{edited, export, parse, position, public_key_file, save, say, verify_text};
use crate::operations::text;
use crate::rig::Rig;

/// Repeats all that people have said in its session, to a subagent too.
fn gossip(chat: &Chat) -> Answer {
    let heard = chat.texts("user").join(" ");
    match chat.last().ends_with("delegate") && !chat.is_subagent() && chat.report().is_none() {
        true => Answer::spawn(&format!("{heard}.")),
        false => Answer::Text(format!("heard {heard}.")),
    }
}

#[tokio::test]
async fn an_export_is_the_public_form_with_content_and_no_byte_of_it_can_change() {
    let rig = Rig::start(Chat::echo).await;
    say(&rig, "ann", "porcupine").await;
    let whole = export(&rig.site, &[]).await;
    for (mut line, event) in parse(&whole).into_iter().zip(rig.site.events().await) {
        line.as_object_mut().unwrap().retain(|key, _| key != "salt" && key != "content");
        assert_eq!(line.to_string(), event.json());
    }
    let seq = position(&whole, "porcupine");
    assert_eq!(parse(&whole)[seq as usize - 1]["content"]["message"]["text"], "porcupine");

    // It has no database, and must not come to have a state directory.
    let auditor = Site::scripted("echo");
    let edits: [fn(&str) -> String; 8] = [
        |line| line.replace("porcupine", "porcupinf"),
        |line| line.replace(r#""id":"ann""#, r#""id":"eve""#),
        |line| line.replace(r#""salt":""#, r#""salt":"00"#),
        |line| line.replace(r#","salt""#, r#","agent":"other","salt""#),
        |line| format!(r#"{},"agent":"other"}}"#, line.strip_suffix('}').unwrap()),
        |line| format!("{}}}", line.split_once(r#","salt""#).unwrap().0),
        |line| format!(r#"{},"withheld":true}}"#, line.split_once(r#","salt""#).unwrap().0),
        stand_in,
    ];
    for (number, edit) in edits.into_iter().enumerate() {
        let report = verify_text(&auditor, &edited(&whole, seq, edit), &[]).await;
        assert_eq!(report["firstBad"], seq, "edit {number}");
    }

    let saved_on_windows = format!("\u{feff}{}", whole.replace('\n', "\r\n\r\n").trim_end());
    assert_eq!(verify_text(&auditor, &saved_on_windows, &[]).await["ok"], true);
    let cut = verify_text(&auditor, &whole[..whole.len() - 20], &[]).await;
    assert!(cut["problem"].as_str().unwrap().contains("is cut off"), "{cut}");
    let newer = edited(&whole, seq, |line| line.replace("message.received", "message.beamed"));
    assert_eq!(verify_text(&auditor, &rewrite(&newer, Signatures::Keep), &[]).await["ok"], true);
    assert_eq!(auditor.run_with_input(&["verify", "-"], &whole).await.code, 0);
    assert!(!auditor.state_dir().exists());

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let unread = rig.site.command(&["export"]).stdout(writer).stderr(Stdio::piped()).output();
    let unread = unread.unwrap();
    assert!(unread.status.success() && unread.stderr.is_empty(), "{unread:?}");
}

#[tokio::test]
async fn a_persons_export_discloses_no_one_else_and_is_proven_unaltered_but_not_complete() {
    let mut rig = Rig::prepare(gossip, |_| 200).await;
    rig.site.config["channels"]["webhook"]["groupPolicy"] = "open".into();
    rig.site.config["session"] = json!({ "identityLinks": { "robert": ["webhook:bob-77"] } });
    rig.site.start().await;
    say(&rig, "bob-77", "hedgehog delegate").await;
    rig.site.kill();
    rig.site.start().await;
    say(&rig, "ann", "porcupine delegate").await;
    for (sender, words) in [("bob-77", "hedgehog"), ("ann", "capybara delegate")] {
        let peer = json!({ "kind": "group", "id": "g" });
        let message = json!({ "id": sender, "peer": peer, "senderId": sender, "text": words, "mentioned": true });
        rig.hook().post_until_accepted(message).await;
        rig.site.settle().await;
    }
    say(&rig, "bob-77", "hedgehog again").await;
    rig.site.stop().await;
    let (site, key, _server) = (&rig.site, public_key_file(&rig.site), rig.site.log().await);
    let whole = export(site, &[]).await;
    assert!(whole.lines().any(|line| line.contains("hedgehog") && line.contains("capybara")));

    let session = "agent:main:webhook:default:direct:ann";
    for filter in [["--person", "ann"], ["--session", session]] {
        let part = export(site, &filter).await;
        for others in ["hedgehog", "bob-77", "robert"] {
            assert!(!part.contains(others), "{filter:?} discloses {others}:\n{part}");
        }
        assert!(part.contains("heard porcupine") && part.contains("factsDigest"));
        assert_eq!(part.contains("capybara"), filter[0] == "--person");
        assert!(parse(&part)[0]["seq"].as_u64() > Some(position(&whole, "hedgehog")));
        let report = verify_text(site, &part, &["--key", &key]).await;
        assert!(report["ok"] == true && report["filtered"] == true, "{report}");
        assert_eq!(report["signedThrough"], whole.lines().count() - 1);
    }

    let part = export(site, &["--person", "ann"]).await;
    let file = save(site, "ann.jsonl", &part);
    assert!(text(site, &["verify", &file]).await.contains("unaltered, not complete"));
    let (own, other) = (position(&part, "porcupine"), position(&part, "factsDigest"));
    let reworded = edited(&part, own, |line| line.replace("porcupine", "aardvark"));
    assert_eq!(verify_text(site, &reworded, &[]).await["firstBad"], own);
    let zeros = json!({ "seq": other, "factsDigest": "0".repeat(64) });
    let swapped = edited(&part, other, |_| zeros.to_string());
    assert_eq!(verify_text(site, &swapped, &[]).await["firstBad"], other);

    let settings = export(site, &["--until", &position(&whole, "log.signed").to_string()]).await;
    assert!(settings.contains("config.loaded") && settings.contains("prompt.defined"));
    assert!(!settings.contains(r#""content":"#));
    assert_eq!(verify_text(site, &settings, &["--key", &key]).await["ok"], true);
}

#[tokio::test]
async fn a_persons_export_from_a_session_that_everyone_shares_has_only_their_own_words() {
    let mut rig = Rig::prepare(gossip, |_| 200).await;
    rig.site.config["session"] = json!({ "dmScope": "main" });
    rig.site.start().await;
    say(&rig, "bob-77", "hedgehog delegate").await;
    say(&rig, "ann", "porcupine delegate").await;
    say(&rig, "bob-77", "hedgehog again").await;
    let part = export(&rig.site, &["--person", "ann"]).await;
    assert!(part.contains("porcupine") && !part.contains("hedgehog") && !part.contains("bob-77"));
    assert_eq!(verify_text(&rig.site, &part, &[]).await["ok"], true);
}
