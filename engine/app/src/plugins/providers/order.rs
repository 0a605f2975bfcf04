//! Whether `auth.profiles` and `auth.order` name providers and profiles that exist.

use std::collections::BTreeMap;

use clawtrail_core::ProviderRule;
use clawtrail_plugins::providers::Preset;
use clawtrail_schemas::ProfileId;
use clawtrail_schemas::config::AuthMode;

use super::cure_for_unknown;
use crate::config::{Fault, Key, Report, spelling};
use crate::plugins::profiles::{Keyring, profile_key};

pub(super) fn check(keyring: Keyring, rules: &BTreeMap<String, ProviderRule>, report: &mut Report) {
    let auth = &keyring.loaded.config.auth;
    let unknown = |name: &str| {
        let exists = rules.contains_key(&name.to_lowercase()) || Preset::find(name).is_some();
        let cure = || cure_for_unknown(name, rules.keys().map(String::as_str));
        (!exists).then(|| Fault::warning("there is no such provider, so it has no effect", cure()))
    };
    for (id, profile) in auth.profiles.iter().filter(|(_, own)| own.mode != AuthMode::Oauth) {
        if let Some(fault) = unknown(&profile.provider) {
            report.add(&profile_key(id).join("provider"), fault);
        }
    }
    for (provider, ids) in &auth.order {
        let key = Key::new("auth.order").join(provider);
        if let Some(fault) = unknown(provider) {
            report.add(&key, fault);
            continue;
        }
        for (index, id) in ids.iter().enumerate() {
            if let Some(fault) = misfit(keyring, provider, id) {
                report.add(&key.join(index), fault);
            }
        }
        let usable = rules.get(provider).map_or(&[][..], |rule| &rule.profiles);
        if let Some(first) = usable.first()
            && !usable.iter().any(|profile| ids.contains(&profile.id))
        {
            let cure = format!("add {:?} to it, or remove it", first.id.as_str());
            report.add(&key, Fault::warning("it lists no profile that can be used", cure));
        }
    }
}

/// The id is not quoted, since a key is easily pasted in its place.
fn misfit(keyring: Keyring, provider: &str, id: &ProfileId) -> Option<Fault> {
    let mut own: Vec<_> = keyring.profiles(provider).into_iter().map(|own| own.id).collect();
    if !own.contains(&ProfileId::default_for(provider)) {
        own.push(ProfileId::default_for(provider));
    }
    if own.contains(id) {
        return None;
    }
    let declared = keyring.loaded.config.auth.profiles.get(id).map(|found| &found.provider);
    let stored = keyring.stored.profiles.get(id).map(|found| &found.provider);
    if let Some(owner) = declared.or(stored) {
        let message = format!("it is a profile of {owner:?}, so it is skipped");
        return Some(Fault::warning(message, format!("move it to auth.order.{owner}")));
    }
    let in_full =
        if id.as_str().contains(':') { id.to_string() } else { format!("{provider}:{id}") };
    let cure = spelling::choose_from(&in_full, own.iter().map(ProfileId::as_str));
    Some(Fault::warning("there is no such profile, so it is skipped", cure))
}
