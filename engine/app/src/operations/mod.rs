//! What an operator can ask, one enum a noun. A variant is both a subcommand and an RPC method:
//! clap makes flags of its fields, serde makes params, and [`Noun::plan`] says what it does.

pub(crate) mod approvals;
pub(crate) mod channels;
mod checkpoints;
pub(crate) mod cooldowns;
pub(crate) mod cron;
mod deliveries;
mod delivery_ending;
mod erase;
mod events;
mod history;
mod limit;
mod pairing;
mod query;
pub(crate) mod recovery;
mod runs;
mod sessions;
mod state;
mod subagents;
mod tokens;
mod trace;
mod transcript;
mod usage;
mod when;

pub(crate) use approvals::Approvals;
pub(crate) use channels::Channels;
pub(crate) use cooldowns::Cooldowns;
pub(crate) use cron::Cron;
pub(crate) use deliveries::Deliveries;
pub(crate) use erase::{EraseMethod, EraseQuery};
pub(crate) use limit::Limit;
pub(crate) use pairing::Pairing;
pub(crate) use query::{Query, WhyQuery};
pub(crate) use recovery::Recovery;
pub(crate) use runs::find as find_run;
pub(crate) use sessions::Sessions;
pub(crate) use state::{StateQuery, turn_view};
pub(crate) use subagents::Subagents;
pub(crate) use tokens::Tokens;
pub(crate) use usage::{UsageMethod, UsageQuery};
pub(crate) use when::When;

use std::collections::BTreeSet;
use std::time::Duration;

use clawtrail_core::{Operation, Permission};
use clawtrail_schemas::events::TokenScope;
use clawtrail_schemas::rpc::{
    ApprovalView, ChannelView, CheckpointView, CooldownView, CronStatus, DeliveryView, EventPage,
    EventSummary, JobRunView, JobView, Listing, PairingView, RecoveryView, RunView, SessionSummary,
    SessionView, StateView, TokenView, TraceView, UsageView, WhyView,
};
use clawtrail_schemas::{ExternalId, ProfileId, RunId, Seq, TokenName};
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::history::History;
use crate::log::{Log, LogError};

/// In JSON it is `{"<method>": <params>}`.
pub(crate) trait Noun: DeserializeOwned {
    /// Aliases among them.
    const METHODS: &[&str];

    /// A subcommand that is only shorthand becomes the method that it stands for.
    fn spelled_out(self) -> Self {
        self
    }

    fn plan(self) -> Plan;
}

pub(crate) enum Plan {
    /// Needs only the log, so the command line does it with no gateway.
    Read(Lookup<Report>),
    /// As `Read`, for what an approver may see too.
    Review(Lookup<Report>),
    /// For the writer, as it stands.
    Do(Operation),
    /// For the writer, once the log has said what the request refers to.
    Act(Lookup<Operation>),
    /// As `Act`, for what takes a turn. The answer is how that turn ends.
    Turn(Lookup<Operation>),
    /// Of one key or of all, which may take any number of events.
    ClearCooldowns(Option<ProfileId>),
    /// The answer is the job.
    DefineJob(cron::Definition),
    Erase(EraseQuery),
    IssueToken {
        name: TokenName,
        scopes: BTreeSet<TokenScope>,
    },
    Wait {
        run: RunId,
        patience: Duration,
    },
}

type Outcome<T> = Result<T, OperationError>;
type Lookup<T> = Box<dyn FnOnce(Log) -> BoxFuture<'static, Outcome<T>> + Send>;

impl Plan {
    /// Known before anything is looked up, so that a refusal tells nothing of what there is.
    pub fn permission(&self) -> Permission {
        match self {
            Self::Read(_) | Self::Wait { .. } => Permission::READ,
            Self::Review(_) => Permission::REVIEW,
            Self::Do(operation) => operation.permission(),
            Self::Act(_) | Self::Turn(_) | Self::ClearCooldowns(_) | Self::DefineJob(_) => {
                Permission::OPERATE
            }
            Self::Erase(_) | Self::IssueToken { .. } => Permission::OwnToken,
        }
    }

