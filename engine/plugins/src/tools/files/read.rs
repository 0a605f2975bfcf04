//! `read`: a window of lines, in constant memory however large the file.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read as _};

use clawtrail_sdk::schemas::ToolDefinition;
use clawtrail_sdk::schemas::events::Reach;
use clawtrail_sdk::schemas::step::ToolOutput;
use clawtrail_sdk::schemas::workspace::Touch;
use clawtrail_sdk::{Bounds, Tool, ToolInvocation, async_trait};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde_json::json;

use super::folder::{Entry, IfMissing};
use super::target::Target;
use super::text::not_text;
use super::{Caller, OUTPUT_BYTES_MAX, define, on_a_thread};

const LINE_BYTES_MAX: usize = OUTPUT_BYTES_MAX / 2;

pub struct Read;

/// Some models fill in every argument, so 0 means the same as none.
#[derive(Deserialize)]
struct Arguments {
    path: String,
    offset: Option<u64>,
    limit: Option<u64>,
}

#[async_trait]
impl Tool for Read {
    fn definition(&self) -> ToolDefinition {
        let count = json!({ "type": "integer" });
        let properties = json!({ "path": { "type": "string" }, "offset": count, "limit": count });
        define("read", "Read a workspace file, or limit lines from offset.", properties, &["path"])
    }

    fn has_side_effects(&self) -> bool {
        false
    }

    fn reach(&self) -> Reach {
        Reach::Path(Touch::Read)
    }

    async fn run(&self, call: ToolInvocation<'_>) -> ToolOutput {
        on_a_thread(call, read).await
    }
}

fn read(arguments: Arguments, bounds: &Bounds, caller: &Caller) -> ToolOutput {
    let target = Target::judge(&arguments.path, bounds, Touch::Read)?;
    let first = arguments.offset.unwrap_or(1).max(1);
    let limit = arguments.limit.filter(|limit| *limit > 0).unwrap_or(u64::MAX);
    let shown = Entry::of(&target, IfMissing::Fail)
        .and_then(|entry| entry.open())
        .and_then(|file| window(as_utf8(file, caller), first, limit));
    shown.map_err(|error| target.failed(error))
}

/// A byte-order mark is dropped, and UTF-16 that has one is converted.
fn as_utf8(file: File, caller: &Caller) -> impl BufRead {
    let mut decoder = DecodeReaderBytesBuilder::new();
    BufReader::new(decoder.utf8_passthru(true).strip_bom(true).build(WhileWanted { file, caller }))
}

struct WhileWanted<'a> {
    file: File,
    caller: &'a Caller,
}

impl io::Read for WhileWanted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.caller.has_left() {
            return Err(io::Error::other("is no longer wanted"));
        }
        self.file.read(buffer)
    }
}

fn window(mut file: impl BufRead, first: u64, limit: u64) -> io::Result<String> {
    skip_to_line(&mut file, first)?;
    let (mut shown, mut bytes, mut is_lossy) = (String::new(), Vec::new(), false);
    let mut notes = Vec::new();
    for number in first..u64::MAX {
        let is_cut = next_line(&mut file, &mut bytes)?;
        if bytes.is_empty() {
            break;
        }
        let line = String::from_utf8_lossy(&bytes);
        let is_full = !shown.is_empty() && shown.len() + line.len() > OUTPUT_BYTES_MAX;
        if is_full || number - first == limit {
            let cap = if is_full { ", all that fits in one call" } else { "" };
            let last = number - 1;
            notes.push(format!("[Lines {first} to {last}{cap}. Read on with offset {number}.]"));
            break;
        }
        is_lossy |= matches!(line, Cow::Owned(_));
        shown.push_str(&line);
        if is_cut {
            shown.push_str(&format!("[Line {number} is cut at {LINE_BYTES_MAX} bytes.]\n"));
            file.skip_until(b'\n')?;
        }
    }
    if is_lossy {
        notes.push("[The file is not UTF-8: \u{fffd} stands for what could not be read.]".into());
    }
    if shown.is_empty() {
        return Ok("[The file is empty.]".to_owned());
    }
    notes.insert(0, shown);
    Ok(notes.join("\n"))
}

fn skip_to_line(file: &mut impl BufRead, wanted: u64) -> io::Result<()> {
    let mut lines = 0;
    while lines + 1 < wanted && file.skip_until(b'\n')? > 0 {
        lines += 1;
    }
    if wanted > 1 && file.fill_buf()?.is_empty() {
        return Err(io::Error::other(format!("has only {lines} lines. Use a smaller offset")));
    }
    Ok(())
}

/// Leaves the line in `bytes`, with LF for CRLF. Returns whether it goes on beyond them.
fn next_line(file: &mut impl BufRead, bytes: &mut Vec<u8>) -> io::Result<bool> {
    bytes.clear();
    file.take(LINE_BYTES_MAX as u64).read_until(b'\n', bytes)?;
    if bytes.contains(&0) {
        return Err(not_text());
    }
    if bytes.ends_with(b"\r\n") {
        bytes.remove(bytes.len() - 2);
    }
    let is_cut = !bytes.ends_with(b"\n") && !file.fill_buf()?.is_empty();
    if is_cut {
        bytes.truncate(bytes.len() - crate::tools::torn_word(bytes.iter().rev()));
        // Half a character is the cut's doing, and no fault of the file's.
        let half = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        bytes.truncate(bytes.len() - half);
    }
    Ok(is_cut)
}
