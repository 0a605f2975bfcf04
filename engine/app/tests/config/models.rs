//! Naming models, and what `clawtrail models` makes of them.

use serde_json::Value;

use crate::folder::{Folder, assert_lines};

/// Each chain as `agent purpose: model window keys, …`.
fn chains(folder: &Folder, variables: &[(&str, &str)]) -> Vec<String> {
    let line = |chain: &Value| {
        let link =
            |link: &Value| format!("{} {} {}", link["model"], link["contextWindow"], link["keys"]);
        let links: Vec<_> = chain["models"].as_array().unwrap().iter().map(link).collect();
        format!("{} {}: {}", chain["agent"], chain["purpose"], links.join(", ")).replace('"', "")
    };
    folder.json_lines(&["models"], variables).iter().map(line).collect()
}

#[test]
fn an_alias_or_a_bare_id_stands_wherever_a_model_does() {
    let folder = Folder::with(
        r#"{
  models: { providers: { local: { baseUrl: "http://127.0.0.1:9/v1", contextWindow: 9000,
    models: [{ id: "small", contextWindow: 8000 }, { id: "org/large" }] } } },
  agents: {
    defaults: {
      models: { "gemini/flash": { alias: "Quick" } },
      model: { primary: "quick", fallbacks: ["small", "org/large"] },
      compaction: { model: "small" },
    },
    list: [{ id: "main", default: true }, { id: "ops", model: "${M}", subagents: { model: "QUICK" } }],
  },
}"#,
    );
    let variables = [("M", "small"), ("GEMINI_API_KEY", "k")];
    assert_eq!(
        chains(&folder, &variables),
        [
            "main turns: google/flash 200000 1, local/small 8000 0, local/org/large 9000 0",
            "ops turns: local/small 8000 0",
            "ops subagents: google/flash 200000 1",
            "null compaction: local/small 8000 0",
        ]
    );
    assert_lines(&folder.check(&variables).warnings, &[]);
}

#[test]
fn fallbacks_that_hang_off_a_model_have_their_providers_set_up() {
    let folder = Folder::with(
        r#"{
  models: { providers: [{ id: "groq", models: [
    { id: "big", fallback: [{ id: "small" }, { id: "spare" }, { provider: "Gemini", id: "flash" }] },
  ] }] },
  agents: { defaults: { model: "groq/big", models: { "mistral/tiny": { alias: "spare" } } } },
}"#,
    );
    let variables = [("GROQ_API_KEY", "k"), ("MISTRAL_API_KEY", "k")];
    let chain =
        "groq/big 200000 1, groq/small 200000 1, mistral/tiny 200000 1, google/flash 200000 0";
    assert_eq!(chains(&folder, &variables), [format!("main turns: {chain}")]);
    assert_lines(&folder.check(&variables).warnings, &[("", "set the variable GEMINI_API_KEY")]);
    let (_, shown) = folder.run(&["models", "list"], &variables);
    assert!(shown.ends_with("200000  none: it cannot be called\n"), "{shown}");
}

#[test]
fn a_name_that_is_unknown_or_ambiguous_is_told_what_to_write() {
    let checked = Folder::with(
        r#"{
  models: { providers: {
    a: { baseUrl: "http://127.0.0.1:9/", models: [{ id: "small" }] },
    b: { baseUrl: "http://127.0.0.1:9/", models: [{ id: "small", fallback: [{ provider: "nowhere", id: "x" }] }] } } },
  agents: { defaults: {
    models: { "a/one": { alias: "daily" }, "a/two": { alias: "Daily" } },
    model: { primary: "a/small", fallbacks: ["small", "dayly", "mistrall/x"] },
    compaction: { model: "antropic/x" },
  } },
}"#,
    )
    .check(&[]);
    assert_lines(
        &checked.errors,
        &[
            ("main.json5:4 models.providers.b.models[0].fallback[0]", "models providers"),
            ("main.json5:6 agents.defaults.models.a/two.alias", "a/one has this alias too"),
            ("main.json5:7 agents.defaults.model.fallbacks[0]", "write a/small or b/small"),
            ("main.json5:7 agents.defaults.model.fallbacks[1]", r#"did you mean "daily"?"#),
            ("main.json5:7 agents.defaults.model.fallbacks[2]", r#"did you mean "mistral"?"#),
            ("main.json5:8 agents.defaults.compaction.model", r#"did you mean "anthropic"?"#),
        ],
    );
}

#[test]
fn zones_prices_windows_and_the_identifier_policy_are_checked() {
    let checked = Folder::with(
        r#"{
  models: { providers: { local: { baseUrl: "http://127.0.0.1:9/", models: [
    { id: "small", contextWindow: 128 },
    { id: "large", cost: { input: 0.000003, output: -1, cacheRead: 0.03 } } ] } } },
  agents: { defaults: { model: "small", userTimezone: "new york",
    compaction: { identifierPolicy: "custom", reserveTokensFloor: 1 } } },
  auth: { cooldowns: { billingBackoffHours: 3 } },
}"#,
    )
    .check(&[]);
    assert_lines(
        &checked.errors,
        &[
            ("main.json5:4 models.providers.local.models[1].cost.output", "negative"),
            ("main.json5:5 agents.defaults.userTimezone", r#"did you mean "America/New_York"?"#),
            ("main.json5:6 agents.defaults.compaction.identifierPolicy", "identifierInstructions"),
        ],
    );
    assert_lines(
        &checked.warnings,
        &[
            ("main.json5:3", "give it in tokens"),
            ("main.json5:4", "the price of one token"),
            ("main.json5:5 agents", "the prompt of main takes about"),
        ],
    );
    assert_eq!(
        checked.ignored,
        ["agents.defaults.compaction.reserveTokensFloor", "auth.cooldowns"]
    );
}
