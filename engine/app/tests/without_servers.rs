//! The commands that need no server. This also makes `cargo test` build the binary, which the
//! tests in `replay-tests` drive.

use std::path::Path;
use std::process::{Command, Output};

fn clawtrail(state_dir: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_clawtrail"));
    command.env_clear().envs(variables.iter().copied()).arg("--state-dir").arg(state_dir);
    let Output { status, stdout, stderr } = command.args(arguments).output().unwrap();
    (status.code().unwrap(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

#[test]
fn init_refers_to_a_key_in_the_environment_and_never_copies_it() {
    let state = tempfile::tempdir().unwrap();
    let key = [("OPENAI_API_KEY", "sk-very-secret")];
    assert_eq!(clawtrail(state.path(), &["init"], &key).0, 0);

    let config = std::fs::read_to_string(state.path().join("clawtrail.json5")).unwrap();
    assert!(config.contains("OPENAI_API_KEY") && !config.contains("sk-very-secret"), "{config}");
    assert!(clawtrail(state.path(), &["doctor"], &key).1.contains("ok    config    uses openai/"));

    let (_, said) = clawtrail(state.path(), &["config", "check"], &[]);
    assert!(said.contains("set the variable OPENAI_API_KEY"), "{said}");
}

#[test]
fn init_with_no_key_writes_a_config_that_works_and_keeps_an_existing_one() {
    let state = tempfile::tempdir().unwrap();
    assert_eq!(clawtrail(state.path(), &["init"], &[]).0, 0);
    let (code, said) = clawtrail(state.path(), &["init"], &[("OPENAI_API_KEY", "k")]);
    assert!(code == 2 && said.contains("--force"), "{said}");
    assert!(
        clawtrail(state.path(), &["doctor"], &[]).1.contains("ok    config    uses scripted/echo")
    );
}

#[test]
fn each_first_mistake_is_told_its_cure() {
    let state = tempfile::tempdir().unwrap();
    for (arguments, cure) in [
        (&["serve"][..], "`clawtrail init`"),
        (&["events"], "`clawtrail demo`"),
        (&["events", "--type", "spwan"], "spawn.granted"),
        (&["events", "--since", "01/02/2027"], "2027-01-02 14:00"),
    ] {
        let (code, said) = clawtrail(state.path(), arguments, &[]);
        assert!(code == 2 && said.contains(cure), "{arguments:?}: {said}");
    }
}
