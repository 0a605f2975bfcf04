//! `clawtrail state`

use super::context::Context;
use super::source::FromArg;
use super::{Verdict, report};
use crate::Error;
use crate::operations::{Report, StateQuery, When};

#[derive(clap::Args)]
#[command(after_help = When::HELP)]
pub(super) struct Args {
    #[command(flatten)]
    query: StateQuery,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    from: FromArg,
}

pub(super) async fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    let state = args.query.answer(&args.from.open(context).await?).await?;
    report::print(&Report::State(state.into()), args.json)?;
    Ok(Verdict::Yes)
}
