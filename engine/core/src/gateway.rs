//! Starting and stopping. A start records the rules in force, and wakes all live work.

use clawtrail_projections::State;
use clawtrail_schemas::events::{
    ConfigApplied, ConfigLoaded, ConfigRejected, GatewayStarted, GatewayStopped, LogCreated,
    PreviousRun, PromptDefined,
};
use clawtrail_schemas::{Actor, Content, Digest, Event, OnceKey, Seq, to_json};

use crate::agenda::Subject;
use crate::prompt::Role;
use crate::trail::{Draft, Trail};
use crate::{Rules, Start};

const LOG_FORMAT: u32 = 1;

/// Where in the log the rules in force are.
#[derive(Debug, Default)]
pub(crate) struct Versions {
    pub config: Seq,
    prompts: Vec<(Role, Seq)>,
}

impl Versions {
    pub fn prompt(&self, role: Role) -> Seq {
        let found = self.prompts.iter().find(|(candidate, _)| *candidate == role);
        found.expect("a start defines the prompt of every role").1
    }
}

pub(crate) fn once_keys(rules: &Rules) -> impl Iterator<Item = OnceKey> {
    let prompts = Role::all(rules).map(|role| prompt_version(rules, role));
    let versions = prompts.into_iter().chain([config_version(rules)]);
    versions.filter_map(|(event, _)| event.once_key())
}

pub(crate) fn start(trail: &mut Trail, start: Start) {
    let state = trail.state();
    let (after, found) = (previous_run(state), state.live_work());
    let replayed = state.head.0 - start.snapshot.unwrap_or_default().0;
    let is_new = state.head == Seq::ZERO;
    let downtime_ms = if is_new { 0 } else { trail.now.since(state.at).as_millis() as u64 };
    if is_new {
        trail.emit(Draft::new(Actor::Gateway, LogCreated { format: LOG_FORMAT }));
    }

    let config = record_rules(trail);
    let Start { build, snapshot } = start;
    let started = GatewayStarted { build, config, after, snapshot, replayed, found, downtime_ms };
    trail.emit(Draft::new(Actor::Gateway, started));
    wake_everything(trail);
}

pub(crate) fn stop(trail: &mut Trail) {
    trail.emit(Draft::new(Actor::Gateway, GatewayStopped {}));
}

pub(crate) fn reconfigure(trail: &mut Trail, rules: Result<Box<Rules>, String>) {
    match rules {
        Ok(rules) => {
            trail.engine.rules = *rules;
            let config = record_rules(trail);
            trail.emit(Draft::new(Actor::ConfigFile, ConfigApplied { config }));
        }
        Err(text) => {
            let rejected = ConfigRejected { config: trail.config_version() };
            trail.emit(Draft::new(Actor::ConfigFile, rejected).content(Content::Note { text }));
        }
    }
}

/// Returns the config's version.
fn record_rules(trail: &mut Trail) -> Seq {
    let config = record_once(trail, config_version(&trail.engine.rules));
    let prompts = Role::all(&trail.engine.rules)
        .map(|role| (role, record_once(trail, prompt_version(&trail.engine.rules, role))));
    trail.engine.versions = Versions { config, prompts: prompts.to_vec() };
    config
}

fn previous_run(state: &State) -> PreviousRun {
    match (state.started, state.stopped) {
        (Seq::ZERO, _) => PreviousRun::None,
        (_, true) => PreviousRun::Stop,
        (_, false) => PreviousRun::Crash,
    }
}

fn wake_everything(trail: &mut Trail) {
    let state = trail.state();
    let sessions = state
        .lanes
        .iter()
        .map(|(session, _)| session)
        .chain(state.subagents.iter().map(|(child, _)| child));
    let sessions = sessions.map(|session| Subject::Session(session.clone()));
    let deliveries = state.deliveries.iter().map(|(id, _)| Subject::Delivery(*id));
    let mut subjects: Vec<_> = sessions.chain(deliveries).collect();
    // The order of a hash map would make the same state give different events.
    subjects.sort_unstable();
    for subject in subjects {
        trail.engine.agenda.wake(subject);
    }
}

fn record_once(trail: &mut Trail, (event, content): (Event, Content)) -> Seq {
    let seen = event.once_key().and_then(|key| trail.seen(key));
    seen.unwrap_or_else(|| trail.emit(Draft::new(Actor::ConfigFile, event).content(content)))
}

fn config_version(rules: &Rules) -> (Event, Content) {
    let content = Content::Config(rules.logged_config.clone());
    (ConfigLoaded { digest: digest(&content) }.into(), content)
}

fn prompt_version(rules: &Rules, role: Role) -> (Event, Content) {
    let content = Content::Prompt(role.prompt(rules));
    (PromptDefined { digest: digest(&content) }.into(), content)
}

fn digest(content: &Content) -> Digest {
    Digest::of(to_json(content).as_bytes())
}
