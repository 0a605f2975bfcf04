//! Where workspaces are, and what is said of files that cannot be used as they are.

use std::fs;
use std::os::unix::fs::symlink;

use rustix::fs::{CWD, Mode, mkfifoat};

use crate::folder::{AGENTS, Folder, assert_lines};

fn prompt_check(folder: &Folder, variables: &[(&str, &str)]) -> String {
    let checks = folder.json_lines(&["doctor"], variables);
    let check = checks.iter().find(|check| check["check"] == "prompt").unwrap();
    check["detail"].as_str().unwrap().replace(folder.path("").to_str().unwrap(), "")
}

#[test]
fn each_agent_has_a_folder_of_its_own() {
    let with_defaults = |setting: &str| {
        let folder = Folder::with(&format!(
            r#"{{ agents: {{ defaults: {{ model: "scripted/echo", {setting} }},
  entries: {{ boss: {{ default: true }}, ops: {{}}, own: {{ workspace: "~/own" }} }} }} }}"#
        ));
        let folder = folder.and("home/own/memory.md", "m").and("home/own/Agents.MD", "a");
        prompt_check(&folder, &[("HOME", folder.path("home").to_str().unwrap())])
    };
    let own = "own has AGENTS.md, MEMORY.md in home/own";
    assert_eq!(
        with_defaults(""),
        format!(
            "boss has no files in state/workspace; ops has no files in state/workspace-ops; {own}"
        )
    );
    assert_eq!(
        with_defaults(r#"workspace: "desk""#),
        format!("boss has no files in desk; ops has no files in desk/ops; {own}")
    );
}

#[test]
fn a_file_that_is_not_read_as_written_gets_a_warning_that_names_the_cause() {
    let folder = Folder::with(&format!("{{ {AGENTS} }}"))
        .and("secret.txt", "private")
        .and("state/workspace/MEMORY.md", &"é".repeat(20_001))
        .and("state/workspace/IDENTITY.md.txt", "Pebble");
    let inside = |name: &str| folder.path("state/workspace").join(name);
    fs::write(inside("AGENTS.md"), b"Be brief.\r\nCaf\xe9").unwrap();
    fs::write(inside("TOOLS.md"), b"H\0i\0").unwrap();
    symlink("../../secret.txt", inside("SOUL.md")).unwrap();
    mkfifoat(CWD, inside("USER.md"), Mode::RWXU).unwrap();

    let checked = folder.check(&[]);
    let workspace = inside("").display().to_string();
    let warnings = checked.warnings.iter().map(|line| line.replace(&workspace, ""));
    assert_lines(
        &warnings.collect::<Vec<_>>(),
        &[
            ("AGENTS.md", "line 2 is not UTF-8"),
            ("TOOLS.md", "UTF-16 with no byte-order mark"),
            ("SOUL.md", "leads out of the workspace"),
            ("IDENTITY.md.txt", "rename it to IDENTITY.md"),
            ("USER.md", "not a regular file"),
            ("MEMORY.md", "first 20000 characters"),
        ],
    );
}

#[test]
fn a_link_inside_the_workspace_is_followed_and_a_blank_file_is_left_out() {
    let folder = Folder::with(&format!("{{ {AGENTS} }}"))
        .and("state/workspace/notes/rules.md", "Be brief.")
        .and("state/workspace/SOUL.md", "\u{feff} \r\n");
    symlink("notes/rules.md", folder.path("state/workspace/AGENTS.md")).unwrap();
    assert_eq!(prompt_check(&folder, &[]), "main has AGENTS.md in state/workspace");
}

#[test]
fn init_writes_instructions_and_never_replaces_them() {
    let folder = Folder::without_config();
    folder.run(&["init"], &[]);
    assert_eq!(prompt_check(&folder, &[]), "main has AGENTS.md in state/workspace");

    let instructions = folder.path("state/workspace/AGENTS.md");
    fs::write(&instructions, "Mine.").unwrap();
    assert_eq!(folder.run(&["init", "--force"], &[]).0, 0);
    assert_eq!(fs::read_to_string(instructions).unwrap(), "Mine.");
}
