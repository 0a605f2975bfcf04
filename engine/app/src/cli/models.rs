//! `clawtrail models`

use clawtrail_plugins::providers::Preset;
use serde::Serialize;

use super::Verdict;
use super::context::Context;
use super::terminal::{remark, say_json, say_table};
use crate::Error;
use crate::describe::count;
use crate::plugins::profiles::Keyring;
use crate::plugins::{Catalog, Chain, DEFAULT_API, Link, Purpose};

#[derive(clap::Args)]
#[command(after_help = "Calls nothing, and needs no gateway. It sees this shell's variables.")]
pub(super) struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Show the models that each agent tries, in order (the default)
    List,
    /// Show the providers that a config may name without describing them
    Providers,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PresetView {
    name: &'static str,
    aliases: &'static [String],
    api: &'static str,
    base_url: &'static str,
    variables: &'static [String],
    needs_key: bool,
    has_key: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'static str>,
}

pub(super) fn run(context: &Context, args: &Args) -> Result<Verdict, Error> {
    match args.verb {
        None | Some(Verb::List) => list(context, args.json)?,
        Some(Verb::Providers) => providers(context, args.json)?,
    }
    Ok(Verdict::Yes)
}

fn list(context: &Context, json: bool) -> Result<(), Error> {
    // This shell need not hold the secrets that only the gateway uses.
    let plugins = Catalog::built_in(&context.settings)
        .set_up_what_works(&context.config()?, &context.stored_keys()?);
    if plugins.report.fail_on_errors().is_err() {
        remark("the config has errors, so this may be incomplete; see `clawtrail config check`");
    }
    if json {
        return Ok(plugins.chains.iter().try_for_each(say_json)?);
    }
    let heading = ["AGENT", "MODEL", "PROTOCOL", "WINDOW", "KEYS"].map(str::to_owned);
    let rows = plugins.chains.iter().flat_map(|chain| {
        chain.models.iter().enumerate().map(move |(index, link)| {
            let user = if index == 0 { user_of(chain) } else { "  then".to_owned() };
            let api = link.api.clone().unwrap_or_else(|| "-".to_owned());
            [user, link.model.to_string(), api, link.context_window.to_string(), keys_of(link)]
        })
    });
    Ok(say_table(&[heading].into_iter().chain(rows).collect::<Vec<_>>())?)
}

fn user_of(chain: &Chain) -> String {
    match (&chain.agent, chain.purpose) {
        (Some(agent), Purpose::Subagents) => format!("{agent}'s subagents"),
        (Some(agent), _) => agent.to_string(),
        (None, _) => "(compaction)".to_owned(),
    }
}

fn keys_of(link: &Link) -> String {
    match (link.keys, link.callable) {
        (_, false) => "none: it cannot be called".to_owned(),
        (0, true) => "none needed".to_owned(),
        (keys, true) => count(keys as u64, "key", "keys"),
    }
}

fn providers(context: &Context, json: bool) -> Result<(), Error> {
    let keyring = Keyring { loaded: &context.config_or_blank()?, stored: &context.stored_keys()? };
    let mut views: Vec<_> = Preset::all().iter().map(|preset| view(preset, keyring)).collect();
    views.sort_by_key(|view| view.name);
    if json {
        return Ok(views.iter().try_for_each(say_json)?);
    }
    let heading = ["PROVIDER", "KEY", "VARIABLE", "ADDRESS"];
    let rows = views.iter().map(|view| {
        let key = match (view.has_key, view.needs_key) {
            (true, _) => "yes",
            (false, true) => "no",
            (false, false) => "not needed",
        };
        [view.name, key, view.variables.first().map_or("-", String::as_str), view.base_url]
    });
    let rows = [heading].into_iter().chain(rows).map(|row| row.map(str::to_owned));
    Ok(say_table(&rows.collect::<Vec<_>>())?)
}

fn view(preset: &'static Preset, keyring: Keyring) -> PresetView {
    PresetView {
        name: &preset.name,
        aliases: &preset.aliases,
        api: preset.api.as_deref().unwrap_or(DEFAULT_API),
        base_url: &preset.base_url,
        variables: &preset.variables,
        needs_key: !preset.local,
        has_key: keyring.profiles(&preset.name).iter().any(|profile| profile.key.is_ok()),
        model: preset.model.as_deref(),
    }
}
