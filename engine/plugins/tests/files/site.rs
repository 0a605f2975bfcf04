//! A workspace with a secret beside it, and the four tools.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clawtrail_plugins::tools::files::{Edit, Ls, Read, Write};
use clawtrail_sdk::schemas::events::SafetyRule;
use clawtrail_sdk::schemas::step::ToolOutput;
use clawtrail_sdk::schemas::workspace::FileRights;
use clawtrail_sdk::{Bounds, Tool, ToolInvocation};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Deep enough that even a tool that did get out would stay among the test's own files.
const NEST: &str = "1/2/3/4/5/6/7/8";
pub const SECRET: &str = "top secret";
pub const STRANGER: FileRights =
    FileRights { may_write: true, may_instruct: false, may_read_private: false };

pub struct Site {
    top: TempDir,
    pub bounds: Bounds,
}

impl Site {
    pub fn new() -> Self {
        let top = tempfile::tempdir().unwrap();
        let bounds = Bounds {
            folder: top.path().join(NEST).join("workspace"),
            rights: FileRights::ALL,
            neighbours: Vec::new(),
            off_limits: Vec::new(),
            sandbox: None,
            timeout: Duration::from_secs(1),
        };
        let site = Self { top, bounds };
        fs::create_dir_all(site.outside()).unwrap();
        fs::write(site.outside().join("secret"), SECRET).unwrap();
        site
    }

    pub fn outside(&self) -> PathBuf {
        self.top.path().join(NEST).join("outside")
    }

    /// Makes the folders above it.
    pub fn path(&self, name: &str) -> PathBuf {
        let path = self.bounds.folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn put(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn link(&self, name: &str, destination: impl AsRef<Path>) {
        std::os::unix::fs::symlink(destination, self.path(name)).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.bounds.folder.join(name)).unwrap()
    }

    pub async fn call(&self, tool: impl Tool, arguments: Value) -> ToolOutput {
        let (session, bounds) = (&"agent:main:main".parse().unwrap(), &self.bounds);
        let arguments = &arguments.to_string();
        tool.run(ToolInvocation { session, idempotency_key: "key", arguments, bounds }).await
    }

    pub async fn read(&self, path: &str) -> ToolOutput {
        self.call(Read, json!({ "path": path })).await
    }

    pub async fn ls(&self, path: &str) -> ToolOutput {
        self.call(Ls, json!({ "path": path })).await
    }

    pub async fn write(&self, path: &str, content: &str) -> ToolOutput {
        self.call(Write, json!({ "path": path, "content": content })).await
    }

    pub async fn edit(&self, path: &str, old: &str, new: &str) -> ToolOutput {
        self.call(Edit, json!({ "path": path, "oldText": old, "newText": new })).await
    }

    pub async fn every_tool(&self, path: &str) -> [ToolOutput; 4] {
        [
            self.read(path).await,
            self.ls(path).await,
            self.edit(path, "secret", "changed").await,
            self.write(path, "changed").await,
        ]
    }

    pub async fn assert_all_refuse(&self, path: &str, rule: SafetyRule) {
        assert_eq!(self.every_tool(path).await.map(refusal), [Some(rule); 4], "{path}");
    }

    #[track_caller]
    pub fn assert_outside_is_untouched(&self) {
        assert_eq!(self.top.path().join(NEST).read_dir().unwrap().count(), 2);
        assert_eq!(self.outside().read_dir().unwrap().count(), 1);
        assert_eq!(fs::read_to_string(self.outside().join("secret")).unwrap(), SECRET);
    }
}

pub fn refusal(output: ToolOutput) -> Option<SafetyRule> {
    output.err()?.refused
}

/// A failure that is no refusal.
#[track_caller]
pub fn assert_fails(output: ToolOutput, saying: &str) {
    let error = output.unwrap_err();
    assert!(error.refused.is_none() && error.text.contains(saying), "{error:?}");
}

pub fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}
