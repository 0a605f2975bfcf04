//! The gateway: everything wired together behind one HTTP address.

mod body;
mod builder;
mod cron_tool;
mod edits;
mod hooks;
mod http;
mod limits;
mod listen;
mod metrics;
mod pulse;
mod rpc;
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
use clawtrail_schemas::config::{Config, ControlUi, Secret};
use clawtrail_schemas::rpc::{Health, Status};
use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use self::limits::{Budget, Throttle};
use crate::config::LoadedConfig;
use crate::console::Links;
use crate::current::Current;
use crate::log::{Contents, Log};
use crate::operations::{channels, cooldowns};
use crate::plugins::Plugins;
use crate::relay::RelayHandle;
use crate::runner::Steps;
use crate::servers::Server;
use crate::writer::{Progress, Role, WriterHandle};
use crate::{Error, Settings};

/// Past this, a stop goes ahead without the writer, and the next start treats it as a crash.
const WRITER_STOP_WAIT: Duration = Duration::from_secs(10);
const LOG_CLOSE_WAIT: Duration = Duration::from_secs(2);
/// `status` must answer even if Postgres has just gone away.
const SIGNATURE_WAIT: Duration = Duration::from_secs(1);

/// A gateway that is accepting messages, or standing by to. Dropping it is like a crash: nothing is lost.
pub struct Gateway {
    address: SocketAddr,
    token: Secret,
    shared: Arc<Shared>,
    writer: AbortOnDropHandle<Result<(), Error>>,
    /// The HTTP server, the config's watcher, the `gateway` tool and the pulse.
    tasks: [AbortOnDropHandle<()>; 4],
    postgres: Server,
    nats: Server,
}

/// What request handlers use.
struct Shared {
    token: Current<Secret>,
    named_tokens: Current<Tokens>,
    control_ui: Current<ControlUi>,
    links: Arc<Links>,
    plugins: Current<Plugins>,
    writer: WriterHandle,
    relay: RelayHandle,
    runs: Arc<Runs>,
    log: Log,
    contents: Arc<Contents>,
    /// Subscribers read the log in turn, so that together they take one connection from the pool.
    subscribers_turn: Mutex<()>,
    steps: Arc<Steps>,
    budget: Budget,
    /// Wrong tokens, for each kind of door.
    hook_failures: Throttle,
    channel_failures: Throttle,
    login_failures: Throttle,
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

    /// Whether another gateway is the active one.
    pub fn is_standby(&self) -> bool {
        self.shared.writer.progress().role == Role::Standby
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
        let Self { shared, writer, tasks, postgres, nats, .. } = self;
        drop((writer, tasks));
        let _ = timeout(LOG_CLOSE_WAIT, shared.log.close()).await;
        let _ = tokio::task::spawn_blocking(move || drop((nats, postgres))).await;
        outcome
    }
}

async fn write_until(
    writer: &mut AbortOnDropHandle<Result<(), Error>>,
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
        ended = writer => ended.map_err(Error::WriterFailed)?,
        () = stopping => Ok(()),
    }
}

impl Shared {
    fn new(steps: &Arc<Steps>, relay: &RelayHandle, token: Secret, config: &Config) -> Self {
        Self {
            token: Current::new(token),
            named_tokens: Current::new(Tokens::default()),
            control_ui: Current::new(config.gateway.control_ui.clone()),
            links: Arc::default(),
            plugins: steps.executor.plugins.clone(),
            writer: steps.writer.clone(),
            relay: relay.clone(),
            runs: steps.runs.clone(),
            log: steps.log().clone(),
            contents: steps.contents.clone(),
            subscribers_turn: Mutex::default(),
            steps: steps.clone(),
            budget: Budget::default(),
            hook_failures: Throttle::default(),
            channel_failures: Throttle::default(),
            login_failures: Throttle::default(),
        }
    }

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
        let Progress { head, role, .. } = self.writer.progress();
        Status {
            standby: role == Role::Standby,
            database_problem: Option::clone(&self.writer.trouble().get()),
            runners: Option::clone(&self.steps.runners.get()),
            workload: inspection.as_ref().map(|found| found.workload.clone()),
            signed: signed.and_then(|found| found.ok()?),
            running: true,
            health: self.health(),
            head,
            database: Some(self.log.address()),
            relay: (role == Role::Active).then(|| self.relay.status(head)),
            live: inspection.as_ref().map(|found| found.live),
            channels: inspection.iter().flat_map(|it| channels::views(&it.channels)).collect(),
            dead_deliveries: inspection.as_ref().map(|found| found.dead_deliveries),
            resting: inspection
                .map(|found| cooldowns::resting(&found.cooldowns))
                .unwrap_or_default(),
        }
    }
}
