//! `clawtrail serve`

use std::net::SocketAddr;

use clawtrail_schemas::Event;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::context::{Context, socket_address};
use super::{Verdict, terminal};
use crate::describe;
use crate::history::History;
use crate::{Error, Gateway};

#[derive(clap::Args)]
#[command(
    after_help = "If another gateway is writing to the same database, this one waits as its standby."
)]
pub(super) struct Args {
    /// Where to listen [default: the config's gateway.port on loopback, or 127.0.0.1:18789]
    #[arg(long, value_name = "HOST:PORT", value_parser = socket_address)]
    listen: Option<SocketAddr>,
    /// Record input, and act on none of it until `clawtrail resume`
    #[arg(long)]
    paused: bool,
}

/// Every client, model call and send holds one, and the usual soft limit is only 1,024.
pub(super) fn allow_many_sockets() {
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
}

pub(super) async fn run(context: Context, args: &Args) -> Result<Verdict, Error> {
    allow_many_sockets();
    let mut builder =
        Gateway::builder(context.settings.clone(), context.config()?).paused(args.paused);
    if let Some(address) = args.listen {
        builder = builder.listen(address);
    }
    let mut interrupted = std::pin::pin!(terminal::interrupted()?);
    let gateway = tokio::select! {
        started = builder.start() => started?,
        () = &mut interrupted => return Ok(Verdict::Yes),
    };

    let address = gateway.address();
    if gateway.is_standby() {
        tracing::info!(
            "standing by on http://{address}, because another gateway is writing to this log"
        );
    } else {
        if let Ok(Some(start)) = gateway.log().last_start().await
            && let Event::GatewayStarted(started) = &start.event
        {
            tracing::info!("{}", describe::start(started));
        }
        tracing::info!("ready on http://{address}");
    }
    gateway.run_until(interrupted).await?;
    tracing::info!("stopped");
    Ok(Verdict::Yes)
}
