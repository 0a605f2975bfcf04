//! The config and the prompts in force. Each is logged once, and then named by its position.

use clawtrail_schemas::events::{ConfigLoaded, PromptDefined};
use clawtrail_schemas::{Actor, Content, Digest, Event, OnceKey, Seq, to_json, tokens};
use foldhash::HashMap;

use crate::Rules;
use crate::prompt::Audience;
use crate::trail::{Draft, Trail};

#[derive(Debug, Default)]
pub(crate) struct Versions {
    pub config: Seq,
    prompts: HashMap<Audience, PromptVersion>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct PromptVersion {
    pub seq: Seq,
    /// An estimate.
    pub tokens: u32,
}

impl Versions {
    pub fn prompt(&self, audience: Audience) -> PromptVersion {
        let found = self.prompts.get(&audience);
        let found = found.or_else(|| self.prompts.get(&Audience { agent: None, ..audience }));
        *found.expect("a start defines the prompt of every audience")
    }
}

pub(crate) fn once_keys(rules: &Rules) -> impl Iterator<Item = OnceKey> {
    let prompts = prompts(rules).into_iter().map(|(content, _)| prompt_event(&content));
    prompts.chain([config_version(rules).0]).filter_map(|event| event.once_key(None))
}

/// Returns the config's version.
pub(crate) fn record(trail: &mut Trail) -> Seq {
    let (event, content) = config_version(&trail.engine.rules);
    let config = record_once(trail, event, content);
    let mut versions = Versions { config, ..Versions::default() };
    for (content, audiences) in prompts(&trail.engine.rules) {
        let tokens = tokens::estimate(&to_json(&content));
        let seq = record_once(trail, prompt_event(&content), content);
        let version = PromptVersion { seq, tokens };
        versions.prompts.extend(audiences.into_iter().map(|audience| (audience, version)));
    }
    trail.engine.versions = versions;
    config
}

fn record_once(trail: &mut Trail, event: Event, content: Content) -> Seq {
    let seen = event.once_key(None).and_then(|key| trail.seen(key));
    seen.unwrap_or_else(|| trail.emit(Draft::new(Actor::ConfigFile, event).content(content)))
}

/// Each distinct prompt once, with all whom it is for.
fn prompts(rules: &Rules) -> Vec<(Content, Vec<Audience>)> {
    let (mut prompts, mut places) = (Vec::new(), HashMap::default());
    for audience in Audience::all(rules) {
        let place = *places.entry(audience.recipe(rules)).or_insert_with_key(|recipe| {
            prompts.push((Content::Prompt(recipe.prompt(rules)), Vec::new()));
            prompts.len() - 1
        });
        prompts[place].1.push(audience);
    }
    prompts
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
