//! `$include`, and older spellings.

use clawtrail::config::{read_leniently, typed};
use serde_json::json;

use crate::folder::{AGENTS, Folder, MAIN, assert_lines};

#[test]
fn later_files_win_and_sibling_keys_win_last() {
    let folder = Folder::with(
        r#"{ $include: ["./a.json5", "./more/b.json5"], clawtrail: { maxSteps: 3 } }"#,
    )
    .and(
        "a.json5",
        "{ clawtrail: { maxSteps: 1, maxSpawns: 1 }, session: { resetTriggers: ['/a'] } }",
    )
    .and("more/b.json5", "{ clawtrail: { maxSpawns: 2 }, session: { $include: 'c.json5' } }")
    .and("more/c.json5", "\u{feff}{ resetTriggers: ['/c'] }\r\n");
    let config = read_leniently(&folder.path(MAIN)).unwrap();
    assert_eq!((config.clawtrail.max_steps.get(), config.clawtrail.max_spawns), (3, 2));
    assert_eq!(config.session.reset_triggers, ["/a", "/c"]);
}

#[test]
fn a_mistake_in_an_included_file_is_placed_in_that_file() {
    let folder = Folder::with(&format!("{{ {AGENTS}, session: {{ $include: 's.json5' }} }}"))
        .and("s.json5", "{\n  dmScop: 'main',\n}");
    assert_lines(&folder.check(&[]).errors, &[("./s.json5:2 session.dmScop", "`dmScope`")]);
}

#[test]
fn an_include_is_kept_within_its_limits() {
    let mut folder = Folder::with("{}")
        .and("../outside.json5", "{}")
        .and("loop.json5", "{ $include: 'main.json5' }")
        .and("big.json5", &" ".repeat(3 << 20))
        .and("11.json5", &format!("{{ {AGENTS} }}"));
    std::os::unix::fs::symlink("../outside.json5", folder.path("link.json5")).unwrap();
    for level in 1..=10 {
        folder = folder
            .and(&format!("{level}.json5"), &format!("{{ $include: '{}.json5' }}", level + 1));
    }
    for (name, why) in [
        ("../outside", "outside the main config's folder"),
        ("link", "outside the main config's folder"),
        ("loop", "include itself"),
        ("absent", "No such file"),
        ("big", "over 2 MiB"),
        ("1", "10 levels"),
    ] {
        folder = folder.and(MAIN, &format!("{{ $include: '{name}.json5' }}"));
        assert_lines(&folder.check(&[]).errors, &[("", why)]);
    }
    assert_lines(&folder.and(MAIN, "{ $include: '2.json5' }").check(&[]).errors, &[]);
}

#[test]
fn the_list_layout_gives_the_same_config_as_the_map_layout() {
    let older = json!({
        "agents": { "list": [{ "id": "a", "default": true }, { "id": "b", "name": "${KEPT}" }] },
        "models": { "providers": [{ "id": "p", "api": "x" }] },
        "session": { "idleMinutes": 5, "resetByType": { "dm": {} }, "threadBindings": { "ttlHours": 2 } },
    });
    let current = json!({
        "agents": { "entries": { "a": { "default": true }, "b": { "name": "${KEPT}" } } },
        "models": { "providers": { "p": { "api": "x" } } },
        "session": {
            "reset": { "mode": "idle", "idleMinutes": 5 },
            "resetByType": { "direct": {} },
            "threadBindings": { "idleHours": 2 },
        },
    });
    let [older, current] = [older, current].map(|value| json!(typed(value).unwrap()));
    assert_eq!(older, current);
    assert_eq!(older["agents"]["entries"]["b"]["name"], "${KEPT}");

    let error = typed(json!({ "agents": { "list": [{}] } })).unwrap_err().to_string();
    assert!(error.contains("agents.list[0]: it has no `id`"), "{error}");
}
