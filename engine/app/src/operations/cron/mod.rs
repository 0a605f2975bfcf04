//! `clawtrail cron`, and the methods `cron.*`.

mod flags;
mod runs;
mod view;

pub(crate) use runs::history;
pub(crate) use view::{listing, show, view_after};

use clawtrail_core::Operation;
use clawtrail_core::cron::JobAction;
use clawtrail_schemas::rpc::{CronStatus, JobRequest};
use clawtrail_schemas::{AgentId, JobId, SessionKey};
use serde::{Deserialize, Serialize};

use self::flags::{Flags, NewJob};
use super::limit::Limit;
use super::{Noun, OperationError, Outcome, Plan, Report, fresh_key};
use crate::history::History;
use crate::log::Log;

const NO_SUCH_JOB: OperationError = OperationError::NotFound { what: "job", noun: "cron" };

#[derive(clap::Subcommand, Serialize, Deserialize)]
pub(crate) enum Cron {
    /// Add a job, and print its next three firings
    #[command(alias = "create")]
    #[serde(skip)]
    Add(Box<NewJob>),
    #[command(skip)]
    #[serde(rename = "cron.add")]
    AddJob(Box<JobRequest>),
    /// List the jobs, the soonest first and the disabled last
    #[serde(rename = "cron.list")]
    List {
        /// At most this many
        #[arg(long, default_value_t)]
        #[serde(default)]
        limit: Limit,
        #[arg(long, hide = true)]
        #[serde(skip)]
        all: bool,
    },
    /// Show one job
    #[command(alias = "get")]
    #[serde(rename = "cron.get")]
    Show(Named),
    /// Change what the flags name, and leave the rest
    #[serde(skip)]
    Edit {
        #[command(flatten)]
        job: Named,
        #[command(flatten)]
        flags: Box<Flags>,
    },
    /// Let a job fire again, with a clean record
    #[serde(skip)]
    Enable(Named),
    /// Keep a job, and fire it no more
    #[serde(skip)]
    Disable(Named),
    #[command(skip)]
    #[serde(rename = "cron.update")]
    Update {
        #[serde(flatten)]
        job: Named,
        patch: Box<JobRequest>,
    },
    /// Remove a job. Its history stays
    #[command(alias = "rm", alias = "delete")]
    #[serde(rename = "cron.remove")]
    Remove(Named),
    /// Run a job now, and leave its schedule as it is
    #[serde(rename = "cron.run")]
    Run(Named),
    /// List a job's runs and skipped slots, the latest first
    #[serde(rename = "cron.runs")]
    Runs {
        #[command(flatten)]
        #[serde(flatten)]
        job: Named,
        /// At most this many
        #[arg(long, default_value_t)]
        #[serde(default)]
        limit: Limit,
    },
    /// Count the jobs, and say when the next one fires
    #[serde(rename = "cron.status")]
    Status {},
}

#[derive(clap::Args, Serialize, Deserialize)]
pub(crate) struct Named {
    /// A job's id, or its name
    #[arg(value_name = "JOB", required_unless_present = "flagged")]
    #[serde(alias = "jobId")]
    id: Option<String>,
    #[arg(long = "id", hide = true, conflicts_with = "id")]
    #[serde(skip_serializing_if = "Option::is_none")]
    flagged: Option<String>,
}

/// What needs the caller's name, and is answered with the job.
pub(crate) enum Definition {
    Add(Box<JobRequest>),
    Edit(String, Box<JobRequest>),
}

impl Noun for Cron {
    const METHODS: &[&str] = &[
        "cron.add",
        "cron.list",
        "cron.get",
        "cron.update",
        "cron.remove",
        "cron.run",
        "cron.runs",
        "cron.status",
    ];

    fn spelled_out(self) -> Self {
        let switch = |on| JobRequest { enabled: Some(on), ..JobRequest::default() };
        let (job, patch) = match self {
            Self::Add(new) => return Self::AddJob(new.into_request().into()),
            Self::Edit { job, flags } => (job, flags.into_request()),
            Self::Enable(job) => (job, switch(true)),
            Self::Disable(job) => (job, switch(false)),
            method => return method,
        };
        Self::Update { job, patch: patch.into() }
    }

