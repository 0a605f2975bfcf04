//! Finding the delivery that a platform's report is about.

use std::time::Duration;

use clawtrail_core::Report;
use clawtrail_schemas::events::DeliverySent;
use clawtrail_schemas::{Account, Event, ExternalId, Record};
use clawtrail_sdk::StatusReport;

use crate::log::{Log, LogError};

/// A report can overtake the commit of the send that it is about.
const LOOKS_MAX: usize = 10;
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

/// `None` if the account sent no such message through this gateway.
pub(super) async fn look_up(
    log: &Log,
    account: &Account,
    StatusReport { tracking_id, status, detail }: StatusReport,
) -> Result<Option<Report>, LogError> {
    let Some(sent) = find_sent(log, &tracking_id).await? else { return Ok(None) };
    let Event::DeliverySent(DeliverySent { delivery, .. }) = sent.event else { return Ok(None) };
    let Some(plan) = log.event(delivery).await?.map(|stored| stored.record) else {
        return Ok(None);
    };
    let Event::DeliveryPlanned(planned) = &plan.event else { return Ok(None) };
    let mut report = Report::of(&sent, &plan, status, detail);
    // A text that is erased cannot be sent again, and the platform's words may quote it.
    if let Some(report) = report.as_mut().filter(|report| report.reported.undelivered.is_some())
        && log.having_content(&[planned.text]).await?.is_empty()
    {
        (report.reported.undelivered, report.detail) = (None, None);
    }
    Ok(report.filter(|_| planned.address.account() == *account))
}

async fn find_sent(log: &Log, tracking_id: &ExternalId) -> Result<Option<Record>, LogError> {
    for _ in 0..LOOKS_MAX {
        if let Some(seq) = log.position_of(DeliverySent::once_key(tracking_id)).await? {
            return Ok(log.event(seq).await?.map(|stored| stored.record));
        }
        tokio::time::sleep(LOOK_INTERVAL).await;
    }
    Ok(None)
}
