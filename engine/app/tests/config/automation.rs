//! `cron`, `hooks` and `heartbeat`.

use crate::folder::{Folder, assert_lines};

#[test]
fn what_could_never_work_or_would_let_a_caller_choose_is_an_error() {
    let folder = Folder::with(
        r#"{
  agents: { defaults: { model: "scripted/echo", heartbeat: { every: 30, target: "none" } }, entries: {
    a: { default: true, heartbeat: { activeHours: { start: "9am", end: "17:00" } } },
    b: { heartbeat: { every: "5ms", activeHours: { start: "9:00", end: "09:00", timezone: "Lisbon" } } },
  } },
  hooks: { enabled: true, path: "/rpc", allowedAgentIds: ["a"], mappings: [
    { match: { path: "/agent" }, agentId: "b" },
    { messageTemplate: "x", sessionKey: "{{who}}", model: "nowhere/small" },
    { messageTemplate: "x", sessionKey: "hook:{{who}}", matsh: { path: "x" } },
  ] },
}"#,
    );
    assert_lines(
        &folder.check(&[]).errors,
        &[
            ("main.json5:2 agents.defaults.heartbeat.every", "with a unit"),
            ("main.json5:3 agents.entries.a.heartbeat.activeHours.start", "no time of day"),
            ("main.json5:4 agents.entries.b.heartbeat.activeHours:", "never run"),
            ("main.json5:4 agents.entries.b.heartbeat.activeHours.timezone", "Europe/Lisbon"),
            ("main.json5:4 agents.entries.b.heartbeat.every", "too often"),
            ("main.json5:6 hooks.path", "uses that path itself"),
            ("main.json5:6 hooks.token", "missing"),
            ("main.json5:7 hooks.mappings[0].agentId", "allowedAgentIds"),
            ("main.json5:7 hooks.mappings[0].match.path", "built in"),
            ("main.json5:7 hooks.mappings[0].messageTemplate", "missing"),
            ("main.json5:8 hooks.mappings[1].model", "no provider"),
            ("main.json5:8 hooks.mappings[1].sessionKey", "any session"),
            ("main.json5:9 hooks.mappings[2].matsh", "`match`"),
        ],
    );
}
