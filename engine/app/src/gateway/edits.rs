//! Putting an edit in force in a gateway: all of it together, as the writer commits it.

use std::net::SocketAddr;
use std::sync::Arc;

use clawtrail_core::Rules;
use clawtrail_schemas::config::{Config, Secret};

use super::Shared;
use super::builder::token_in_force;
use crate::config::LoadedConfig;
use crate::current::Current;
use crate::reload::{Done, Host, InForce};
use crate::{Error, Settings};

pub(super) struct Edits {
    pub settings: Settings,
    pub address: SocketAddr,
    pub at_start: Arc<Config>,
    pub shared: Arc<Shared>,
    /// For the next time that this gateway becomes the writer.
    pub rules: Current<Rules>,
    /// Under the latest config that has passed.
    pub token: Secret,
}

impl Host for Edits {
    fn vet(&mut self, loaded: &mut LoadedConfig) -> Result<(), String> {
        self.token = match token_in_force(self.address, &self.settings, &loaded.config) {
            // Its usual words are those of a start that failed.
            Err(Error::ExposedWithoutToken(address)) => {
                return Err(format!(
                    "{address} can be reached from other machines; keep gateway.auth.token set"
                ));
            }
            token => token.map_err(|error| error.to_string())?,
        };
        loaded.secrets.add(self.token.expose());
        Ok(())
    }

    fn take_up(&mut self, in_force: &mut InForce, done: Done) {
        let (config, rules) = (in_force.loaded.config.clone(), in_force.rules());
        in_force.log_new_remarks(needing_restart(&self.at_start, &config));
        self.shared.steps.executor.learn_secrets(in_force.secrets());
        self.rules.set(rules.clone());
        let (shared, plugins, token) =
            (self.shared.clone(), in_force.plugins.clone(), self.token.clone());
        self.shared.writer.reconfigure(Ok(Box::new(rules)), move || {
            shared.plugins.set(plugins);
            shared.token.set(token);
            shared.control_ui.set(config.gateway.control_ui.clone());
            done();
        });
    }

    fn note_rejection(&self, why: String, done: Done) {
        self.shared.writer.reconfigure(Err(why), done);
    }
}

fn needing_restart(at_start: &Config, edited: &Config) -> impl Iterator<Item = String> {
    let (old, new) = (&at_start.clawtrail, &edited.clawtrail);
    let changes = [
        ("gateway.port", at_start.gateway.port != edited.gateway.port),
        ("gateway.bind", at_start.gateway.bind != edited.gateway.bind),
        ("clawtrail.maxConnections", old.max_connections != new.max_connections),
        ("clawtrail.nats", old.nats != new.nats),
    ];
    let changed = changes.into_iter().filter(|(_, has_changed)| *has_changed);
    changed.map(|(key, _)| format!("the edit to {key} takes effect only after a restart"))
}
