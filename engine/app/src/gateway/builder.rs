//! Starting a gateway.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use clawtrail_core::Engine;
use clawtrail_schemas::Seq;
use clawtrail_schemas::config::{Bind, ChannelConfig, Config, ProviderConfig, Secret};
use clawtrail_sdk::{Channel, Provider, SetupError, Tool};
use futures_util::future::join_all;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::reload::{InForce, Reloader, Watch};
use super::tool::{GatewayTool, Request};
use super::{CronTool, Gateway, Runs, Shared, http};
use crate::clock::Clock;
use crate::config::LoadedConfig;
use crate::current::Current;
use crate::log::{Appender, Contents, Log, Rebuilt};
use crate::plugins::Catalog;
use crate::proof::SigningKey;
use crate::relay::{self, Relay};
use crate::runner::Runner;
use crate::secrets::Scrubber;
use crate::servers::Server;
use crate::writer::{Intake, Signer, Writer};
use crate::{Error, Settings};

pub struct Builder {
    settings: Settings,
    loaded: LoadedConfig,
    catalog: Catalog,
    tool_requests: mpsc::Receiver<Request>,
    cron_tool: CronTool,
    listen: Option<SocketAddr>,
}

impl Builder {
    pub(super) fn new(settings: Settings, loaded: LoadedConfig) -> Self {
        let mut catalog = Catalog::built_in(&settings);
        let (tool, tool_requests) = GatewayTool::new();
        let cron_tool = CronTool::unconnected();
        catalog.add_tool(tool);
        catalog.add_tool(cron_tool.clone());
        Self { settings, loaded, catalog, tool_requests, cron_tool, listen: None }
    }

    /// In place of the config's `gateway.bind` and `gateway.port`.
    #[must_use]
    pub fn listen(self, address: SocketAddr) -> Self {
        Self { listen: Some(address), ..self }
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

    /// Returns once recovery is committed and messages are accepted.
    pub async fn start(self) -> Result<Gateway, Error> {
        let Self { settings, loaded, catalog, tool_requests, cron_tool, listen } = self;
        let config = &loaded.config;
        let in_force = InForce::set_up(&catalog, loaded.clone(), &settings.state_dir)?;
        let plugins = Current::shared(in_force.plugins.clone());
        let address = listen.unwrap_or_else(|| listen_address(config));
        let token = token_in_force(address, &settings, config)?;
        let cannot_listen = |source| Error::Listen { address, source };
        let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;

        let (postgres, nats) = tokio::join!(
            Server::postgres(&settings),
            Server::nats(&settings, &config.clawtrail.nats)
        );
        let (postgres, nats) = (postgres?, nats?);
        let log = Log::connect(postgres.url()).await?;
        let appender = Appender::open(&log).await?;
        // On a first start this is most likely a typo. Later it is an outage, and work must go on.
        if appender.head().seq == Seq::ZERO {
            relay::connect(nats.url()).await?;
        }

        // Under the writer's lock, so that nothing of a gateway that is still running is cleared away.
        join_all(in_force.plugins.tools.values().map(|tool| tool.recover())).await;

        // Under the writer's lock, so that two first starts cannot each make a key.
        let signing_key = SigningKey::load_or_make(&settings)?;
        let scrubber = Current::new(scrubber(&in_force, &token, &signing_key, [&postgres, &nats]));
        let signer = Signer::new(signing_key, &log).await?;
        let Rebuilt { state, snapshot } = log.rebuild_and_save_snapshots().await?;
        let (intake, handle) = Intake::new(state.head);
        let (runs, contents) = (Arc::new(Runs::default()), Arc::new(Contents::new(log.clone())));
        let (relay, feed) = Relay::new(
            nats.url().clone(),
            config.clawtrail.nats.clone(),
            log.clone(),
            handle.watch_progress(),
        );
        let named_tokens = Current::new(state.tokens.clone());
        let mut writer = Writer {
            clock: Clock::after(state.at),
            engine: Engine::new(in_force.rules(), state),
            runner: Runner::new(
                plugins.clone(),
                scrubber.clone(),
                contents.clone(),
                runs.clone(),
                handle.clone(),
            ),
            log: log.clone(),
            contents: contents.clone(),
            runs: runs.clone(),
            tokens: named_tokens.clone(),
            appender,
            signer,
            intake,
            feed,
        };
        settings.state_dir.save_address(address)?;
        writer.start(snapshot).await?;

        let (relay, relaying) = relay.spawn();
        let allowed_origins = config.gateway.control_ui.allowed_origins.clone();
        let shared = Arc::new(Shared {
            token: Current::new(token.clone()),
            named_tokens,
            allowed_origins: Current::new(allowed_origins),
            plugins,
            writer: handle,
            relay,
            runs,
            log,
            contents,
            subscribers_turn: Default::default(),
            hook_failures: Default::default(),
        });
        cron_tool.connect(&shared);
        let writer = AbortOnDropHandle::new(tokio::spawn(writer.run(snapshot)));
        let serving = tokio::spawn(http::serve(listener, shared.clone()));
        let reloader = Reloader {
            catalog,
            settings,
            address,
            at_start: loaded.config,
            shared: shared.clone(),
            scrubber,
            in_force,
        };
        let watching = tokio::spawn(Watch::new(reloader).run(tool_requests));
        let tasks = [serving, relaying, watching].map(AbortOnDropHandle::new);
        Ok(Gateway { address, token, shared, writer, tasks, postgres, nats })
    }
}

fn scrubber(
    in_force: &InForce,
    token: &Secret,
    signing_key: &SigningKey,
    servers: [&Server; 2],
) -> Scrubber {
    let mut secrets = in_force.secrets();
    secrets.add(token.expose());
    signing_key.spellings().iter().for_each(|key| secrets.add(key));
    servers.iter().for_each(|server| secrets.add_from_url(server.url().expose()));
    Scrubber::new(secrets)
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
