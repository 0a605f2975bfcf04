//! The providers that a config describes or merely names, and whether they serve its models.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use clawtrail_plugins::providers::{PRESETS, Preset, Scripted};
use clawtrail_schemas::ModelRef;
use clawtrail_schemas::config::{ProviderConfig, Secret};
use clawtrail_sdk::Provider;

use super::{Catalog, DEFAULT_API, refusal};
use crate::config::{Fault, Key, LoadedConfig, Report, chosen_models, spelling};

type Providers = BTreeMap<String, Arc<dyn Provider>>;

pub(super) fn set_up(catalog: &Catalog, loaded: &LoadedConfig, report: &mut Report) -> Providers {
    let described = &loaded.config.models.providers;
    let models = chosen_models(&loaded.config.agents);
    let key_of = |name: &str| Key::new("models.providers").join(name);
    let mut wanted: BTreeMap<_, _> = described
        .iter()
        .map(|(name, config)| (name.to_lowercase(), (key_of(name), config.clone())))
        .collect();
    for preset in models.iter().filter_map(|(_, model)| preset(model.provider())) {
        let undescribed = || (key_of(preset.name), ProviderConfig::default());
        wanted.entry(preset.name.to_owned()).or_insert_with(undescribed);
    }

    let mut providers = Providers::new();
    providers.insert("scripted".to_owned(), Arc::new(Scripted));
    let named: BTreeSet<_> = wanted.keys().chain(providers.keys()).cloned().collect();
    for (name, (key, config)) in wanted {
        let made = Setup { catalog, loaded, key, report }.provider(&name, config);
        providers.extend(made.map(|made| (name, made)));
    }
    for (key, model) in models {
        if !report.has_gap(&key_of(model.provider()))
            && let Some(fault) = lack_of_provider(model, &providers, &named)
        {
            report.add(&key, fault);
        }
    }
    providers
}

fn preset(name: &str) -> Option<&'static Preset> {
    PRESETS.iter().find(|preset| preset.name == name)
}

/// A provider that is named but was not made has had its own error or warning.
fn lack_of_provider(model: &ModelRef, made: &Providers, named: &BTreeSet<String>) -> Option<Fault> {
    let name = model.provider();
    if !named.contains(name) {
        let mut choices: BTreeSet<_> = PRESETS.iter().map(|preset| preset.name).collect();
        choices.extend(named.iter().map(String::as_str));
        let message = format!("there is no provider {name:?} in models.providers");
        return Some(Fault::error(message, spelling::choose_from(name, choices.into_iter())));
    }
    let message = format!("its provider has no model {:?}", model.model());
    (!made.get(name)?.serves(model.model())).then(|| Fault::error(message, "see docs/config.md"))
}

struct Setup<'a> {
    catalog: &'a Catalog,
    loaded: &'a LoadedConfig,
    key: Key,
    report: &'a mut Report,
}

impl Setup<'_> {
    fn provider(&mut self, name: &str, mut config: ProviderConfig) -> Option<Arc<dyn Provider>> {
        // A preset's key goes only to the preset's own address.
        let has_address =
            config.base_url.is_some() || self.report.has_gap(&self.key.join("baseUrl"));
        let preset = preset(name).filter(|_| !has_address);
        let api = self.api(config.api.as_deref().unwrap_or(DEFAULT_API), preset)?;
        self.report.require(&self.key, &[]);
        if self.report.has_gap(&self.key) {
            return None;
        }
        if let Some(Preset { name, variable, base_url, .. }) = preset.filter(|_| api == DEFAULT_API)
        {
            config.base_url = Secret::new(base_url);
            config.api_key = config.api_key.or_else(|| self.loaded.preset_keys.get(name).cloned());
            if config.api_key.is_none() {
                let message = "it has no key, so every call to its models will fail";
                let cure = format!("set the variable {variable}, or give it an apiKey");
                self.report.add(&self.key, Fault::warning(message, cure));
                return None;
            }
        }
        let made = self.catalog.providers.get(&api)?(&config);
        made.map_err(|error| self.report.add(&self.key, refusal(&error))).ok()
    }

    /// The protocol to use in place of `written`, if there is one.
    fn api(&mut self, written: &str, preset: Option<&Preset>) -> Option<String> {
        let on_offer = || self.catalog.providers.keys().map(String::as_str);
        if on_offer().any(|api| api == written) {
            return Some(written.to_owned());
        }
        let cure = spelling::choose_from(written, on_offer());
        let lacking = |outcome| format!("clawtrail does not speak this api, so {outcome}");
        let (api, fault) = if spelling::meant(written, on_offer()).is_some() {
            (None, Fault::error("there is no such api", cure))
        } else if preset.is_some() {
            let message = lacking("it uses the provider's OpenAI-compatible address");
            (Some(DEFAULT_API.to_owned()), Fault::warning(message, cure))
        } else {
            (None, Fault::warning(lacking("every call to this provider's models will fail"), cure))
        };
        self.report.add(&self.key.join("api"), fault);
        api
    }
}
