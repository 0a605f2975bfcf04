//! Taking up edits while the gateway runs: to the config, the stored keys and the workspaces.
//!
//! Each of the three is taken up by itself, so a bad edit to one changes nothing and blocks nothing.

mod in_force;

pub(super) use in_force::InForce;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use clawtrail_schemas::config::{Config, ReloadMode};
use tokio::task::spawn_blocking;

use super::Shared;
use super::builder::token_in_force;
use crate::config::{Files, LoadedConfig, Source};
use crate::key_store::StoredKeys;
use crate::plugins::Catalog;
use crate::stamp::Stamp;
use crate::workspace::Workspaces;
use crate::{Error, Settings};

const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub(super) struct Reloader {
    pub catalog: Catalog,
    pub settings: Settings,
    pub address: SocketAddr,
    pub at_start: Arc<Config>,
    pub shared: Arc<Shared>,
    pub in_force: InForce,
}

/// An edit must look the same twice, so that a file is not read while it is being saved.
struct Watch {
    reloader: Reloader,
    /// The config's files as they were when last loaded, whether or not that went well.
    source: Option<Source>,
    files_last_seen: Files,
    keys_last_seen: Option<Stamp>,
}

impl Watch {
    fn poll(mut self) -> Self {
        self.poll_keys();
        self.poll_config();
        if self.reloader.in_force.workspaces.poll() {
            self.reloader.hand_over(|_| tracing::info!("the edited workspace is in force"));
        }
        self
    }

    fn poll_keys(&mut self) {
        let seen = Stamp::of(&self.reloader.settings.state_dir.keys());
        if seen != self.reloader.in_force.keys_stamp && seen == self.keys_last_seen {
            self.reloader.in_force.keys_stamp = seen;
            if let Err(error) = self.reloader.apply_keys() {
                self.reloader.reject("keys stay", &error);
            }
        }
        self.keys_last_seen = seen;
    }

    fn poll_config(&mut self) {
        let Some(source) = &mut self.source else { return };
        if self.reloader.in_force.loaded.config.gateway.reload.mode == ReloadMode::Off {
            self.source = None;
            return tracing::info!("gateway.reload.mode is off, so config edits need a restart");
        }
        let seen = source.files.read_again();
        if seen != source.files && seen == self.files_last_seen {
            source.files = Files::default();
            if let Err(error) = self.reloader.apply_config(source) {
                self.reloader.reject("config stays", &error);
            }
        }
        self.files_last_seen = seen;
    }
}

impl Reloader {
    pub async fn watch(self) {
        // A pipe can be read only once.
        let source = self.in_force.loaded.source.clone().filter(|source| source.path.is_file());
        let (files_last_seen, keys_last_seen) = (Files::default(), self.in_force.keys_stamp);
        let mut watch = Watch { reloader: self, source, files_last_seen, keys_last_seen };
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            match spawn_blocking(move || watch.poll()).await {
                Ok(polled) => watch = polled,
                Err(error) => return tracing::warn!("edits now need a restart: {error}"),
            }
        }
    }

    fn apply_config(&mut self, source: &mut Source) -> Result<(), Error> {
        let loaded = LoadedConfig::examine(&source.path, &mut source.files)?;
        let plugins = self.catalog.set_up(&loaded, &self.in_force.stored)?;
        let token = token_in_force(self.address, &self.settings, &loaded.config)?;
        let allowed_origins = loaded.config.gateway.control_ui.allowed_origins.clone();

        self.in_force.workspaces = Workspaces::read(&loaded, &self.settings.state_dir);
        (self.in_force.loaded, self.in_force.plugins) = (loaded, Arc::new(plugins));
        self.hand_over(move |shared| {
            shared.token.set(token);
            shared.allowed_origins.set(allowed_origins);
            tracing::info!("the edited config is in force");
        });
        Ok(())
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
        let (shared, plugins) = (self.shared.clone(), self.in_force.plugins.clone());
        self.shared.writer.reconfigure(Ok(Box::new(self.in_force.rules())), move || {
            shared.plugins.set(plugins);
            then(&shared);
        });
        let config = self.in_force.loaded.config.clone();
        self.in_force.log_new_remarks(needing_restart(&self.at_start, &config));
    }

    fn reject(&self, what_stays: &str, error: &Error) {
        let why = match error {
            // Its usual words are those of a start that failed.
            Error::ExposedWithoutToken(address) => {
                format!("{address} can be reached from other machines; keep gateway.auth.token set")
            }
            other => other.to_string(),
        };
        tracing::warn!("an edit was refused, and the previous {what_stays} in force: {why}");
        self.shared.writer.reconfigure(Err(why), || ());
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
