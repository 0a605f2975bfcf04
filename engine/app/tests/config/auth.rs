//! `clawtrail auth`, and the profiles that a config and the stored keys make together.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::folder::{AGENTS, Folder, assert_lines, utf16};

const STORE: &str = "state/auth.json";

fn add(folder: &Folder, arguments: &[&str], input: impl AsRef<[u8]>) -> (i32, String) {
    folder.run_with_input(&[&["auth", "add"], arguments].concat(), &[], input.as_ref())
}

/// Each as `id key`.
fn stored(folder: &Folder) -> Vec<String> {
    let file: Value = serde_json::from_slice(&fs::read(folder.path(STORE)).unwrap()).unwrap();
    let profiles = file["profiles"].as_object().unwrap().iter();
    profiles.map(|(id, entry)| format!("{id} {}", entry["key"].as_str().unwrap())).collect()
}

fn profiles(folder: &Folder, variables: &[(&str, &str)]) -> Vec<String> {
    folder.rows(&["auth", "list"], variables, &["id", "source", "variable", "status"])
}

#[test]
fn keys_are_added_replaced_and_removed_with_no_config_and_no_server() {
    let folder = Folder::without_config();
    assert_eq!(add(&folder, &["Groq"], "sk-one"), (0, "Stored the key as groq:1.\n".to_owned()));
    add(&folder, &["groq"], "sk-two");
    assert!(add(&folder, &["groq"], "sk-one").1.contains("already stored as groq:1"));
    add(&folder, &["gemini", "--id", "work"], "sk-old");
    assert!(add(&folder, &["google", "--id", "google:work"], "sk-new").1.contains("Replaced"));
    folder.run(&["auth", "add", "groq", "--from-env", "SPARE"], &[("SPARE", "sk-three")]);
    assert_eq!(folder.run(&["auth", "remove", "groq:2"], &[]).0, 0);

    assert_eq!(stored(&folder), ["groq:1 sk-one", "google:work sk-new", "groq:3 sk-three"]);
    assert_eq!(fs::metadata(folder.path(STORE)).unwrap().permissions().mode() & 0o777, 0o600);
    let (code, listed) = folder.run(&["auth", "list"], &[]);
    assert!(code == 0 && listed.contains("google:work") && !listed.contains("sk-"), "{listed}");
    let (code, said) = folder.run(&["auth", "remove", "google:wrok"], &[]);
    assert!(code == 2 && said.contains(r#"did you mean "google:work"?"#), "{said}");
}

#[test]
fn a_key_is_the_same_however_it_was_pasted_or_saved() {
    let texts = [
        "\u{feff}sk-a1==\r\n",
        "\n\n  sk-a1==\u{200b}\u{a0}\n\n",
        "“sk-a1==”",
        "export GROQ_API_KEY='sk-a1=='\n",
        "Bearer sk-a1==",
    ];
    for input in texts.map(Vec::from).into_iter().chain([utf16("sk-a1==\r\n")]) {
        let folder = Folder::without_config();
        add(&folder, &["groq"], &input);
        assert_eq!(stored(&folder), ["groq:1 sk-a1=="], "{input:?}");
    }
}

#[test]
fn a_mistake_stores_nothing_and_never_shows_the_key() {
    let folder = Folder::without_config();
    for (arguments, input, cure) in [
        (&["antropic"][..], "sk-secret", r#"did you mean "anthropic"?"#),
        (&["sk-secret"], "", "models providers"),
        (&["groq", "sk-secret"], "", "never taken from the command line"),
        (&["groq", "--from-env", "sk-secret"], "", "is not set"),
        (&["groq", "--id", "openai:work"], "sk-secret", "groq:work"),
        (&["groq"], "\r\n", "no key was given"),
        (&["groq"], "sk-secret\nsk-secret2", "one key at a time"),
        (&["groq"], "sk-secret...9f", "a part hidden"),
        (&["groq"], "sk-secret and more", "character 10"),
    ] {
        let (code, said) = add(&folder, arguments, input);
        assert!(code == 2 && said.contains(cure) && !said.contains("sk-secret"), "{said}");
    }
    assert!(!folder.path(STORE).exists());
}

#[test]
fn adds_at_the_same_time_lose_nothing() {
    let folder = &Folder::without_config();
    std::thread::scope(|scope| {
        for number in 0..16 {
            scope.spawn(move || assert_eq!(add(folder, &["groq"], format!("sk-{number}")).0, 0));
        }
    });
    assert_eq!(stored(folder).len(), 16);
}

#[test]
fn a_key_file_that_is_exposed_or_damaged_is_neither_used_nor_overwritten() {
    let sound = r#"{"profiles": {"groq:1": {"provider": "groq", "key": "sk-secret"}}}"#;
    for (text, mode, cure) in [
        (sound, 0o640, "chmod 600"),
        (&sound[..sound.len() - 1], 0o600, "damaged at line 1"),
        (r#"{"profiles": "sk-secret"}"#, 0o600, "damaged at line 1"),
        ("", 0o600, "damaged"),
    ] {
        let folder = Folder::with(&format!("{{ {AGENTS} }}")).and(STORE, text);
        fs::set_permissions(folder.path(STORE), fs::Permissions::from_mode(mode)).unwrap();
        let others = [&["auth", "remove", "groq:1"][..], &["auth", "list"], &["config", "check"]];
        let others = others.map(|arguments| folder.run(arguments, &[]));
        for (code, said) in others.into_iter().chain([add(&folder, &["groq"], "sk-new")]) {
            assert!(code == 2 && said.contains(cure) && !said.contains("sk-secret"), "{said}");
        }
        assert_eq!(fs::read_to_string(folder.path(STORE)).unwrap(), text);
    }
}

#[test]
fn profiles_are_the_default_one_then_the_configs_then_the_stored_ones() {
    let folder = Folder::with(
        r#"{
  agents: { defaults: { model: "groq/small" } },
  secrets: { providers: { vault: { source: "file", path: "vault.json" } } },
  auth: { profiles: {
    "groq:team": { provider: "Groq", key: "${TEAM}" },
    "groq:vault": { provider: "groq", key: { source: "file", provider: "vault", id: "/k" } },
    "groq:spare": { provider: "groq" },
    "groq:me": { provider: "groq", mode: "oauth" },
    "groq:slip": { provider: "grog", key: "sk-x" },
  } },
}"#,
    );
    let folder = folder.and("vault.json", r#"{"k": "sk-v"}"#).and(".env", "GROQ_API_KEY=sk-d");
    add(&folder, &["groq", "--id", "extra"], "sk-e");
    assert!(add(&folder, &["groq"], "sk-s").1.contains("groq:spare"));
    assert!(add(&folder, &["groq", "--id", "default"], "sk-h").1.contains("will not be used"));
    assert_eq!(
        profiles(&folder, &[("TEAM", "sk-t")]),
        [
            "groq:default variable GROQ_API_KEY ready",
            "groq:team variable TEAM ready",
            "groq:vault config ready",
            "groq:spare stored ready",
            "groq:me oauth",
            "groq:extra stored ready",
            "groq:default stored shadowed",
            "groq:slip config unknown_provider",
        ]
    );
}

#[test]
fn a_presets_variable_goes_only_to_the_presets_own_server() {
    let at = |address: &str| {
        let provider = format!("models: {{ providers: {{ groq: {{ baseUrl: {address:?} }} }} }}");
        Folder::with(&format!("{{ {AGENTS}, {provider} }}"))
    };
    let variables = [("GROQ_API_KEY", "sk-d")];
    let home = at("https://api.groq.com");
    assert_eq!(profiles(&home, &variables), ["groq:default variable GROQ_API_KEY ready"]);
    for address in ["https://api.groq.com.example/openai/v1", "http://api.groq.com/openai/v1"] {
        assert_eq!(profiles(&at(address), &variables), ["groq:default keyless"]);
        assert_lines(&at(address).check(&variables).warnings, &[("", "for another server")]);
    }
}

#[test]
fn a_missing_variable_in_a_key_is_an_error_only_if_its_provider_is_in_use() {
    let with_fallback = |model: &str| {
        Folder::with(&format!(
            r#"{{ agents: {{ defaults: {{ model: {{ primary: "scripted/echo", fallbacks: [{model:?}] }} }} }},
  auth: {{ profiles: {{ "groq:team": {{ provider: "groq", key: "${{TEAM}}" }} }} }} }}"#
        ))
    };
    assert_lines(&with_fallback("scripted/delegate").check(&[]).errors, &[]);
    let unset = ("main.json5:2 auth.profiles.groq:team.key", "TEAM is not set");
    assert_lines(&with_fallback("groq/small").check(&[]).errors, &[unset]);
}

#[test]
fn an_order_or_a_profile_that_names_the_wrong_thing_is_pointed_out() {
    let folder = Folder::with(
        r#"{
  agents: { defaults: { model: "groq/small", subagents: { model: "mistral/small" } } },
  auth: { profiles: {
    "groq:team": { provider: "groq", key: "k" },
    "mistral:team": { provider: "mistral", key: "k" },
    "groq:default": { provider: "mistral", key: "k" },
    lost: { provider: "mistrall", apiKey: "k" },
  }, order: {
    groq: ["groq:team", "groq:taem", "mistral:team"],
    mistrl: [],
  } },
}"#,
    );
    let checked = folder.check(&[("GROQ_API_KEY", "k")]);
    assert_lines(&checked.errors, &[("main.json5:6", "both have a profile of this id")]);
    assert_lines(
        &checked.warnings,
        &[
            ("main.json5:7 auth.profiles.lost.apiKey", "rename it to `key`"),
            ("main.json5:7 auth.profiles.lost.provider", r#"did you mean "mistral"?"#),
            ("main.json5:9 auth.order.groq[1]", r#"did you mean "groq:team"?"#),
            ("main.json5:9 auth.order.groq[2]", "auth.order.mistral"),
            ("main.json5:10 auth.order.mistrl", r#"did you mean "mistral"?"#),
        ],
    );
    assert!(add(&folder, &["groq", "--id", "x"], "k").1.contains("auth.order.groq does not list"));
}

#[test]
fn init_starts_with_a_stored_key_and_doctor_misses_it_once_it_is_gone() {
    let folder = Folder::without_config();
    add(&folder, &["mistral"], "sk-m");
    assert!(folder.run(&["init"], &[]).1.contains("It uses mistral/"));
    assert!(folder.run(&["doctor"], &[]).1.contains("ok    keys"));
    folder.run(&["auth", "remove", "mistral:1"], &[]);
    let (_, said) = folder.run(&["doctor"], &[]);
    assert!(said.contains("FAIL  keys      no usable key for mistral"), "{said}");
}
