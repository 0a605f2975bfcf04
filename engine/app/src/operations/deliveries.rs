//! `clawtrail deliveries`, and the methods `deliveries.*` and `send`.

use clawtrail_core::Operation;
use clawtrail_core::route::Target;
use clawtrail_projections::{self as projections, Delivery, DeliveryStep};
use clawtrail_schemas::events::{Dispatch, Overrides, code};
use clawtrail_schemas::rpc::{DeliveryStatus, DeliveryView, Listing};
use clawtrail_schemas::{AccountId, Event, ExternalId, Pattern, Seq};
use serde::{Deserialize, Serialize};

use super::delivery_ending::Ending;
use super::limit::Limit;
use super::{Noun, OperationError, Outcome, Plan, Report, fresh_key, text_of};
use crate::history::History;
use crate::log::Log;

const NO_SUCH_DELIVERY: OperationError =
    OperationError::NotFound { what: "delivery", noun: "deliveries" };

#[derive(clap::Subcommand, Serialize, Deserialize)]
pub(crate) enum Deliveries {
    /// List the dead deliveries and then the pending ones, the oldest first
    #[serde(rename = "deliveries.list")]
    List {
        /// At most this many
        #[arg(long, default_value_t)]
        #[serde(default)]
        limit: Limit,
    },
    /// Show a delivery and its text
    #[serde(rename = "deliveries.get")]
    Show {
        /// As `deliveries list` prints it
        id: u64,
    },
    /// Send a dead delivery again, under its key
    #[serde(rename = "deliveries.retry")]
    Retry {
        /// As `deliveries list` prints it
        id: u64,
    },
    /// Take a dead delivery off the list
    #[serde(rename = "deliveries.dismiss")]
    Dismiss {
        /// As `deliveries list` prints it
        id: u64,
    },
    /// Send a text to a chat, with no agent's turn
    #[serde(rename = "send")]
    Send(Outgoing),
}

/// The parts of the address are patterns, so that they may be blank, or numbers in JSON.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Outgoing {
    /// The text
    message: String,
    /// A repeat with this key returns the first delivery, and sends nothing [default: a new one]
    #[arg(long = "key", value_name = "KEY", default_value_t = fresh_key())]
    #[arg(hide_default_value = true)]
    idempotency_key: ExternalId,
    /// The channel [default: that of the session's last route]
    #[arg(long)]
    channel: Option<Pattern>,
    /// The chat [default: that of the session's last route]
    #[arg(long, allow_negative_numbers = true)]
    to: Option<Pattern>,
    /// The account to send from
    #[arg(long = "account", value_name = "ID")]
    account_id: Option<Pattern>,
    /// A thread of the chat
    #[arg(long = "thread", value_name = "ID")]
    thread_id: Option<Pattern>,
    /// The session that sends it [default: the default agent's main session]
    #[arg(long = "session", value_name = "KEY")]
    session_key: Option<String>,
}

impl Noun for Deliveries {
    const METHODS: &[&str] =
        &["deliveries.list", "deliveries.get", "deliveries.retry", "deliveries.dismiss", "send"];

    fn plan(self) -> Plan {
        match self {
            Self::List { limit } => Plan::read(move |log| list(log, limit)),
            Self::Show { id } => Plan::read(move |log| show(log, Seq(id))),
            Self::Retry { id } => Plan::act(Ok(Operation::RetryDelivery(Seq(id)))),
            Self::Dismiss { id } => Plan::act(Ok(Operation::DismissDelivery(Seq(id)))),
            Self::Send(outgoing) => Plan::act(outgoing.into_operation()),
        }
    }
}

impl Outgoing {
    fn into_operation(self) -> Outcome<Operation> {
        let parts = [&self.channel, &self.to, &self.account_id, &self.thread_id];
        let parts @ [_, _, account, _] = parts.map(|part| part.as_ref().map(Pattern::as_str));
        // `Overrides` would drop a malformed account, and the text would go out from another.
        if let Some(account) = account.filter(|account| !account.trim().is_empty()) {
            account.parse::<AccountId>().map_err(OperationError::invalid)?;
        }
        Ok(Operation::Send {
            overrides: Overrides::parse(parts).map_err(OperationError::invalid)?,
            session: Target::parse(None, self.session_key.as_deref())
                .map_err(OperationError::Invalid)?,
            key: self.idempotency_key,
            text: self.message,
        })
    }
}

async fn list(log: Log, limit: Limit) -> Outcome<Report> {
    let deliveries = log.rebuild().await?.state.deliveries;
    listing(&log, &deliveries, limit).await.map(Report::Deliveries)
}

pub(super) async fn listing(
    log: &impl History,
    deliveries: &projections::Deliveries,
    limit: Limit,
) -> Outcome<Listing<DeliveryView>> {
    let mut all: Vec<_> = deliveries.iter().collect();
    all.sort_by_key(|(_, delivery)| !matches!(delivery.step, DeliveryStep::Dead { .. }));
    let Listing { items: listed, more } = Listing::first(limit.get(), all);
    let mut items = Vec::new();
    for (id, delivery) in listed {
        items.push(unsent(log, *id, delivery).await?);
    }
    Ok(Listing { items, more })
}

async fn show(log: Log, id: Seq) -> Outcome<Report> {
    let found = find(&log, &log.rebuild().await?.state.deliveries, id).await?;
    found.map(Report::Delivery).ok_or(NO_SUCH_DELIVERY)
}

/// Whether or not it is among the `pending`.
pub(super) async fn find(
    log: &Log,
    pending: &projections::Deliveries,
    id: Seq,
) -> Outcome<Option<DeliveryView>> {
    let Some(plan) = log.event(id).await?.map(|event| event.record) else { return Ok(None) };
    let Event::DeliveryPlanned(planned) = &plan.event else { return Ok(None) };
    let text = text_of(log, Some(planned.text)).await?;
    if let Some(delivery) = pending.get(id) {
        return Ok(Some(DeliveryView { text, ..unsent(log, id, delivery).await? }));
    }
    let ending = match planned.dispatch {
        Dispatch::Internal => Some(Ending::new(DeliveryStatus::Internal, plan.at)),
        Dispatch::Now | Dispatch::Queued => Ending::of(log, &plan).await?,
    };
    Ok(ending.map(|Ending { status, since, reported }| DeliveryView {
        id,
        status,
        reason: None,
        detail: None,
        reported,
        address: planned.address.clone(),
        session_key: plan.session.clone(),
        since,
        attempts: None,
        not_before: None,
        text,
    }))
}

async fn unsent(log: &impl History, id: Seq, delivery: &Delivery) -> Outcome<DeliveryView> {
    let (status, reason, not_before) = match delivery.step {
        DeliveryStep::Waiting { not_before } => (DeliveryStatus::Waiting, None, Some(not_before)),
        DeliveryStep::Sending => (DeliveryStatus::Sending, None, None),
        DeliveryStep::Dead { failure } => {
            let reason = failure.as_ref().map_or("expired".to_owned(), code);
            (DeliveryStatus::Dead, Some(reason), None)
        }
    };
    // After the plan, only a failure has content.
    let detail = text_of(log, Some(delivery.last).filter(|last| *last != id)).await?;
    Ok(DeliveryView {
        id,
        status,
        reason,
        detail,
        reported: None,
        address: delivery.address.clone(),
        session_key: delivery.session.clone(),
        since: delivery.since,
        attempts: Some(delivery.attempts),
        not_before,
        text: None,
    })
}
