//! `clawtrail doctor`

mod standby;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::net::{SocketAddr, TcpListener};

use clawtrail_core::safety;
use clawtrail_plugins::tools::Exec;
use clawtrail_schemas::config::Secret;
use serde::Serialize;

use super::Verdict;
use super::context::{Context, GatewayArg};
use super::terminal::{say, say_json};
use crate::config::LoadedConfig;
use crate::gateway::{chosen_token, listen_address};
use crate::key_store::StoredKeys;
use crate::log::{Candidate, Log};
use crate::plugins::{Catalog, Chain, Plugins};
use crate::workspace::Workspaces;
use crate::{Error, servers};

#[derive(clap::Args)]
#[command(after_help = "Changes nothing. Exits 0 if all is well, and 1 if not.")]
pub(super) struct Args {
    /// Print JSON Lines, one check a line
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Check {
    check: &'static str,
    ok: bool,
    /// The gateway runs all the same, and lacks a feature.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    warning: bool,
    detail: String,
}

impl Check {
    fn new(check: &'static str, outcome: Result<String, impl Display>) -> Self {
        Self {
            check,
            ok: outcome.is_ok(),
            warning: false,
            detail: outcome.unwrap_or_else(|problem| problem.to_string()),
        }
    }
}

pub(super) async fn run(context: &Context, args: &Args) -> Result<Verdict, Error> {
    let loaded = context.config();
    let settings = &context.settings;
    let stored = context.stored_keys().map_err(|error| error.to_string());
    let plugins = loaded.as_ref().map_err(ToString::to_string).and_then(|loaded| {
        let none = StoredKeys::default();
        let plugins =
            Catalog::built_in(&context.settings).set_up(loaded, stored.as_ref().unwrap_or(&none));
        Ok((loaded, plugins.map_err(|error| error.to_string())?))
    });
    let mut checks = vec![
        Check::new("config", plugins.as_ref().map(|(loaded, plugins)| config(loaded, plugins))),
        Check::new("state", state_dir(context)),
        Check::new("postgres", postgres(settings.database_url.as_ref()).await),
        Check::new("nats", nats(settings.nats_url.as_ref()).await),
    ];
    if let Ok(loaded) = &loaded {
        checks.push(Check::new("port", port(context, loaded).await));
        checks.push(Check::new("prompt", workspaces(context, loaded)));
        checks.push(sandbox(context, loaded).await);
        checks.push(standby::check(context, loaded, stored.as_ref().ok()));
    }
    match (stored, &plugins) {
        (Err(problem), _) => checks.push(Check::new("keys", Err(problem))),
        (Ok(_), Ok((_, plugins))) => checks.push(Check::new("keys", keys(plugins))),
        (Ok(_), Err(_)) => {}
    }

    for check in &checks {
        if args.json {
            say_json(check)?;
        } else {
            say(format!(
                "{:<4}  {:<8}  {}",
                match check {
                    Check { ok: false, .. } => "FAIL",
                    Check { warning: true, .. } => "warn",
                    _ => "ok",
                },
                check.check,
                check.detail.replace('\n', "\n                ")
            ))?;
        }
    }
    Ok(checks.iter().all(|check| check.ok).into())
}

fn config(loaded: &LoadedConfig, plugins: &Plugins) -> String {
    let choice = loaded.config.agents.defaults.model.as_ref();
    let model = choice.map_or("a model for each agent", |model| model.primary.as_str());
    let report = &plugins.report;
    match (report.problems().len(), report.ignored().len()) {
        (0, 0) => format!("uses {model}"),
        (warnings, ignored) => format!(
            "uses {model}; `clawtrail config check` lists its warnings ({warnings}) and ignored keys ({ignored})"
        ),
    }
}

async fn sandbox(context: &Context, loaded: &LoadedConfig) -> Check {
    let (config, exec) = (&loaded.config, Exec::new(context.settings.state_dir.sandboxes()));
    let mut places = BTreeSet::new();
    for agent in config.agents.roster().filter(|agent| safety::needs_sandbox(config, agent)) {
        match exec.sandbox_for(&config.agents.sandbox(&agent)).await {
            Ok(place) => places.insert(place.to_string()),
            Err(cure) => {
                let detail = format!("the commands of {agent} are refused: {cure}");
                return Check { check: "sandbox", ok: true, warning: true, detail };
            }
        };
    }
    let detail = match Vec::from_iter(places).join(" or ") {
        places if places.is_empty() => "no agent needs one".to_owned(),
        places => format!("commands run {places}"),
    };
    Check { check: "sandbox", ok: true, warning: false, detail }
}

/// It fails only if some chain is left with no model at all.
fn keys(plugins: &Plugins) -> Result<String, String> {
    let links = plugins.chains.iter().flat_map(|chain| &chain.models);
    let lacking = links.filter(|link| !link.callable).map(|link| link.provider.as_str());
    let lacking = Vec::from_iter(lacking.collect::<BTreeSet<_>>());
    let Some(first) = lacking.first() else {
        return Ok("every model in use can be called".to_owned());
    };
    let detail = format!(
        "no usable key for {}; run `clawtrail auth add {first}`, or see `clawtrail config check`",
        lacking.join(", ")
    );
    let has_a_model = |chain: &Chain| chain.models.iter().any(|link| link.callable);
    if plugins.chains.iter().all(has_a_model) { Ok(detail) } else { Err(detail) }
}

fn workspaces(context: &Context, loaded: &LoadedConfig) -> Result<String, String> {
    let workspaces = Workspaces::read(loaded, &context.settings.state_dir);
    if let Some(problem) = workspaces.problems().next() {
        return Err(problem.to_string());
    }
    let described = workspaces.by_agent().map(|(agent, folder, files)| {
        let names: Vec<_> = files.iter().map(|file| file.name.as_str()).collect();
        let names = if names.is_empty() { "no files".to_owned() } else { names.join(", ") };
        format!("{agent} has {names} in {}", folder.display())
    });
    Ok(described.collect::<Vec<_>>().join("; "))
}

fn state_dir(context: &Context) -> Result<String, String> {
    let path = context.settings.state_dir.path();
    let existing = path.ancestors().find(|folder| folder.exists()).unwrap_or(path);
    match tempfile::tempfile_in(existing) {
        Ok(_) => Ok(path.display().to_string()),
        Err(error) => Err(format!(
            "cannot write in {}: {error}. Pass another --state-dir",
            existing.display()
        )),
    }
}

async fn postgres(url: Option<&Secret>) -> Result<String, Error> {
    let Some(url) = url else {
        return Ok(format!("private, from {}", servers::postgres_program()?.display()));
    };
    let log = Log::connect(url).await?;
    Candidate::open(&log).await?;
    let select = "SELECT current_setting('server_version'), current_setting('fsync'), \
        current_setting('track_activities')";
    let found = sqlx::query_as(select).fetch_one(log.pool()).await;
    let (version, fsync, tracking): (String, String, String) =
        found.map_err(crate::log::LogError::from)?;
    if fsync != "on" {
        let problem = "fsync is off, so a power cut could lose acknowledged messages. Turn it on in postgresql.conf";
        return Err(Error::Command(problem.to_owned()));
    }
    let is_blind = tracking != "on";
    let remark = if is_blind {
        "; with track_activities off, no standby can replace a frozen gateway"
    } else {
        ""
    };
    Ok(format!("yours, version {version}{remark}"))
}

async fn nats(url: Option<&Secret>) -> Result<String, Error> {
    let Some(url) = url else {
        return Ok(format!("private, from {}", servers::nats_program()?.display()));
    };
    Ok(format!("yours, version {}", crate::nats::connect(url).await?.server_info().version))
}

async fn port(context: &Context, loaded: &LoadedConfig) -> Result<String, Error> {
    let address: SocketAddr = listen_address(&loaded.config);
    chosen_token(address, &context.settings, &loaded.config)?;
    let endpoint = context.endpoint(&GatewayArg::default());
    match TcpListener::bind(address) {
        Ok(_) => Ok(format!("{address} is free")),
        Err(_) if endpoint.connect().await.is_ok() => {
            Ok(format!("your gateway is running on {}", endpoint.address()))
        }
        Err(source) => Err(Error::Listen { address, source }),
    }
}
