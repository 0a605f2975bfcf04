//! When to reload: on an edit that has settled, or when the `gateway` tool asks.

use std::time::Duration;

use clawtrail_schemas::config::ReloadMode;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::{MissedTickBehavior, interval};

use super::{Host, InForce, ReloadAnswer, Reloader};
use crate::Settings;
use crate::config::{Files, Source};
use crate::plugins::Catalog;
use crate::stamp::Stamp;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// An edit must look the same twice, so that a file is not read while it is being saved.
pub(crate) struct Watch {
    reloader: Reloader,
    /// The config's files as they were when last loaded, whether or not that went well.
    source: Option<Source>,
    follows_config: bool,
    files_last_seen: Files,
    keys_last_seen: Option<Stamp>,
}

impl Watch {
    pub fn new(catalog: Catalog, settings: Settings, in_force: InForce, host: impl Host) -> Self {
        // A pipe can be read only once.
        let source = in_force.loaded.source.clone().filter(|source| source.path.is_file());
        let (files_last_seen, keys_last_seen) = (Files::default(), in_force.keys_stamp);
        let reloader = Reloader { catalog, settings, in_force, host: Box::new(host) };
        Self { reloader, source, follows_config: true, files_last_seen, keys_last_seen }
    }

    pub async fn run(mut self, mut requests: mpsc::Receiver<ReloadAnswer>) {
        let mut ticks = interval(POLL_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let request = tokio::select! {
                _ = ticks.tick() => None,
                Some(request) = requests.recv() => Some(request),
            };
            let working = match request {
                None => spawn_blocking(move || self.poll()),
                Some(answer) => spawn_blocking(move || self.reload_now(answer)),
            };
            match working.await {
                Ok(watch) => self = watch,
                Err(error) => return tracing::warn!("edits now need a restart: {error}"),
            }
        }
    }

    /// Also under `reload.mode: "off"`, which is for those who want to choose the moment.
    fn reload_now(mut self, answer: ReloadAnswer) -> Self {
        match &mut self.source {
            Some(source) => self.reloader.reload_config(source, Some(answer)),
            None => _ = answer.send(Err("it was not read from a file; restart instead".to_owned())),
        }
        self
    }

    fn poll(mut self) -> Self {
        self.poll_keys();
        self.poll_config();
        if self.reloader.in_force.workspaces.poll() {
            self.reloader.hand_over("the edited workspace is", None);
        }
        self
    }

    fn poll_keys(&mut self) {
        let seen = Stamp::of(&self.reloader.settings.state_dir.keys());
        if seen != self.reloader.in_force.keys_stamp && seen == self.keys_last_seen {
            self.reloader.in_force.keys_stamp = seen;
            if let Err(error) = self.reloader.apply_keys() {
                self.reloader.reject("keys stay", error.to_string(), None);
            }
        }
        self.keys_last_seen = seen;
    }

    fn poll_config(&mut self) {
        let Some(source) = &mut self.source else { return };
        let is_off = self.reloader.in_force.loaded.config.gateway.reload.mode == ReloadMode::Off;
        if is_off && self.follows_config {
            tracing::info!(
                "gateway.reload.mode is off, so config edits need a restart or the gateway tool"
            );
        }
        self.follows_config = !is_off;
        if is_off {
            return;
        }
        let seen = source.files.read_again();
        if seen != source.files && seen == self.files_last_seen {
            self.reloader.reload_config(source, None);
        }
        self.files_last_seen = seen;
    }
}
