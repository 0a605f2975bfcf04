//! `read`, `write`, `edit` and `ls`, which never leave their folder.
//!
//! A call takes two steps. [`target`] works out where the path really leads, and judges that.
//! [`folder`] then goes there following no link at all, so one swapped in meanwhile leads nowhere.

mod edit;
mod folder;
mod links;
mod ls;
mod read;
mod replace;
mod target;
mod text;
mod write;

use std::sync::{Arc, Weak};

use clawtrail_sdk::schemas::ToolDefinition;
use clawtrail_sdk::schemas::step::ToolOutput;
use clawtrail_sdk::{Bounds, ToolInvocation};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::edit::Edit;
pub use self::ls::Ls;
pub use self::read::Read;
pub use self::write::Write;

const OUTPUT_BYTES_MAX: usize = 64 * 1024;

fn define(name: &str, description: &str, properties: Value, required: &[&str]) -> ToolDefinition {
    let parameters = json!({ "type": "object", "properties": properties, "required": required });
    ToolDefinition { name: name.to_owned(), description: description.to_owned(), parameters }
}

/// Whoever waits for a call. A thread cannot be stopped, so long work asks whether to go on.
struct Caller(Weak<()>);

impl Caller {
    fn has_left(&self) -> bool {
        self.0.strong_count() == 0
    }
}

/// One hop to a thread for the whole call, since a slow disk must not hold up other turns.
async fn on_a_thread<Arguments: DeserializeOwned + Send + 'static>(
    call: ToolInvocation<'_>,
    work: fn(Arguments, &Bounds, &Caller) -> ToolOutput,
) -> ToolOutput {
    let (arguments, bounds) = (call.parse()?, call.bounds.clone());
    let waiting = Arc::new(());
    let caller = Caller(Arc::downgrade(&waiting));
    let outcome = tokio::task::spawn_blocking(move || work(arguments, &bounds, &caller)).await;
    outcome.map_err(|_| "The tool broke off. The file is whole; read it to see how it stands.")?
}
