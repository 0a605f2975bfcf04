//! What the rules know beyond the config: the plugins, the keys, the workspaces and the host.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clawtrail_schemas::config::AuthMode;
use clawtrail_schemas::events::{ChannelRule, Reach};
use clawtrail_schemas::workspace::Readers;
use clawtrail_schemas::{
    Account, AgentId, ChannelId, Digest, ExternalId, ProfileId, ToolDefinition,
};

#[derive(Debug, Default, Clone)]
pub struct Surroundings {
    /// The channels that have a plugin.
    pub channels: BTreeMap<ChannelId, ChannelRule>,
    /// The accounts that keep a connection, each with a digest of its settings that is never logged.
    pub connections: BTreeMap<Account, Digest>,
    pub tools: Vec<ToolRule>,
    /// By name. One that is not listed cannot be called.
    pub providers: BTreeMap<String, ProviderRule>,
    pub workspaces: BTreeMap<AgentId, Vec<WorkspaceFile>>,
    /// Where the workspaces are, so that a path may be spelled in full.
    pub folders: BTreeMap<AgentId, PathBuf>,
    /// The machine's name, which models are told.
    pub host: Option<ExternalId>,
    /// The machine's time zone. Unset, it is UTC.
    pub time_zone: Option<chrono_tz::Tz>,
}

/// A tool that a plugin provides.
#[derive(Debug, Clone)]
pub struct ToolRule {
    pub definition: ToolDefinition,
    pub side_effects: bool,
    pub owner_only: bool,
    pub reach: Reach,
}

#[derive(Debug, Default, Clone)]
pub struct ProviderRule {
    /// With none, it cannot be called. One that needs no key has [`ProfileRule::keyless`].
    pub profiles: Vec<ProfileRule>,
    /// Of its models, where the config does not say.
    pub context_window: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProfileRule {
    pub id: ProfileId,
    pub mode: AuthMode,
    /// Of its key and its address, so that a reload can tell when they change. It is never logged.
    pub fingerprint: Digest,
}

impl ProfileRule {
    pub fn keyless(provider: &str) -> Self {
        let (mode, fingerprint) = Default::default();
        Self { id: ProfileId::default_for(provider), mode, fingerprint }
    }
}

/// Part of an agent's system prompt, such as `AGENTS.md`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WorkspaceFile {
    pub name: String,
    pub text: String,
    pub readers: Readers,
}
