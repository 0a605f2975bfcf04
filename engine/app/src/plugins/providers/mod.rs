//! The providers that a config describes or merely names, and whether they serve its models.

mod order;
mod setup;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use clawtrail_core::{ProfileRule, ProviderRule};
use clawtrail_plugins::providers::{Preset, Scripted};
use clawtrail_schemas::{ModelRef, ProfileId};
use clawtrail_sdk::{Credential, Provider};

use self::setup::Setup;
use super::Catalog;
use super::profiles::{Keyring, profile_key, provider_key};
use crate::config::{Fault, LoadedConfig, Report, chosen_models, spelling};
use crate::key_store::StoredKeys;

const SCRIPTED: &str = "scripted";

#[derive(Default)]
pub(super) struct Providers {
    pub instances: BTreeMap<String, Arc<dyn Provider>>,
    pub rules: BTreeMap<String, ProviderRule>,
    /// The protocol that each is called in.
    pub apis: BTreeMap<String, String>,
    pub credentials: HashMap<ProfileId, Credential>,
}

pub(super) fn set_up(
    catalog: &Catalog,
    loaded: &LoadedConfig,
    stored: &StoredKeys,
    report: &mut Report,
) -> Providers {
    let keyring = Keyring { loaded, stored };
    let models = chosen_models(&loaded.config);
    let in_use: BTreeSet<_> = models.iter().map(|(_, model)| model.provider()).collect();
    let presets = in_use.iter().copied().filter(|name| Preset::find(name).is_some());
    let described = loaded.config.models.providers.keys().map(String::as_str);
    let wanted: BTreeSet<_> = described.chain(presets).map(str::to_lowercase).collect();

    let mut providers = Providers::with_scripted();
    for name in &wanted {
        let is_in_use = in_use.contains(name.as_str());
        Setup { catalog, keyring, name, is_in_use, report }.add_to(&mut providers);
    }
    for (key, model) in &models {
        if !report.has_gap(&provider_key(model.provider()))
            && let Some(fault) = providers.lack_of(model)
        {
            report.add(key, fault);
        }
    }
    providers.check_ids_are_unique(report);
    order::check(keyring, &providers.rules, report);
    providers
}

impl Providers {
    fn with_scripted() -> Self {
        let rule =
            ProviderRule { profiles: vec![ProfileRule::keyless(SCRIPTED)], context_window: None };
        let mut providers = Self::default();
        providers.instances.insert(SCRIPTED.to_owned(), Arc::new(Scripted));
        providers.rules.insert(SCRIPTED.to_owned(), rule);
        providers
    }

    /// A provider that has a rule but no instance has had its own error or warning.
    fn lack_of(&self, model: &ModelRef) -> Option<Fault> {
        let name = model.provider();
        if !self.rules.contains_key(name) {
            let message = format!("there is no provider {name:?} in models.providers");
            let cure = cure_for_unknown(name, self.rules.keys().map(String::as_str));
            return Some(Fault::error(message, cure));
        }
        let message = format!("its provider has no model {:?}", model.model());
        let is_served = self.instances.get(name)?.serves(model.model());
        (!is_served).then(|| Fault::error(message, "see docs/providers.md"))
    }

    /// Credentials are found by id alone, so a shared one would send a key to the wrong server.
    fn check_ids_are_unique(&self, report: &mut Report) {
        let mut owners = HashMap::new();
        for (name, rule) in &self.rules {
            for ProfileRule { id, .. } in &rule.profiles {
                if let Some(other) = owners.insert(id, name) {
                    let message = format!("{other:?} and {name:?} both have a profile of this id");
                    let fault = Fault::error(message, "start each id with its own provider's name");
                    report.add(&profile_key(id), fault);
                }
            }
        }
    }
}

/// For a name that is neither one of `described` nor a preset's.
pub(crate) fn cure_for_unknown<'a>(
    written: &str,
    described: impl Iterator<Item = &'a str>,
) -> String {
    let presets = || Preset::all().iter().flat_map(Preset::names);
    match spelling::meant(written, described).or_else(|| spelling::meant(written, presets())) {
        Some(meant) => format!("did you mean {meant:?}?"),
        None => {
            "describe it in models.providers, or use one that `clawtrail models providers` lists"
                .to_owned()
        }
    }
}
