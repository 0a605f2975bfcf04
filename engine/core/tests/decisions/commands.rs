//! Which commands run without asking.

use clawtrail_core::{Command, Examination, Examined, Work};
use clawtrail_schemas::{CommandLine, Place, Program, Seq};
use serde_json::{Value, json};

use crate::policy::verdict;
use crate::replay::replay;
use crate::world::{World, call};

/// A stand-in for the tool's reading: words split at spaces, and programs at ` | `.
pub fn read_as(world: &mut World, text: &str) {
    let is_examination = |work: &&Work| matches!(work, Work::Examine(_));
    let Some(Work::Examine(Examination { run, approved })) =
        world.work.iter().find(is_examination).cloned()
    else {
        panic!("nothing is being read: {:?}", world.work)
    };
    let program = |text: &str| {
        let (name, arguments) = text.split_once(' ').unwrap_or((text, ""));
        Program {
            name: name.to_owned(),
            path: Some(
                name.strip_prefix('.')
                    .map_or(format!("/usr/bin/{name}"), |it| format!("/workspace{it}")),
            ),
            arguments: arguments.split_whitespace().map(str::to_owned).collect(),
            expands: text.contains('*'),
            launches: name == "env",
        }
    };
    let command = Box::new(CommandLine {
        text: text.to_owned(),
        workdir: "/workspace".to_owned(),
        place: if run.leeway.sandboxed { Place::Bubblewrap } else { Place::Host },
        programs: (!text.contains('$')).then(|| text.split(" | ").map(program).collect()),
        files: None,
    });
    let is_same = |request: &Seq| world.content(*request).command() == Some(&command);
    let same_as = approved.into_iter().filter(is_same).collect();
    let result = Ok(Examined { command, same_as });
    world.run(vec![Command::ToolExamined { session: run.session, step: run.step, result }]);
    assert_eq!(replay(&world.log, None).2, [""; 0]);
}

pub fn propose(world: &mut World, sender: &str, command: &str) -> String {
    world.say(sender, "run it");
    world.answer("run it", call("exec", json!({ "command": command })));
    if world.work.iter().any(|work| matches!(work, Work::Examine(_))) {
        read_as(world, command);
    }
    verdict(world)
}

fn judged(exec: &Value, command: &str) -> String {
    propose(&mut World::new(json!({ "tools": { "exec": exec } })), "a", command)
}

#[test]
fn each_mode_and_its_older_spelling_decides_as_documented() {
    for (exec, of_listed, of_other) in [
        (json!({}), "started listed", "asks not_listed"),
        (json!({ "mode": "deny" }), "refused exec_denied", "refused exec_denied"),
        (json!({ "mode": "allowlist" }), "started listed", "refused not_listed"),
        (json!({ "mode": "full" }), "started exec_full", "started exec_full"),
        (json!({ "security": "allowlist" }), "started listed", "refused not_listed"),
        (json!({ "security": "allowlist", "ask": "on-miss" }), "started listed", "asks not_listed"),
        (json!({ "security": "full", "ask": "always" }), "asks always_ask", "asks always_ask"),
        (
            json!({ "security": "deny", "ask": "always" }),
            "refused exec_denied",
            "refused exec_denied",
        ),
    ] {
        assert_eq!(
            [judged(&exec, "wc -l"), judged(&exec, "rm a")],
            [of_listed, of_other],
            "{exec}"
        );
    }
}

#[test]
fn every_program_of_a_line_must_be_listed_in_the_way_that_it_is_named() {
    let exec = json!({ "allowlist": [
        { "pattern": "rg" }, { "pattern": "/usr/bin/e*" }, { "pattern": "/workspace/*" },
        { "pattern": "git", "argPattern": "^(status|log)( |$)" },
    ] });
    for command in ["rg a *.txt", "echo a | rg b | wc -l", "git log -1", "./build"] {
        assert_eq!(judged(&exec, command), "started listed", "{command}");
    }
    for command in ["rg a | rm b", "./bin/rg a", "git push", "git log *", "env rm a", "rg $(rm a)"]
    {
        assert_eq!(judged(&exec, command), "asks not_listed", "{command}");
    }
}

#[test]
fn a_filter_is_safe_only_while_it_names_no_file() {
    let safe =
        ["head -n 5", "head -20", "tail -n+2", "cut -d , -f1", "tr -d a-z", "wc -lw", "uniq -c"];
    for command in safe {
        assert_eq!(judged(&json!({}), command), "started listed", "{command}");
    }
    for command in [
        "head a",
        "head -n5 a",
        "head -5c a",
        "tail -f",
        "uniq - out",
        "wc --files0-from=a",
        "wc --files0 a",
        "cut -f1 -- a",
        "wc *",
        "./wc",
    ] {
        assert_eq!(judged(&json!({}), command), "asks not_listed", "{command}");
    }
    let own = json!({ "safeBins": ["sort", "env"] });
    assert_eq!(judged(&own, "sort"), "started listed");
    for command in ["sort -oa", "env", "wc"] {
        assert_eq!(judged(&own, command), "asks not_listed", "{command}");
    }
}

#[test]
fn a_command_read_for_the_host_is_read_again_if_a_sandbox_is_turned_on_meanwhile() {
    let mut world =
        World::new(json!({ "tools": { "exec": { "mode": "full", "host": "gateway" } } }));
    world.say("a", "go");
    world.reply(call("exec", json!({})));
    world.reload(json!({ "tools": { "exec": { "mode": "full" } } }));
    read_as(&mut world, "ls");
    read_as(&mut world, "ls");
    assert_eq!(world.facts("tool.started", "place"), json!(["bubblewrap"]));
}
