//! `clawtrail auth list`

use clawtrail_plugins::providers::Preset;
use clawtrail_schemas::ProfileId;
use clawtrail_schemas::config::AuthMode;
use clawtrail_schemas::events::code;
use indexmap::IndexSet;
use serde::Serialize;

use crate::Error;
use crate::cli::context::Context;
use crate::cli::terminal::{remark, say_json, say_table};
use crate::config::{chosen_models, provider_named};
use crate::plugins::profiles::{KeySource, Keyring, Profile, Unusable};

#[derive(Serialize)]
struct ProfileView {
    id: ProfileId,
    provider: String,
    mode: AuthMode,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variable: Option<String>,
    status: Status,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ready,
    Keyless,
    NoKey,
    Unresolved,
    Oauth,
    Shadowed,
    NotInOrder,
    UnknownProvider,
}

pub(super) fn run(context: &Context, json: bool) -> Result<(), Error> {
    let keyring = Keyring { loaded: &context.config_or_blank()?, stored: &context.stored_keys()? };
    if keyring.loaded.report.fail_on_errors().is_err() {
        remark("the config has errors, so this may be incomplete; see `clawtrail config check`");
    }
    let mut views: Vec<ProfileView> = Vec::new();
    for view in providers(keyring).iter().flat_map(|provider| views_of(provider, keyring)) {
        // A provider can be reached under two of its names.
        if !views.iter().any(|listed| listed.id == view.id && listed.source == view.source) {
            views.push(view);
        }
    }
    if json {
        views.iter().try_for_each(say_json)?;
    } else if views.is_empty() {
        remark("there are no profiles; `clawtrail auth add PROVIDER` stores a key");
    } else {
        let heading = ["PROFILE", "PROVIDER", "MODE", "KEY", "STATUS"].map(str::to_owned);
        say_table(&[heading].into_iter().chain(views.iter().map(row)).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// Those of the config, and then any other that has a key.
fn providers(keyring: Keyring) -> IndexSet<String> {
    let config = &keyring.loaded.config;
    let chosen = chosen_models(config);
    let chosen = chosen.iter().map(|(_, model)| model.provider());
    let names = (config.models.providers.keys().map(String::as_str))
        .chain(chosen.filter(|name| Preset::find(name).is_some()))
        .chain(config.auth.profiles.values().map(|profile| profile.provider.as_str()))
        .chain(keyring.stored.profiles.values().map(|stored| stored.provider.as_str()))
        .chain(keyring.loaded.preset_keys.keys().copied());
    names.map(str::to_lowercase).collect()
}

fn views_of(provider: &str, keyring: Keyring) -> Vec<ProfileView> {
    let order = keyring.loaded.config.auth.order.get(provider);
    let exists = provider_named(provider, &keyring.loaded.config.models).is_some();
    let view = |Profile { id, mode, key, source }| {
        let status = match key {
            Ok(_) if !exists => Status::UnknownProvider,
            Ok(_) if order.is_some_and(|ids| !ids.contains(&id)) => Status::NotInOrder,
            Ok(_) => Status::Ready,
            Err(Unusable::NoKey) if !keyring.needs_key(provider) => Status::Keyless,
            Err(Unusable::NoKey) => Status::NoKey,
            Err(Unusable::Unresolved) => Status::Unresolved,
            Err(Unusable::Oauth) => Status::Oauth,
            Err(Unusable::Shadowed) => Status::Shadowed,
        };
        let (source, variable) = match source {
            Some(KeySource::Variable(name)) => (Some("variable"), Some(name)),
            Some(KeySource::Config) => (Some("config"), None),
            Some(KeySource::Stored) => (Some("stored"), None),
            None => (None, None),
        };
        ProfileView { id, provider: provider.to_owned(), mode, source, variable, status }
    };
    let mut profiles = keyring.profiles(provider);
    if profiles.is_empty() {
        let (id, mode) = (ProfileId::default_for(provider), AuthMode::default());
        profiles.push(Profile { id, mode, key: Err(Unusable::NoKey), source: None });
    }
    profiles.into_iter().map(view).collect()
}

fn row(view: &ProfileView) -> [String; 5] {
    let variable = view.variable.as_ref().map(|name| format!("${name}"));
    let key = variable.unwrap_or_else(|| view.source.unwrap_or("-").to_owned());
    let status = match view.status {
        Status::Ready => "ready",
        Status::Keyless => "needs no key",
        Status::NoKey => "has no key",
        Status::Unresolved => "its variable or secret is missing here",
        Status::Oauth => "not used: clawtrail has no OAuth",
        Status::Shadowed => "not used: the config or a variable defines this profile",
        Status::UnknownProvider => "not used: there is no such provider",
        Status::NotInOrder => "not used: auth.order leaves it out",
    };
    [view.id.to_string(), view.provider.clone(), code(&view.mode), key, status.to_owned()]
}
