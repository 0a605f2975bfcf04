//! Asks a container engine questions, and clears away the containers that a crash left in it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use clawtrail_sdk::schemas::{Digest, Place};
use rustix::process::{getegid, geteuid};
use tokio::process::Command;

use super::programs::Programs;

const ANSWER_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EngineKind {
    Docker,
    Podman,
}

impl EngineKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }

    pub fn place(self) -> Place {
        match self {
            Self::Docker => Place::Docker,
            Self::Podman => Place::Podman,
        }
    }

    pub fn was_used(self, own_folder: &Path) -> bool {
        self.mark(own_folder).exists()
    }

    fn mark(self, own_folder: &Path) -> PathBuf {
        own_folder.join(format!("used-{}", self.name()))
    }
}

#[derive(Clone)]
pub struct Engine {
    pub kind: EngineKind,
    pub program: PathBuf,
    pub variables: Vec<(OsString, OsString)>,
    own_folder: PathBuf,
}

impl Engine {
    pub fn find(kind: EngineKind, programs: &Programs, own_folder: &Path) -> Option<Self> {
        let program = programs.find(kind.name())?;
        let variables = programs.variables.clone();
        Some(Self { kind, program, variables, own_folder: own_folder.to_owned() })
    }

    /// Tells this gateway's containers from those of any other.
    pub fn label(&self) -> String {
        format!("clawtrail.gateway={}", Digest::of(self.own_folder.as_os_str().as_encoded_bytes()))
    }

    /// Comes before each container, so that a gateway that has made none need not ask for any.
    pub fn note_use(&self) -> std::io::Result<()> {
        fs::create_dir_all(&self.own_folder)?;
        fs::write(self.kind.mark(&self.own_folder), "")
    }

    /// The options under which a command's files belong to the gateway's user.
    pub async fn user_options(&self) -> Result<Vec<String>, String> {
        let question = match self.kind {
            EngineKind::Docker => "{{.SecurityOptions}}",
            EngineKind::Podman => "{{if .Host.Security.Rootless}}rootless{{end}}",
        };
        let is_rootless = self.ask(&["info", "--format", question]).await?.contains("rootless");
        let same_user = format!("--user={}:{}", geteuid().as_raw(), getegid().as_raw());
        Ok(match (self.kind, is_rootless) {
            (_, false) => vec![same_user],
            (EngineKind::Podman, true) => vec![same_user, "--userns=keep-id".to_owned()],
            // There, the container's root is the user who runs the engine.
            (EngineKind::Docker, true) => vec!["--user=0:0".to_owned()],
        })
    }

    pub async fn has_image(&self, image: &str) -> bool {
        self.ask(&["image", "inspect", "--format", "{{.Id}}", "--", image]).await.is_ok()
    }

    /// If the engine does not answer, the mark stays and the next start tries again.
    pub async fn sweep(&self) {
        let filter = format!("--filter=label={}", self.label());
        let Ok(left) = self.ask(&["ps", "--all", "--quiet", &filter]).await else { return };
        let remove = ["rm", "--force", "--volumes"].into_iter().chain(left.split_whitespace());
        if left.trim().is_empty() || self.ask(&remove.collect::<Vec<_>>()).await.is_ok() {
            let _ = fs::remove_file(self.kind.mark(&self.own_folder));
        }
    }

    async fn ask(&self, arguments: &[&str]) -> Result<String, String> {
        let mut command = Command::new(&self.program);
        command.args(arguments).env_clear().envs(self.variables.iter().cloned());
        command.stdin(Stdio::null()).kill_on_drop(true);
        let answer = tokio::time::timeout(ANSWER_WAIT, command.output()).await;
        let output = answer.map_err(|_| "it timed out")?.map_err(|error| error.to_string())?;
        if output.status.success() {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        } else {
            Err(String::from_utf8_lossy(&output.stderr).trim().to_owned())
        }
    }
}
