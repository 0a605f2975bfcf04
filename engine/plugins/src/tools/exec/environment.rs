//! The variables that a command gets. None of the gateway's own is among them.

use std::collections::BTreeMap;
use std::path::Path;

use clawtrail_sdk::schemas::config::Sandbox;

use super::view::View;

const PATH: &str = if cfg!(target_os = "macos") {
    "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
} else {
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
};

pub struct Environment {
    /// The entries of `PATH`.
    pub search_path: Vec<String>,
    variables: BTreeMap<String, String>,
}

impl Environment {
    pub fn new(view: &View, sandbox: Option<&Sandbox>) -> Self {
        // Never the workspace, where a planted dotfile would steer programs that are allowed.
        let home = std::env::home_dir().filter(|_| sandbox.is_none());
        let home = home.as_deref().and_then(Path::to_str).unwrap_or("/tmp");
        let fixed = [("PATH", PATH), ("HOME", home), ("LANG", "C.UTF-8"), ("TERM", "dumb")];
        let configured = sandbox.iter().flat_map(|sandbox| &sandbox.docker.env);
        let configured = configured.map(|(name, value)| (name.as_str(), value.expose()));
        let mut variables: BTreeMap<_, _> = (fixed.into_iter().chain(configured))
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect();

        let mut search_path = trusted_entries(&variables["PATH"], view);
        if search_path.is_empty() {
            // To a shell, an empty `PATH` means the current folder.
            search_path.push("/nonexistent".to_owned());
        }
        variables.insert("PATH".to_owned(), search_path.join(":"));
        Self { search_path, variables }
    }

    /// Shell text that sets them.
    pub fn exports(&self) -> String {
        let export = |(name, value)| format!("export {}\n", quoted(&format!("{name}={value}")));
        self.variables.iter().map(export).collect()
    }
}

fn trusted_entries(path: &str, view: &View) -> Vec<String> {
    let is_trusted = |entry: &Path| {
        entry.is_absolute()
            && !view.holds(entry)
            && view.resolve(entry).is_some_and(|resolved| !view.holds(&resolved))
    };
    path.split(':').filter(|entry| is_trusted(Path::new(entry))).map(str::to_owned).collect()
}

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// As one word for a shell.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
