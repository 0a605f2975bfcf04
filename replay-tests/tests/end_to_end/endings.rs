//! What `chat` and `send` show when a turn is anything but one clean reply.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::{PATIENCE, Site};
use tokio::io::AsyncWriteExt;

use crate::operations::text;
use crate::rig::Rig;

const DISOWNED: &str = "(the text above is unfinished, and is not the answer)";

/// The lines that `chat` leaves on a terminal, which `script` provides.
async fn on_a_terminal(site: &Site, typed: &str) -> Vec<String> {
    let chat = site.command(&["chat"]);
    let mut script = tokio::process::Command::new("script");
    script.args(["-qec", r#""$PROGRAM" chat"#, "/dev/null"]).env_clear();
    script.envs(chat.get_envs().filter_map(|(name, value)| Some((name, value?))));
    script.env("PROGRAM", chat.get_program()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = script.kill_on_drop(true).spawn().unwrap();
    let mut keyboard = child.stdin.take().unwrap();
    keyboard.write_all(format!("{typed}\n\x04").as_bytes()).await.unwrap();
    let output = tokio::time::timeout(PATIENCE, child.wait_with_output()).await.unwrap().unwrap();

    // The terminal's echo of what was typed may come before the prompt or after it.
    let screen =
        String::from_utf8(output.stdout).unwrap().replace("> ", "").replace("\r\x1b[K", "");
    screen.lines().filter(|line| *line != typed).map(str::to_owned).collect()
}

#[tokio::test]
async fn text_streamed_before_a_retry_never_passes_for_the_answer() {
    let has_failed = AtomicBool::new(false);
    let rig = Rig::start(move |_| match has_failed.fetch_not(Ordering::SeqCst) {
        false => Answer::CutOff("It is Lyon".to_owned()),
        true => Answer::Text("It is Paris.".to_owned()),
    })
    .await;
    let screen = on_a_terminal(&rig.site, "Capital?").await;
    assert!(screen[0].starts_with("It is"), "{screen:?}");
    assert_eq!(screen[1..], [DISOWNED, "(a model call failed)", "It is Paris."]);
    assert_eq!(rig.site.run_with_input(&["chat"], "Capital?").await.out, "It is Paris.\n");
    assert_eq!(text(&rig.site, &["send", "Capital?"]).await, "It is Paris.\n");
    assert_eq!(rig.model.count(), 6);
}

#[tokio::test]
async fn a_turn_that_fails_gives_its_notice_and_promises_no_retry() {
    let rig = Rig::start(|chat| match chat.last() {
        "huge" => Answer::Overflow(10),
        _ => Answer::Error(402, "out of credit".to_owned()),
    })
    .await;
    let too_long = rig.site.run(&["send", "huge", "--json"]).await;
    assert!(too_long.code == 1 && too_long.out.contains(r#""outcome":"too_long""#), "{too_long:?}");
    let screen = on_a_terminal(&rig.site, "hello").await;
    assert_eq!((screen.len(), screen[0].as_str()), (2, "(a model call failed)"), "{screen:?}");
    assert!(screen[1].starts_with("I could not answer"), "{screen:?}");
    let failed = rig.site.run(&["send", "hello"]).await;
    assert!(failed.code == 1 && failed.out.contains("billing problem"), "{failed:?}");
}

#[tokio::test]
async fn the_compact_command_shows_its_notice_and_never_the_summary() {
    let script =
        |chat: &Chat| Answer::Text(if chat.is_summary() { "gist" } else { "ok" }.to_owned());
    let rig = Rig::start(script).await;
    assert_eq!(text(&rig.site, &["send", "/compact"]).await, "There is nothing to compact.\n");
    text(&rig.site, &["send", &"words ".repeat(100)]).await;
    let screen = on_a_terminal(&rig.site, "/compact").await;
    assert!(matches!(&screen[..], [notice] if notice.starts_with("Compacted.")), "{screen:?}");
}
