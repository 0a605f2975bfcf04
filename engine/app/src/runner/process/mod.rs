//! `clawtrail runner`: takes tickets from the work queue, and a step for each. It never reads Postgres.

mod claim;
mod folder;
mod tickets;

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_nats::Client;
use clawtrail_plugins::tools::Exec;
use clawtrail_schemas::{AgentId, ClaimId, RunnerId};
use foldhash::HashMap;
use futures_util::StreamExt;
use futures_util::future::join_all;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::Executor;
use super::wire::{self, Names, Queue, Request};
use crate::config::LoadedConfig;
use crate::plugins::Catalog;
use crate::reload::{Done, Host, InForce, Watch};
use crate::servers::Server;
use crate::{Error, Settings, nats};

const PULSE_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Debug, Clone)]
pub struct RunnerOptions {
    /// How many model calls it makes at once, and how many tool calls for each agent.
    pub steps: NonZeroU32,
    pub models: bool,
    /// The agents whose workspaces are on this machine.
    pub tools: Vec<AgentId>,
}

struct Process {
    id: RunnerId,
    client: Client,
    names: Names,
    executor: Executor,
    /// Its free places for each queue.
    queues: Vec<(Queue, Arc<Semaphore>)>,
    /// The steps that it has been given, each with the way to cancel it.
    claims: Mutex<HashMap<ClaimId, CancellationToken>>,
    /// It takes no more steps.
    stopping: CancellationToken,
}

/// After `stop` it finishes the steps that it has, and returns once their results are committed.
pub(crate) async fn run(
    (settings, loaded, mut catalog): (Settings, LoadedConfig, Catalog),
    options: RunnerOptions,
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    let queues = queues(&loaded, &options)?;
    let (own_folder, _lock) = folder::take(&settings.state_dir)?;
    catalog.add_tool(Exec::new(own_folder));
    let in_force = InForce::set_up(&catalog, loaded, &settings.state_dir)?;
    let names = Names(in_force.loaded.config.clawtrail.nats.clone());
    let server = Server::nats(&settings, &names.0).await?;
    if let Err(error) = nats::connect(server.url()).await {
        tracing::warn!("{}. Trying again until it works", error.unless_lasting()?);
    }
    join_all(in_force.plugins.tools.values().map(|tool| tool.recover())).await;

    let mut secrets = in_force.secrets();
    secrets.add_from_url(server.url().expose());
    let executor = Executor::new(in_force.plugins.clone(), secrets);
    let watch = Watch::new(catalog, settings, in_force, executor.clone());
    let _watching = AbortOnDropHandle::new(tokio::spawn(watch.run(mpsc::channel(1).1)));
    let places = || Arc::new(Semaphore::new(options.steps.get() as usize));
    let process = Arc::new(Process {
        id: own_id(),
        client: nats::keep_connected(server.url(), names.inbox()).await?,
        names,
        executor,
        queues: queues.into_iter().map(|queue| (queue, places())).collect(),
        claims: Mutex::default(),
        stopping: CancellationToken::new(),
    });
    let listed: Vec<_> = process.queues.iter().map(|(queue, _)| queue.to_string()).collect();
    tracing::info!("runner {} takes steps from: {}", process.id, listed.join(", "));

    let serving = join_all(process.queues.iter().map(|it| tickets::serve(&process, it)));
    let stopping = async {
        stop.await;
        process.stopping.cancel();
    };
    tokio::select! {
        _ = async { tokio::join!(serving, stopping) } => Ok(()),
        _ = async { tokio::join!(process.pulse(), process.hear_cancels()) } => Ok(()),
        never = server.supervise() => match never {},
    }
}

fn queues(loaded: &LoadedConfig, options: &RunnerOptions) -> Result<Vec<Queue>, Error> {
    let config = &loaded.config.clawtrail.runners;
    let refuse = |problem: String| Err(Error::Command(format!("{problem}. Nothing was started")));
    if let Some(agent) = options.tools.iter().find(|agent| !config.tools.contains(agent)) {
        return refuse(format!(
            "the gateway runs the tools of {agent} itself; list it in clawtrail.runners.tools"
        ));
    }
    for agent in config.tools.iter().filter(|agent| !options.tools.contains(agent)) {
        tracing::info!(
            "the tools of {agent} are left to others; if its workspace is here, pass --tools {agent}"
        );
    }
    let models = (options.models && config.models).then_some(Queue::Models);
    let tools = config.tools.iter().filter(|agent| options.tools.contains(agent));
    match Vec::from_iter(models.into_iter().chain(tools.cloned().map(Queue::Tools))) {
        none if none.is_empty() => refuse(
            "this runner would get no steps; set clawtrail.runners.models to true, in the gateway's config too, or pass --tools".to_owned(),
        ),
        queues => Ok(queues),
    }
}

/// With a random part, since a container's runner has the same name and pid at each start.
fn own_id() -> RunnerId {
    let system = rustix::system::uname();
    let (host, random) = (system.nodename().to_string_lossy(), rand::random::<u32>());
    let id = format!("{}/{}/{random:08x}", host.escape_default(), std::process::id()).parse();
    id.unwrap_or_else(|_| format!("{random:08x}").parse().expect("hex digits are an id"))
}

impl Process {
    async fn pulse(&self) {
        let mut ticks = interval(PULSE_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let open = self.queues.iter().filter(|_| !self.stopping.is_cancelled());
            let hungry = open.filter(|(_, places)| places.available_permits() > 0);
            let pulse = Request::Pulse {
                runner: self.id.clone(),
                claims: self.claims().keys().cloned().collect(),
                hungry: hungry.map(|(queue, _)| queue.clone()).collect(),
            };
            self.tell(&pulse, &[]).await;
        }
    }

    async fn hear_cancels(&self) {
        let Ok(mut cancels) = self.client.subscribe(self.names.cancel()).await else { return };
        while let Some(message) = cancels.next().await {
            let unwanted = wire::decode::<Vec<ClaimId>>(&message.payload).unwrap_or_default().0;
            let claims = self.claims();
            unwanted.iter().filter_map(|id| claims.get(id)).for_each(CancellationToken::cancel);
        }
    }

    async fn tell(&self, request: &Request, part: &[u8]) {
        nats::send_if_connected(&self.client, self.names.gateway(), wire::encode(request, part))
            .await
    }

    fn claims(&self) -> MutexGuard<'_, HashMap<ClaimId, CancellationToken>> {
        self.claims.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Host for Executor {
    fn take_up(&mut self, in_force: &mut InForce, done: Done) {
        self.learn_secrets(in_force.secrets());
        self.plugins.set(in_force.plugins.clone());
        in_force.log_new_remarks([]);
        done();
    }
}
