//! `ls`: the names in one folder, sorted.

use std::collections::BinaryHeap;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;

use clawtrail_sdk::schemas::ToolDefinition;
use clawtrail_sdk::schemas::events::Reach;
use clawtrail_sdk::schemas::step::ToolOutput;
use clawtrail_sdk::schemas::workspace::Touch;
use clawtrail_sdk::{Bounds, Tool, ToolInvocation, async_trait};
use rustix::fs::{Dir, FileType};
use serde::Deserialize;
use serde_json::json;

use super::folder::open_folder;
use super::replace::is_draft;
use super::target::Target;
use super::{Caller, OUTPUT_BYTES_MAX, define, on_a_thread};

const ENTRIES_MAX: usize = 1000;
const EMPTY: &str = "[The folder is empty.]";

pub struct Ls;

#[derive(Deserialize)]
struct Arguments {
    path: Option<String>,
}

#[async_trait]
impl Tool for Ls {
    fn definition(&self) -> ToolDefinition {
        define("ls", "List a workspace folder.", json!({ "path": { "type": "string" } }), &[])
    }

    fn has_side_effects(&self) -> bool {
        false
    }

    fn reach(&self) -> Reach {
        Reach::Path(Touch::Read)
    }

    async fn run(&self, call: ToolInvocation<'_>) -> ToolOutput {
        on_a_thread(call, ls).await
    }
}

fn ls(Arguments { path }: Arguments, bounds: &Bounds, _: &Caller) -> ToolOutput {
    let target = Target::judge(path.as_deref().unwrap_or("."), bounds, Touch::Read)?;
    let is_workspace = target.inner().as_os_str().is_empty();
    match list(&target) {
        // The first write will make it.
        Err(error) if error.kind() == ErrorKind::NotFound && is_workspace => Ok(EMPTY.to_owned()),
        listed => listed.map_err(|error| target.failed(error)),
    }
}

fn list(target: &Target) -> io::Result<String> {
    let (mut first, mut total) = (BinaryHeap::new(), 0);
    for entry in Dir::new(open_folder(target)?)? {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name == "." || name == ".." || is_draft(name) {
            continue;
        }
        total += 1;
        first.push(label(name, entry.file_type()));
        if first.len() > ENTRIES_MAX {
            first.pop();
        }
    }

    let mut lines = first.into_sorted_vec();
    let mut bytes = 0;
    lines.retain(|line| {
        bytes += line.len() + 1;
        bytes <= OUTPUT_BYTES_MAX
    });
    if lines.len() < total {
        lines.push(format!("[Only the first {} of {total} entries are shown.]", lines.len()));
    }
    Ok(if total == 0 { EMPTY.to_owned() } else { lines.join("\n") })
}

fn label(name: &OsStr, kind: FileType) -> String {
    let mark = match kind {
        FileType::Directory => "/",
        FileType::Symlink => " (link)",
        _ => "",
    };
    let name = name.to_string_lossy();
    // Quoted, so that one name cannot pass for two.
    if name.contains(char::is_control) {
        format!("{name:?}{mark}")
    } else {
        format!("{name}{mark}")
    }
}
