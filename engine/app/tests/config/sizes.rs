//! Input far deeper or longer than any real one is refused, or costs no more than its size.

use crate::folder::{AGENTS, Folder, assert_lines};

fn errors(more: &str) -> Vec<String> {
    Folder::with(&format!("{{ {AGENTS}, {more} }}")).check(&[]).errors
}

#[test]
fn deep_nesting_is_refused() {
    let nested = |depth| format!("x: {}{}", "[".repeat(depth), "]".repeat(depth));
    assert_lines(&errors(&nested(500)), &[("", "over 32 levels")]);
    assert_lines(&errors(&nested(500_000)), &[("", "nesting depth")]);
}

#[test]
fn a_vast_key_is_refused_and_a_long_path_is_cut_short() {
    assert_lines(&errors(&format!("{}: 1", "k".repeat(500_000))), &[("", "over 1024 bytes")]);
    let refused = errors(&format!("session: {{ identityLinks: {{ {}: 1 }} }}", "k".repeat(1024)));
    assert_lines(&refused, &[("", "kkk…: this is the wrong kind of value")]);
}

#[test]
fn variables_cannot_double_without_end() {
    let doubled = |form: fn(u32, String) -> String| -> String {
        (1..60).map(|level| form(level, format!("${{V{}}}", level - 1).repeat(2))).collect()
    };
    let vars = doubled(|level, value| format!("V{level}: '{value}',"));
    assert_lines(
        &errors(&format!("env: {{ vars: {{ V0: 'a', {vars} }} }}")),
        &[("", "over 4 MiB")],
    );

    let dotenv = format!("V0=a\n{}", doubled(|level, value| format!("V{level}={value}\n")));
    let folder = Folder::with(&format!("{{ {AGENTS} }}")).and(".env", &dotenv);
    assert_lines(&folder.check(&[]).errors, &[("./.env", "over 4 MiB")]);
}

#[test]
fn one_file_cannot_be_included_into_a_vast_config() {
    let folder = Folder::with(&format!("{{ $include: [{}] }}", "'a.json5',".repeat(6)))
        .and("a.json5", &format!("{{}}{}", " ".repeat(1_000_000)));
    assert_lines(&folder.check(&[]).errors, &[("", "over 4 MiB")]);
}

#[test]
fn decide_refuses_a_vast_line_and_goes_on_with_the_next() {
    let case = r#"{"kind":"failure","input":{"provider":"p","status":429}}"#;
    let deep = format!(r#"{{"config":{{"a":{}"#, "[".repeat(100_000));
    let input = [&"x".repeat(5 << 20), &deep, case].join("\n");
    let (_, said) = Folder::without_config().run_with_input(&["decide"], &[], input.as_bytes());
    let answers: Vec<_> = said.lines().take(3).map(str::to_owned).collect();
    assert_lines(&answers, &[("{", "over 4 MiB"), ("{", "recursion limit"), ("{", "rate_limit")]);
}