    fn plan(self) -> Plan {
        let act = |job: Named, action: fn(JobId) -> JobAction| {
            Plan::act_after(async move |log| {
                Ok(Operation::Job(action(find(&log, &job.typed(), None).await?.0)))
            })
        };
        match self {
            Self::Add(_) | Self::Edit { .. } | Self::Enable(_) | Self::Disable(_) => {
                self.spelled_out().plan()
            }
            Self::AddJob(request) => Plan::DefineJob(Definition::Add(request)),
            Self::Update { job, patch } => Plan::DefineJob(Definition::Edit(job.typed(), patch)),
            Self::Remove(job) => act(job, JobAction::Remove),
            Self::Run(job) => act(job, JobAction::Run),
            Self::List { limit, .. } => Plan::read(async move |log| {
                let state = log.rebuild().await?.state;
                listing(&log, state.jobs.iter(), limit).await.map(Report::Jobs)
            }),
            Self::Show(job) => Plan::read(async move |log| {
                Ok(Report::Job(show(&log, &job.typed(), None).await?.into()))
            }),
            Self::Runs { job, limit } => Plan::read(async move |log| {
                history(&log, &job.typed(), None, limit).await.map(Report::JobRuns)
            }),
            Self::Status {} => Plan::read(status),
        }
    }
}

impl Named {
    fn typed(self) -> String {
        self.id.or(self.flagged).unwrap_or_default()
    }
}

impl Definition {
    /// `asker` is whose the idempotency key is.
    pub async fn action(
        self,
        log: &Log,
        asker: &str,
        agent: Option<&AgentId>,
    ) -> Outcome<JobAction> {
        Ok(match self {
            Self::Add(request) => {
                let key = request.idempotency_key.clone().unwrap_or_else(fresh_key);
                JobAction::Add(JobId::of_request(asker, key.as_str()), request)
            }
            Self::Edit(_, patch) if *patch == JobRequest::default() => {
                return Err(OperationError::invalid(
                    "the edit names nothing to change; see `clawtrail cron edit --help`",
                ));
            }
            Self::Edit(job, patch) => JobAction::Edit(find(log, &job, agent).await?.0, patch),
        })
    }
}

/// A job and its own session: by its id even once it is removed, or by the name of a present one.
pub(crate) async fn find(
    log: &Log,
    typed: &str,
    agent: Option<&AgentId>,
) -> Outcome<(JobId, SessionKey)> {
    let is_in_sight = |home: &SessionKey| agent.is_none_or(|agent| *agent == home.agent());
    if let Ok(id) = typed.parse::<JobId>() {
        let home = match (id.heartbeat_of(), id.once_key()) {
            (Some(agent), _) => Some(id.session(&agent)),
            (_, Some(key)) if let Some(added) = log.position_of(key).await? => {
                log.event(added).await?.and_then(|event| event.record.session)
            }
            _ => None,
        };
        if let Some(home) = home.filter(is_in_sight) {
            return Ok((id, home));
        }
    }
    let state = log.rebuild().await?.state;
    let jobs: Vec<_> = state.jobs.iter().filter(|job| is_in_sight(&job.home)).collect();
    let words = view::words(log, &jobs).await?;
    let wanted = typed.trim().to_lowercase();
    let named = jobs
        .iter()
        .zip(words)
        .filter(|(_, it)| it.as_ref().is_some_and(|it| it.name.to_lowercase() == wanted));
    match named.map(|(job, _)| job).collect::<Vec<_>>()[..] {
        [] => Err(OperationError::invalid(
            "there is no such job; `clawtrail cron list` shows what there is. One that is over or \
             removed goes by its id, which `clawtrail events --type cron.added` has",
        )),
        [job] => Ok((job.id.clone(), job.home.clone())),
        _ => Err(OperationError::invalid("several jobs have that name; give the id of one")),
    }
}

async fn status(log: Log) -> Outcome<Report> {
    let (jobs, enabled) =
        (log.rebuild().await?.state.jobs, log.latest_rules().await?.config().cron.enabled);
    Ok(Report::CronStatus(CronStatus {
        enabled,
        jobs: jobs.iter().len() as u64,
        running: jobs.iter().filter(|job| job.run.is_some()).count() as u64,
        disabled: jobs.iter().filter(|job| job.disabled.is_some()).count() as u64,
        next_at: jobs.timers().next().map(|(time, _)| *time).filter(|_| enabled),
    }))
}
