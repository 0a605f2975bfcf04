//! Variables and secret references.

use clawtrail::config::{LoadedConfig, read_leniently};

use crate::folder::{AGENTS, Folder, MAIN, assert_lines};

#[test]
fn the_process_wins_over_dotenv_which_wins_over_the_config() {
    let folder = Folder::with(
        r#"{
  env: { vars: { CARGO_PKG_NAME: "config", TRAIL_B: "config", TRAIL_C: "config", TRAIL_PORT: 8123 } },
  gateway: { port: "${TRAIL_PORT}" },
  commands: { text: "${TRAIL_TEXT}" },
  agents: { defaults: { model: "scripted/echo", workspace: "${CARGO_PKG_NAME} ${TRAIL_B} ${TRAIL_C}" } },
}"#,
    )
    .and(".env", "\u{feff}TRAIL_B=\"dotenv\"\r\nCARGO_PKG_NAME=dotenv\r\nTRAIL_TEXT=false\r\n");
    let config = LoadedConfig::read(&folder.path(MAIN)).unwrap().config;
    assert_eq!(config.agents.defaults.workspace.as_deref(), Some("clawtrail dotenv config"));
    assert_eq!((config.gateway.port, config.commands.text), (8123, false));
}

#[test]
fn a_secret_can_be_kept_in_a_variable_or_in_a_file() {
    let folder = Folder::with(&format!(
        r#"{{ {AGENTS},
  secrets: {{ providers: {{
    vault: {{ source: "file", path: "keys.json" }},
    one: {{ source: "file", path: "token.txt", mode: "singleValue" }},
  }} }},
  gateway: {{ auth: {{ token: {{ source: "file", provider: "one", id: "value" }} }} }},
  channels: {{ webhook: {{
    token: {{ source: "file", provider: "vault", id: "/hook/token" }},
    deliverTo: {{ source: "env", provider: "default", id: "TRAIL_URL" }},
  }} }},
}}"#
    ))
    .and("keys.json", r#"{ "hook": { "token": "from-json" } }"#)
    .and("token.txt", "from-text\r\n")
    .and(".env", "TRAIL_URL=http://127.0.0.1:9/out");
    let config = LoadedConfig::read(&folder.path(MAIN)).unwrap().config;
    assert_eq!(config.gateway.auth.token.as_ref().unwrap().expose(), "from-text");
    let settings = &config.channels.values().next().unwrap().settings;
    assert_eq!(settings["token"], "from-json");
    assert_eq!(settings["deliverTo"], "http://127.0.0.1:9/out");

    let errors = folder.and("keys.json", "{}").check(&[]).errors;
    assert_lines(&errors, &[("main.json5:8 channels.webhook.token", "keys.json has no string")]);
}

#[test]
fn what_is_missing_is_an_error_only_where_it_is_needed() {
    let folder = Folder::with(&format!(
        r#"{{ {AGENTS}, browser: {{ key: "${{NO}}" }},
  gateway: {{ auth: {{ token: {{ source: "exec", provider: "vault", id: "t" }} }} }},
  models: {{ providers: {{ local: {{ baseUrl: "http://${{NO}}/v1" }} }} }},
  channels: {{
    slack: {{ enabled: false, botToken: "${{NO}}" }},
    signal: {{ account: "${{NO}}", dmPolicy: "allowlist", allowFrom: ["${{NO}}"] }},
    webhook: {{ deliverTo: "http://127.0.0.1:9/", accounts: {{
      off: {{ enabled: false, token: "${{NO}}" }},
      on: {{ token: "${{NO}}" }},
}} }} }} }}"#
    ));
    assert_lines(
        &folder.check(&[("NO", "")]).errors,
        &[
            ("main.json5:2 gateway.auth.token", r#"use the source "env" or "file""#),
            ("main.json5:3 models.providers.local.baseUrl", "the variable NO is not set"),
            ("main.json5:9 channels.webhook.accounts.on.token", "the variable NO is not set"),
        ],
    );
    let config = read_leniently(&folder.path(MAIN)).unwrap();
    assert_eq!(config.channels.len(), 3);
    assert!(config.gateway.auth.token.is_none());
}

#[test]
fn no_message_quotes_a_misplaced_secret() {
    let checked = Folder::with(
        r#"{
  agents: { defaults: { model: "${KEY}" } },
  gateway: { port: "${KEY}", bind: "${KEY}", auth: "sk-secret" },
  models: { providers: { local: { baseUrl: "${KEY}", headers: "${KEY}" }, far: { baseUrl: "${KEY}" } } },
  channels: { webhook: { token: ["${KEY}"], deliverTo: "${KEY}" } },
}"#,
    )
    .and(".env", "not a line sk-secret\n")
    .check(&[("KEY", "sk-secret")]);
    assert_eq!(checked.errors.len(), 7, "{:#?}", checked.errors);
    let said = [checked.errors, checked.warnings].concat().join("\n");
    assert!(said.contains("a line was skipped") && !said.contains("sk-secret"), "{said}");
}
