//! What every command starts from: the settings, and how to find the config and the gateway.

use std::env;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use clawtrail_schemas::config::{Gateway, Secret};

use super::terminal::{LogFormat, remark};
use crate::client::{Client, ClientError};
use crate::config::{ConfigError, Files, LoadedConfig};
use crate::key_store::{KeyStoreError, StoredKeys};
use crate::{Error, Settings, StateDir};

#[derive(clap::Args)]
pub(super) struct GlobalArgs {
    /// The config file [default: clawtrail.json5 in the state directory]
    #[arg(long, global = true, env = "CLAWTRAIL_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the token and the private servers' data are kept [default: ~/.clawtrail]
    #[arg(long, global = true, env = "CLAWTRAIL_STATE_DIR", value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Of the process's own log, on standard error
    #[arg(
        long,
        global = true,
        env = "CLAWTRAIL_LOG_FORMAT",
        default_value = "text",
        ignore_case = true,
        value_name = "FORMAT"
    )]
    pub log_format: LogFormat,
}

/// For the commands that talk to a gateway.
#[derive(clap::Args, Default)]
pub(super) struct GatewayArg {
    /// The gateway to talk to [default: the last one started on this state directory]
    #[arg(long, env = "CLAWTRAIL_GATEWAY", value_name = "HOST:PORT")]
    gateway: Option<String>,
}

pub(super) fn socket_address(typed: &str) -> Result<SocketAddr, String> {
    let found =
        typed.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "write it like 127.0.0.1:18789".to_owned())
}

pub(super) struct Context {
    pub settings: Settings,
    pub config_path: PathBuf,
    pub state_dir_was_given: bool,
}

/// Enough to connect to a gateway, and to do so again after it restarts.
pub(super) struct Endpoint {
    given: Option<String>,
    state_dir: StateDir,
    configured_port: u16,
    token: Option<Secret>,
}

impl Context {
    pub fn new(args: GlobalArgs) -> Result<Self, Error> {
        let state_dir_was_given = args.state_dir.is_some();
        let no_home = || {
            Error::Command("there is no home directory to keep state in; pass --state-dir".into())
        };
        let state_dir = args
            .state_dir
            .or_else(|| Some(env::home_dir()?.join(".clawtrail")))
            .ok_or_else(no_home)?;
        let secret = |name| Secret::new(&env::var(name).ok()?);
        let settings = Settings {
            state_dir: StateDir::new(state_dir),
            token: secret("CLAWTRAIL_TOKEN"),
            database_url: secret("CLAWTRAIL_DATABASE_URL"),
            nats_url: secret("CLAWTRAIL_NATS_URL"),
            signing_key_file: env::var_os("CLAWTRAIL_SIGNING_KEY_FILE")
                .filter(|path| !path.is_empty())
                .map(PathBuf::from),
        };
        let config_path = args.config.unwrap_or_else(|| settings.state_dir.default_config());
        Ok(Self { settings, config_path, state_dir_was_given })
    }

    /// Its errors are told when its plugins are set up, together with theirs.
    pub fn config(&self) -> Result<LoadedConfig, ConfigError> {
        LoadedConfig::examine(&self.config_path, &mut Files::default())
    }

    /// For commands that must work before there is a config, and while it cannot be read.
    pub fn config_or_blank(&self) -> Result<LoadedConfig, ConfigError> {
        self.config().or_else(|error| {
            if !matches!(error, ConfigError::Missing(_)) {
                remark("the config is left aside; `clawtrail config check` says what is wrong");
            }
            LoadedConfig::blank(&self.config_path)
        })
    }

    pub fn stored_keys(&self) -> Result<StoredKeys, KeyStoreError> {
        StoredKeys::read(&self.settings.state_dir)
    }

    pub fn endpoint(&self, arg: &GatewayArg) -> Endpoint {
        // A client's shell need not hold the provider keys that the rest of the config names.
        let config = crate::config::read_gateway_section(&self.config_path).unwrap_or_default();
        let Gateway { port, auth, .. } = config;
        Endpoint {
            given: arg.gateway.clone(),
            state_dir: self.settings.state_dir.clone(),
            configured_port: port,
            token: self.settings.token.clone().or(auth.token),
        }
    }
}

impl Endpoint {
    pub fn address(&self) -> String {
        let mut local = self
            .state_dir
            .address()
            .unwrap_or(SocketAddr::from((Ipv4Addr::LOCALHOST, self.configured_port)));
        if local.ip().is_unspecified() {
            local.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        self.given.clone().unwrap_or_else(|| local.to_string())
    }

    pub fn was_given(&self) -> bool {
        self.given.is_some()
    }

    /// With no token, trying one tells apart a gateway that is down from one that is not ours.
    pub fn token(&self) -> Secret {
        let token = self.token.clone().or_else(|| self.state_dir.token());
        token.unwrap_or_else(crate::settings::random_secret)
    }

    pub async fn connect(&self) -> Result<Client, ClientError> {
        Client::connect(&self.address(), &self.token()).await
    }
}
