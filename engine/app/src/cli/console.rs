//! `clawtrail console`

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::process::{Command, Stdio};
use std::sync::Arc;

use clawtrail_schemas::Seq;
use clawtrail_schemas::rpc::{ConnectAuth, ConsoleLink};
use tokio::net::TcpListener;

use super::Verdict;
use super::context::{Context, GatewayArg, socket_address};
use super::source::FromArg;
use super::terminal::{self, remark, say};
use crate::client::ClientError;
use crate::console::{Links, Viewer};
use crate::history::{ExportFile, History};
use crate::settings::{random_secret, write_private};
use crate::{Error, servers};

#[derive(clap::Args)]
#[command(after_help = "Prints a link that signs you in once, within five minutes. With --from, \
    or if no gateway runs, it serves the console itself, read-only, until Ctrl-C.")]
pub(super) struct Args {
    /// Only print the link
    #[arg(long)]
    no_open: bool,
    /// Where to listen, if it serves the console itself
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0")]
    #[arg(value_parser = socket_address)]
    listen: SocketAddr,
    #[command(flatten)]
    from: FromArg,
    #[command(flatten)]
    gateway: GatewayArg,
}

pub(super) async fn run(context: &Context, args: &Args) -> Result<Verdict, Error> {
    if let Some(path) = &args.from.from {
        return serve(context, args, ExportFile::open(path)?.with_snapshots().await?).await;
    }
    let endpoint = context.endpoint(&args.gateway);
    let mut client = match endpoint.connect().await {
        Err(ClientError::Unreachable { .. }) if !endpoint.was_given() => {
            let (log, _server) = servers::open_log(&context.settings).await?;
            remark("no gateway is running, so this reads the database");
            return serve(context, args, log).await;
        }
        connected => connected?,
    };
    let auth = ConnectAuth { token: endpoint.token().expose().to_owned() };
    let ConsoleLink { code } = client.call("console.link", auth).await?;
    offer(context, args, &endpoint.address(), &code)?;
    Ok(Verdict::Yes)
}

async fn serve(
    context: &Context,
    args: &Args,
    history: impl History + Send + 'static,
) -> Result<Verdict, Error> {
    if history.head().await?.seq == Seq::ZERO {
        let problem = "there are no events to show; run `clawtrail serve`, or export again";
        return Err(Error::Command(problem.to_owned()));
    }
    let cannot_listen = |source| Error::Listen { address: args.listen, source };
    let listener = TcpListener::bind(args.listen).await.map_err(cannot_listen)?;
    let address = listener.local_addr().map_err(cannot_listen)?;

    let (links, token) = (Arc::new(Links::default()), random_secret());
    let interrupted = terminal::interrupted()?;
    offer(context, args, &address.to_string(), &links.add(token.clone()))?;
    remark(&format!("in another tab, sign in with the token {}; Ctrl-C stops", token.expose()));
    let routes = Viewer { history, token }.routes(links);
    tokio::select! {
        served = axum::serve(listener, routes).into_future() => served?,
        () = interrupted => {}
    }
    Ok(Verdict::Yes)
}

fn offer(context: &Context, args: &Args, address: &str, code: &str) -> Result<(), Error> {
    let link = format!("http://{address}/#link={code}");
    say(&link)?;
    if args.no_open || !std::io::stdout().is_terminal() {
        return Ok(());
    }
    // Other users can read a command line, so the browser is given a private file that leads there.
    let page = context.settings.state_dir.console_link();
    write_private(&page, &format!(r#"<meta http-equiv="refresh" content="0; url={link}">"#))?;
    let mut opener = Command::new("xdg-open");
    opener.arg(page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let _ = opener.spawn();
    remark("if no browser shows it, open that link yourself");
    Ok(())
}
