//! `clawtrail sessions`, `subagents`, `deliveries`, `approvals`, `pairing`, `channels`,
//! `cooldowns`, `cron` and `tokens`, which `operations` defines.

use clawtrail_schemas::Record;
use clawtrail_schemas::events::{RunStatus, code};
use clawtrail_schemas::rpc::{Done, RunView, TurnReply};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::context::{Context, Endpoint, GatewayArg};
use super::terminal::{remark, say, say_json};
use super::{Verdict, reply, report};
use crate::client::ClientError;
use crate::describe;
use crate::operations::{Noun, Plan};
use crate::{Error, servers};

#[derive(clap::Args)]
#[command(mut_arg("gateway", |arg| arg.global(true)))]
pub(super) struct Args<N: clap::Subcommand> {
    #[command(subcommand)]
    verb: N,
    /// Print JSON; a list as JSON Lines
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    gateway: GatewayArg,
}

/// One method and its params, as a [`Noun`] serialises.
type Request = Map<String, Value>;

pub(super) async fn run<N: Noun + Serialize + clap::Subcommand>(
    context: &Context,
    Args { verb, json, gateway }: Args<N>,
) -> Result<Verdict, Error> {
    carry_out(context, verb, json, &gateway).await
}

pub(super) async fn carry_out(
    context: &Context,
    verb: impl Noun + Serialize,
    json: bool,
    gateway: &GatewayArg,
) -> Result<Verdict, Error> {
    let verb = verb.spelled_out();
    let request = serde_json::to_value(&verb).and_then(serde_json::from_value::<Request>);
    let request = request.map_err(ClientError::from)?;
    // It reads the config, which a read has no need of.
    let endpoint = || context.endpoint(gateway);
    match verb.plan() {
        Plan::Read(read) | Plan::Review(read) => {
            let (log, _server) = servers::open_log(&context.settings).await?;
            let found = read(log).await?;
            report::print(&found, json)?;
            Ok(Verdict::Yes)
        }
        Plan::Do(_) | Plan::Act(_) | Plan::Erase(_) => {
            print(&call(&endpoint(), request).await?, json, |done| say(sentence(done)))
        }
        Plan::Turn(_) => {
            let reply: TurnReply = call(&endpoint(), request).await?;
            Ok(reply::print(&reply, json)?)
        }
        Plan::ClearCooldowns(_) => {
            print(&call(&endpoint(), request).await?, json, report::cooldowns::show_cleared)
        }
        Plan::DefineJob(_) => print(&call(&endpoint(), request).await?, json, report::cron::show),
        Plan::IssueToken { .. } => {
            print(&call(&endpoint(), request).await?, json, report::tokens::show_new)
        }
        Plan::Wait { .. } => {
            let run: RunView = call(&endpoint(), request).await?;
            print(&run, json, print_result)?;
            Ok((run.status == RunStatus::Complete).into())
        }
    }
}

fn print<T: Serialize>(
    answer: &T,
    json: bool,
    for_a_person: impl FnOnce(&T) -> std::io::Result<()>,
) -> Result<Verdict, Error> {
    if json {
        say_json(answer)?
    } else {
        for_a_person(answer)?
    }
    Ok(Verdict::Yes)
}

async fn call<T: DeserializeOwned>(endpoint: &Endpoint, request: Request) -> Result<T, Error> {
    let (method, params) = request.into_iter().next().unwrap_or_default();
    Ok(endpoint.connect().await?.call(&method, params).await?)
}

fn sentence(done: &Done) -> String {
    let when = if done.duplicate { "done before, as event" } else { "event" };
    // A newer gateway may answer with an event that this build cannot read. It was done anyway.
    let record = Record::decode(done.event.get()).ok();
    let what = match (done.run_id, &record) {
        (Some(run), _) => format!("started run {run}"),
        (None, Some(record)) => format!("{}: {}", record.event.kind(), describe::event(record)),
        (None, None) => "done".to_owned(),
    };
    let aftermath = record.as_ref().and_then(report::checkpoints::aftermath);
    let aftermath = aftermath.map(|text| format!("\n{text}")).unwrap_or_default();
    format!("{what} ({when} {}){aftermath}", done.seq)
}

/// The result alone goes to standard output, so that a script can pass it on.
fn print_result(run: &RunView) -> std::io::Result<()> {
    let status = code(&run.status);
    if !run.has_ended() {
        remark(&format!("the run is still {status}; wait again, or pass a longer --timeout-ms"));
    } else if run.status != RunStatus::Complete {
        remark(&format!("the run ended as {status}"));
    }
    run.result.as_ref().map_or(Ok(()), say)
}
