//! Postgres and NATS: the operator's, or private ones that run in the state directory.

mod error;
mod nats;
mod postgres;
mod private;
mod program;

pub use error::ServerError;
pub use nats::program as nats_program;
pub use postgres::program as postgres_program;

use std::sync::Arc;
use std::time::Duration;

use clawtrail_schemas::config::{Nats, Secret};

use self::nats::PrivateNats;
use self::postgres::PrivatePostgres;
use self::private::Private;
use crate::log::{Log, LogError};
use crate::{Error, Settings};

const SUPERVISION_INTERVAL: Duration = Duration::from_millis(500);

/// A server in use. When the last process that uses a private one drops this, the server stops.
pub struct Server {
    url: Secret,
    private: Option<Arc<Private>>,
}

impl Server {
    pub async fn postgres(settings: &Settings) -> Result<Self, ServerError> {
        let folder = settings.state_dir.postgres();
        Self::open(&settings.database_url, move || Private::open(folder, PrivatePostgres)).await
    }

    pub async fn nats(settings: &Settings, config: &Nats) -> Result<Self, ServerError> {
        let (folder, port) = (settings.state_dir.nats(), config.port);
        Self::open(&settings.nats_url, move || Private::open(folder, PrivateNats { port })).await
    }

    async fn open(
        operators: &Option<Secret>,
        start: impl FnOnce() -> Result<(Private, Secret), ServerError> + Send + 'static,
    ) -> Result<Self, ServerError> {
        if let Some(url) = operators {
            return Ok(Self { url: url.clone(), private: None });
        }
        let (private, url) = tokio::task::spawn_blocking(start).await??;
        Ok(Self { url, private: Some(Arc::new(private)) })
    }

    pub fn url(&self) -> &Secret {
        &self.url
    }

    /// Starts a private server again whenever it dies. Never returns.
    pub(crate) async fn supervise(&self) -> std::convert::Infallible {
        let Some(private) = &self.private else { return std::future::pending().await };
        let mut reported = None;
        loop {
            tokio::time::sleep(SUPERVISION_INTERVAL).await;
            let private = private.clone();
            let outcome = tokio::task::spawn_blocking(move || private.revive()).await;
            let problem = outcome.ok().and_then(Result::err).map(|error| error.to_string());
            if let Some(problem) = &problem
                && reported.is_none()
            {
                tracing::error!("{problem}");
            }
            reported = problem;
        }
    }
}

/// Opens the log for reading, whether or not a gateway runs. Keep the server while using the log.
pub async fn open_log(settings: &Settings) -> Result<(Log, Server), Error> {
    if settings.database_url.is_none() && !has_private_log(settings) {
        return Err(LogError::NoLog.into());
    }
    let server = Server::postgres(settings).await?;
    Ok((Log::connect(server.url()).await?, server))
}

pub(crate) fn has_private_log(settings: &Settings) -> bool {
    postgres::data_folder(&settings.state_dir.postgres()).exists()
}
