//! What the running gateway's rules and plugins were made from.

use std::collections::BTreeSet;
use std::sync::Arc;

use clawtrail_core::Rules;

use crate::config::LoadedConfig;
use crate::key_store::StoredKeys;
use crate::plugins::{Catalog, Plugins};
use crate::secrets::KnownSecrets;
use crate::stamp::Stamp;
use crate::workspace::Workspaces;
use crate::{Error, StateDir};

pub(crate) struct InForce {
    pub loaded: LoadedConfig,
    pub stored: StoredKeys,
    /// Of the key file when it was last read, whether or not that went well.
    pub keys_stamp: Option<Stamp>,
    pub plugins: Arc<Plugins>,
    pub workspaces: Workspaces,
    /// The warnings that have been logged and still hold.
    remarks: BTreeSet<String>,
}

impl InForce {
    pub fn set_up(
        catalog: &Catalog,
        loaded: LoadedConfig,
        state: &StateDir,
    ) -> Result<Self, Error> {
        let keys_stamp = Stamp::of(&state.keys());
        let stored = StoredKeys::read(state)?;
        let plugins = Arc::new(catalog.set_up(&loaded, &stored)?);
        let workspaces = Workspaces::read(&loaded, state);
        let remarks = BTreeSet::new();
        let mut in_force = Self { loaded, stored, keys_stamp, plugins, workspaces, remarks };
        in_force.log_new_remarks([]);
        Ok(in_force)
    }

    pub fn rules(&self) -> Rules {
        self.plugins.rules(&self.loaded, &self.workspaces)
    }

    pub fn secrets(&self) -> KnownSecrets {
        let mut secrets = self.loaded.secrets.clone();
        let presets = self.loaded.preset_keys.values().map(|preset| &preset.key);
        let stored = self.stored.profiles.values().map(|profile| &profile.key);
        presets.chain(stored).for_each(|key| secrets.add(key.expose()));
        secrets
    }

    /// Tells the process log of each warning once, along with the ignored keys and `others`.
    pub fn log_new_remarks(&mut self, others: impl IntoIterator<Item = String>) {
        let report = &self.plugins.report;
        let problems = self.plugins.problems(&self.loaded, &self.workspaces).into_iter();
        let mut remarks: Vec<_> = problems.map(|problem| problem.to_string()).collect();
        if !report.ignored().is_empty() {
            let ignored = report.ignored().join(", ");
            remarks.push(format!("these config keys have no effect: {ignored}"));
        }
        remarks.extend(others);
        let fresh = remarks.iter().filter(|remark| !self.remarks.contains(*remark));
        fresh.for_each(|remark| tracing::warn!("{remark}"));
        self.remarks = remarks.into_iter().collect();
    }
}
