//! A verifier written from `docs/log-format.md` must agree with `verify`, or the page is wrong.

use clawtrail_replay_tests::Site;
use serde_json::Value;

use super::forger::{Signatures, rewrite};
use super::{edited, export, first_lines, position, save, verify};
use crate::operations::text;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/verifier/verify_export.py");

/// Trips a reader that splits lines by Unicode's rules, or looks for the last `hash`.
const AWKWARD: &str = "porcupine é 日本 🦀 \u{1}\u{7f}\r\n\u{85}\u{2028} ,\"hash\":\"} \\ end";

/// The `firstBad` of both.
async fn agreed(site: &Site, export: &str) -> Option<u64> {
    let file = save(site, "export.jsonl", export);
    let ours = verify(site, &[&file]).await;
    let python = tokio::process::Command::new("python3").args([SCRIPT, &file]).output().await;
    let said = python.expect("python3 is needed; `scripts/needs test` installs it");
    let theirs: Value = serde_json::from_slice(&said.stdout).unwrap_or_else(|_| panic!("{said:?}"));
    for key in ["ok", "events", "firstBad"] {
        assert_eq!(theirs[key], ours[key], "{key}: {theirs} against {ours}");
    }
    assert_eq!(said.status.code(), Some(if ours["ok"] == true { 0 } else { 1 }));
    ours["firstBad"].as_u64()
}

fn without_content(line: &str) -> String {
    format!("{}}}", line.split_once(r#","salt""#).unwrap().0)
}

fn with_other_id(line: &str) -> String {
    line.replacen(r#""id":"0"#, r#""id":"1"#, 1)
}

fn swapped_with_next(export: &str, seq: u64) -> String {
    let mut lines: Vec<_> = export.split_inclusive('\n').collect();
    let start = format!(r#"{{"seq":{seq},"#);
    let index = lines.iter().position(|line| line.starts_with(&start)).unwrap();
    lines.swap(index, index + 1);
    lines.concat()
}

#[tokio::test]
async fn a_verifier_written_from_the_documentation_agrees_with_verify() {
    let mut site = Site::scripted("delegate");
    site.start().await;
    for (session, words) in [("gone", "secret"), ("kept", AWKWARD)] {
        text(&site, &["send", "--session", session, words]).await;
        site.settle().await;
    }
    let whole = export(&site, &[]).await;
    text(&site, &["erase", "--session", "gone", "--yes"]).await;
    let erased = export(&site, &[]).await;
    let filtered = export(&site, &["--session", "kept"]).await;
    let withheld = export(&site, &["--session", "gone"]).await;
    assert!(withheld.contains(r#""withheld":true"#));
    assert_eq!(agreed(&site, &withheld).await, None);

    let seq = position(&whole, "porcupine");
    for export in [&whole, &erased, &filtered] {
        assert_eq!(agreed(&site, export).await, None);
        let forgeries = [
            edited(export, seq, with_other_id),
            edited(export, seq, |line| line.replace("porcupine", "hedgehog")),
            edited(export, seq, without_content),
            edited(export, seq, |_| String::new()),
            swapped_with_next(export, seq),
        ];
        for forgery in forgeries {
            assert!(agreed(&site, &forgery).await.is_some());
        }
    }

    let rewritten = rewrite(&edited(&whole, 2, with_other_id), Signatures::Keep);
    assert_eq!(agreed(&site, &rewritten).await, Some(1));

    let erasure = position(&erased, r#""type":"session.erased""#);
    let unexplained = edited(&erased, erasure, |_| String::new());
    assert!(agreed(&site, &unexplained).await.unwrap() < erasure);

    let stand_in = position(&filtered, "factsDigest");
    let other_digest = |_: &str| format!(r#"{{"seq":{stand_in},"factsDigest":"{:064}"}}"#, 0);
    assert_eq!(agreed(&site, &edited(&filtered, stand_in, other_digest)).await, Some(stand_in));
    let lines = filtered.lines().position(|line| line.contains("factsDigest")).unwrap() + 1;
    assert_eq!(agreed(&site, &first_lines(&filtered, lines as u64)).await, Some(stand_in));
}
