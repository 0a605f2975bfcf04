//! Restoring a log from an export.

use clawtrail_replay_tests::Site;
use clawtrail_replay_tests::fakes::Chat;

use super::{edited, export, position, public_key_file, save, say, verify};
use crate::operations::text;
use crate::rig::Rig;

#[tokio::test]
async fn an_import_restores_the_same_log_and_a_gateway_carries_on_from_it() {
    let rig = Rig::start(Chat::delegate).await;
    let original = rig.say("m1", "ann", "porcupine").await;
    say(&rig, "bob", "hedgehog").await;
    rig.site.settle().await;
    text(&rig.site, &["erase", "--person", "bob", "--yes"]).await;
    let asked = rig.model.count();
    rig.model.hold(|_| true);
    rig.say("m2", "ann", "in flight").await;
    rig.model.wait_for(asked + 1).await;
    let whole = export(&rig.site, &[]).await;

    let mut restored = Rig::prepare(Chat::echo, |_| 200).await;
    let (log, _server) = rig.site.log().await;
    let imported = restored.site.run_with_input(&["import", "-"], &whole).await;
    assert_eq!(imported.code, 0, "{imported:?}");
    let (copy, _server) = restored.site.log().await;
    assert_eq!(export(&restored.site, &[]).await, whole);
    let rebuilt = copy.rebuild().await.unwrap();
    assert_eq!(rebuilt.state, log.rebuild().await.unwrap().state);
    assert_eq!(rebuilt.snapshot, Some(rebuilt.state.head));

    restored.site.start().await;
    assert_eq!(restored.replies().await, ["echo: in flight"]);
    assert_eq!(restored.model.seen()[0].texts("user")[0], "porcupine");
    let again = restored.say("m1", "ann", "porcupine").await;
    assert!(again["duplicate"] == true && again["seq"] == original["seq"], "{again}");
    let [old, new] = [&rig.site, &restored.site].map(public_key_file);
    assert_eq!(verify(&restored.site, &["--key", &old, "--key", &new]).await["ok"], true);
    assert_eq!(verify(&restored.site, &["--key", &new]).await["ok"], false);
}

#[tokio::test]
async fn an_import_refuses_a_bad_export_a_filtered_one_and_a_log_in_the_way_and_leaves_nothing() {
    let rig = Rig::start(Chat::echo).await;
    // More than is sent to Postgres at once, so that some rows are in before the fault is met.
    for number in 0..12 {
        say(&rig, &format!("u{number}"), &"porcupine ".repeat(25_000)).await;
    }
    say(&rig, "ann", "hedgehog").await;
    let whole = export(&rig.site, &[]).await;
    assert!(whole.len() > 5_000_000, "{}", whole.len());
    let last = position(&whole, "hedgehog");
    let bad = edited(&whole, last, |line| line.replace("hedgehog", "aardvark"));
    let part = export(&rig.site, &["--person", "ann"]).await;

    let site = Site::scripted("echo");
    let import = async |site, export| {
        let said = Site::run(site, &["import", &save(site, "export.jsonl", export)]).await;
        (said.code, said.out + &said.err)
    };
    let at_last = format!("FAILED at event {last}");
    for (export, code, complaint) in [(&bad, 1, at_last.as_str()), (&part, 2, "filtered export")] {
        let said = import(&site, export).await;
        assert!(said.0 == code && said.1.contains(complaint), "{said:?}");
        assert!(site.run(&["events"]).await.err.contains("there is no log here yet"));
    }
    assert_eq!(import(&site, &whole).await.0, 0);
    for (site, complaint) in [(&site, "already holds a log"), (&rig.site, "another gateway")] {
        let said = import(site, &whole).await;
        assert!(said.0 == 2 && said.1.contains(complaint), "{said:?}");
    }
    assert_eq!(export(&site, &[]).await, whole);
}
