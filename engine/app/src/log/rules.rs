//! The rules that the log says were last in force, and the people that they tell apart.

use std::collections::BTreeSet;

use clawtrail_core::{Person, Rules};
use clawtrail_schemas::{Content, Event};

use super::{Filter, Log, LogError};

impl Log {
    /// A reader who may not see content gets the default config.
    pub(crate) async fn latest_rules(&self) -> Result<Rules, LogError> {
        let version = self.config_periods().await?.pop().ok_or(LogError::NoLog)?.config;
        let loaded = self.event(version).await?.map(|event| event.record.event);
        let Some(Event::ConfigLoaded(loaded)) = loaded else { return Err(LogError::Gap(version)) };
        let config =
            self.contents(&[version]).await?.get(&version).and_then(|it| Content::config(it));
        Ok(Rules::as_logged(config.unwrap_or_default().into(), loaded.channels))
    }

    /// The inner error says what to type instead.
    pub(crate) async fn person(&self, typed: &str) -> Result<Result<Person, String>, LogError> {
        let mut messages = Filter { type_prefix: Some("message.".to_owned()), ..Filter::default() };
        let mut senders = BTreeSet::new();
        while let Some(events) = self.next_page(&mut messages).await? {
            senders.extend(events.iter().filter_map(|event| Person::sender_of(&event.record)));
        }
        Ok(Person::find(&self.latest_rules().await?, typed, &senders))
    }
}
