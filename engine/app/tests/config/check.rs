//! What `config check` finds.

use crate::folder::{AGENTS, Folder, MAIN, assert_lines};

#[test]
fn every_error_is_told_at_once_with_its_line_and_a_cure() {
    let folder = Folder::with(
        r#"{
  agents: { defaults: { systemAgent: { agentId: "nobody" }, maxConcurrent: 0 }, list: [
    { id: "Front Desk", default: true, model: "locl/small", subagents: { allowAgent: [] } },
    { id: "ops", default: true, groupChat: { mentionPatterns: ["ok", "(open"] } },
  ] },
  models: { providers: { local: { baseUrl: "nowhere" } } },
  bindings: [
    { match: { channel: "webhook" } },
    { agentId: "opz", match: { channel: "webhook" } },
  ],
  session: { dmScope: "per-pear", reset: { atHour: 24 } },
  channels: { webhook: {
    token: "t", deliverTo: "ftp://h", dmPolcy: "open",
    alowFrom: ["accessGroup:staff"],
    groups: { g: { topics: { 7: { agentId: "gone" } } } },
  } },
}"#,
    );
    assert_lines(
        &folder.check(&[]).errors,
        &[
            ("main.json5:2 agents.defaults.maxConcurrent", "1 or more"),
            ("main.json5:2 agents.defaults.model", "no model for ops;"),
            ("main.json5:2 agents.defaults.systemAgent.agentId", r#"no agent "nobody""#),
            ("main.json5:3 agents.list[0].model", r#"did you mean "local"?"#),
            ("main.json5:3 agents.list[0].subagents.allowAgent", "did you mean `allowAgents`?"),
            ("main.json5:4 agents.list[1].default", "mark only one"),
            ("main.json5:4 agents.list[1].groupChat.mentionPatterns[1]", "unclosed group"),
            ("main.json5:6 models.providers.local", "http://"),
            ("main.json5:8 bindings[0]", "`agentId` is missing"),
            ("main.json5:9 bindings[1].agentId", r#"did you mean "ops"?"#),
            ("main.json5:11 session.dmScope", r#"did you mean "per-peer"?"#),
            ("main.json5:11 session.reset.atHour", "0 to 23"),
            ("main.json5:13 channels.webhook.deliverTo", "http://"),
            ("main.json5:13 channels.webhook.dmPolcy", "did you mean `dmPolicy`?"),
            ("main.json5:14 channels.webhook.alowFrom", r#"allowFrom: ["*"]"#),
            ("main.json5:14 channels.webhook.alowFrom", "did you mean `allowFrom`?"),
            ("main.json5:14 channels.webhook.alowFrom[0]", r#"no access group "staff""#),
            ("main.json5:15 channels.webhook.groups.g.topics.7.agentId", r#"no agent "gone""#),
        ],
    );
    let (code, said) = folder.run(&["serve", "--config", MAIN, "--listen", "127.0.0.1:0"], &[]);
    assert_eq!((code, said.matches("main.json5:").count()), (2, 18), "{said}");
}

#[test]
fn a_binding_that_can_never_match_and_an_account_that_needs_one_are_warnings() {
    let checked = Folder::with(
        r#"{
  agents: { ownership: "explicit", defaults: { model: "scripted/echo" }, entries: { a: {}, b: {} } },
  bindings: [
    { agentId: "a", match: { channel: "telegram", accountId: "shop", peer: { kind: "dm", id: " " } } },
    { agentId: "a", match: { channel: "telegran" } },
    { agentId: "a", match: { channel: "telegram", accountId: "shpo" } },
    { agentId: "a", match: { channel: "telegram", accountId: "shop" } },
    { agentId: "b", match: { channel: "Telegram", accountId: "Shop" } },
    { type: "acp", agentId: "b", match: { channel: "telegram", accountId: "shop" } },
  ],
  channels: { defaults: { groupPolicy: "open" }, telegram: { accounts: {
    shop: { botToken: "1:key" }, home: { botToken: "2:key" }, old: { enabled: false } } } },
}"#,
    )
    .check(&[]);
    assert_lines(&checked.errors, &[]);
    assert_lines(
        &checked.warnings,
        &[
            ("main.json5:1 session.dmScope", "it is unset"),
            ("main.json5:4 bindings[0]", "peer id is blank"),
            ("main.json5:5 bindings[1]", r#"did you mean "telegram"?"#),
            ("main.json5:6 bindings[2]", r#"did you mean "shop"?"#),
            ("main.json5:8 bindings[4]", "an earlier one"),
            ("main.json5:9 bindings[5]", "give it a peer"),
            ("main.json5:12 channels.telegram.accounts.home", "there is no default agent"),
        ],
    );
    assert_eq!(checked.ignored, [""; 0]);
}

#[test]
fn each_account_is_judged_by_the_settings_in_force_for_it() {
    let checked = Folder::with(&format!(
        r#"{{ {AGENTS}, session: {{ dmScope: "main" }}, channels: {{ telegram: {{
  dmPolicy: "allowlist", accounts: {{
    default: {{ botToken: "1:key", allowFrom: [1] }},
    second: {{ botToken: "2:key" }},
}} }} }} }}"#
    ))
    .check(&[]);
    let second = "main.json5:4 channels.telegram.accounts.second";
    assert_lines(&checked.errors, &[(second, "admits nobody")]);
    assert_lines(&checked.warnings, &[(second, "not the default account")]);
}

#[test]
fn the_account_that_is_bound_to_the_default_agent_becomes_the_default() {
    let checked = Folder::with(&format!(
        r#"{{ {AGENTS}, session: {{ dmScope: "main" }}, channels: {{ telegram: {{ accounts: {{
  default: {{ botToken: "1:key" }}, second: {{ botToken: "2:key" }} }} }} }},
  bindings: [{{ agentId: "main", match: {{ channel: "telegram", accountId: "second" }} }}] }}"#
    ))
    .check(&[]);
    let first = "main.json5:2 channels.telegram.accounts.default";
    assert_lines(&checked.warnings, &[(first, "not the default account")]);
}

