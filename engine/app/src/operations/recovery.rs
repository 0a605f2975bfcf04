//! `clawtrail recovery` and `resume`, and the methods `recovery.*` and `gateway.resume`.

use clawtrail_core::Operation;
use clawtrail_projections::{State, Turn};
use clawtrail_schemas::rpc::{EventSummary, Listing, RecoveryView};
use clawtrail_schemas::{Event, Record, Seq, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Limit, Noun, OperationError, Outcome, Plan, Report, approvals, state};
use crate::describe;
use crate::history::History;
use crate::log::{Filter, Log, LogError};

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
async fn unresolved(
    log: &impl History,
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

pub(crate) async fn last(log: &impl History) -> Outcome<RecoveryView> {
    let Some(Record { seq, at, event: Event::GatewayStarted(start), .. }) =
        log.last_start().await?
    else {
        return Err(OperationError::NoStart);
    };
    let mut interrupted = decided_with(log, (seq, at), seq).await?;
    // A paused start leaves its decisions to the operator's word.
    if let Some(resumed) = log.last_sessionless("gateway.resumed").await?.filter(|it| it.seq > seq)
    {
        interrupted.extend(decided_with(log, (resumed.seq, resumed.at), seq).await?);
    }
    let then = state::at(log, seq).await?;
    let claims = then.lanes.turns().map(|(_, turn)| turn).filter_map(Turn::claim);
    let mut kept = Vec::new();
    for claim in Vec::from_iter(claims.map(|claim| claim.seq)) {
        kept.extend(log.event(claim).await?.map(|event| describe::summary(&event.record)));
    }
    kept.sort_by_key(|claim| claim.seq);
    let approvals = approvals::pending(log, &then, at, Limit::default()).await?.items;
    let now = state::now(log).await?;
    let unresolved = unresolved(log, &now, Limit::default()).await?;
    Ok(RecoveryView {
        seq,
        at,
        start,
        interrupted,
        kept,
        approvals,
        paused: now.paused.is_some(),
        unresolved,
    })
}

/// An event commits with all that it decides, so those follow it and share its time.
async fn decided_with(
    log: &impl History,
    (seq, at): (Seq, Timestamp),
    start: Seq,
) -> Result<Vec<EventSummary>, LogError> {
    let (mut rest, mut found) = (Filter::after(seq), Vec::new());
    while let Some(events) = log.next_page(&mut rest).await? {
        let records = events.iter().map(|event| &event.record).take_while(|record| record.at == at);
        found
            .extend(records.filter(|record| record.inputs.contains(&start)).map(describe::summary));
        if events.last().is_some_and(|last| last.record.at > at) {
            break;
        }
    }
    Ok(found)
}
