//! Taking up edits while a gateway or a runner runs: to the config, the stored keys and the workspaces.
//!
//! Each of the three is taken up by itself, so a bad edit to one changes nothing and blocks nothing.

mod in_force;
mod watch;

pub(crate) use in_force::InForce;
pub(crate) use watch::Watch;

use std::sync::Arc;

use tokio::sync::oneshot;

use crate::config::{Files, LoadedConfig, Source};
use crate::key_store::StoredKeys;
use crate::plugins::Catalog;
use crate::workspace::Workspaces;
use crate::{Error, Settings};

/// Told once the new config is in force, or why it was refused.
pub(crate) type ReloadAnswer = oneshot::Sender<Result<(), String>>;
pub(crate) type Done = Box<dyn FnOnce() + Send>;

/// The process that the edits are for.
pub(crate) trait Host: Send + 'static {
    /// The last check of an edited config. If this passes, it is taken up.
    fn vet(&mut self, _loaded: &mut LoadedConfig) -> Result<(), String> {
        Ok(())
    }

    fn take_up(&mut self, in_force: &mut InForce, done: Done);

    fn note_rejection(&self, _why: String, done: Done) {
        done()
    }
}

struct Reloader {
    catalog: Catalog,
    settings: Settings,
    in_force: InForce,
    host: Box<dyn Host>,
}

impl Reloader {
    fn reload_config(&mut self, source: &mut Source, answer: Option<ReloadAnswer>) {
        match self.take_up_config(source) {
            Ok(()) => self.hand_over("the edited config is", answer),
            Err(why) => self.reject("config stays", why, answer),
        }
    }

    fn take_up_config(&mut self, source: &mut Source) -> Result<(), String> {
        source.files = Files::default();
        let mut loaded =
            LoadedConfig::examine(&source.path, &mut source.files).map_err(|it| it.to_string())?;
        let plugins =
            self.catalog.set_up(&loaded, &self.in_force.stored).map_err(|it| it.to_string())?;
        self.host.vet(&mut loaded)?;
        self.in_force.workspaces = Workspaces::read(&loaded, &self.settings.state_dir);
        (self.in_force.loaded, self.in_force.plugins) = (loaded, Arc::new(plugins));
        Ok(())
    }

    fn apply_keys(&mut self) -> Result<(), Error> {
        let stored = StoredKeys::read(&self.settings.state_dir)?;
        let plugins = self.catalog.set_up(&self.in_force.loaded, &stored)?;
        (self.in_force.stored, self.in_force.plugins) = (stored, Arc::new(plugins));
        self.hand_over("the stored keys are", None);
        Ok(())
    }

    fn hand_over(&mut self, what_is: &'static str, answer: Option<ReloadAnswer>) {
        let done = move || {
            tracing::info!("{what_is} in force");
            tell(answer, Ok(()));
        };
        self.host.take_up(&mut self.in_force, Box::new(done));
    }

    fn reject(&self, what_stays: &str, why: String, answer: Option<ReloadAnswer>) {
        tracing::warn!("an edit was refused, and the previous {what_stays} in force: {why}");
        self.host.note_rejection(why.clone(), Box::new(|| tell(answer, Err(why))));
    }
}

fn tell(answer: Option<ReloadAnswer>, outcome: Result<(), String>) {
    if let Some(answer) = answer {
        let _ = answer.send(outcome);
    }
}
