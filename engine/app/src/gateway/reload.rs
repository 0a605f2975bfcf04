//! Taking up edits to the config while the gateway runs. A bad edit changes nothing.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use clawtrail_schemas::config::{Config, ReloadMode};
use tokio::task::spawn_blocking;

use super::Shared;
use super::builder::token_in_force;
use crate::config::{Files, LoadedConfig, Report, Source};
use crate::key_store::StoredKeys;
use crate::plugins::Catalog;
use crate::{Error, Settings};

const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub(super) struct Reloader {
    pub catalog: Catalog,
    pub settings: Settings,
    pub address: SocketAddr,
    pub at_start: LoadedConfig,
    pub shared: Arc<Shared>,
}

struct Watch {
    reloader: Reloader,
    /// The files as they were when last loaded, whether or not that went well.
    source: Source,
    last_seen: Files,
    mode: ReloadMode,
    /// The warnings that the config in force has had.
    remarks: Vec<String>,
}

impl Reloader {
    /// `remarks` have been logged already, and are not repeated.
    pub async fn watch(self, remarks: Vec<String>) {
        // A pipe can be read only once.
        let source = self.at_start.source.clone().filter(|source| source.path.is_file());
        let Some(source) = source else { return };
        let (last_seen, mode) = (source.files.clone(), self.at_start.config.gateway.reload.mode);
        let mut watch = Watch { reloader: self, source, last_seen, mode, remarks };
        while watch.mode != ReloadMode::Off {
            tokio::time::sleep(POLL_INTERVAL).await;
            match spawn_blocking(move || watch.poll()).await {
                Ok(polled) => watch = polled,
                Err(error) => return tracing::warn!("config edits now need a restart: {error}"),
            }
        }
        tracing::info!("gateway.reload.mode is off, so config edits need a restart");
    }

    /// Returns the config that it has handed to the writer, and the warnings about it.
    fn apply(&self, path: &Path, files: &mut Files) -> Result<(Arc<Config>, Vec<String>), Error> {
        let loaded = LoadedConfig::examine(path, files)?;
        let plugins = self.catalog.set_up(&loaded, &StoredKeys::read(&self.settings.state_dir)?)?;
        let token = token_in_force(self.address, &self.settings, &loaded.config)?;
        let allowed_origins = loaded.config.gateway.control_ui.allowed_origins.clone();
        let mut remarks = remarks(&plugins.report);
        remarks.extend(needing_restart(&self.at_start.config, &loaded.config));

        let shared = self.shared.clone();
        self.shared.writer.reconfigure(Ok(Box::new(plugins.rules(&loaded))), move || {
            shared.plugins.set(plugins);
            shared.token.set(token);
            shared.allowed_origins.set(allowed_origins);
            tracing::info!("the edited config is in force");
        });
        Ok((loaded.config, remarks))
    }

    fn reject(&self, error: &Error) {
        let why = match error {
            // Its usual words are those of a start that failed.
            Error::ExposedWithoutToken(address) => {
                format!("{address} can be reached from other machines; keep gateway.auth.token set")
            }
            other => other.to_string(),
        };
        tracing::warn!("an edit was refused, and the previous config stays in force: {why}");
        self.shared.writer.reconfigure(Err(why), || ());
    }
}

impl Watch {
    /// An edit must look the same twice, so that a file is not read while it is being saved.
    fn poll(mut self) -> Self {
        let seen = self.source.files.read_again();
        if seen != self.source.files && seen == self.last_seen {
            self.reload();
        }
        Self { last_seen: seen, ..self }
    }

    fn reload(&mut self) {
        self.source.files = Files::default();
        match self.reloader.apply(&self.source.path, &mut self.source.files) {
            Ok((config, remarks)) => {
                let fresh = remarks.iter().filter(|remark| !self.remarks.contains(remark));
                fresh.for_each(|remark| tracing::warn!("{remark}"));
                self.remarks = remarks;
                self.mode = config.gateway.reload.mode;
            }
            Err(error) => self.reloader.reject(&error),
        }
    }
}

/// The warnings and the ignored keys, as lines for the process log.
pub(super) fn remarks(report: &Report) -> Vec<String> {
    let mut remarks: Vec<_> = report.problems().iter().map(ToString::to_string).collect();
    if !report.ignored().is_empty() {
        remarks.push(format!("these config keys have no effect: {}", report.ignored().join(", ")));
    }
    remarks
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
