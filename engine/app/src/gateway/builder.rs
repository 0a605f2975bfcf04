//! Starting a gateway.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use clawtrail_schemas::config::{Bind, ChannelConfig, Config, ProviderConfig, Secret};
use clawtrail_sdk::{Channel, Provider, SetupError, Tool};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::edits::Edits;
use super::tool::{self, GatewayTool, Request};
use super::{CronTool, Gateway, Shared, http, listen, pulse};
use crate::config::LoadedConfig;
use crate::current::Current;
use crate::dispatch::Link;
use crate::log::{Contents, Log};
use crate::plugins::Catalog;
use crate::relay::RelayHandle;
use crate::reload::{InForce, Watch};
use crate::runner::wire::Names;
use crate::runner::{self, Executor, RunnerOptions, Steps};
use crate::servers::Server;
use crate::writer::{Intake, Seat, Succession, WriterHandle};
use crate::{Error, Settings};

pub struct Builder {
    settings: Settings,
    loaded: LoadedConfig,
    catalog: Catalog,
    tool_requests: mpsc::Receiver<Request>,
    cron_tool: CronTool,
    listen: Option<SocketAddr>,
    paused: bool,
}

impl Builder {
    pub(super) fn new(settings: Settings, loaded: LoadedConfig) -> Self {
        let mut catalog = Catalog::built_in(&settings);
        let (tool, tool_requests) = GatewayTool::new();
        let cron_tool = CronTool::unconnected();
        catalog.add_tool(tool);
        catalog.add_tool(cron_tool.clone());
        Self { settings, loaded, catalog, tool_requests, cron_tool, listen: None, paused: false }
    }

    /// In place of the config's `gateway.bind` and `gateway.port`.
    #[must_use]
    pub fn listen(self, address: SocketAddr) -> Self {
        Self { listen: Some(address), ..self }
    }

    /// It records input, and does nothing about it until an operator resumes it.
    #[must_use]
    pub fn paused(self, paused: bool) -> Self {
        Self { paused, ..self }
    }

    /// `make` is called for each entry of `models.providers` whose `api` is this one.
    #[must_use]
    pub fn provider<P: Provider + 'static>(
        mut self,
        api: &str,
        make: impl Fn(&ProviderConfig) -> Result<P, SetupError> + Send + Sync + 'static,
    ) -> Self {
        self.catalog.add_provider(api, make);
        self
    }

    /// `make` is called for each account of `channels.<name>`, and again when a reload changes the plugin's own keys.
    #[must_use]
    pub fn channel<C: Channel + 'static>(
        mut self,
        name: &str,
        make: impl Fn(&ChannelConfig) -> Result<C, SetupError> + Send + Sync + 'static,
    ) -> Self {
        self.catalog.add_channel(name, make);
        self
    }

    #[must_use]
    pub fn tool(mut self, tool: impl Tool + 'static) -> Self {
        self.catalog.add_tool(tool);
        self
    }

    /// Runs a runner with these plugins, and no gateway. After `stop`, it finishes the steps that it has.
    pub async fn run_steps(
        self,
        options: RunnerOptions,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        runner::run_process((self.settings, self.loaded, self.catalog), options, stop).await
    }

    /// Returns once recovery is committed and messages are accepted. If another gateway is writing
    /// to the log, it returns as a standby.
    pub async fn start(self) -> Result<Gateway, Error> {
        let Self { settings, loaded, catalog, tool_requests, cron_tool, listen, paused } = self;
        let config = loaded.config.clone();
        let in_force = InForce::set_up(&catalog, loaded, &settings.state_dir)?;
        let address = listen.unwrap_or_else(|| listen_address(&config));
        let token = token_in_force(address, &settings, &config)?;
        let cannot_listen = |source| Error::Listen { address, source };
        let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;

        let (postgres, nats) = tokio::join!(
            Server::postgres(&settings),
            Server::nats(&settings, &config.clawtrail.nats)
        );
        let (postgres, nats, (intake, writer)) = (postgres?, nats?, Intake::new());
        let steps = Arc::new(steps(&in_force, &token, [&postgres, &nats], writer).await?);
        let relay = RelayHandle::new(nats.url().clone(), &steps);
        let shared = Arc::new(Shared::new(&steps, &relay, token.clone(), &config));
        cron_tool.connect(&shared);

        let (rules, tokens) = (Current::new(in_force.rules()), shared.named_tokens.clone());
        let edits = Edits {
            settings: settings.clone(),
            address,
            at_start: config.clone(),
            shared: shared.clone(),
            rules: rules.clone(),
            token: token.clone(),
        };
        let watch = Watch::new(catalog, settings.clone(), in_force, edits);
        let seat = Seat { settings, address, rules, tokens, intake, steps, relay, paused };
        let writer = AbortOnDropHandle::new(tokio::spawn(Succession::begin(seat).await?.run()));

        let (routes, budget) = (http::routes(shared.clone()), shared.budget.clone());
        let connections_max = config.clawtrail.max_connections.get() as usize;
        let ((reloads, reload_requests), for_tool) = (mpsc::channel(1), shared.clone());
        let tasks = [
            tokio::spawn(listen::serve(listener, routes, budget, connections_max)),
            tokio::spawn(watch.run(reload_requests)),
            tokio::spawn(async move { tool::serve(&for_tool, tool_requests, reloads).await }),
            tokio::spawn(pulse::keep_up(shared.clone(), address)),
        ];
        Ok(Gateway {
            address,
            token,
            shared,
            writer,
            tasks: tasks.map(AbortOnDropHandle::new),
            postgres,
            nats,
        })
    }
}

