//! `--from FILE`: reading an export in place of the log.

use std::path::PathBuf;
use std::sync::Arc;

use clawtrail_projections::{Session, State};
use clawtrail_schemas::{Content, Record, Seq, SessionKey};
use foldhash::HashMap;

use super::context::Context;
use crate::Error;
use crate::history::{ConfigPeriod, ExportFile, History, RawEvent, Row, Scan};
use crate::log::{Filter, Head, Log, LogError, Stored};
use crate::servers::{self, Server};

#[derive(clap::Args)]
pub(super) struct FromArg {
    /// Read this export, with no database; `-` is standard input
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
}

pub(super) enum Source {
    Log { log: Log, _server: Server },
    File(Box<ExportFile>),
}

impl FromArg {
    /// With a file, it touches no database, config or state directory.
    pub async fn open(&self, context: &Context) -> Result<Source, Error> {
        if let Some(path) = &self.from {
            return Ok(Source::File(ExportFile::open(path)?.into()));
        }
        let (log, _server) = servers::open_log(&context.settings).await?;
        Ok(Source::Log { log, _server })
    }
}

macro_rules! either {
    ($source:expr, $method:ident($($argument:expr),*)) => {
        match $source {
            Source::Log { log, .. } => History::$method(log, $($argument),*).await,
            Source::File(file) => History::$method(file.as_ref(), $($argument),*).await,
        }
    };
}

impl History for Source {
    async fn head(&self) -> Result<Head, LogError> {
        either!(self, head())
    }

    async fn next_page(&self, filter: &mut Filter) -> Result<Option<Vec<Stored>>, LogError> {
        either!(self, next_page(filter))
    }

    async fn latest(&self, filter: &Filter, limit: usize) -> Result<Vec<Stored>, LogError> {
        either!(self, latest(filter, limit))
    }

    async fn latest_sessions(&self, limit: usize) -> Result<Vec<Record>, LogError> {
        either!(self, latest_sessions(limit))
    }

    async fn event_from(&self, seq: Seq) -> Result<Option<Stored>, LogError> {
        either!(self, event_from(seq))
    }

    async fn contents(&self, seqs: &[Seq]) -> Result<HashMap<Seq, Arc<Content>>, LogError> {
        either!(self, contents(seqs))
    }

    async fn each_of(
        &self,
        seqs: &[Seq],
        each: impl FnMut(RawEvent<'_>) -> Result<(), LogError> + Send,
    ) -> Result<(), LogError> {
        either!(self, each_of(seqs, each))
    }

    async fn snapshot(&self, until: Seq) -> Result<Option<State>, LogError> {
        either!(self, snapshot(until))
    }

    async fn session_at(&self, key: &SessionKey, until: Seq) -> Result<Session, LogError> {
        either!(self, session_at(key, until))
    }

    async fn scan_rows<E: From<LogError> + Send>(
        &self,
        scan: Scan,
        each: impl FnMut(Row<'_>) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        either!(self, scan_rows(scan, each))
    }

    fn is_filtered(&self) -> Result<bool, LogError> {
        match self {
            Self::Log { log, .. } => log.is_filtered(),
            Self::File(file) => file.is_filtered(),
        }
    }

    async fn length_hint(&self) -> Option<Seq> {
        either!(self, length_hint())
    }

    async fn config_periods(&self) -> Result<Vec<ConfigPeriod>, LogError> {
        either!(self, config_periods())
    }
}
