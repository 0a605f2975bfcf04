//! `clawtrail schema`

use clawtrail_schemas::published;

use super::Verdict;
use super::terminal::say;
use crate::Error;

#[derive(clap::Subcommand)]
pub(super) enum Document {
    /// The JSON Schema of every event
    Events,
    /// The AsyncAPI document of the NATS stream. It refers to event.schema.json beside it
    Asyncapi,
}

pub(super) fn run(document: &Document) -> Result<Verdict, Error> {
    let json = match document {
        Document::Events => published::event_schema(),
        Document::Asyncapi => published::asyncapi(),
    };
    say(format!("{json:#}"))?;
    Ok(Verdict::Yes)
}
