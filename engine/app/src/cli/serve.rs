//! `clawtrail serve`

use std::net::{SocketAddr, ToSocketAddrs};

use clawtrail_schemas::Event;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::context::Context;
use super::{Verdict, describe, terminal};
use crate::{Error, Gateway};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Where to listen [default: the config's gateway.port on loopback, or 127.0.0.1:18789]
    #[arg(long, value_name = "HOST:PORT", value_parser = resolve)]
    listen: Option<SocketAddr>,
}

fn resolve(address: &str) -> Result<SocketAddr, String> {
    let found =
        address.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "write it like 127.0.0.1:18789".to_owned())
}

pub(super) async fn run(context: Context, args: &Args) -> Result<Verdict, Error> {
    // Every client, model call and send holds a socket, and the usual soft limit is only 1,024.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });

    let mut builder = Gateway::builder(context.settings.clone(), context.config()?);
    if let Some(address) = args.listen {
        builder = builder.listen(address);
    }
    let mut interrupted = std::pin::pin!(terminal::interrupted()?);
    let gateway = tokio::select! {
        started = builder.start() => started?,
        () = &mut interrupted => return Ok(Verdict::Yes),
    };

    if let Ok(Some(start)) = gateway.log().last_start().await
        && let Event::GatewayStarted(started) = &start.event
    {
        tracing::info!("{}", describe::start(started));
    }
    tracing::info!("ready on http://{}", gateway.address());
    gateway.run_until(interrupted).await?;
    tracing::info!("stopped");
    Ok(Verdict::Yes)
}