    fn read<Reading>(read: impl FnOnce(Log) -> Reading + Send + 'static) -> Self
    where
        Reading: Future<Output = Outcome<Report>> + Send + 'static,
    {
        Self::Read(Box::new(|log| Box::pin(read(log))))
    }

    fn review<Reading>(read: impl FnOnce(Log) -> Reading + Send + 'static) -> Self
    where
        Reading: Future<Output = Outcome<Report>> + Send + 'static,
    {
        Self::Review(Box::new(|log| Box::pin(read(log))))
    }

    fn act_after<Finding>(find: impl FnOnce(Log) -> Finding + Send + 'static) -> Self
    where
        Finding: Future<Output = Outcome<Operation>> + Send + 'static,
    {
        Self::Act(Box::new(|log| Box::pin(find(log))))
    }

    fn turn_after<Finding>(find: impl FnOnce(Log) -> Finding + Send + 'static) -> Self
    where
        Finding: Future<Output = Outcome<Operation>> + Send + 'static,
    {
        Self::Turn(Box::new(|log| Box::pin(find(log))))
    }

    fn act(operation: Outcome<Operation>) -> Self {
        Self::act_after(|_| std::future::ready(operation))
    }
}

/// What a read found.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Report {
    Sessions(Listing<SessionSummary>),
    Session(SessionView),
    Checkpoints(Listing<CheckpointView>),
    Runs(Listing<RunView>),
    Run(RunView),
    Deliveries(Listing<DeliveryView>),
    Delivery(DeliveryView),
    Approvals(Listing<ApprovalView>),
    Allowed(Listing<ApprovalView>),
    Approval(Box<ApprovalView>),
    Pairing(Listing<PairingView>),
    Channels(Listing<ChannelView>),
    Cooldowns(Listing<CooldownView>),
    Cooldown(CooldownView),
    Jobs(Listing<JobView>),
    Job(Box<JobView>),
    JobRuns(Listing<JobRunView>),
    CronStatus(CronStatus),
    Tokens(Listing<TokenView>),
    Unresolved(Listing<EventSummary>),
    Usage(UsageView),
    Events(EventPage),
    Trace(TraceView),
    Recovery(Box<RecoveryView>),
    Why(WhyView),
    State(Box<StateView>),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum OperationError {
    #[error(transparent)]
    Log(#[from] LogError),
    #[error("nothing was done, because {0}")]
    Invalid(String),
    #[error("there is no such {what}; `clawtrail {noun} list` shows what there is")]
    NotFound { what: &'static str, noun: &'static str },
    #[error("there is no event {seq} here, and the last is {last}; `clawtrail events` lists them")]
    NoEvent { seq: Seq, last: Seq },
    #[error(
        "event {0} is not here, and the state needs every event. If this is a filtered export, \
         use a whole one; if it is the log, run `clawtrail verify`"
    )]
    Incomplete(Seq),
    #[error("no start of a gateway is recorded here; run `clawtrail serve`, or use a whole export")]
    NoStart,
}

impl OperationError {
    const NO_SESSION_THEN: Self =
        Self::NotFound { what: "session at that point", noun: "sessions" };

    fn invalid(problem: impl ToString) -> Self {
        Self::Invalid(problem.to_string())
    }
}

/// A person at a terminal means each command once, so they need not make up a key.
fn fresh_key() -> ExternalId {
    ExternalId::from(rand::random::<u64>())
}

/// For a flag whose values are spelled as in the params.
fn by_json_name<T: DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(text.into())
}

/// `None` if there is no such event, or its content was erased.
async fn text_of(log: &impl History, seq: Option<Seq>) -> Result<Option<String>, LogError> {
    let Some(seq) = seq else { return Ok(None) };
    Ok(log.contents(&[seq]).await?.get(&seq).map(|content| content.text().to_owned()))
}
