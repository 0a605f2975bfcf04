//! A provider's auth profiles, gathered from the config, the environment and the stored keys.

use clawtrail_plugins::providers::Preset;
use clawtrail_schemas::ProfileId;
use clawtrail_schemas::config::{AuthMode, AuthProfile, Secret};

use super::endpoint::is_at_home;
use crate::config::{Key, LoadedConfig};
use crate::key_store::StoredKeys;

/// A key that travels in one of these needs no profile.
const KEY_HEADERS: [&str; 3] = ["authorization", "x-api-key", "api-key"];

pub(crate) struct Profile {
    pub id: ProfileId,
    pub mode: AuthMode,
    pub key: Result<Secret, Unusable>,
    pub source: Option<KeySource>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum KeySource {
    Variable(String),
    /// Its text, or a file that it refers to.
    Config,
    Stored,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unusable {
    Oauth,
    NoKey,
    /// Its variable or secret is missing.
    Unresolved,
    /// It is stored under an id that has its key from somewhere else.
    Shadowed,
}

/// Everywhere that a key can come from.
#[derive(Clone, Copy)]
pub(crate) struct Keyring<'a> {
    pub loaded: &'a LoadedConfig,
    pub stored: &'a StoredKeys,
}

impl Keyring<'_> {
    /// Its default profile, then those of `auth.profiles`, then the stored ones.
    pub fn profiles(self, provider: &str) -> Vec<Profile> {
        let mut profiles = Vec::from_iter(self.default_profile(provider));
        let auth = &self.loaded.config.auth;
        for (id, declared) in &auth.profiles {
            let is_listed = profiles.iter().any(|profile| profile.id == *id);
            if declared.provider.eq_ignore_ascii_case(provider) && !is_listed {
                profiles.push(self.declared_profile(id, declared));
            }
        }
        for (id, stored) in &self.stored.profiles {
            let listed = profiles.iter().find(|profile| profile.id == *id);
            let is_in_use = listed.is_some_and(|listed| listed.source == Some(KeySource::Stored));
            if !self.is_same_provider(&stored.provider, provider) || is_in_use {
                continue;
            }
            let key = if listed.is_some() || auth.profiles.contains_key(id) {
                Err(Unusable::Shadowed)
            } else if stored.mode == AuthMode::Oauth {
                Err(Unusable::Oauth)
            } else {
                Ok(stored.key.clone())
            };
            let source = Some(KeySource::Stored);
            profiles.push(Profile { id: id.clone(), mode: stored.mode, key, source });
        }
        profiles
    }

    /// Whether it is known to refuse a call that has no key.
    pub fn needs_key(self, provider: &str) -> bool {
        let config = &self.loaded.config;
        let described = config.models.provider(provider);
        let mut headers = described.into_iter().flat_map(|described| described.headers.keys());
        if headers.any(|name| KEY_HEADERS.contains(&name.to_lowercase().as_str())) {
            return false;
        }
        let mut declared = config.auth.profiles.values();
        self.preset_at_home(provider).is_some_and(|preset| !preset.local)
            || declared.any(|profile| profile.provider.eq_ignore_ascii_case(provider))
    }

    /// Its preset, unless the config sends it to another server.
    pub fn preset_at_home(self, provider: &str) -> Option<&'static Preset> {
        let preset = Preset::find(provider)?;
        let Some(described) = self.loaded.config.models.provider(provider) else {
            return Some(preset);
        };
        let lacks_address = self.loaded.report.has_gap(&provider_key(provider).join("baseUrl"));
        (!lacks_address && is_at_home(described, preset)).then_some(preset)
    }

    /// A key that was stored for `google` still counts once the config describes it as `gemini`.
    fn is_same_provider(self, stored_for: &str, provider: &str) -> bool {
        let is_described = self.loaded.config.models.provider(stored_for).is_some();
        let is_alias = self.preset_at_home(provider).is_some_and(|own| own.name == stored_for);
        stored_for.eq_ignore_ascii_case(provider) || (is_alias && !is_described)
    }

    fn default_profile(self, provider: &str) -> Option<Profile> {
        let (config, id) = (&self.loaded.config, ProfileId::default_for(provider));
        let declared = config.auth.profiles.get(&id).filter(|declared| {
            declared.mode != AuthMode::Oauth && declared.provider.eq_ignore_ascii_case(provider)
        });
        let api_key = config.models.provider(provider).and_then(|own| own.api_key.as_ref());
        let own = self.written(api_key, &provider_key(provider).join("apiKey"));
        let of_profile = || self.written(declared?.key.as_ref(), &profile_key(&id).join("key"));
        let of_preset = || {
            let found =
                self.loaded.preset_keys.get(self.preset_at_home(provider)?.name.as_str())?;
            Some((Ok(found.key.clone()), KeySource::Variable(found.variable.to_owned())))
        };
        let (key, source) = own.or_else(of_profile).or_else(of_preset)?;
        let mode = declared.map(|declared| declared.mode).unwrap_or_default();
        Some(Profile { id, mode, key, source: Some(source) })
    }

    fn declared_profile(self, id: &ProfileId, declared: &AuthProfile) -> Profile {
        let mut profile = Profile {
            id: id.clone(),
            mode: declared.mode,
            key: Err(Unusable::NoKey),
            source: None,
        };
        let stored = self.stored.profiles.get(id);
        let stored =
            stored.filter(|stored| self.is_same_provider(&stored.provider, &declared.provider));
        let written = self.written(declared.key.as_ref(), &profile_key(id).join("key"));
        if declared.mode == AuthMode::Oauth {
            profile.key = Err(Unusable::Oauth);
        } else if let Some((key, source)) = written {
            (profile.key, profile.source) = (key, Some(source));
        } else if let Some(stored) = stored {
            (profile.key, profile.source) = (Ok(stored.key.clone()), Some(KeySource::Stored));
            // A profile that names no mode has the default one, which must not undo `--mode token`.
            if stored.mode == AuthMode::Token {
                profile.mode = AuthMode::Token;
            }
        }
        profile
    }

    /// `None` if the config writes nothing at `at`. A reference that leads nowhere still counts,
    /// so that no other key is spent in its place.
    fn written(
        self,
        secret: Option<&Secret>,
        at: &Key,
    ) -> Option<(Result<Secret, Unusable>, KeySource)> {
        let report = &self.loaded.report;
        let Some(secret) = secret else {
            return report.has_gap(at).then_some((Err(Unusable::Unresolved), KeySource::Config));
        };
        Some((
            Ok(secret.clone()),
            report.variable(at).map_or(KeySource::Config, KeySource::Variable),
        ))
    }
}

pub(super) fn provider_key(provider: &str) -> Key {
    Key::new("models.providers").join(provider)
}

pub(super) fn profile_key(id: &ProfileId) -> Key {
    Key::new("auth.profiles").join(id)
}
