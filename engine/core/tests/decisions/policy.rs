//! Who has which tools, and which files.

use clawtrail_core::Work;
use clawtrail_schemas::{Content, Event};
use serde_json::{Value, json};

use crate::replay::replay;
use crate::world::{World, call, in_group, text};

pub fn with_owner(mut changes: Value) -> Value {
    changes["commands"] = json!({ "ownerAllowFrom": ["webhook:owner"] });
    changes["channels"]["webhook"]["groupPolicy"] = "open".into();
    changes
}

/// The latest verdict, such as `refused deny_list group`.
pub fn verdict(world: &World) -> String {
    let verdicts = world.records().filter_map(|record| match &record.event {
        Event::ToolStarted(it) => Some(("started", &it.verdict)),
        Event::ToolRefused(it) => Some(("refused", &it.verdict)),
        Event::ApprovalRequested(it) => Some(("asks", &it.verdict)),
        _ => None,
    });
    let (fate, verdict) = verdicts.last().unwrap();
    let words = [json!(fate), json!(verdict.rule), json!(verdict.layer)];
    words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
}

fn try_tool(world: &mut World, tool: &str, path: &str) -> String {
    world.reply(call(tool, json!({ "path": path })));
    assert_eq!(replay(&world.log, None).2, [""; 0]);
    verdict(world)
}

fn offered(world: &World) -> Vec<String> {
    let prompt = world.content(world.only_call().prompt);
    let Content::Prompt(prompt) = &*prompt else { panic!("{prompt:?}") };
    prompt.tools.iter().map(|tool| tool.name.clone()).collect()
}

/// Leaves the child's first model call as the only one in flight.
fn spawn(world: &mut World, arguments: Value) {
    world.reply(call("sessions_spawn", arguments));
    world.answer("accepted", text("working"));
    world.work.retain(|work| !matches!(work, Work::Send(_)));
}

#[test]
fn a_file_tool_stays_in_the_workspace_and_a_guest_away_from_the_owners_files() {
    for (sender, tool, path, expected) in [
        ("guest", "write", "a/../b.txt", "started inside_workspace"),
        ("guest", "read", "/workspace/AGENTS.md", "started inside_workspace"),
        ("owner", "read", "a/../../token", "refused outside_workspace"),
        ("owner", "read", "/etc/passwd", "refused outside_workspace"),
        ("owner", "read", "/workspace/../etc", "refused outside_workspace"),
        ("owner", "read", "/workspace-ops/a", "refused outside_workspace"),
        ("owner", "write", "~/.bashrc", "refused outside_workspace"),
        ("owner", "write", "MEMORY.md", "started inside_workspace"),
        ("guest", "write", "./agents.MD", "refused owners_file"),
        ("guest", "write", "ops/SOUL.md", "refused owners_file"),
        ("guest", "write", "app/.git/config", "refused owners_file"),
        ("guest", "read", "memory.md", "refused owners_file"),
        ("guest", "read", "memory/2027-01-02.md", "refused owners_file"),
    ] {
        let mut world = World::new(with_owner(json!({})));
        world.say(sender, "go");
        assert_eq!(try_tool(&mut world, tool, path), expected, "{sender} {tool} {path}");
    }
}

#[test]
fn in_a_group_not_even_an_owners_turn_may_change_the_prompt() {
    let mut world = World::new(with_owner(json!({})));
    world.receive(in_group("owner", "go"));
    assert_eq!(try_tool(&mut world, "write", "AGENTS.md"), "refused owners_file");
    assert_eq!(try_tool(&mut world, "gateway", ""), "started permitted");
}

#[test]
fn an_owners_tool_is_neither_offered_to_a_guest_nor_run_by_their_child_or_its_woken_parent() {
    let mut world = World::new(with_owner(json!({})));
    world.receive(in_group("guest", "go"));
    assert!(!offered(&world).contains(&"gateway".into()));
    spawn(&mut world, json!({ "task": "task" }));
    assert_eq!(try_tool(&mut world, "gateway", ""), "refused owner_only");

    world.receive(in_group("owner", "meanwhile"));
    world.answer("meanwhile", text("noted"));
    world.answer("only an owner", text("report"));
    assert!(world.asked()[0].contains("report"));
    assert_eq!(try_tool(&mut world, "gateway", ""), "refused owner_only");
}

#[test]
fn a_groups_lists_follow_its_work_into_subagents() {
    let groups = json!({ "*": { "tools": { "deny": ["group:fs"] } } });
    let config = json!({
        "channels": { "webhook": { "groups": groups } },
        "tools": { "subagents": { "tools": { "deny": ["bash"] } } },
    });
    let mut world = World::new(with_owner(config));
    world.receive(in_group("owner", "go"));
    assert_eq!(offered(&world).rchunks(2).next().unwrap(), ["exec", "gateway"]);
    spawn(&mut world, json!({ "task": "task" }));
    assert_eq!(offered(&world).last().unwrap(), "sessions_history");
    assert_eq!(try_tool(&mut world, "read", "a"), "refused deny_list group");
    assert_eq!(try_tool(&mut world, "exec", ""), "refused deny_list subagent");
    assert_eq!(try_tool(&mut world, "gateway", ""), "refused owner_only subagent");
}