#[test]
fn the_default_account_that_a_channels_own_settings_make_is_judged_too() {
    let checked = Folder::with(&format!(
        r#"{{ {AGENTS}, channels: {{ webhook: {{ token: "t", deliverTo: "http://127.0.0.1:9/",
  dmPolicy: "open", accounts: {{ shop: {{ allowFrom: ["*"] }} }} }} }} }}"#
    ))
    .check(&[]);
    assert_lines(
        &checked.errors,
        &[("main.json5:1 channels.webhook.allowFrom", "admits everyone")],
    );
}

#[test]
fn openclaws_own_keys_are_ignored_however_much_they_look_like_ours() {
    let checked = Folder::with(
        r#"{ $schema: "./config.schema.json", hooks: { internal: {} }, session: { scope: "per-sender" },
  agents: { defaults: { model: "scripted/echo", models: { "a/b": { params: {} } } } },
  channels: { signal: { account: "+1", dmHistoryLimit: 3, groups: { g: { tools: {} } } } } }"#,
    )
    .check(&[]);
    assert_lines(&checked.errors, &[]);
    assert_eq!(
        checked.ignored,
        ["hooks.internal", "session.scope", "agents.defaults.models.a/b.params", "channels.signal"]
    );
}

#[test]
fn a_provider_that_cannot_be_called_is_a_warning_and_one_that_does_not_exist_an_error() {
    let folder = Folder::with(
        r#"{
  agents: { defaults: { model: "openai/gpt", subagents: { model: "nowhere/small" } } },
  models: { providers: [{ id: "proxy", api: "bedrock-converse-stream", apiKey: "${UNSET}" }] },
}"#,
    );
    let (checked, api) = (folder.check(&[]), ("main.json5:3 models.providers[0].api", "will fail"));
    assert_lines(&checked.errors, &[("main.json5:2 agents.defaults.subagents.model", "nowhere")]);
    assert_lines(&checked.warnings, &[("main.json5:3", "set the variable OPENAI_API_KEY"), api]);
    assert_lines(&folder.check(&[("OPENAI_API_KEY", "k")]).warnings, &[api]);
}

#[test]
fn text_that_is_no_config_is_told_why() {
    let deep = format!("{{ a: {}{} }}", "[".repeat(40), "]".repeat(40));
    for (text, place, why) in [
        ("{\r\n  a: 1\r\n  b: 2 }", "main.json5:2", "not valid JSON5"),
        ("// nothing", "main.json5:1", "empty"),
        ("{ agents: { defaults: ['scripted/echo'] } }", "main.json5:1 agents.defaults", "a list"),
        ("[]", "main.json5:1", "an object"),
        (deep.as_str(), "main.json5:1", "levels deep"),
    ] {
        assert_lines(&Folder::with(text).check(&[]).errors, &[(place, why)]);
    }
    assert_eq!(Folder::with("{}").run(&["config", "check", "absent.json5"], &[]).0, 2);
}

#[test]
fn a_restriction_or_an_owner_that_would_have_no_effect_is_pointed_out() {
    let folder = Folder::with(
        r#"{
  agents: { defaults: { model: "scripted/echo" } },
  channels: { defaults: { dmPolicy: "disabled" } },
  commands: { ownerAllowFrom: ["alice"] },
  session: { sendPolicy: { rules: [{ action: "allow", match: { topicOfTheDay: "x" } }] } },
}"#,
    );
    let found = folder.check(&[]);
    assert_lines(
        &found.errors,
        &[
            ("main.json5:3 channels.defaults.dmPolicy", "each channel"),
            ("main.json5:5 session.sendPolicy.rules[0].match.topicOfTheDay", ""),
        ],
    );
    assert_lines(&found.warnings, &[("main.json5:4 commands.ownerAllowFrom", "<channel>:<id>")]);
}
