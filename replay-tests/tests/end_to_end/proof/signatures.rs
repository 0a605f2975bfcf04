//! What a key and anchors catch that the chain alone cannot.

use std::os::unix::fs::PermissionsExt;

use clawtrail_replay_tests::Site;
use clawtrail_replay_tests::fakes::Chat;

use super::forger::{Signatures, rewrite};
use super::{
    edited, export, first_lines, parse, position, public_key_file, save, say, verify, verify_text,
};
use crate::operations::{one, text};
use crate::rig::{Consumer, Rig, kinds};

fn with_another_sender(export: &str) -> String {
    edited(export, position(export, "message.received"), |line| {
        line.replace(r#""ann""#, r#""eve""#)
    })
}

#[tokio::test]
async fn every_start_and_stop_is_signed_with_one_private_key_and_a_crash_is_still_told_apart() {
    let mut rig = Rig::start(Chat::echo).await;
    say(&rig, "ann", "hello").await;
    let (key_file, site) = (public_key_file(&rig.site), &mut rig.site);
    let key = std::fs::read_to_string(&key_file).unwrap().trim().to_owned();
    assert!(text(site, &["status"]).await.contains(&key));
    let private = site.state_dir().join("signing.key");
    assert_eq!(private.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let _server = site.log().await;
    site.kill();
    assert!(text(site, &["verify", "--key", &key]).await.contains("no signature vouches yet"));
    site.start().await;
    site.stop().await;
    site.start().await;
    site.stop().await;

    let events = site.events().await;
    let run = ["gateway.started", "log.signed", "gateway.stopped", "log.signed"];
    assert!(kinds(&events).ends_with(&[run, run].concat()));
    let starts = parse(&export(site, &[]).await);
    let after: Vec<_> = starts.iter().filter_map(|event| event["data"]["after"].as_str()).collect();
    assert_eq!(after, ["none", "crash", "stop"]);
    assert_eq!(verify(site, &["--key", &key_file]).await["signedThrough"], events.len() - 1);
    assert!(text(site, &["verify"]).await.contains("Without --key"));
    let mistaken = verify(site, &["--key", &private.display().to_string()]).await;
    assert!(mistaken["problem"].as_str().unwrap().contains("the private one"));
}

#[tokio::test]
async fn a_key_catches_a_chain_that_was_rewritten_whole_whatever_became_of_its_signatures() {
    let mut rig = Rig::start(Chat::echo).await;
    say(&rig, "ann", "hello").await;
    rig.site.stop().await;
    let (site, key) = (&rig.site, public_key_file(&rig.site));
    let whole = export(site, &[]).await;
    assert_eq!(rewrite(&whole, Signatures::Keep), whole);
    let (first, forged) = (position(&whole, "log.signed"), with_another_sender(&whole));

    let cases = [
        (Signatures::Keep, false, first + 1),
        (Signatures::SignInItsName, false, 1),
        (Signatures::SignWithOwnKey, true, 1),
        (Signatures::DropAfter(0), true, 1),
        (Signatures::DropAfter(first), true, first + 1),
    ];
    for (signatures, passes_without_key, first_bad) in cases {
        let forged = rewrite(&forged, signatures);
        assert_eq!(
            verify_text(site, &forged, &[]).await["ok"],
            passes_without_key,
            "{signatures:?}"
        );
        let report = verify_text(site, &forged, &["--key", &key]).await;
        assert_eq!(report["firstBad"], first_bad, "{signatures:?}");
    }

    // With the stop gone too it looks like a crash, unless the tail is longer than a minute.
    let stop = position(&whole, "gateway.stopped");
    let crashed = rewrite(&first_lines(&forged, stop - 1), Signatures::Keep);
    let report = verify_text(site, &crashed, &["--key", &key]).await;
    assert!(report["ok"] == true && report["signedThrough"] == first - 1, "{report}");
    let late = edited(&crashed, stop - 1, |line| line.replacen(r#""at":"2"#, r#""at":"3"#, 1));
    let report = verify_text(site, &rewrite(&late, Signatures::Keep), &["--key", &key]).await;
    assert_eq!(report["firstBad"], first + 1);
}

#[tokio::test]
async fn a_forgery_is_not_made_good_by_the_signature_of_the_next_start() {
    let mut rig = Rig::start(Chat::echo).await;
    say(&rig, "ann", "hello").await;
    rig.site.stop().await;
    let whole = export(&rig.site, &[]).await;
    let first = position(&whole, "log.signed");
    let crashed = first_lines(&with_another_sender(&whole), whole.lines().count() as u64 - 1);
    let forged = save(&rig.site, "forged.jsonl", &rewrite(&crashed, Signatures::Keep));

    let mut site = Site::scripted("echo");
    let key_file = rig.site.state_dir().join("signing.key").display().to_string();
    site.variables.insert("CLAWTRAIL_SIGNING_KEY_FILE", key_file);
    text(&site, &["import", &forged]).await;
    site.start().await;

    assert_eq!(one(&site, &["verify"]).await["signedBy"].as_array().unwrap().len(), 1);
    assert_eq!(verify(&site, &["--key", &public_key_file(&rig.site)]).await["firstBad"], first + 1);
}

#[tokio::test]
async fn a_named_key_file_that_is_missing_stops_the_start_and_is_not_made() {
    let mut site = Site::scripted("echo");
    let missing = site.state_dir().with_file_name("typo.key");
    site.variables.insert("CLAWTRAIL_SIGNING_KEY_FILE", missing.display().to_string());
    let said = site.run(&["serve", "--listen", &site.address.to_string()]).await;
    assert!(said.code == 2 && said.err.contains("typo.key") && !missing.exists(), "{said:?}");
}

#[tokio::test]
async fn signed_heads_kept_from_nats_catch_a_log_that_was_cut_short_or_rewritten() {
    let mut rig = Rig::start(Chat::echo).await;
    say(&rig, "ann", "hello").await;
    rig.site.kill();
    rig.site.start().await;
    let (site, key) = (&rig.site, public_key_file(&rig.site));
    let messages = Consumer::start(site).await.assert_has_read(&site.events().await).await;
    let heads = messages.iter().filter(|it| it.subject.as_str() == "clawtrail.events.log.signed._");
    let heads: String =
        heads.map(|it| format!("{}\n", str::from_utf8(&it.payload).unwrap())).collect();
    let anchors = save(site, "heads.jsonl", &heads);
    assert_eq!(verify(site, &["--anchors", &anchors]).await["anchoredThrough"], messages.len());

    let whole = export(site, &[]).await;
    let first = position(&whole, "log.signed");
    let cut = first_lines(&whole, first + 2);
    assert_eq!(verify_text(site, &cut, &["--key", &key]).await["ok"], true);
    assert_eq!(verify_text(site, &cut, &["--anchors", &anchors]).await["firstBad"], first + 3);
    let as_if_filtered = format!("{{\"seq\":0,\"hash\":\"{}\"}}\n{cut}", "0".repeat(64));
    let latest = save(site, "latest.jsonl", &format!("{}\n", heads.lines().last().unwrap()));
    assert_eq!(verify_text(site, &as_if_filtered, &["--anchors", &latest]).await["ok"], false);
    let forged = rewrite(&with_another_sender(&whole), Signatures::DropAfter(first));
    assert_eq!(verify_text(site, &forged, &["--anchors", &anchors]).await["firstBad"], first + 1);

    for (kept, complaint) in [(&heads[..heads.len() - 9], "is cut off"), ("\n", "holds no events")]
    {
        let said = site.run(&["verify", "--anchors", &save(site, "heads.jsonl", kept)]).await;
        assert!(said.code == 2 && said.err.contains(complaint), "{said:?}");
    }
}