#[test]
fn a_guest_gains_nothing_by_having_one_agent_ask_another() {
    let entries = json!({
        "main": { "default": true, "subagents": { "allowAgents": ["*"] }, "tools": { "deny": ["write"] } },
        "builder": {},
    });
    for (sender, expected) in
        [("guest", "refused deny_list parent"), ("owner", "started inside_workspace")]
    {
        let mut world = World::new(with_owner(json!({ "agents": { "entries": entries } })));
        world.say(sender, "go");
        spawn(&mut world, json!({ "task": "task", "agentId": "builder" }));
        spawn(&mut world, json!({ "task": "deeper" }));
        assert_eq!(try_tool(&mut world, "write", "a"), expected);
    }
}

#[test]
fn a_profile_is_a_base_that_the_lists_widen_and_narrow() {
    let offer = |tools: Value| {
        let mut world = World::new(json!({ "tools": tools }));
        world.say("a", "go");
        offered(&world)
    };
    assert_eq!(offer(json!({ "profile": "minimal" })), ["session_status"]);
    assert_eq!(
        offer(json!({ "profile": "minimal", "alsoAllow": ["READ "] })),
        ["session_status", "read"]
    );
    assert_eq!(offer(json!({ "profile": "coding", "allow": ["e*", "message"] })), ["exec"]);
    assert_eq!(offer(json!({ "profile": "messaging", "deny": ["s*"] })), ["message"]);
    assert_eq!(offer(json!({ "sandbox": { "tools": { "allow": ["read"] } } })), ["read"]);
    assert_eq!(
        offer(json!({ "byProvider": { "p": { "profile": "minimal" } } })),
        ["session_status"]
    );
    assert_eq!(offer(json!({ "toolsBySender": { "*": { "allow": ["read"] } } })), ["read"]);
    assert_eq!(offer(json!({ "deny": ["*"] })), [""; 0]);
}

#[test]
fn a_built_in_tool_is_bound_by_the_policy_too_and_a_what_if_shows_it() {
    let mut world = World::new(json!({}));
    world.say("a", "go");
    world.reply(call("agents_list", json!({})));
    let strict = json!({ "tools": { "profile": "minimal" } });
    assert_eq!(
        replay(&world.log, Some(strict.clone())).2,
        [
            "tool.finished: agents_list is refused (not_in_profile, global), instead of agents_list runs (permitted)"
        ]
    );
    world.reload(strict);
    world.reply(call("sessions_spawn", json!({ "task": "task" })));
    assert_eq!(
        (verdict(&world), world.kinds("spawn")),
        ("refused not_in_profile global".into(), vec![])
    );
}

#[test]
fn an_agent_that_is_taken_out_of_the_config_does_not_shed_its_limits() {
    let mut world = World::new(
        json!({ "agents": { "entries": { "main": { "tools": { "deny": ["write"] } } } } }),
    );
    world.say("a", "go");
    world.reload(json!({ "agents": { "entries": { "other": {} } } }));
    assert_eq!(try_tool(&mut world, "write", "a"), "refused unknown_agent");
}

#[test]
fn a_sandbox_that_is_asked_for_by_name_hides_the_workspace_unless_told_otherwise() {
    let leeway = |sandbox: Value, sender| {
        let mut world =
            World::new(with_owner(json!({ "agents": { "defaults": { "sandbox": sandbox } } })));
        world.say(sender, "go");
        world.reply(call("read", json!({ "path": "a" })));
        let [Work::RunTool(run)] = &world.work[..] else { panic!("{:?}", world.work) };
        (run.leeway.sandboxed, run.leeway.in_scratch, run.leeway.rights.may_write)
    };
    assert_eq!(leeway(json!({}), "owner"), (true, false, true));
    assert_eq!(leeway(json!({ "mode": "all" }), "owner"), (true, true, true));
    assert_eq!(leeway(json!({ "workspaceAccess": "ro" }), "owner"), (true, false, false));
    assert_eq!(leeway(json!({ "mode": "off" }), "guest"), (false, false, true));
    assert_eq!(leeway(json!({ "mode": "non-main" }), "guest"), (true, true, true));
}

#[test]
fn f29_a_change_of_policy_is_logged_with_both_values_also_across_a_restart() {
    let mut world = World::new(json!({ "tools": { "exec": { "mode": "ask" } } }));
    world.reload(json!({ "tools": { "exec": { "mode": "ask" } }, "clawtrail": { "maxSteps": 9 } }));
    world.reload(json!({ "tools": { "exec": { "mode": "full" } } }));
    world.edit(json!({ "tools": { "deny": ["exec"] } }));
    world.crash();
    let changes = world.records().filter(|record| record.event.kind() == "policy.changed");
    let changes = changes.map(|it| (json!(it.actor), world.content(it.seq).text().to_owned()));
    let expected = [
        r#"tools.exec.mode: "ask" -> "full""#,
        "tools.deny: unset -> [\"exec\"]\ntools.exec.mode: \"full\" -> unset",
    ];
    assert_eq!(
        Vec::from_iter(changes),
        expected.map(|text| (json!("configFile"), text.to_owned()))
    );
}
