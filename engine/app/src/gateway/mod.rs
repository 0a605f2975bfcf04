//! The gateway: everything wired together behind one HTTP address.

mod builder;
mod cron_tool;
mod hooks;
mod http;
mod metrics;
mod reload;
mod rpc;
mod throttle;
mod tool;

pub use builder::Builder;
pub(crate) use builder::{chosen_token, listen_address};
pub(crate) use cron_tool::CronTool;
pub(crate) use rpc::Runs;
pub(crate) use tool::GatewayTool;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use clawtrail_projections::Tokens;
use clawtrail_schemas::config::Secret;
use clawtrail_schemas::rpc::{Health, Status};
use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::config::LoadedConfig;
use crate::current::Current;
use crate::log::{Contents, Log, LogError};
use crate::operations::{channels, cooldowns};
use crate::plugins::Plugins;
use crate::relay::RelayHandle;
use crate::servers::Server;
use crate::writer::WriterHandle;
use crate::{Error, Settings};

/// Past this, a stop goes ahead without the writer, and the next start treats it as a crash.
const WRITER_STOP_WAIT: Duration = Duration::from_secs(8);
const RELAY_STOP_WAIT: Duration = Duration::from_secs(2);
/// `status` must answer even if Postgres has just gone away.
const SIGNATURE_WAIT: Duration = Duration::from_secs(1);

/// A gateway that is accepting messages. Dropping it is like a crash: nothing is lost.
pub struct Gateway {
    address: SocketAddr,
    token: Secret,
    shared: Arc<Shared>,
    writer: AbortOnDropHandle<Result<(), LogError>>,
    /// The HTTP server, the relay and the config's watcher.
    tasks: [AbortOnDropHandle<()>; 3],
    postgres: Server,
    nats: Server,
}

/// What request handlers use.
struct Shared {
    token: Current<Secret>,
    named_tokens: Current<Tokens>,
    allowed_origins: Current<Vec<String>>,
    plugins: Current<Plugins>,
    writer: WriterHandle,
    relay: RelayHandle,
    runs: Arc<Runs>,
    log: Log,
    contents: Arc<Contents>,
    /// Subscribers read the log in turn, so that together they take one connection from the pool.
    subscribers_turn: Mutex<()>,
    hook_failures: throttle::Throttle,
}

impl Gateway {
    pub fn builder(settings: Settings, config: LoadedConfig) -> Builder {
        Builder::new(settings, config)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The gateway's own, unless an edit to the config has changed it since the start.
    pub fn token(&self) -> &Secret {
        &self.token
    }

    pub fn log(&self) -> &Log {
        &self.shared.log
    }

    /// Serves until `stop` resolves, and then stops in good order.
    pub async fn run_until(mut self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let outcome = tokio::select! {
            outcome = write_until(&mut self.writer, &self.shared, stop) => outcome,
            never = self.postgres.supervise() => match never {},
            never = self.nats.supervise() => match never {},
        };
        let head = self.shared.writer.progress().head;
        let _ = timeout(RELAY_STOP_WAIT, self.shared.relay.clone().reach(head)).await;

        let Self { shared, writer, tasks, postgres, nats, .. } = self;
        drop((writer, tasks));
        let _ = timeout(RELAY_STOP_WAIT, shared.log.close()).await;
        let _ = tokio::task::spawn_blocking(move || drop((nats, postgres))).await;
        outcome
    }
}

async fn write_until(
    writer: &mut AbortOnDropHandle<Result<(), LogError>>,
    shared: &Shared,
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    let stopping = async {
        stop.await;
        shared.writer.stop();
        tokio::time::sleep(WRITER_STOP_WAIT).await;
        tracing::warn!("stopping without a last commit; the next start will resume from the log");
    };
    tokio::select! {
        ended = writer => Ok(ended.map_err(Error::WriterFailed)??),
        () = stopping => Ok(()),
    }
}

impl Shared {
    fn health(&self) -> Health {
        let problem = self.writer.progress().problem();
        Health { ok: problem.is_none(), problem: problem.map(str::to_owned) }
    }

    async fn status(&self) -> Status {
        let inspection = self.writer.inspect().await;
        let signed = match inspection {
            Some(_) => timeout(SIGNATURE_WAIT, self.log.last_signature()).await.ok(),
            None => None,
        };
        let head = self.writer.progress().head;
        Status {
            signed: signed.and_then(|found| found.ok()?),
            running: true,
            health: self.health(),
            head,
            database: Some(self.log.address()),
            relay: Some(self.relay.status(head)),
            live: inspection.as_ref().map(|found| found.live),
            channels: inspection.iter().flat_map(|it| channels::views(&it.channels)).collect(),
            dead_deliveries: inspection.as_ref().map(|found| found.dead_deliveries),
            resting: inspection
                .map(|found| cooldowns::resting(&found.cooldowns))
                .unwrap_or_default(),
        }
    }
}
