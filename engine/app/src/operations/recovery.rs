//! `clawtrail recovery` and `resume`, and the methods `recovery.*` and `gateway.resume`.

use clawtrail_core::Operation;
use clawtrail_projections::State;
use clawtrail_schemas::Seq;
use clawtrail_schemas::rpc::{EventSummary, Listing};
use serde::{Deserialize, Serialize};

use super::{Limit, Noun, OperationError, Plan, Report};
use crate::cli::describe;
use crate::log::{Log, LogError};

#[derive(clap::Subcommand, Serialize, Deserialize)]
pub(crate) enum Recovery {
    /// List the parked turns and unknown outcomes that wait for you
    #[serde(rename = "recovery.list")]
    List {
        /// At most this many
        #[arg(long, default_value_t)]
        #[serde(default)]
        limit: Limit,
    },
    /// Say that you have dealt with an unknown outcome, or give a parked turn up
    #[serde(rename = "recovery.resolve")]
    Resolve {
        /// Its event, as listed
        #[arg(required_unless_present = "all")]
        seq: Option<u64>,
        /// Every unknown outcome, and no parked turn
        #[arg(long, conflicts_with = "seq")]
        #[serde(default)]
        all: bool,
    },
    /// Let a parked turn try again
    #[serde(rename = "recovery.retry")]
    Retry {
        /// Its event, as listed
        seq: u64,
    },
    #[command(skip)]
    #[serde(rename = "gateway.resume")]
    Resume {},
}

impl Noun for Recovery {
    const METHODS: &[&str] =
        &["recovery.list", "recovery.resolve", "recovery.retry", "gateway.resume"];

    fn plan(self) -> Plan {
        match self {
            Self::List { limit } => Plan::read(async move |log: Log| {
                let state = log.rebuild().await?.state;
                Ok(Report::Unresolved(unresolved(&log, &state, limit).await?))
            }),
            Self::Resolve { seq, all } if seq.is_some() != all => {
                Plan::Do(Operation::Resolve(seq.map(Seq)))
            }
            Self::Resolve { .. } => {
                Plan::act(Err(OperationError::invalid("it takes one of `seq` and `all`")))
            }
            Self::Retry { seq } => Plan::Do(Operation::RetryTurn(Seq(seq))),
            Self::Resume {} => Plan::Do(Operation::Resume),
        }
    }
}

/// The parked turns, and then the unknown outcomes, each oldest first.
pub(crate) async fn unresolved(
    log: &Log,
    state: &State,
    limit: Limit,
) -> Result<Listing<EventSummary>, LogError> {
    let mut parked =
        Vec::from_iter(state.lanes.turns().filter_map(|(_, turn)| turn.crashes.parked));
    parked.sort_unstable();
    let Listing { items: seqs, more } =
        Listing::first(limit.get(), parked.into_iter().chain(state.doubts.iter()));
    let mut items = Vec::new();
    for seq in seqs {
        items.push(describe::summary(&log.event(seq).await?.ok_or(LogError::Gap(seq))?.record));
    }
    Ok(Listing { items, more })
}
