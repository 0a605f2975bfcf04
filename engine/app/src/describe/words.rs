//! The start of an event's content, or why there is none to show.

use clawtrail_schemas::rpc::{EventSummary, Words};
use clawtrail_schemas::{Content, Envelope, Event, Seq, visible};
use foldhash::HashMap;

use super::count;
use crate::history::History;
use crate::log::{LogError, Stored};

const QUOTED_CHARS_MAX: usize = 72;
const LISTED_CHARS_MAX: usize = 160;

/// Each with the start of its words.
pub(crate) async fn summaries(
    log: &impl History,
    events: &[&Stored],
) -> Result<Vec<EventSummary>, LogError> {
    let mut words = words(log, events, LISTED_CHARS_MAX).await?;
    let summary = |Stored { record, .. }: &Stored| EventSummary {
        words: words.remove(&record.seq),
        ..super::summary(record)
    };
    Ok(events.iter().copied().map(summary).collect())
}

/// Leaves out the events that never had words worth showing.
pub(crate) async fn words(
    log: &impl History,
    events: &[&Stored],
    chars_max: usize,
) -> Result<HashMap<Seq, Words>, LogError> {
    let with_words = events.iter().filter(|event| has_words(event));
    let mut seqs: Vec<_> = with_words.map(|event| event.record.seq).collect();
    let contents = log.contents(&seqs).await?;
    seqs.retain(|seq| !contents.contains_key(seq));

    let mut words: HashMap<_, _> = seqs.iter().map(|seq| (*seq, Words::Erased)).collect();
    words.extend(log.withheld(&seqs).await?.into_iter().map(|seq| (seq, Words::Withheld)));
    let texts = contents.iter().map(|(seq, content)| (*seq, gist(content, chars_max)));
    let texts = texts.filter(|(_, text)| !text.is_empty());
    words.extend(texts.map(|(seq, text)| (seq, Words::Shown { text })));
    Ok(words)
}

/// A config or a prompt has content, but its start says nothing.
fn has_words(event: &Stored) -> bool {
    !matches!(
        event.record.event,
        Event::ConfigLoaded(_) | Event::PromptDefined(_) | Event::CompactionStarted(_)
    ) && Envelope::read(&event.facts).is_ok_and(|envelope| envelope.content_digest.is_some())
}

fn gist(content: &Content, chars_max: usize) -> String {
    let names: Vec<_> = content.calls().iter().map(|call| call.name.as_str()).collect();
    match content {
        Content::Reply { .. } if !names.is_empty() => start_of(&names.join(", "), chars_max),
        // Its first line only tells the model where it is from.
        Content::Announce { text } | Content::Errand { text } => {
            start_of(text.split_once('\n').map_or(text, |(_, report)| report), chars_max)
        }
        Content::Message { text, images, .. } if !images.is_empty() => {
            let images = count(images.len() as u64, "image", "images");
            format!("[{images}] {}", start_of(text, chars_max)).trim_end().to_owned()
        }
        Content::Command(command) => start_of(&visible(&command.text), chars_max),
        _ => start_of(content.text(), chars_max),
    }
}

/// To follow a sentence. The marks keep a message from passing for one that was erased.
pub(crate) fn quoted(words: &Words) -> String {
    match words {
        Words::Shown { text } => format!(": “{}”", start_of(text, QUOTED_CHARS_MAX)),
        Words::Erased => " [erased]".to_owned(),
        Words::Withheld => String::new(),
    }
}

/// On one line.
pub(crate) fn start_of(text: &str, chars_max: usize) -> String {
    let mut flat = text.trim().chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    let start: String = flat.by_ref().take(chars_max).collect();
    if flat.next().is_some() { start + "…" } else { start }
}
