//! A long session's snapshot is a cache: used if it is sound, and never needed.

use clawtrail::log::Log;
use clawtrail::projections::Session;
use clawtrail::schemas::SessionKey;
use clawtrail_replay_tests::fakes::Chat;
use clawtrail_replay_tests::until;

use crate::rig::Rig;

const TURNS: usize = 40;

/// No event gives the session this model, so it shows whether the snapshot was read.
const PLANT_A_MODEL: &str = r#"UPDATE clawtrail.session_snapshots
    SET state = replace(state, '"model":null', '"model":"local/planted"')"#;
const SEAL: &str =
    "UPDATE clawtrail.session_snapshots SET checksum = sha256(convert_to(state, 'UTF8'))";
const KEEP: &str = "CREATE TABLE public.kept AS TABLE clawtrail.session_snapshots";
const PUT_BACK: &str = "DELETE FROM clawtrail.session_snapshots;
    INSERT INTO clawtrail.session_snapshots TABLE public.kept";
const DAMAGES: [&str; 4] = [
    "UPDATE clawtrail.session_snapshots SET fold_version = fold_version + 1",
    "UPDATE clawtrail.session_snapshots SET hash = sha256(hash)",
    "UPDATE clawtrail.session_snapshots SET state = '[', checksum = sha256('[')",
    "UPDATE clawtrail.session_snapshots SET checksum = sha256(checksum)",
];

async fn execute(log: &Log, statements: &[&'static str]) {
    for statement in statements {
        sqlx::raw_sql(*statement).execute(log.pool()).await.unwrap();
    }
}

async fn folded_from_events(rig: &Rig) -> (SessionKey, Session) {
    let events = rig.site.events().await;
    let key = events.iter().find_map(|event| event.record.session.clone()).unwrap();
    let mut session = Session::default();
    let own = events.iter().filter(|event| event.record.session.as_ref() == Some(&key));
    own.for_each(|event| session.apply(&event.record));
    (key, session)
}

async fn request_after_restart(rig: &mut Rig, message: &str) -> Chat {
    rig.site.kill();
    rig.site.start().await;
    rig.ask("u1", message).await;
    rig.last_request()
}

#[tokio::test]
async fn a_sessions_snapshot_is_used_when_sound_and_ignored_when_damaged() {
    let mut rig = Rig::start(Chat::echo).await;
    for turn in 0..TURNS {
        rig.ask("u1", &format!("message {turn}")).await;
    }
    let history = rig.last_request().messages;
    let (log, _server) = rig.site.log().await;
    until("a snapshot", async || {
        let any = sqlx::query("SELECT FROM clawtrail.session_snapshots");
        any.fetch_optional(log.pool()).await.unwrap()
    })
    .await;
    let (key, session) = folded_from_events(&rig).await;
    assert_eq!(log.session(&key).await.unwrap(), session);

    execute(&log, &[PLANT_A_MODEL, SEAL, KEEP]).await;
    let request = request_after_restart(&mut rig, "sound").await;
    assert!(request.model == "planted" && request.messages.starts_with(&history));

    let (_, session) = folded_from_events(&rig).await;
    for damage in DAMAGES {
        execute(&log, &[PUT_BACK, damage]).await;
        assert_eq!(log.session(&key).await.unwrap(), session, "{damage}");
    }
    let request = request_after_restart(&mut rig, "damaged").await;
    assert!(request.model == "small" && request.messages.starts_with(&history));
}
