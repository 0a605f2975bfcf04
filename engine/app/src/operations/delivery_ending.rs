//! How and when a delivery left the live state.

use clawtrail_schemas::events::DeliveryStatus as Reported;
use clawtrail_schemas::rpc::DeliveryStatus;
use clawtrail_schemas::{Event, Record, Timestamp};

use crate::log::{Filter, Log, LogError};

pub(super) struct Ending {
    pub status: DeliveryStatus,
    pub since: Timestamp,
    pub reported: Option<Reported>,
}

impl Ending {
    pub fn new(status: DeliveryStatus, since: Timestamp) -> Self {
        Self { status, since, reported: None }
    }

    /// The last, since a platform's report can bring back one that was sent.
    pub async fn of(log: &Log, plan: &Record) -> Result<Option<Self>, LogError> {
        let mut later = Filter {
            session: plan.session.clone(),
            type_prefix: Some("delivery.".to_owned()),
            ..Filter::after(plan.seq)
        };
        let (mut ending, mut last_part) = (None, None);
        while let Some(events) = log.next_page(&mut later).await? {
            for Record { event, at, .. } in events.into_iter().map(|event| event.record) {
                match event {
                    Event::DeliverySent(it) if it.delivery == plan.seq && it.parts_left == 0 => {
                        ending = Some(Self::new(DeliveryStatus::Sent, at));
                        last_part = it.tracking_id;
                    }
                    Event::DeliveryDismissed(it) if it.delivery == plan.seq => {
                        ending = Some(Self::new(DeliveryStatus::Dismissed, at));
                    }
                    Event::DeliveryReported(it) if last_part.as_ref() == Some(&it.tracking_id) => {
                        ending.iter_mut().for_each(|ending| ending.hear(it.status));
                    }
                    _ => {}
                }
            }
        }
        Ok(ending)
    }

    /// Reports come in any order.
    fn hear(&mut self, status: Reported) {
        if self.reported.is_none() || status != Reported::Delivered {
            self.reported = Some(status);
        }
    }
}
