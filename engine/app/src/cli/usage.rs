//! `clawtrail usage`

use super::context::Context;
use super::{Verdict, report};
use crate::operations::{Report, UsageQuery, When};
use crate::{Error, servers};

#[derive(clap::Args)]
#[command(after_help = When::HELP)]
pub(super) struct Args {
    #[command(flatten)]
    query: UsageQuery,
    /// Print JSON Lines, one for each row, with no total
    #[arg(long)]
    json: bool,
}

pub(super) async fn run(context: &Context, Args { query, json }: Args) -> Result<Verdict, Error> {
    let (log, _server) = servers::open_log(&context.settings).await?;
    let usage = query.answer(&log, usize::MAX).await?;
    report::print(&Report::Usage(usage), json)?;
    Ok(Verdict::Yes)
}
