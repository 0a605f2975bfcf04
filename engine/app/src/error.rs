//! Why a gateway or a command could not go on.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use crate::client::ClientError;
use crate::config::ConfigError;
use crate::key_store::KeyStoreError;
use crate::log::LogError;
use crate::nats::NatsError;
use crate::operations::OperationError;
use crate::servers::ServerError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Server(#[from] ServerError),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Nats(#[from] NatsError),
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    KeyStore(#[from] KeyStoreError),
    #[error(
        "cannot listen on {address}: {source}. Nothing was started. Stop whatever is using that \
         port, or choose another address with `--listen HOST:PORT`"
    )]
    Listen { address: SocketAddr, source: io::Error },
    #[error(
        "{0} can be reached from other machines, and no token is set. Nothing was started. \
         Set CLAWTRAIL_TOKEN or gateway.auth.token, or listen on 127.0.0.1"
    )]
    ExposedWithoutToken(SocketAddr),
    #[error(
        "hooks.token is the gateway's own token, which would give a hook's caller every right. \
         Give hooks a token of their own"
    )]
    HooksShareToken,
    #[error(
        "the writer failed ({0}). All that was acknowledged is in the log; start clawtrail again"
    )]
    WriterFailed(tokio::task::JoinError),
    #[error(
        "cannot read the input or write the output: {0}. Any output is incomplete. Check the \
         pipe or file, and the room on its disk"
    )]
    Terminal(#[from] io::Error),
    /// A command's own refusal, in full.
    #[error("{0}")]
    Command(String),
}

impl From<OperationError> for Error {
    fn from(error: OperationError) -> Self {
        Self::Command(error.to_string())
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot use {path}: {source}. Check its owner and permissions, or pass another --state-dir"
)]
pub struct FileError {
    path: PathBuf,
    source: io::Error,
}

pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T, FileError>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, FileError> {
        self.map_err(|source| FileError { path: path.to_owned(), source })
    }
}
