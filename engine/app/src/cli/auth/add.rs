//! `clawtrail auth add`

use clawtrail_schemas::ProfileId;
use clawtrail_schemas::config::{AuthMode, Config};

use super::key_input;
use crate::Error;
use crate::cli::context::Context;
use crate::cli::terminal::{remark, say};
use crate::config::{LoadedConfig, provider_named};
use crate::key_store::{StoredKey, StoredKeys};
use crate::plugins::cure_for_unknown;
use crate::plugins::profiles::{Keyring, Unusable};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// One that `models providers` lists, or that the config describes
    provider: String,
    /// The profile's name. A key that is stored under it is replaced [default: a new profile]
    #[arg(long, value_name = "NAME")]
    id: Option<ProfileId>,
    /// How the secret is sent
    #[arg(long, value_enum, default_value = "api_key")]
    mode: Mode,
    /// Take the key from this variable
    #[arg(long, value_name = "VARIABLE")]
    from_env: Option<String>,
    /// Catches a key, which clap's own complaint would print.
    #[arg(hide = true)]
    stray: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Mode {
    /// Sent as the provider's protocol sends a key
    #[value(name = "api_key", alias = "api-key")]
    ApiKey,
    /// Sent as a bearer token
    Token,
}

pub(super) fn run(context: &Context, args: &Args) -> Result<(), Error> {
    if !args.stray.is_empty() {
        return Err(refusal(
            "a key is never taken from the command line, where other users and your shell's \
             history see it. Leave it out, and paste it when you are asked",
        ));
    }
    // Whatever can go wrong does so before anyone has fetched a key.
    let loaded = context.config_or_blank()?;
    let provider = provider(&args.provider, &loaded.config)?;
    let given_id = args.id.as_ref().map(|id| full_id(id, &provider, &loaded.config)).transpose()?;
    context.stored_keys()?;
    let key = match &args.from_env {
        Some(variable) => key_input::from_variable(variable),
        None => key_input::from_stdin(&provider),
    };
    let key = key.map_err(refusal)?;
    let mode = match args.mode {
        Mode::ApiKey => AuthMode::ApiKey,
        Mode::Token => AuthMode::Token,
    };

    let (id, said, caveat) = StoredKeys::update(&context.settings.state_dir, |stored| {
        let is_same = |own: &StoredKey| own.provider == provider && own.key.matches(key.expose());
        let same = stored.profiles.iter().find(|(_, own)| is_same(own)).map(|(id, _)| id.clone());
        let id = given_id.or(same.clone());
        let id = id.unwrap_or_else(|| free_id(&provider, Keyring { loaded: &loaded, stored }));
        let entry = StoredKey { provider: provider.clone(), mode, key };
        let said = match stored.profiles.insert(id.clone(), entry) {
            None => "Stored the key as",
            Some(_) if same.as_ref() == Some(&id) => "That key is already stored as",
            Some(_) => "Replaced the key of",
        };
        let caveat = why_unused(&id, &provider, &loaded, stored);
        Ok((id, said, caveat))
    })?;
    say(format!("{said} {id}."))?;
    if let Some(caveat) = caveat {
        remark(&format!("warning: it will not be used, because {caveat}"));
    }
    Ok(())
}

fn provider(written: &str, config: &Config) -> Result<String, Error> {
    provider_named(written.trim(), &config.models).ok_or_else(|| {
        let cure = cure_for_unknown(written, config.models.providers.keys().map(String::as_str));
        refusal(format!("there is no such provider; {cure}"))
    })
}

/// `work` is `<provider>:work`, unless the config has a profile of just that id.
fn full_id(given: &ProfileId, provider: &str, config: &Config) -> Result<ProfileId, Error> {
    if config.auth.profiles.get(given).is_some_and(|declared| declared.provider == provider) {
        return Ok(given.clone());
    }
    let name = match given.as_str().split_once(':') {
        None => given.as_str(),
        Some((prefix, name))
            if provider_named(prefix, &config.models).as_deref() == Some(provider) =>
        {
            name
        }
        Some(_) => "",
    };
    let id = format!("{provider}:{name}").parse().ok().filter(|_| !name.is_empty());
    id.ok_or_else(|| refusal(format!("the id must be a name, like `work` or `{provider}:work`")))
}

/// One that the config is waiting for, or else a number. It is not `default` unless the config
/// asks for that, since a variable in the gateway's environment would hide the key.
fn free_id(provider: &str, keyring: Keyring) -> ProfileId {
    let (auth, profiles) = (&keyring.loaded.config.auth, keyring.profiles(provider));
    let is_free = |id: &ProfileId| !keyring.stored.profiles.contains_key(id);
    let declared = profiles.iter().filter(|profile| matches!(profile.key, Err(Unusable::NoKey)));
    let declared = declared.map(|profile| profile.id.clone());

    let prefix = format!("{provider}:");
    let ordered = auth.order.get(provider).into_iter().flatten();
    let ordered = ordered.filter(|id| id.as_str().starts_with(&prefix)).cloned();
    let numbered = (1_u64..).filter_map(|number| format!("{prefix}{number}").parse().ok());
    let is_new = |id: &ProfileId| {
        !auth.profiles.contains_key(id) && profiles.iter().all(|profile| profile.id != *id)
    };
    let new = ordered.chain(numbered).filter(is_new);
    declared.chain(new).find(is_free).expect("numbers do not run out")
}

fn why_unused(
    id: &ProfileId,
    provider: &str,
    loaded: &LoadedConfig,
    stored: &StoredKeys,
) -> Option<String> {
    let profiles = Keyring { loaded, stored }.profiles(provider);
    let mut own = profiles.iter().filter(|profile| profile.id == *id);
    if own.any(|profile| matches!(profile.key, Err(Unusable::Shadowed))) {
        return Some(
            "the config or a variable already defines that profile; use another --id".into(),
        );
    }
    let order = loaded.config.auth.order.get(provider)?;
    (!order.contains(id)).then(|| format!("auth.order.{provider} does not list it; add it there"))
}

fn refusal(why: impl std::fmt::Display) -> Error {
    Error::Command(format!("nothing was stored: {why}"))
}
