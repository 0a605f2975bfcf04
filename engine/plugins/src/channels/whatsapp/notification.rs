//! The body of a webhook: a batch of messages and statuses, for one number or several.

use std::collections::BTreeSet;

use clawtrail_sdk::StatusReport;
use clawtrail_sdk::schemas::ExternalId;
use clawtrail_sdk::schemas::events::DeliveryStatus;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::failure::GraphError;
use super::incoming::Message;

#[derive(Deserialize)]
pub(super) struct Notification {
    #[serde(deserialize_with = "readable")]
    entry: Vec<Entry>,
}

/// All that a notification holds for one number.
#[derive(Default)]
pub(super) struct Share {
    /// The oldest first.
    pub messages: Vec<Message>,
    pub reports: Vec<StatusReport>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(deserialize_with = "readable")]
    changes: Vec<Change>,
}

#[derive(Deserialize)]
struct Change {
    field: String,
    value: News,
}

#[derive(Deserialize)]
struct News {
    metadata: Metadata,
    #[serde(default, deserialize_with = "readable")]
    messages: Vec<Message>,
    #[serde(default, deserialize_with = "readable")]
    statuses: Vec<Status>,
}

#[derive(Deserialize)]
struct Metadata {
    phone_number_id: ExternalId,
}

/// `sent` says nothing that the log does not know, and is not read.
#[derive(Deserialize)]
struct Status {
    id: ExternalId,
    status: DeliveryStatus,
    #[serde(default, deserialize_with = "readable")]
    errors: Vec<GraphError>,
}

impl Notification {
    pub fn number_ids(&self) -> BTreeSet<&ExternalId> {
        let changes = self.entry.iter().flat_map(|entry| &entry.changes);
        changes.filter(|it| it.matters()).map(|it| &it.value.metadata.phone_number_id).collect()
    }

    pub fn share_of(self, number_id: &ExternalId) -> Share {
        let mut share = Share::default();
        let changes = self.entry.into_iter().flat_map(|entry| entry.changes);
        for Change { value: news, .. } in changes.filter(Change::matters) {
            if news.metadata.phone_number_id == *number_id {
                share.messages.extend(news.messages);
                share.reports.extend(news.statuses.into_iter().map(Status::into_report));
            }
        }
        share.messages.sort_by_key(Message::written_at);
        share
    }
}

impl Change {
    fn matters(&self) -> bool {
        let News { messages, statuses, .. } = &self.value;
        self.field == "messages" && !(messages.is_empty() && statuses.is_empty())
    }
}

impl Status {
    fn into_report(self) -> StatusReport {
        let detail = (self.status == DeliveryStatus::Failed).then(|| match self.errors.first() {
            Some(error) => error.explain(),
            None => "WhatsApp could not deliver it, and gave no reason".to_owned(),
        });
        StatusReport { tracking_id: self.id, status: self.status, detail }
    }
}

/// An item that cannot be decoded is left out, or Meta would send its whole batch for a week.
fn readable<'de, D: Deserializer<'de>, T: DeserializeOwned>(input: D) -> Result<Vec<T>, D::Error> {
    let items = Vec::<&RawValue>::deserialize(input)?;
    Ok(items.into_iter().filter_map(|item| serde_json::from_str(item.get()).ok()).collect())
}
