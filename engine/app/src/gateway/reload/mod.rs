//! Taking up edits while the gateway runs: to the config, the stored keys and the workspaces.
//!
//! Each of the three is taken up by itself, so a bad edit to one changes nothing and blocks nothing.

mod in_force;
mod watch;

pub(super) use in_force::InForce;
pub(super) use watch::Watch;

use std::net::SocketAddr;
use std::sync::Arc;

use clawtrail_schemas::config::{Config, Secret};

use super::Shared;
use super::builder::token_in_force;
use super::tool::ReloadAnswer;
use crate::config::{Files, LoadedConfig, Source};
use crate::current::Current;
use crate::key_store::StoredKeys;
use crate::plugins::Catalog;
use crate::secrets::Scrubber;
use crate::workspace::Workspaces;
use crate::{Error, Settings};

pub(super) struct Reloader {
    pub catalog: Catalog,
    pub settings: Settings,
    pub address: SocketAddr,
    pub at_start: Arc<Config>,
    pub shared: Arc<Shared>,
    pub scrubber: Current<Scrubber>,
    pub in_force: InForce,
}

impl Reloader {
    fn reload_config(&mut self, source: &mut Source, answer: Option<ReloadAnswer>) {
        let token = match self.take_up_config(source) {
            Ok(token) => token,
            Err(error) => return self.reject("config stays", &error, answer),
        };
        let config = &self.in_force.loaded.config;
        let allowed_origins = config.gateway.control_ui.allowed_origins.clone();
        self.hand_over(move |shared| {
            shared.token.set(token);
            shared.allowed_origins.set(allowed_origins);
            tracing::info!("the edited config is in force");
            tell(answer, Ok(()));
        });
    }

    /// Returns the gateway's token under the new config.
    fn take_up_config(&mut self, source: &mut Source) -> Result<Secret, Error> {
        source.files = Files::default();
        let mut loaded = LoadedConfig::examine(&source.path, &mut source.files)?;
        let plugins = self.catalog.set_up(&loaded, &self.in_force.stored)?;
        let token = token_in_force(self.address, &self.settings, &loaded.config)?;
        loaded.secrets.add(token.expose());

        self.in_force.workspaces = Workspaces::read(&loaded, &self.settings.state_dir);
        (self.in_force.loaded, self.in_force.plugins) = (loaded, Arc::new(plugins));
        Ok(token)
    }

    fn apply_keys(&mut self) -> Result<(), Error> {
        let stored = StoredKeys::read(&self.settings.state_dir)?;
        let plugins = self.catalog.set_up(&self.in_force.loaded, &stored)?;
        (self.in_force.stored, self.in_force.plugins) = (stored, Arc::new(plugins));
        self.hand_over(|_| tracing::info!("the stored keys are in force"));
        Ok(())
    }

    /// Gives the writer the new rules. The plugins change, and `then` runs, as it commits them.
    fn hand_over(&mut self, then: impl FnOnce(&Shared) + Send + 'static) {
        self.scrubber.set(self.scrubber.get().with(self.in_force.secrets()));
        let (shared, plugins) = (self.shared.clone(), self.in_force.plugins.clone());
        self.shared.writer.reconfigure(Ok(Box::new(self.in_force.rules())), move || {
            shared.plugins.set(plugins);
            then(&shared);
        });
        let config = self.in_force.loaded.config.clone();
        self.in_force.log_new_remarks(needing_restart(&self.at_start, &config));
    }

    fn reject(&self, what_stays: &str, error: &Error, answer: Option<ReloadAnswer>) {
        let why = match error {
            // Its usual words are those of a start that failed.
            Error::ExposedWithoutToken(address) => {
                format!("{address} can be reached from other machines; keep gateway.auth.token set")
            }
            other => other.to_string(),
        };
        tracing::warn!("an edit was refused, and the previous {what_stays} in force: {why}");
        self.shared.writer.reconfigure(Err(why.clone()), || tell(answer, Err(why)));
    }
}

fn tell(answer: Option<ReloadAnswer>, outcome: Result<(), String>) {
    if let Some(answer) = answer {
        let _ = answer.send(outcome);
    }
}

fn needing_restart(at_start: &Config, edited: &Config) -> impl Iterator<Item = String> {
    let (old, new) = (&at_start.clawtrail.nats, &edited.clawtrail.nats);
    let changes = [
        ("gateway.port", at_start.gateway.port != edited.gateway.port),
        ("gateway.bind", at_start.gateway.bind != edited.gateway.bind),
        ("clawtrail.nats.stream", old.stream != new.stream),
        ("clawtrail.nats.subjectPrefix", old.subject_prefix != new.subject_prefix),
        ("clawtrail.nats.port", old.port != new.port),
    ];
    let changed = changes.into_iter().filter(|(_, has_changed)| *has_changed);
    changed.map(|(key, _)| format!("the edit to {key} takes effect only after a restart"))
}
