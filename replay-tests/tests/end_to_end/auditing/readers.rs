//! The same answers from an export, under a role that sees no content, and after an erasure.

use clawtrail_replay_tests::Site;
use clawtrail_replay_tests::fakes::Chat;
use sqlx::Executor;

use super::positions;
use crate::operations::text;
use crate::rig::Rig;

const FACTS_ONLY: &str = "CREATE ROLE facts LOGIN; GRANT USAGE ON SCHEMA clawtrail TO facts; \
    GRANT SELECT (seq, at, session_hash, type, once_key, hash, facts) ON clawtrail.events TO facts";

/// What each command says about Ann's request.
async fn answers(site: &Site, reply: u64, flags: &[&str]) -> Vec<String> {
    let (reply, session) = (reply.to_string(), "agent:main:webhook:default:direct:ann");
    let mut answers = Vec::new();
    for command in [
        &["events", "--person", "ann"][..],
        &["why", &reply],
        &["state", "--at", &reply, "--session", session],
    ] {
        answers.push(text(site, &[command, flags].concat()).await);
    }
    answers
}

async fn after_a_delegation() -> (Rig, u64) {
    let rig = Rig::start(Chat::delegate).await;
    rig.ask("ann", "porcupine").await;
    let reply = positions(&rig.site, "delivery.planned").await[1];
    (rig, reply)
}

#[tokio::test]
async fn an_export_gives_the_same_answers_with_no_database() {
    let (rig, reply) = after_a_delegation().await;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("log.jsonl");
    std::fs::write(&file, text(&rig.site, &["export"]).await).unwrap();

    let elsewhere = Site::scripted("echo");
    let from_file = answers(&elsewhere, reply, &["--from", file.to_str().unwrap()]).await;
    assert_eq!(from_file, answers(&rig.site, reply, &[]).await);
    assert!(from_file.iter().all(|answer| answer.contains("porcupine")));
}

#[tokio::test]
async fn words_that_a_role_may_not_read_are_left_out_and_only_erased_ones_are_called_erased() {
    let (mut rig, reply) = after_a_delegation().await;
    let (log, server) = rig.site.log().await;
    log.pool().execute(FACTS_ONLY).await.unwrap();
    let mut auditor = Site::scripted("echo");
    let url = server.url().expose().replace("user=clawtrail", "user=facts");
    auditor.variables.insert("CLAWTRAIL_DATABASE_URL", url);
    for answer in answers(&auditor, reply, &[]).await {
        assert!(answer.contains("ann"), "{answer}");
        assert!(!answer.contains("porcupine") && !answer.contains("erased"), "{answer}");
    }
    assert!(auditor.run(&["events", "--person", "ann"]).await.err.contains("are not followed"));

    text(&rig.site, &["erase", "--person", "ann", "--yes"]).await;
    rig.site.stop().await;
    for answer in answers(&rig.site, reply, &[]).await {
        assert!(!answer.contains("porcupine") && answer.contains("erased"), "{answer}");
    }
}

#[tokio::test]
async fn a_filtered_export_explains_what_it_holds_and_says_what_it_lacks() {
    let (rig, reply) = after_a_delegation().await;
    let (elsewhere, reply) = (Site::scripted("echo"), reply.to_string());
    let why = ["why", &reply, "--from", "-"];

    let hers = text(&rig.site, &["export", "--person", "ann"]).await;
    let said = elsewhere.run_with_input(&why, &hers).await;
    assert!(said.out.contains("● ann writes") && !said.out.contains("not here"), "{said:?}");
    let said = elsewhere.run_with_input(&["state", "--from", "-"], &hers).await;
    assert!(said.code == 2 && said.err.contains("needs every event"), "{said:?}");

    let deliveries = text(&rig.site, &["export", "--type", "delivery"]).await;
    let said = elsewhere.run_with_input(&why, &deliveries).await;
    assert!(said.out.contains("which is not here"), "{said:?}");
}
