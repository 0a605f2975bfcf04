//! An `exec` tool with a state directory of its own, which holds its workspace.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clawtrail_plugins::tools::Exec;
use clawtrail_sdk::schemas::config::Sandbox;
use clawtrail_sdk::schemas::step::{ToolError, ToolOutput};
use clawtrail_sdk::schemas::workspace::FileRights;
use clawtrail_sdk::schemas::{CommandLine, Place, SessionKey};
use clawtrail_sdk::{Bounds, Tool, ToolInvocation};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::podman::{IMAGE, Podman};

/// Makes a test for each of the places from an `async fn(Rig)`.
macro_rules! in_each {
    ($places:tt: $($story:ident),+ $(,)?) => { $(in_each!(@story $story $places);)+ };
    (@story $story:ident [$($place:ident),+]) => {
        mod $story {
            $(#[tokio::test]
            async fn $place() {
                super::$story(crate::rig::Rig::$place()).await;
            })+
        }
    };
}
pub(crate) use in_each;

pub struct Rig {
    pub exec: Exec,
    pub bounds: Bounds,
    pub place: Place,
    pub podman: Option<Podman>,
    pub root: PathBuf,
    _cleanup: Option<TempDir>,
}

impl Rig {
    pub fn host() -> Self {
        Self::fresh(Place::Host)
    }

    pub fn bubblewrap() -> Self {
        Self::fresh(Place::Bubblewrap)
    }

    pub fn podman() -> Self {
        let mut rig = Self::fresh(Place::Podman);
        rig.podman = Some(Podman::create(&rig.root));
        rig
    }

    fn fresh(place: Place) -> Self {
        let folder = TempDir::new_in("/tmp").unwrap();
        let rig = Self::at(&folder.path().canonicalize().unwrap(), place);
        fs::create_dir_all(&rig.bounds.folder).unwrap();
        fs::create_dir(rig.root.join("programs")).unwrap();
        match place {
            Place::Bubblewrap => rig.install("bwrap"),
            Place::Podman => rig.install("podman"),
            _ => {}
        }
        Self { _cleanup: Some(folder), ..rig }
    }

    /// The tool finds only the programs that a test installs, so never the machine's Docker.
    pub fn at(root: &Path, place: Place) -> Self {
        let path = ("PATH".into(), root.join("programs").into());
        let session =
            std::env::vars_os().filter(|(name, _)| name == "HOME" || name == "XDG_RUNTIME_DIR");
        let variables = Podman::variables(root).into_iter().chain([path]).chain(session);
        let mut sandbox = Sandbox::default();
        sandbox.docker.image = (place == Place::Podman).then(|| IMAGE.to_owned());
        let state = root.join("state");
        Self {
            exec: Exec::with_variables(state.join("exec"), variables),
            bounds: Bounds {
                folder: state.join("work, \"space\""),
                rights: FileRights::ALL,
                neighbours: Vec::new(),
                off_limits: vec![state],
                sandbox: (place != Place::Host).then_some(sandbox),
                timeout: Duration::from_secs(60),
            },
            place,
            podman: None,
            root: root.to_owned(),
            _cleanup: None,
        }
    }

    pub fn install(&self, program: &str) {
        self.install_script(program, &format!("exec {program} \"$@\""));
    }

    pub fn install_script(&self, name: &str, script: &str) {
        let text = format!("#!/bin/sh\nexport PATH=/usr/sbin:/usr/bin:/sbin:/bin\n{script}\n");
        write_program(&self.root.join("programs").join(name), &text);
    }

    pub fn configure(&mut self, docker: Value) {
        let sandbox = self.bounds.sandbox.as_mut().unwrap();
        let image = sandbox.docker.image.take();
        sandbox.docker = serde_json::from_value(docker).unwrap();
        sandbox.docker.image = sandbox.docker.image.take().or(image);
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.bounds.folder.join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.file(name).parent().unwrap()).unwrap();
        fs::write(self.file(name), text).unwrap();
    }

    pub async fn run(&self, command: &str) -> ToolOutput {
        self.run_with(json!({ "command": command })).await
    }

    /// Whether it succeeds or not, so long as it ran.
    pub async fn output(&self, command: &str) -> String {
        self.run(&format!("{command}\ntrue")).await.unwrap()
    }

    pub async fn run_with(&self, arguments: Value) -> ToolOutput {
        self.exec.run(self.call(&session(), &arguments.to_string())).await
    }

    pub async fn examine(&self, command: &str) -> CommandLine {
        self.examine_with(json!({ "command": command })).await.unwrap()
    }

    pub async fn examine_with(&self, arguments: Value) -> Result<CommandLine, ToolError> {
        self.exec.examine(self.call(&session(), &arguments.to_string())).await
    }

    fn call<'a>(&'a self, session: &'a SessionKey, arguments: &'a str) -> ToolInvocation<'a> {
        ToolInvocation { session, idempotency_key: "key", arguments, bounds: &self.bounds }
    }
}

fn session() -> SessionKey {
    "agent:main:main".parse().unwrap()
}

/// Copied by another process: a file that this one had open for writing while another test
/// forked could not be run ("text file busy").
pub fn write_program(path: &Path, text: &str) {
    let draft = path.with_extension("draft");
    fs::write(&draft, text).unwrap();
    assert!(std::process::Command::new("cp").args([&draft, path]).status().unwrap().success());
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

pub async fn until(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(30), "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Every process of the machine, with its arguments joined by spaces.
pub fn processes() -> Vec<(i32, String)> {
    let describe = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let line = fs::read(entry.path().join("cmdline")).ok()?;
        Some((id, String::from_utf8_lossy(&line).replace('\0', " ").trim_end().to_owned()))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(describe).collect()
}
