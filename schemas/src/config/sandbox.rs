//! `sandbox`, in `agents.defaults` and in each agent: where commands run, and what they see.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Agents, Secret};
use crate::AgentId;

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Sandbox {
    /// Unset, it is `all`.
    pub mode: Option<SandboxMode>,
    /// Unset, it is `rw`; but `none` where `mode` is written, as in OpenClaw.
    pub workspace_access: Option<WorkspaceAccess>,
    /// Who shares the scratch folder that stands in for the workspace. Unset, it is `agent`.
    pub scope: Option<SandboxScope>,
    /// Unset, it is the first of the three that works.
    pub backend: Option<SandboxBackend>,
    pub docker: Container,
}

impl Agents {
    /// The agent's own settings, over the defaults.
    pub fn sandbox(&self, agent: &AgentId) -> Sandbox {
        let shared = self.defaults.sandbox.clone();
        let Some(own) = self.entries.get(agent).map(|entry| entry.sandbox.clone()) else {
            return shared;
        };
        Sandbox {
            mode: own.mode.or(shared.mode),
            workspace_access: own.workspace_access.or(shared.workspace_access),
            scope: own.scope.or(shared.scope),
            backend: own.backend.or(shared.backend),
            docker: own.docker.over(shared.docker),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SandboxMode {
    Off,
    /// Every session but the agent's main one.
    NonMain,
    All,
}

/// The least first.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum WorkspaceAccess {
    /// Tools work in a scratch folder.
    None,
    Ro,
    Rw,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SandboxScope {
    #[default]
    Agent,
    Session,
    Shared,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SandboxBackend {
    Docker,
    Podman,
    #[serde(alias = "bwrap")]
    Bubblewrap,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    /// Unset, it is `debian:bookworm-slim`. It is never pulled.
    pub image: Option<String>,
    /// Unset, it is `none`.
    pub network: Option<String>,
    /// Unset, it is `2g`.
    pub memory: Option<MemorySize>,
    /// Unset, it is 2.
    pub cpus: Option<f64>,
    /// Unset, it is 512.
    pub pids_limit: Option<u32>,
    /// Variables for commands. No other of the gateway's reaches them.
    pub env: BTreeMap<String, Secret>,
}

impl Container {
    pub const MEMORY_BYTES: u64 = 2 << 30;
    pub const CPUS: f64 = 2.0;
    pub const PROCESSES: u32 = 512;

    /// With no more than `other` grants. A size that cannot be read is kept, to be refused.
    #[must_use]
    pub fn within(mut self, other: &Self) -> Self {
        let bytes =
            |it: &Self| it.memory.as_ref().map_or(Some(Self::MEMORY_BYTES), MemorySize::bytes);
        if bytes(other) < bytes(&self) {
            self.memory.clone_from(&other.memory);
        }
        self.env
            .retain(|name, value| other.env.get(name).is_some_and(|it| it.matches(value.expose())));
        Self {
            network: self.network.filter(|network| Some(network) == other.network.as_ref()),
            cpus: Some(self.cpus.unwrap_or(Self::CPUS).min(other.cpus.unwrap_or(Self::CPUS))),
            pids_limit: [self.pids_limit, other.pids_limit]
                .map(|it| it.unwrap_or(Self::PROCESSES))
                .into_iter()
                .min(),
            ..self
        }
    }

    fn over(self, shared: Self) -> Self {
        Self {
            image: self.image.or(shared.image),
            network: self.network.or(shared.network),
            memory: self.memory.or(shared.memory),
            cpus: self.cpus.or(shared.cpus),
            pids_limit: self.pids_limit.or(shared.pids_limit),
            env: shared.env.into_iter().chain(self.env).collect(),
        }
    }
}

/// A number of bytes, or text such as `512m` or `1.5g`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum MemorySize {
    Bytes(u64),
    Text(String),
}

impl MemorySize {
    /// `None` if the text is not a size.
    pub fn bytes(&self) -> Option<u64> {
        let text = match self {
            Self::Bytes(bytes) => return Some(*bytes),
            Self::Text(text) => text.trim().to_ascii_lowercase(),
        };
        let number = text.trim_end_matches(char::is_alphabetic);
        let unit: u64 = match &text[number.len()..] {
            "" | "b" => 1,
            "k" | "kb" | "kib" => 1 << 10,
            "m" | "mb" | "mib" => 1 << 20,
            "g" | "gb" | "gib" => 1 << 30,
            _ => return None,
        };
        let number: f64 = number.trim().parse().ok()?;
        Some((number * unit as f64) as u64)
    }
}
