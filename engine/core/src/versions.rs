//! The config and the prompts in force. Each is logged once, and then named by its position.

use std::collections::BTreeMap;

use clawtrail_schemas::events::{ConfigLoaded, PromptDefined};
use clawtrail_schemas::{Actor, AgentId, Content, Digest, Event, OnceKey, Seq, to_json, tokens};

use crate::Rules;
use crate::prompt::Role;
use crate::trail::{Draft, Trail};

#[derive(Debug, Default)]
pub(crate) struct Versions {
    pub config: Seq,
    /// Under `None` are those of any agent that has no workspace files.
    prompts: BTreeMap<Option<AgentId>, Vec<(Role, PromptVersion)>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct PromptVersion {
    pub seq: Seq,
    /// An estimate.
    pub tokens: u32,
}

impl Versions {
    pub fn prompt(&self, agent: AgentId, role: Role) -> PromptVersion {
        let of_agent = self.prompts.get(&Some(agent)).or_else(|| self.prompts.get(&None));
        let found = of_agent.into_iter().flatten().find(|(candidate, _)| *candidate == role);
        found.expect("a start defines the prompt of every role").1
    }
}

pub(crate) fn once_keys(rules: &Rules) -> impl Iterator<Item = OnceKey> {
    let prompts = prompts(rules).map(|(_, _, content)| prompt_event(&content));
    prompts.chain([config_version(rules).0]).filter_map(|event| event.once_key(None))
}

/// Returns the config's version.
pub(crate) fn record(trail: &mut Trail) -> Seq {
    let (event, content) = config_version(&trail.engine.rules);
    let config = record_once(trail, event, content);
    let mut versions = Versions { config, ..Versions::default() };
    for (agent, role, content) in prompts(&trail.engine.rules).collect::<Vec<_>>() {
        let tokens = tokens::estimate(&to_json(&content));
        let seq = record_once(trail, prompt_event(&content), content);
        versions.prompts.entry(agent).or_default().push((role, PromptVersion { seq, tokens }));
    }
    trail.engine.versions = versions;
    config
}

fn record_once(trail: &mut Trail, event: Event, content: Content) -> Seq {
    let seen = event.once_key(None).and_then(|key| trail.seen(key));
    seen.unwrap_or_else(|| trail.emit(Draft::new(Actor::ConfigFile, event).content(content)))
}

fn prompts(rules: &Rules) -> impl Iterator<Item = (Option<AgentId>, Role, Content)> {
    let workspaces = rules.surroundings.workspaces.iter().filter(|(_, files)| !files.is_empty());
    let workspaces = workspaces.map(|(agent, files)| (Some(agent.clone()), files.as_slice()));
    [(None, [].as_slice())].into_iter().chain(workspaces).flat_map(|(agent, files)| {
        Role::all(rules)
            .map(|role| (agent.clone(), role, Content::Prompt(role.prompt(rules, files))))
    })
}

fn config_version(rules: &Rules) -> (Event, Content) {
    let content = Content::Config(rules.logged_config.clone());
    let channels = rules.surroundings.channels.clone();
    let digest = Digest::of(to_json(&(&content, &channels)).as_bytes());
    (ConfigLoaded { digest, channels }.into(), content)
}

fn prompt_event(content: &Content) -> Event {
    PromptDefined { digest: Digest::of(to_json(content).as_bytes()) }.into()
}
