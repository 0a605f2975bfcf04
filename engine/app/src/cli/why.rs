//! `clawtrail why`

use super::context::Context;
use super::source::FromArg;
use super::{Verdict, report};
use crate::Error;
use crate::operations::{Report, WhyQuery};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    query: WhyQuery,
    /// Print the tree as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    from: FromArg,
}

pub(super) async fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    let why = args.query.answer(&args.from.open(context).await?).await?;
    report::print(&Report::Why(why), args.json)?;
    Ok(Verdict::Yes)
}
