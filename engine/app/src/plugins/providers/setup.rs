//! Setting up one provider: its protocol, its address and its keys.

use clawtrail_core::{ProfileRule, ProviderRule};
use clawtrail_plugins::providers::Preset;
use clawtrail_schemas::config::{ProviderConfig, Secret};
use clawtrail_schemas::{Digest, ProfileId};
use clawtrail_sdk::Credential;

use super::Providers;
use crate::config::{Fault, Report, spelling};
use crate::plugins::profiles::{Keyring, Profile, Unusable, profile_key, provider_key};
use crate::plugins::{Catalog, endpoint, refusal};

pub(super) struct Setup<'a> {
    pub catalog: &'a Catalog,
    pub keyring: Keyring<'a>,
    pub name: &'a str,
    /// The config chooses one of its models.
    pub is_in_use: bool,
    pub report: &'a mut Report,
}

impl Setup<'_> {
    /// One that cannot be called gets a rule with no profiles, and the report says why.
    pub fn add_to(mut self, providers: &mut Providers) {
        let rule = self.instantiate(providers).unwrap_or_default();
        providers.rules.insert(self.name.to_owned(), rule);
    }

    fn instantiate(&mut self, providers: &mut Providers) -> Option<ProviderRule> {
        let (key, preset) = (provider_key(self.name), Preset::find(self.name));
        let described = self.keyring.loaded.config.models.provider(self.name);
        let mut config = described.cloned().unwrap_or_default();
        let api = self.api(&config, preset)?;
        providers.apis.insert(self.name.to_owned(), api.clone());
        self.report.require(&key, &[]);
        if self.report.has_gap(&key) {
            return None;
        }
        if let Some(preset) = preset {
            endpoint::inherit(&mut config, preset, &api);
        }

        let credentials = self.credentials();
        // For a plugin that does not read the credential of each call.
        config.api_key = credentials.first().map(|(_, credential)| credential.key.clone());
        let made = self.catalog.providers.get(&api)?(&config);
        let made = made.map_err(|error| self.report.add(&key, refusal(&error))).ok()?;
        let profiles = self.profile_rules(&config, &credentials);
        if !profiles.is_empty() {
            providers.instances.insert(self.name.to_owned(), made);
        }
        providers.credentials.extend(credentials);
        Some(ProviderRule { profiles, context_window: config.context_window.map(u32::from) })
    }

    fn api(&mut self, config: &ProviderConfig, preset: Option<&'static Preset>) -> Option<String> {
        let usual = endpoint::usual_api(config, preset);
        let written = config.api.as_deref().unwrap_or(usual);
        let on_offer = || self.catalog.providers.keys().map(String::as_str);
        if on_offer().any(|api| api == written) {
            return Some(written.to_owned());
        }
        let cure = spelling::choose_from(written, on_offer());
        let lacking = |outcome: &str| format!("clawtrail does not speak this api, so {outcome}");
        let is_known_server =
            preset.is_some_and(|preset| preset.local || endpoint::is_at_home(config, preset));
        let (api, fault) = if spelling::meant(written, on_offer()).is_some() {
            (None, Fault::error("there is no such api", cure))
        } else if is_known_server {
            (Some(usual.to_owned()), Fault::warning(lacking(&format!("it uses {usual}")), cure))
        } else {
            (None, Fault::warning(lacking("every call to this provider's models will fail"), cure))
        };
        self.report.add(&provider_key(self.name).join("api"), fault);
        api
    }

    fn credentials(&mut self) -> Vec<(ProfileId, Credential)> {
        let mut credentials = Vec::new();
        let profiles = self.keyring.profiles(self.name);
        let has_a_key = profiles.iter().any(|profile| profile.key.is_ok());
        for Profile { id, mode, key, .. } in profiles {
            match key {
                Ok(key) => credentials.push((id, Credential { key, mode })),
                Err(Unusable::Unresolved) if self.is_in_use => {
                    self.report.require(&profile_key(&id), &[]);
                }
                // With no key at all, one warning about the provider says it better.
                Err(Unusable::NoKey) if self.is_in_use && has_a_key => {
                    let cure = format!("run `clawtrail auth add {} --id {id}`", self.name);
                    let fault = Fault::warning("it has no key, so it is not used", cure);
                    self.report.add(&profile_key(&id), fault);
                }
                Err(_) => {}
            }
        }
        credentials
    }

    fn profile_rules(
        &mut self,
        config: &ProviderConfig,
        credentials: &[(ProfileId, Credential)],
    ) -> Vec<ProfileRule> {
        let rule = |(id, Credential { key, mode }): &(ProfileId, Credential)| ProfileRule {
            id: id.clone(),
            mode: *mode,
            fingerprint: fingerprint(config, Some(key)),
        };
        if !credentials.is_empty() {
            return credentials.iter().map(rule).collect();
        }
        if self.keyring.needs_key(self.name) {
            self.warn_of_no_key();
            return Vec::new();
        }
        self.warn_of_withheld_variable(config);
        let fingerprint = fingerprint(config, None);
        vec![ProfileRule { fingerprint, ..ProfileRule::keyless(self.name) }]
    }

    fn warn_of_no_key(&mut self) {
        let preset = self.keyring.preset_at_home(self.name);
        let other_way = match preset.and_then(|preset| preset.variables.first()) {
            Some(variable) => format!("set the variable {variable}"),
            None => "give it an apiKey".to_owned(),
        };
        let cure = format!("{other_way}, or run `clawtrail auth add {}`", self.name);
        let fault = Fault::warning("it has no key, so every call to its models will fail", cure);
        self.report.add(&provider_key(self.name), fault);
    }

    fn warn_of_withheld_variable(&mut self, config: &ProviderConfig) {
        let found = Preset::find(self.name)
            .and_then(|preset| self.keyring.loaded.preset_keys.get(preset.name.as_str()));
        let Some(found) = found.filter(|_| config.headers.is_empty()) else { return };
        let variable = found.variable;
        let message = format!("it is called with no key, since {variable} is for another server");
        let cure = format!(r#"if this one is to have that key, add apiKey: "${{{variable}}}""#);
        self.report.add(&provider_key(self.name), Fault::warning(message, cure));
    }
}

/// Headers count too, since a key can travel in one.
fn fingerprint(config: &ProviderConfig, key: Option<&Secret>) -> Digest {
    let parts = key.into_iter().chain(&config.base_url).chain(config.headers.values());
    Digest::of_parts(&parts.map(Secret::expose).collect::<Vec<_>>())
}
