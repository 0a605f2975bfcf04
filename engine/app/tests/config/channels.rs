//! Who a channel admits, in each platform's spelling, and which channels are loaded.

use clawtrail::config::read_leniently;
use serde_json::{Value, json};

use crate::folder::{AGENTS, Folder, MAIN, assert_lines};

const TOKENS: &str = r#"botToken: "xoxb-1", appToken: "xapp-1""#;

/// Its first line is the file's second.
fn config(sections: &str) -> Folder {
    Folder::with(&format!("{{ {AGENTS}, session: {{ dmScope: \"main\" }},{sections} }}"))
}

fn channels(folder: &Folder) -> Value {
    json!(read_leniently(&folder.path(MAIN)).unwrap().channels)
}

#[test]
fn all_that_is_checked_for_groups_is_checked_for_channels_and_guilds() {
    let folder = config(
        r#"
        channels: { defaults: { guilds: {} }, webhook: { token: "t", deliverTo: "http://h",
          channels: { c: { users: ["accessGroup:staff"], allowFrom: [], channels: { d: {} } } },
          accounts: { a: { groups: {}, guilds: { g: { channels: {
            c: { agentId: "gone", tools: { deny: ["wrte"] } },
            d: { deny: ["exec"], ignoreOtherMentions: true } } } } } } } }"#,
    );
    let checked = folder.check(&[]);
    let nested = |line, key| {
        format!("main.json5:{line} channels.webhook.accounts.a.guilds.g.channels.{key}")
    };
    assert_lines(
        &checked.errors,
        &[
            ("main.json5:2 channels.defaults.guilds", "only groupPolicy"),
            ("main.json5:3 channels.webhook.channels.c.users[0]", "no access group"),
            (&nested(5, "c.agentId"), "no agent"),
            (&nested(5, "c.tools.deny[0]"), r#""write"?"#),
            (&nested(6, "d.deny"), "inside `tools"),
        ],
    );
    assert_lines(
        &checked.warnings,
        &[
            ("main.json5:3 channels.webhook.channels.c.channels", "not read"),
            ("main.json5:3 channels.webhook.channels.c.users", "as `allowFrom` is set"),
            ("main.json5:4 channels.webhook.accounts.a.channels", "as `groups` is set"),
            (&nested(6, "d.ignoreOtherMentions"), "treated like any other"),
        ],
    );
}

#[test]
fn older_spellings_still_restrict() {
    let folder = config(&format!(
        r#"
        channels: {{
          slack: {{ {TOKENS}, dm: {{ policy: "allowlist", allowFrom: ["U1"], groupEnabled: false }},
            channels: {{ C1: {{ allow: false, enabled: true }}, C2: {{ allow: true }} }} }},
          discord: {{ dm: {{ enabled: false, allowFrom: [1] }}, allowFrom: [2], accounts: {{ a: {{
            token: "t", dmPolicy: "pairing", guilds: {{ 1: {{ channels: {{ 2: {{ allow: false }} }} }} }} }} }} }},
        }}"#
    ));
    let channels = channels(&folder);
    for (pointer, value) in [
        ("/slack/dmPolicy", json!("allowlist")),
        ("/slack/allowFrom", json!(["U1"])),
        ("/slack/channels/C1/enabled", json!(false)),
        ("/slack/channels/C2/enabled", json!(true)),
        ("/discord/dmPolicy", json!("disabled")),
        ("/discord/accounts/a/dmPolicy", json!("disabled")),
        ("/discord/accounts/a/guilds/1/channels/2/enabled", json!(false)),
    ] {
        assert_eq!(channels.pointer(pointer), Some(&value), "{pointer}");
    }
    assert_lines(
        &folder.check(&[]).warnings,
        &[
            ("main.json5:3 channels.slack.dm.groupEnabled", "like any group"),
            ("main.json5:5 channels.discord.dm.allowFrom", "as `allowFrom` is set"),
        ],
    );

    let slips = format!(
        r#"channels: {{ slack: {{ {TOKENS}, dm: {{ enabled: "no", polcy: "disabled" }} }} }}"#
    );
    assert_lines(
        &config(&slips).check(&[]).errors,
        &[
            ("main.json5:1 channels.slack.dm.enabled", "true or false"),
            ("main.json5:1 channels.slack.dm.polcy", "did you mean `policy`?"),
        ],
    );
}

#[test]
fn a_name_in_place_of_an_id_is_told_with_where_to_find_the_id() {
    let folder = config(&format!(
        r##"
        accessGroups: {{ staff: {{ members: {{ slack: ["ursula", "slack:u01"] }} }} }}, channels: {{
          telegram: {{ botToken: "1:a", allowFrom: ["tg:1", "@ann", "*"], direct: {{}} }},
          slack: {{ {TOKENS}, channels: {{ "#general": {{}}, C1: {{ users: ["accessGroup:staff"] }} }} }},
          discord: {{ token: "t", guilds: {{ "my-guild": {{}},
            1: {{ roles: ["admins"], channels: {{ help: {{}}, "*": {{}} }} }} }} }},
        }}"##
    ));
    assert_lines(
        &folder.check(&[]).warnings,
        &[
            ("main.json5:2 accessGroups.staff.members.slack[0]", "member ID"),
            ("main.json5:3 channels.telegram.allowFrom[1]", "pairing list"),
            ("main.json5:3 channels.telegram.direct", "admitted alike"),
            ("main.json5:4 channels.slack.channels.#general", "channel's details"),
            ("main.json5:5 channels.discord.guilds.my-guild", "Copy ID"),
            ("main.json5:6 channels.discord.guilds.1.channels.help", "hold nowhere"),
            ("main.json5:6 channels.discord.guilds.1.roles[0]", "matches nobody"),
        ],
    );
}

#[test]
fn plugins_decides_which_channels_load_and_deny_wins() {
    // Only a channel that is loaded needs its variable.
    let check = |plugins: &str| {
        let webhook = r#"channels: { webhook: { token: "${UNSET}", deliverTo: "http://h" } }"#;
        config(&format!("{webhook}, plugins: {{ {plugins} }}")).check(&[])
    };
    for (plugins, bar) in [
        (r#"allow: ["webhook"], deny: ["Webhook"]"#, "plugins.deny"),
        (r#"allow: ["slack"], entries: { webhook: { enabled: true } }"#, "plugins.allow"),
        ("entries: { webhook: { enabled: false } }", "plugins.entries.webhook.enabled"),
        ("enabled: false", "plugins.enabled"),
    ] {
        let checked = check(plugins);
        assert_lines(&checked.errors, &[]);
        assert_lines(&checked.warnings, &[("main.json5:1 channels.webhook", bar)]);
    }
    let checked =
        check(r#"allow: ["webhook"], deny: ["webhok", "scripted"], entries: { memory: {} }"#);
    assert_lines(
        &checked.errors,
        &[
            ("main.json5:1 channels.webhook.token", "UNSET"),
            ("main.json5:1 plugins.deny[0]", r#"did you mean "webhook"?"#),
        ],
    );
    assert_lines(&checked.warnings, &[("main.json5:1 plugins.deny", "scripted is still called")]);
    assert_eq!(checked.ignored, ["plugins.entries.memory"]);
}

#[test]
fn two_bots_cannot_share_a_webhook_address() {
    let folder = Folder::with(
        r#"{ agents: { defaults: { model: "scripted/echo" } }, channels: { telegram: {
  webhookUrl: "https://bot.example/in", webhookSecret: "made-up-secret",
  accounts: { a: { botToken: "1:key" }, b: { botToken: "2:key" } } } } }"#,
    );
    let expected = [("main.json5:3 channels.telegram.accounts.b", "/channels/telegram/b")];
    assert_lines(&folder.check(&[]).errors, &expected);

    let beside_default = config(
        r#"channels: { telegram: { botToken: "1:key", accounts: { b: { botToken: "2:key" } },
        webhookUrl: "https://bot.example/in", webhookSecret: "made-up-secret" } }"#,
    );
    let expected = [("main.json5:1 channels.telegram.accounts.b", "the account default")];
    assert_lines(&beside_default.check(&[]).errors, &expected);
}

#[test]
fn a_disabled_bot_does_not_come_back_as_the_default_account() {
    // Only an account that is made is faulted for this policy.
    let check = |own: &str| {
        let shared = r#"botToken: "1:a", dmPolicy: "open", allowFrom: [1, 2]"#;
        let main = format!(r#"enabled: false, dmPolicy: "allowlist", allowFrom: [1], {own}"#);
        config(&format!(
            "channels: {{ telegram: {{ {shared}, accounts: {{ main: {{ {main} }} }} }} }}"
        ))
        .check(&[])
    };
    for same_bot in ["", r#"botToken: "1:b""#] {
        let checked = check(same_bot);
        assert_lines(&checked.errors, &[]);
        assert_lines(&checked.warnings, &[]);
    }
    let faulty = check(r#"webhookUrl: "https://bot.example/in""#);
    assert_lines(&faulty.errors, &[]);
    assert_lines(&faulty.warnings, &[("main.json5:1 channels.telegram.accounts.main", "default")]);

    let is_made = [("main.json5:1 channels.telegram.allowFrom", "admits everyone")];
    assert_lines(&check(r#"botToken: "2:a""#).errors, &is_made);
}
