//! `edit`: one passage replaced, and every other byte left as it was.

use std::io::{self, Read};
use std::ops::Range;

use clawtrail_sdk::schemas::ToolDefinition;
use clawtrail_sdk::schemas::events::Reach;
use clawtrail_sdk::schemas::step::ToolOutput;
use clawtrail_sdk::schemas::workspace::Touch;
use clawtrail_sdk::{Bounds, Tool, ToolInvocation, async_trait};
use serde::Deserialize;
use serde_json::json;

use super::folder::{Entry, IfMissing};
use super::replace::{FILE_BYTES_MAX, check_size, lock, replace};
use super::target::Target;
use super::{Caller, define, on_a_thread, text};

pub struct Edit;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    path: String,
    #[serde(alias = "old_string", alias = "old_text", alias = "oldString", alias = "old_str")]
    old_text: String,
    #[serde(alias = "new_string", alias = "new_text", alias = "newString", alias = "new_str")]
    new_text: String,
}

#[async_trait]
impl Tool for Edit {
    fn definition(&self) -> ToolDefinition {
        let text = json!({ "type": "string" });
        let properties = json!({ "path": text, "oldText": text, "newText": text });
        let description = "Replace oldText, which must occur once in the file.";
        define("edit", description, properties, &["path", "oldText", "newText"])
    }

    fn reach(&self) -> Reach {
        Reach::Path(Touch::Write)
    }

    async fn run(&self, call: ToolInvocation<'_>) -> ToolOutput {
        on_a_thread(call, edit).await
    }
}

fn edit(arguments: Arguments, bounds: &Bounds, _: &Caller) -> ToolOutput {
    let Arguments { path, old_text, new_text } = arguments;
    let target = Target::judge(&path, bounds, Touch::Write)?;
    if old_text.is_empty() {
        return Err("Nothing was done: oldText is empty. Quote a passage, or use write.".into());
    }
    let line = change(&target, &old_text, &new_text).map_err(|error| target.failed(error))?;
    Ok(format!("Edited {path} at line {line}."))
}

/// Returns the line on which the passage starts.
fn change(target: &Target, old: &str, new: &str) -> io::Result<usize> {
    let _lock = lock(target);
    let entry = Entry::of(target, IfMissing::Fail)?;
    let mut bytes = Vec::new();
    entry.open()?.take(FILE_BYTES_MAX as u64 + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len())?;

    let (mut text, saved_as) = text::decode(&bytes)?;
    let passage = find_once(&text, old)?;
    let line = text[..passage.start].matches('\n').count() + 1;
    let new = with_plain_line_ends(new).replace('\n', line_end_near(&text, passage.start));
    text.replace_range(passage, &new);

    let edited = saved_as.encode(&text);
    check_size(edited.len())?;
    replace(&entry, &edited)?;
    Ok(line)
}

/// LF and CRLF match each other, since `read` shows both as LF.
fn find_once(text: &str, passage: &str) -> io::Result<Range<usize>> {
    let (plain, passage) = (with_plain_line_ends(text), with_plain_line_ends(passage));
    let Some(start) = plain.find(&passage) else {
        return Err(io::Error::other("has no match for oldText. Read it, and quote it exactly"));
    };
    // From the next character on, because two matches may overlap.
    if plain[plain.ceil_char_boundary(start + 1)..].contains(&passage) {
        let count = plain.matches(&passage).count().max(2);
        let why = format!("has {count} matches for oldText. Quote more of what is around it");
        return Err(io::Error::other(why));
    }
    Ok(offset_in(text, start)..offset_in(text, start + passage.len()))
}

fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// Moves an offset on by each CR that was taken out before it.
fn offset_in(text: &str, plain_offset: usize) -> usize {
    let returns = text.match_indices("\r\n").map(|(at, _)| at);
    returns.fold(plain_offset, |offset, at| offset + usize::from(at < offset))
}

/// That of the line itself, or of the one before if it has none. A file may mix the two.
fn line_end_near(text: &str, offset: usize) -> &'static str {
    let end = text[offset..].find('\n').map(|ahead| offset + ahead).or_else(|| text.rfind('\n'));
    if end.is_some_and(|end| text[..end].ends_with('\r')) { "\r\n" } else { "\n" }
}
