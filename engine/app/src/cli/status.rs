//! `clawtrail status`

use std::path::PathBuf;

use clawtrail_schemas::rpc::{ApprovalView, Health, Listing, Status};
use serde::Serialize;

use super::context::{Context, GatewayArg};
use super::terminal::{quote, say, say_json};
use super::{Verdict, report};
use crate::client::{Client, ClientError};
use crate::describe;
use crate::log::LogError;
use crate::operations::{Limit, approvals, channels, cooldowns};
use crate::writer::Inspection;
use crate::{Error, clock, servers};

#[derive(clap::Args)]
#[command(after_help = "Exits 0 if the gateway accepts messages, and 1 if not.")]
pub(super) struct Args {
    /// Print it as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    gateway: GatewayArg,
}

/// With what only the client's side knows of how to connect.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    #[serde(flatten)]
    status: Status,
    /// The commands that have waited longest for a person.
    approvals: Vec<ApprovalView>,
    rpc: String,
    /// It holds the private NATS's address and token.
    #[serde(skip_serializing_if = "Option::is_none")]
    nats_url_file: Option<PathBuf>,
}

pub(super) async fn run(context: &Context, args: &Args) -> Result<Verdict, Error> {
    let endpoint = context.endpoint(&args.gateway);
    let (status, approvals) = match endpoint.connect().await {
        Ok(client) => from_gateway(client).await?,
        Err(error @ ClientError::Unreachable { .. }) => {
            from_log(context, error.to_string()).await?
        }
        Err(error) => return Err(error.into()),
    };
    let url_file = context.settings.state_dir.nats().join("url");
    let is_private = context.settings.nats_url.is_none() && url_file.exists();
    let report = Report {
        rpc: format!("ws://{}/rpc", endpoint.address()),
        nats_url_file: (status.running && is_private).then_some(url_file),
        status,
        approvals,
    };
    if args.json {
        say_json(&report)?
    } else {
        print(&endpoint.address(), &report)?;
        print_ways_in(&report)?
    }
    Ok(report.status.health.ok.into())
}

async fn from_gateway(mut client: Client) -> Result<(Status, Vec<ApprovalView>), Error> {
    let status: Status = client.call("status", ()).await?;
    if status.live.is_none_or(|live| live.approvals == 0) {
        return Ok((status, Vec::new()));
    }
    let waiting: Listing<ApprovalView> = client.call("exec.approval.list", ()).await?;
    Ok((status, waiting.items))
}

/// With the gateway down, the log still says what is waiting for it.
async fn from_log(
    context: &Context,
    problem: String,
) -> Result<(Status, Vec<ApprovalView>), Error> {
    let rebuilt = async {
        let (log, _server) = servers::open_log(&context.settings).await?;
        let state = log.rebuild().await?.state;
        let waiting = approvals::pending(&log, &state, clock::now(), Limit::default()).await?;
        Ok::<_, Error>((state, log.last_signature().await?, waiting.items))
    };
    let (state, signed, approvals) = match rebuilt.await {
        Err(Error::Log(LogError::NoLog)) => Default::default(),
        found => found?,
    };
    let health = Health { ok: false, problem: Some(problem) };
    let Inspection { live, dead_deliveries, workload, .. } =
        Inspection::of(&state, None, clock::now());
    let status = Status {
        standby: false,
        database_problem: None,
        workload: Some(workload),
        runners: None,
        running: false,
        health,
        head: state.head,
        database: None,
        relay: None,
        live: Some(live),
        resting: cooldowns::resting(&state.cooldowns),
        channels: channels::views(&state.channels).map(channels::without_gateway).collect(),
        dead_deliveries: Some(dead_deliveries),
        signed,
    };
    Ok((status, approvals))
}

fn print(address: &str, Report { status, approvals, .. }: &Report) -> std::io::Result<()> {
    match &status.health.problem {
        None => say(format!("gateway  ready on {address}"))?,
        Some(_) if status.standby => say(format!("gateway  standing by on {address}"))?,
        Some(problem) if status.running => say(format!("gateway  refusing messages: {problem}"))?,
        Some(problem) => say(format!("gateway  down: {problem}"))?,
    }
    if let Some(problem) = &status.database_problem {
        say(format!("         {problem}"))?;
    }
    say(format!("log      {}", describe::count(status.head.0, "event", "events")))?;
    if let Some(signed) = &status.signed {
        say(format!("signed   through event {}, by the key {}", signed.head, signed.public_key))?;
    }
    if let Some(live) = &status.live {
        say(format!("live     {}", describe::live_work(live)))?;
    }
    report::workload::lines(status).iter().try_for_each(say)?;
    if let Some(dead) = status.dead_deliveries.filter(|dead| *dead > 0) {
        let dead = describe::count(dead, "delivery", "deliveries");
        say(format!("dead     {dead}; see `clawtrail deliveries list`"))?;
    }
    for account in &status.channels {
        let line = report::channels::line(account).replace('\n', "\n       ");
        let hint = account.reason.map_or("", |_| "; see `clawtrail channels list`");
        say(format!("channel  {line}{hint}"))?;
    }
    for request in approvals {
        say(format!("approval {}", report::approvals::entry(request).replace('\n', "\n       ")))?;
    }
    for key in &status.resting {
        say(format!("key      {}", report::cooldowns::rest(key)))?;
    }
    let Some(relay) = &status.relay else { return Ok(()) };
    let lag = match relay.lag {
        0 => "up to date".to_owned(),
        lag => format!("{} behind", describe::count(lag, "event", "events")),
    };
    say(format!("stream   {} on {}, {lag}", relay.stream, relay.server))?;
    if let Some(problem) = &relay.problem {
        say(format!("         {problem}"))?;
    }
    Ok(())
}

fn print_ways_in(Report { status, rpc, nats_url_file, .. }: &Report) -> std::io::Result<()> {
    let (Some(relay), Some(database)) = (&status.relay, &status.database) else { return Ok(()) };
    let credentials = match nats_url_file {
        Some(file) => format!("address and token are in {}", quote(&file.to_string_lossy())),
        None => "address is the gateway's CLAWTRAIL_NATS_URL".to_owned(),
    };
    say("\nTo read the events:")?;
    say(format!("nats     subjects {}; the {credentials}", relay.subjects))?;
    say(format!("rpc      {rpc}, with a token from `clawtrail tokens add NAME --scope read`"))?;
    say(format!("sql      psql {}", quote(database)))
}
