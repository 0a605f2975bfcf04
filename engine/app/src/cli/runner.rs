//! `clawtrail runner`

use std::num::NonZeroU32;

use clawtrail_schemas::AgentId;

use super::context::Context;
use super::{Verdict, serve, terminal};
use crate::{Error, Gateway, RunnerOptions};

const HELP: &str = "\
It needs the gateway's config, with clawtrail.runners set, and its CLAWTRAIL_NATS_URL. It never reads Postgres.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub(super) struct Args {
    /// How many model calls to make at once, and how many tool calls for each agent
    #[arg(long, default_value = "64", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    steps: u32,
    /// Run this agent's file tools and commands, because its workspace is here. Can be repeated
    #[arg(long, value_name = "AGENT", value_delimiter = ',')]
    tools: Vec<AgentId>,
    /// Make no model calls
    #[arg(long)]
    no_models: bool,
}

pub(super) async fn run(
    context: Context,
    Args { steps, tools, no_models }: Args,
) -> Result<Verdict, Error> {
    serve::allow_many_sockets();
    let steps = NonZeroU32::new(steps).unwrap_or(NonZeroU32::MIN);
    let (options, first) =
        (RunnerOptions { steps, models: !no_models, tools }, terminal::interrupted()?);
    let (stop, stopping) = tokio::sync::oneshot::channel();
    let twice = async {
        first.await;
        tracing::info!("finishing the steps that it has; a second signal gives them up");
        let second = terminal::interrupted()?;
        let _ = stop.send(());
        second.await;
        Ok::<_, Error>(())
    };
    let builder = Gateway::builder(context.settings.clone(), context.config()?);
    tokio::select! {
        ended = builder.run_steps(options, async { _ = stopping.await }) => ended?,
        ended = twice => ended?,
    }
    tracing::info!("stopped");
    Ok(Verdict::Yes)
}
