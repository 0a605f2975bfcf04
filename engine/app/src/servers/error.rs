use std::io;
use std::path::PathBuf;

use crate::error::FileError;

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error(
        "cannot find the program `{program}`. Install it (on Debian or Ubuntu: sudo apt-get \
         install {package}), give its path in {path_variable}, or set {url_variable} to use a \
         server that runs elsewhere"
    )]
    Missing {
        program: &'static str,
        package: &'static str,
        path_variable: &'static str,
        url_variable: &'static str,
    },
    #[error(
        "the log in {folder} was made by Postgres {version}, which is not installed. It is \
         untouched. Install that version, or give its `postgres` in CLAWTRAIL_POSTGRES"
    )]
    WrongVersion { folder: PathBuf, version: String },
    #[error(
        "Postgres will not run as root, and there is no user `postgres` or `nobody`. Run clawtrail as an ordinary user"
    )]
    NoUser,
    #[error(
        "port {0} is taken, so the private NATS cannot start. Free it, or change clawtrail.nats.port"
    )]
    PortTaken(u16),
    #[error("cannot run {program}: {source}. Check that it is installed and executable")]
    Spawn { program: PathBuf, source: io::Error },
    #[error(
        "the private {server} did not start; its data is untouched. The end of {log} says:\n{tail}"
    )]
    DidNotStart { server: &'static str, log: PathBuf, tail: String },
    #[error(transparent)]
    File(#[from] FileError),
    #[error("starting a private server failed: {0}. Its data is untouched; try again")]
    Task(#[from] tokio::task::JoinError),
}
