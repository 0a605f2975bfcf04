//! What `clawtrail erase` and the method `content.erase` are asked to take.

use serde::{Deserialize, Serialize};

use super::{Noun, OperationError, Outcome, Plan, When, sessions};
use crate::erasure::Scope;
use crate::log::Log;

#[derive(Clone, clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct EraseQuery {
    /// Every session that this person has written in: an id, `channel:id`, or a name in identityLinks
    #[arg(long, value_name = "ID", group = "scope")]
    person: Option<String>,
    /// One session: a key, or a short name for one
    #[arg(long = "session", value_name = "KEY", group = "scope")]
    session_key: Option<String>,
    /// Every session that has been idle since then, such as `90d` or `2027-01-01`
    #[arg(long, visible_alias = "before", value_name = "T", group = "scope")]
    older_than: Option<String>,
    /// Only show what would be erased
    #[arg(long)]
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum EraseMethod {
    #[serde(rename = "content.erase")]
    Erase(EraseQuery),
}

impl Noun for EraseMethod {
    const METHODS: &[&str] = &["content.erase"];

    fn plan(self) -> Plan {
        let Self::Erase(query) = self;
        Plan::Erase(query)
    }
}

impl EraseQuery {
    pub async fn scope(&self, log: &Log) -> Outcome<Scope> {
        match (&self.person, &self.session_key, &self.older_than) {
            (Some(person), None, None) => {
                Scope::of_person(log, person).await?.map_err(OperationError::Invalid)
            }
            (None, Some(name), None) => Ok(Scope::Session(sessions::find(log, name).await?.0)),
            (None, None, Some(time)) => match time.parse().map_err(OperationError::Invalid)? {
                // Someone who writes 90 means days, and would erase the wrong sessions.
                When::Position(_) => Err(OperationError::invalid("an age needs a unit, as in 90d")),
                time => Ok(Scope::IdleSince(time.position_before(log).await?)),
            },
            _ => Err(OperationError::invalid(
                "exactly one of a person, a session and an age must be named",
            )),
        }
    }
}
