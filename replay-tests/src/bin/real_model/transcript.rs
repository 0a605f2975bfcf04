//! The words of a conversation, read back from the log.

use clawtrail::log::{Log, Stored};
use clawtrail::schemas::Event;

/// Every message, reply, summary and failure, for a person to read.
pub async fn whole(log: &Log, events: &[Stored]) -> String {
    let positions: Vec<_> = events.iter().map(|event| event.record.seq).collect();
    let contents = log.contents(&positions).await.unwrap();
    let entry = |Stored { record, .. }: &Stored| {
        let heading = heading(&record.event)?;
        let text = contents.get(&record.seq).map_or("", |content| content.text());
        Some(format!("--- {heading}\n{text}\n\n"))
    };
    events.iter().filter_map(entry).collect()
}

fn heading(event: &Event) -> Option<String> {
    Some(match event {
        Event::MessageReceived(_) => "user".to_owned(),
        Event::ModelResponded(reply) => {
            let writer = if reply.summary { "summariser" } else { "model" };
            format!("{writer}, after {} tokens", reply.usage.total() - reply.usage.output)
        }
        Event::ModelFailed(failed) => format!("{} failed: {:?}", failed.model, failed.reason),
        Event::CompactionStarted(started) => {
            format!("compaction, at a projected {} tokens", started.tokens_before)
        }
        Event::CompactionCompleted(_) => "the summary as it was kept".to_owned(),
        Event::CompactionFailed(failed) => format!("compaction failed: {}", failed.reason),
        _ => return None,
    })
}

/// What the model would read next.
pub async fn context(log: &Log) -> String {
    let session = log.session(&"agent:main:main".parse().unwrap()).await.unwrap();
    let contents = log.contents(&session.transcript.positions()).await.unwrap();
    contents.values().map(|content| format!("{}\n", content.text())).collect()
}
