//! `clawtrail recovery` and `clawtrail resume`

mod plan;

use serde::Serialize;

use super::context::{Context, GatewayArg};
use super::terminal::{say, say_json};
use super::{Verdict, operate, report};
use crate::operations::{Recovery, recovery};
use crate::{Error, servers};

#[derive(clap::Args)]
#[command(mut_arg("gateway", |arg| arg.global(true)))]
pub(super) struct Args {
    #[command(subcommand)]
    verb: Option<Recovery>,
    /// Show what a start, or `resume`, would do now. Changes nothing
    #[arg(long)]
    plan: bool,
    #[command(flatten)]
    common: ResumeArgs,
}

#[derive(clap::Args)]
pub(super) struct ResumeArgs {
    /// Print it as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    gateway: GatewayArg,
}

pub(super) async fn run(
    context: &Context,
    Args { verb, plan, common }: Args,
) -> Result<Verdict, Error> {
    let ResumeArgs { json, gateway } = &common;
    match verb {
        Some(_) if plan => {
            return Err(Error::Command(
                "nothing was done; --plan takes no further command".to_owned(),
            ));
        }
        Some(verb) => return operate::carry_out(context, verb, *json, gateway).await,
        None => {}
    }
    let (log, _server) = servers::open_log(&context.settings).await?;
    if plan {
        print(&plan::Plan::make(context, &log).await?, *json, plan::Plan::lines)
    } else {
        print(&recovery::last(&log).await?, *json, report::recovery::lines)
    }
}

fn print<T: Serialize>(
    found: &T,
    json: bool,
    lines: fn(&T) -> Vec<String>,
) -> Result<Verdict, Error> {
    if json {
        say_json(found)?;
    } else {
        lines(found).iter().try_for_each(say)?;
    }
    Ok(Verdict::Yes)
}

pub(super) async fn resume(context: &Context, args: &ResumeArgs) -> Result<Verdict, Error> {
    operate::carry_out(context, Recovery::Resume {}, args.json, &args.gateway).await
}
