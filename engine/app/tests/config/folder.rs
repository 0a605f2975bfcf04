//! A folder with a config in it, and `clawtrail config check` run there.

use std::fs;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

pub const MAIN: &str = "main.json5";
/// The least that a config needs.
pub const AGENTS: &str = r#"agents: { defaults: { model: "scripted/echo" } }"#;

pub struct Folder(tempfile::TempDir);

pub struct Checked {
    /// Each as `file:line key: message; suggestion`.
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    pub ignored: Vec<String>,
}

impl Folder {
    pub fn with(config: &str) -> Self {
        Self(tempfile::tempdir().unwrap()).and(MAIN, config)
    }

    pub fn without_config() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        fs::create_dir(folder.path("")).unwrap();
        folder
    }

    pub fn and(self, name: &str, text: &str) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("config").join(name)
    }

    pub fn run(&self, arguments: &[&str], variables: &[(&str, &str)]) -> (i32, String) {
        self.run_with_input(arguments, variables, b"")
    }

    pub fn run_with_input(
        &self,
        arguments: &[&str],
        variables: &[(&str, &str)],
        input: &[u8],
    ) -> (i32, String) {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input).and_then(|()| stdin.rewind()).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_clawtrail"));
        command.current_dir(self.path("")).env_clear().envs(variables.iter().copied());
        command.env("CLAWTRAIL_CONFIG", MAIN).stdin(stdin);
        let output = command.args(["--state-dir", "state"]).args(arguments).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), said)
    }

    pub fn json_lines(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Vec<Value> {
        let (_, said) = self.run(&[arguments, &["--json"]].concat(), variables);
        said.lines().map(|line| serde_json::from_str(line).expect(&said)).collect()
    }

    /// Of each line of JSON, those of these texts that it has.
    pub fn rows(
        &self,
        arguments: &[&str],
        variables: &[(&str, &str)],
        fields: &[&str],
    ) -> Vec<String> {
        let row = |line: &Value| {
            fields.iter().filter_map(|field| line[field].as_str()).collect::<Vec<_>>().join(" ")
        };
        self.json_lines(arguments, variables).iter().map(row).collect()
    }

    pub fn check(&self, variables: &[(&str, &str)]) -> Checked {
        let (code, said) = self.run(&["config", "check", MAIN, "--json"], variables);
        let found: Value = serde_json::from_str(&said).expect(&said);
        let of = |severity: &str| -> Vec<_> {
            let all = found["problems"].as_array().unwrap().iter();
            all.filter(|problem| problem["severity"] == severity).map(one_line).collect()
        };
        let (errors, warnings) = (of("error"), of("warning"));
        assert_eq!(found["ok"], errors.is_empty());
        assert_eq!(code, i32::from(!errors.is_empty()));
        let ignored = serde_json::from_value(found["ignored"].clone()).unwrap();
        Checked { errors, warnings, ignored }
    }
}

/// As PowerShell saves it.
pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn one_line(problem: &Value) -> String {
    let [file, key, message, suggestion] = ["file", "key", "message", "suggestion"]
        .map(|name| problem[name].as_str().unwrap_or_default());
    format!("{file}:{} {key}: {message}; {suggestion}", problem["line"])
}

/// There are just these lines, in this order, each with its start and some text further on.
#[track_caller]
pub fn assert_lines(lines: &[String], expected: &[(&str, &str)]) {
    assert_eq!(lines.len(), expected.len(), "{lines:#?}");
    for (line, (start, text)) in lines.iter().zip(expected) {
        assert!(line.starts_with(start) && line.contains(text), "{start} … {text}: {lines:#?}");
    }
}