async fn steps(
    in_force: &InForce,
    token: &Secret,
    servers @ [postgres, nats]: [&Server; 2],
    writer: WriterHandle,
) -> Result<Steps, Error> {
    let mut secrets = in_force.secrets();
    secrets.add(token.expose());
    servers.iter().for_each(|server| secrets.add_from_url(server.url().expose()));
    let names = Names(in_force.loaded.config.clawtrail.nats.clone());
    let client = crate::nats::keep_connected(nats.url(), names.inbox()).await?;
    Ok(Steps {
        executor: Executor::new(in_force.plugins.clone(), secrets),
        contents: Arc::new(Contents::new(Log::connect(postgres.url()).await?)),
        runs: Arc::default(),
        writer,
        link: Link { client, names, are_ours: Default::default() },
        runners: Current::new(None),
    })
}

pub(crate) fn listen_address(config: &Config) -> SocketAddr {
    let host = match config.gateway.bind {
        Bind::Loopback => Ipv4Addr::LOCALHOST,
        Bind::Lan => Ipv4Addr::UNSPECIFIED,
    };
    (host, config.gateway.port).into()
}

pub(super) fn token_in_force(
    address: SocketAddr,
    settings: &Settings,
    config: &Config,
) -> Result<Secret, Error> {
    match chosen_token(address, settings, config)? {
        Some(token) => Ok(token),
        None => Ok(settings.state_dir.token_or_new()?),
    }
}

/// `None` if the gateway may make its own. Opening up to the network takes a token of the user's.
pub(crate) fn chosen_token(
    address: SocketAddr,
    settings: &Settings,
    config: &Config,
) -> Result<Option<Secret>, Error> {
    let token = settings.token.clone().or_else(|| config.gateway.auth.token.clone());
    if token.is_none() && !address.ip().is_loopback() {
        return Err(Error::ExposedWithoutToken(address));
    }
    let for_hooks = config.hooks.token.as_ref().filter(|_| config.hooks.enabled);
    if token.as_ref().zip(for_hooks).is_some_and(|(own, other)| own.matches(other.expose())) {
        return Err(Error::HooksShareToken);
    }
    Ok(token)
}
