//! A folder with a config in it, and `clawtrail config check` run there.

use std::fs;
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

    pub fn and(self, name: &str, text: &str) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("config").join(name)
    }

    pub fn run(&self, arguments: &[&str], variables: &[(&str, &str)]) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_clawtrail"));
        command.current_dir(self.path("")).env_clear().envs(variables.iter().copied());
        let output = command.args(["--state-dir", "state"]).args(arguments).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), said)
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
