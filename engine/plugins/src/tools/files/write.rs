//! `write`: a whole file, exactly as given.

use std::io;

use clawtrail_sdk::schemas::ToolDefinition;
use clawtrail_sdk::schemas::events::Reach;
use clawtrail_sdk::schemas::step::ToolOutput;
use clawtrail_sdk::schemas::workspace::Touch;
use clawtrail_sdk::{Bounds, Tool, ToolInvocation, async_trait};
use serde::Deserialize;
use serde_json::json;

use super::folder::{Entry, IfMissing};
use super::replace::{check_size, lock, replace};
use super::target::Target;
use super::{Caller, define, on_a_thread};

pub struct Write;

#[derive(Deserialize)]
struct Arguments {
    path: String,
    content: String,
}

#[async_trait]
impl Tool for Write {
    fn definition(&self) -> ToolDefinition {
        let text = json!({ "type": "string" });
        let properties = json!({ "path": text, "content": text });
        define("write", "Create or replace a workspace file.", properties, &["path", "content"])
    }

    fn reach(&self) -> Reach {
        Reach::Path(Touch::Write)
    }

    async fn run(&self, call: ToolInvocation<'_>) -> ToolOutput {
        on_a_thread(call, write).await
    }
}

fn write(Arguments { path, content }: Arguments, bounds: &Bounds, _: &Caller) -> ToolOutput {
    let target = Target::judge(&path, bounds, Touch::Write)?;
    if path.ends_with('/') {
        return Err("Nothing was done: name a file. The folders above it are made for you.".into());
    }
    save(&target, content.as_bytes()).map_err(|error| target.failed(error))?;
    Ok(format!("Wrote {} bytes to {path}.", content.len()))
}

fn save(target: &Target, contents: &[u8]) -> io::Result<()> {
    check_size(contents.len())?;
    let _lock = lock(target);
    replace(&Entry::of(target, IfMissing::Create)?, contents)
}
