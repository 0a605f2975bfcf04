//! `clawtrail approvals`, and the methods `exec.approval.*` and `exec.approvals.*`.

mod view;

pub(crate) use view::{as_of, endings, request_of};

use clawtrail_core::Operation;
use clawtrail_projections::State;
use clawtrail_schemas::events::{ApprovalOutcome, Decision};
use clawtrail_schemas::rpc::{ApprovalView, Listing};
use clawtrail_schemas::{ApprovalId, Seq, Timestamp};
use serde::{Deserialize, Serialize};

use super::limit::Limit;
use super::{Noun, OperationError, Outcome, Plan, Report};
use crate::clock;
use crate::history::History;
use crate::log::{Log, LogError};

const NO_SUCH_REQUEST: OperationError =
    OperationError::NotFound { what: "request", noun: "approvals" };

#[derive(clap::Subcommand, Serialize, Deserialize)]
pub(crate) enum Approvals {
    /// List the commands that wait for an answer, the oldest first
    #[serde(rename = "exec.approval.list")]
    List {
        /// At most this many
        #[arg(long, default_value_t)]
        #[serde(default)]
        limit: Limit,
    },
    /// Show a request, and if it has ended, who decided and when
    #[serde(rename = "exec.approval.get")]
    Show {
        /// The request, as `approvals list` or `allowed` prints it
        id: ApprovalId,
    },
    /// Let a command run
    #[command(visible_alias = "allow")]
    #[serde(skip)]
    Approve {
        /// The request, as `approvals list` or `allowed` prints it
        id: ApprovalId,
        /// From now on, let this agent run this very command without asking
        #[arg(long)]
        always: bool,
    },
    /// Refuse a command. The agent is told, and goes on
    #[serde(skip)]
    Deny {
        /// The request, as `approvals list` or `allowed` prints it
        id: ApprovalId,
    },
    /// Answer with a decision by its name
    #[serde(rename = "exec.approval.resolve")]
    Resolve {
        /// The request, as `approvals list` or `allowed` prints it
        id: ApprovalId,
        /// allow-once, allow-always or deny
        decision: Decision,
    },
    /// List the commands that are always allowed, the oldest first
    #[serde(rename = "exec.approvals.get")]
    Allowed {
        /// At most this many
        #[arg(long, default_value_t)]
        #[serde(default)]
        limit: Limit,
    },
    /// Make a command that is always allowed ask again
    #[serde(rename = "exec.approvals.revoke")]
    Revoke {
        /// The request, as `approvals list` or `allowed` prints it
        id: ApprovalId,
    },
}

impl Noun for Approvals {
    const METHODS: &[&str] = &[
        "exec.approval.list",
        "exec.approval.get",
        "exec.approval.resolve",
        "exec.approvals.get",
        "exec.approvals.revoke",
    ];

    fn spelled_out(self) -> Self {
        let (id, decision) = match self {
            Self::Approve { id, always: false } => (id, Decision::AllowOnce),
            Self::Approve { id, always: true } => (id, Decision::AllowAlways),
            Self::Deny { id } => (id, Decision::Deny),
            method => return method,
        };
        Self::Resolve { id, decision }
    }

    fn plan(self) -> Plan {
        match self {
            Self::List { limit } => Plan::review(move |log| list(log, limit)),
            Self::Show { id } => Plan::review(move |log| show(log, id)),
            Self::Allowed { limit } => Plan::review(move |log| allowed(log, limit)),
            Self::Approve { .. } | Self::Deny { .. } => self.spelled_out().plan(),
            Self::Resolve { id, decision } => Plan::Do(Operation::ResolveApproval { id, decision }),
            Self::Revoke { id } => Plan::Do(Operation::RevokeApproval(id)),
        }
    }
}

async fn list(log: Log, limit: Limit) -> Outcome<Report> {
    let state = log.rebuild().await?.state;
    Ok(Report::Approvals(pending(&log, &state, clock::now(), limit).await?))
}

/// One whose time is up takes no answer, even if no gateway has been there to record that.
pub(crate) async fn pending(
    log: &impl History,
    state: &State,
    now: Timestamp,
    limit: Limit,
) -> Result<Listing<ApprovalView>, LogError> {
    let mut open =
        Vec::from_iter(state.approvals.pending.values().filter(|it| it.expires_at > now));
    open.sort_by_key(|pending| pending.request);
    let Listing { items: listed, more } = Listing::first(limit.get(), open);
    let mut items = Vec::new();
    for pending in listed {
        let origin = state.lanes.turn(&pending.session).map(|turn| turn.origin.clone());
        items.push(view::open(log, &view::event(log, pending.request).await?, origin).await?);
    }
    Ok(Listing { items, more })
}

async fn allowed(log: Log, limit: Limit) -> Outcome<Report> {
    let standing = log.rebuild().await?.state.approvals.standing;
    let mut requests: Vec<_> = standing.values().map(|standing| standing.request).collect();
    requests.sort();
    let Listing { items: listed, more } = Listing::first(limit.get(), requests);
    let mut items = Vec::new();
    for request in listed {
        items.push(view::latest(&log, request).await?);
    }
    Ok(Report::Allowed(Listing { items, more }))
}

async fn show(log: Log, id: ApprovalId) -> Outcome<Report> {
    let request = find(&log, &id).await?.ok_or(NO_SUCH_REQUEST)?;
    Ok(Report::Approval(view::latest(&log, request).await?.into()))
}

/// Among those that wait first, so that one which ends meanwhile is still found.
async fn find(log: &Log, id: &ApprovalId) -> Result<Option<Seq>, LogError> {
    if let Some(pending) = log.rebuild().await?.state.approvals.pending.get(id) {
        return Ok(Some(pending.request));
    }
    for outcome in ApprovalOutcome::ALL {
        if let Some(resolved) = log.position_of(outcome.once_key(id)).await? {
            return Ok(request_of(&view::event(log, resolved).await?));
        }
    }
    Ok(None)
}
