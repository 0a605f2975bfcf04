//! What a model is told of a command, wherever it runs.

use std::os::unix::fs::{MetadataExt, symlink};
use std::time::Duration;

use clawtrail_sdk::schemas::events::SafetyRule;
use serde_json::json;

use crate::rig::{Rig, in_each};

in_each!([host, bubblewrap, podman]:
    output_comes_in_order_and_says_how_the_command_ended,
    a_command_works_in_the_folder_with_none_of_our_variables,
);

async fn output_comes_in_order_and_says_how_the_command_ended(rig: Rig) {
    let mixed = rig.run(r"cat; echo a; echo b >&2; printf 'c\377'").await;
    assert_eq!(mixed.unwrap(), "a\nb\nc\u{fffd}");
    // The code with which an engine reports its own failure.
    assert_eq!(rig.run("echo no; exit 125").await, Err("no\n[exit code 125]".into()));
    let killed = rig.run("kill -KILL $$").await.unwrap_err().text;
    assert!(killed.ends_with("[exit code 137, as from signal 9]"), "{killed}");
}

async fn a_command_works_in_the_folder_with_none_of_our_variables(rig: Rig) {
    rig.write("sub/seen", "");
    let call = json!({ "command": "pwd; touch made; env", "workdir": "sub" });
    let line = rig.examine_with(call.clone()).await.unwrap();
    let output = rig.run_with(call).await.unwrap();

    assert_eq!(line.place, rig.place);
    assert_eq!(output.lines().next(), Some(line.workdir.as_str()));
    let owner = rig.file("sub/made").metadata().unwrap().uid();
    assert_eq!(owner, rustix::process::geteuid().as_raw());
    let expected = ["HOME", "HOSTNAME", "LANG", "PATH", "PWD", "SHLVL", "TERM", "_", "container"];
    for (name, _) in output.lines().filter_map(|line| line.split_once('=')) {
        assert!(expected.contains(&name), "{name} reached the command");
    }
}

#[tokio::test]
async fn long_output_keeps_its_start_and_its_end() {
    let output = Rig::host().output("echo first; yes | head -c 10000000; echo last").await;
    assert!(output.starts_with("first\ny\n") && output.ends_with("y\nlast\n"));
    assert!(output.contains(&format!("[{} bytes left out]", 10_000_011 - 65_536)));
    assert!(output.len() < 66_000);
}

#[tokio::test]
async fn a_model_cannot_raise_the_timeout() {
    let mut rig = Rig::host();
    rig.bounds.timeout = Duration::from_millis(200);
    for timeout in [json!(1e300), json!(3600), json!(-1), json!(null)] {
        let result = rig.run_with(json!({ "command": "yes", "timeout": timeout })).await;
        assert!(result.unwrap_err().text.ends_with("[timed out after 0.2 s, and was killed]"));
    }
}

#[tokio::test]
async fn bad_arguments_are_answered_with_what_to_mend() {
    let rig = Rig::host();
    for (arguments, advice) in [
        (json!({}), "missing field `command`"),
        (json!({ "command": " \n" }), "blank"),
        (json!({ "command": "a\0" }), "NUL"),
        (json!({ "command": "a".repeat(65_537) }), "64 KiB"),
        (json!({ "command": "ls", "workdir": "missing" }), "not a folder"),
        (json!({ "command": "ls", "workdir": "a\0" }), "not a folder"),
    ] {
        let error = rig.examine_with(arguments.clone()).await.unwrap_err();
        assert!(error.text.contains(advice), "{error:?}");
        assert_eq!(rig.run_with(arguments).await, Err(error));
    }
}

#[tokio::test]
async fn the_working_folder_cannot_lead_out() {
    for rig in [Rig::host(), Rig::bubblewrap()] {
        symlink("/usr", rig.file("out")).unwrap();
        symlink("loop", rig.file("loop")).unwrap();
        for workdir in ["..", "/usr", "~", "out", "out/bin", "loop"] {
            let result = rig.run_with(json!({ "command": "true", "workdir": workdir })).await;
            assert_eq!(result.unwrap_err().refused, Some(SafetyRule::OutsideWorkspace));
        }
    }
}

#[tokio::test]
async fn a_missing_folder_is_made() {
    let mut rig = Rig::bubblewrap();
    rig.bounds.folder = rig.root.join("state/scratch/main");
    assert_eq!(rig.run("touch made").await.unwrap(), "[no output]");
    assert!(rig.file("made").exists());
}
