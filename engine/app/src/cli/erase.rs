//! `clawtrail erase`

use std::io::{self, IsTerminal};

use clawtrail_schemas::rpc::{ErasedSession, ErasureView};

use super::Verdict;
use super::context::{Context, GatewayArg};
use super::terminal::{remark, say, say_json};
use crate::describe::count;
use crate::operations::EraseQuery;
use crate::{Error, servers};

const LISTED_MAX: usize = 20;
const WHAT_STAYS: &str = "\
What stays: the events themselves, with their ids (of senders, chats and messages), times and sizes,
in the log and on NATS; ids in logged configs; whatever was delivered or sent to a model; backups and
earlier exports; and Postgres's write-ahead log and freed space, until it overwrites them.";

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("scope").required(true),
)]
pub(super) struct Args {
    #[command(flatten)]
    query: EraseQuery,
    /// Do not ask first
    #[arg(long, short, visible_alias = "force")]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    gateway: GatewayArg,
}

pub(super) async fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    let Args { query, yes, json, gateway } = args;
    if query.dry_run || !yes {
        let view = preview(context, &query).await?;
        if query.dry_run || view.is_empty() {
            print(&view, "would be erased", json)?;
            return Ok(Verdict::Yes);
        }
        remark(&describe(&view, "will be erased"));
        if !is_confirmed().await? {
            remark("Nothing was erased.");
            return Ok(Verdict::No);
        }
    }
    let mut client = context.endpoint(&gateway).connect().await?;
    print(&client.call("content.erase", &query).await?, "was erased", json)?;
    Ok(Verdict::Yes)
}

async fn preview(context: &Context, query: &EraseQuery) -> Result<ErasureView, Error> {
    let (log, _server) = servers::open_log(&context.settings).await?;
    let scope = query.scope(&log).await?;
    let mut view = ErasureView::default();
    scope.plan(&log).await?.add_to(&mut view);
    Ok(view)
}

async fn is_confirmed() -> Result<bool, Error> {
    remark("Their running work is stopped. It cannot be undone. Erase it? [y/N]");
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
    match answer.ok().flatten().transpose()? {
        Some(answer) => Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str())),
        None if io::stdin().is_terminal() => Ok(false),
        None => {
            Err(Error::Command("nothing was erased, as there was no answer; pass --yes".into()))
        }
    }
}

fn print(view: &ErasureView, verb: &str, json: bool) -> io::Result<()> {
    match json {
        true => say_json(view),
        false if view.is_empty() => say("There is no content left to erase there."),
        false => say(describe(view, verb)),
    }
}

fn describe(view: &ErasureView, verb: &str) -> String {
    let mut lines = Vec::new();
    let parts = [
        (&view.sessions, format!("All content of these sessions {verb}, whoever wrote it:")),
        (&view.copies, format!("What repeats or summarises it in these other sessions {verb}:")),
    ];
    for (sessions, heading) in parts.into_iter().filter(|(sessions, _)| !sessions.is_empty()) {
        lines.push(heading);
        let line = |it: &ErasedSession| {
            format!("  {}  {}", it.session_key, count(it.events, "event", "events"))
        };
        lines.extend(sessions.iter().take(LISTED_MAX).map(line));
        if sessions.len() > LISTED_MAX {
            lines.push(format!(
                "  and {} more; --dry-run --json lists them all",
                sessions.len() - LISTED_MAX
            ));
        }
    }
    lines.extend(view.seq.map(|seq| format!("The erasure is recorded as far as event {seq}.")));
    lines.push(WHAT_STAYS.to_owned());
    lines.join("\n")
}
