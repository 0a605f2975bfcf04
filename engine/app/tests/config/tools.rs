//! `tools`, `sandbox` and `approvals`.

use clawtrail::config::read_leniently;
use serde_json::json;

use crate::folder::{AGENTS, Folder, MAIN, assert_lines};

#[test]
fn older_and_shorter_spellings_mean_the_same() {
    let folder = Folder::with(
        r#"{
  agents: { defaults: { model: "scripted/echo", sandbox: { perSession: false } }, list: [
    { id: "a", sandbox: { perSession: true }, tools: { exec: { timeoutSec: 5, node: "mac" } } },
  ] },
  tools: { exec: { timeoutSec: 1, timeoutSeconds: 9, allowlist: ["rg", { pattern: "git" }] } },
}"#,
    );
    let checked = folder.check(&[]);
    assert_lines(&checked.errors, &[]);
    assert_eq!(checked.ignored, ["agents.list[0].tools.exec.node"]);
    let config = json!(read_leniently(&folder.path(MAIN)).unwrap());
    for (pointer, expected) in [
        ("/agents/defaults/sandbox/scope", json!("shared")),
        ("/agents/entries/a/sandbox/scope", json!("session")),
        ("/agents/entries/a/tools/exec/timeoutSeconds", json!(5)),
        ("/tools/exec/timeoutSeconds", json!(9)),
        ("/tools/exec/allowlist/0/pattern", json!("rg")),
        ("/tools/exec/allowlist/1/pattern", json!("git")),
    ] {
        assert_eq!(config.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[test]
fn a_restriction_that_would_not_hold_is_an_error() {
    let folder = Folder::with(
        r#"{
  agents: { defaults: { model: "scripted/echo", tools: {}, sandbox: { workspaceAcess: "ro" } } },
  sandbox: { mode: "all" },
  tools: {
    allow: ["group:fz", "raed"], alsoAllow: ["browser"], denyList: [],
    deny: ["raed", "fs", "sessions-spawn", "Bash", "browser", "web_*", "tarot", "group:web"],
    subagents: { deny: ["exec"], tools: { deny: ["gatewy"] } },
    exec: { mode: "ask", ask: "always", allowlist: ["[a", { pattern: "git", argPattern: "(" }] },
  },
  channels: { telegram: { botToken: "1:key", groups: { g: { topics: { 7: { tools: { deny: ["wirte"] } } } } } } },
  approvals: { exec: { enabled: true, agentFilter: ["mian"] } },
}"#,
    );
    assert_lines(
        &folder.check(&[]).errors,
        &[
            ("main.json5:2 agents.defaults.sandbox.workspaceAcess", "`workspaceAccess`?"),
            ("main.json5:2 agents.defaults.tools", "move it to the top level"),
            ("main.json5:3 sandbox", "agents.defaults.sandbox"),
            ("main.json5:5 tools.allow[0]", r#"did you mean "fs"?"#),
            ("main.json5:5 tools.alsoAllow", "beside `allow`"),
            ("main.json5:5 tools.denyList", "did you mean `deny`?"),
            ("main.json5:6 tools.deny[0]", r#"did you mean "read"?"#),
            ("main.json5:6 tools.deny[1]", r#"did you mean "group:fs"?"#),
            ("main.json5:6 tools.deny[2]", r#"did you mean "sessions_spawn"?"#),
            ("main.json5:7 tools.subagents.deny", "inside `tools"),
            ("main.json5:7 tools.subagents.tools.deny[0]", r#"did you mean "gateway"?"#),
            ("main.json5:8 tools.exec.allowlist[0]:", "not a glob"),
            ("main.json5:8 tools.exec.allowlist[1].argPattern", "unclosed group"),
            ("main.json5:8 tools.exec.mode", "beside `security` or `ask`"),
            ("main.json5:10 channels.telegram.groups.g.topics.7.tools.deny[0]", r#""write"?"#),
            ("main.json5:11 approvals.exec.agentFilter[0]", r#"did you mean "main"?"#),
        ],
    );
}

#[test]
fn what_is_done_differently_gets_a_warning_that_says_how() {
    let folder = Folder::with(
        r#"{
  agents: { defaults: { model: "scripted/echo", sandbox: { docker: {
    capDrop: [], readOnlyRoot: false, setupCommand: "make",
  } } } },
  tools: {
    byProvider: { openai: { deny: ["exec"] } }, elevated: { enabled: true },
    exec: { askFallback: "full", host: "node", mode: "auto" },
    fs: { workspaceOnly: false }, sessions: { visibility: "all" },
  },
  session: { dmScope: "main" },
  channels: { signal: { groups: { g: { toolsBySender: { 1: { deny: ["exec"] } } } } } },
  approvals: { exec: { enabled: true, targets: [{ channel: "slack", to: "U1" }] } },
}"#,
    );
    let checked = folder.check(&[]);
    assert_lines(&checked.errors, &[]);
    assert_lines(
        &checked.warnings,
        &[
            ("main.json5:3 agents.defaults.sandbox.docker.capDrop", "always dropped"),
            ("main.json5:3 agents.defaults.sandbox.docker.readOnlyRoot", "always read-only"),
            ("main.json5:3 agents.defaults.sandbox.docker.setupCommand", "never run"),
            ("main.json5:6 tools.byProvider", "for every provider"),
            ("main.json5:6 tools.elevated", "no sender can"),
            ("main.json5:7 tools.exec.askFallback", "always denied"),
            ("main.json5:7 tools.exec.host", "run in the sandbox"),
            ("main.json5:7 tools.exec.mode", "a person is asked"),
            ("main.json5:8 tools.fs.workspaceOnly", "never leave"),
            ("main.json5:8 tools.sessions", "those that it spawned"),
            ("main.json5:11 channels.signal.groups.g.toolsBySender", "for every sender"),
            ("main.json5:12 approvals.exec.targets[0].channel", "channels.slack is not set up"),
        ],
    );
}

#[test]
fn to_ask_for_what_happens_anyway_gets_no_warning() {
    let tools = r#"tools: { fs: { workspaceOnly: true }, sessions: { visibility: "tree" } }"#;
    let checked = Folder::with(&format!("{{ {AGENTS}, {tools} }}")).check(&[]);
    assert_lines(&[checked.errors, checked.warnings].concat(), &[]);
}

#[test]
fn a_choice_may_be_written_in_any_letter_case() {
    let text = r#"{ agents: { defaults: { model: "scripted/echo" } }, tools: { profile: "Coding", exec: { mode: " FULL" } } }"#;
    let tools = &clawtrail::config::LoadedConfig::parse(text, |_| None).unwrap().config.tools;
    assert_eq!(format!("{:?} {:?}", tools.profile, tools.exec.mode), "Some(Coding) Some(Full)");
}
