//! Carrying out a task, in the gateway and in a runner process alike. It touches no log.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use clawtrail_schemas::Content;
use clawtrail_schemas::events::FailureReason;
use clawtrail_sdk::TokenSink;
use futures_util::FutureExt;

use super::{Outcome, Task, model, tool};
use crate::current::Current;
use crate::plugins::Plugins;
use crate::secrets::{KnownSecrets, Scrubber};

pub(super) const PANICKED: &str = "the plugin panicked";
/// With this limit, no result or error can make a commit fail.
const RESULT_BYTES_MAX: usize = 1024 * 1024;

/// One for each of a task's positions: `None` where there is none, or it has been erased.
pub(crate) type Inputs = Vec<Option<Arc<Content>>>;

#[derive(Clone)]
pub(crate) struct Executor {
    pub plugins: Current<Plugins>,
    scrubber: Current<Scrubber>,
}

impl Executor {
    pub fn new(plugins: Arc<Plugins>, secrets: KnownSecrets) -> Self {
        Self { plugins: Current::shared(plugins), scrubber: Current::new(Scrubber::new(secrets)) }
    }

    pub fn learn_secrets(&self, more: KnownSecrets) {
        self.scrubber.change(|known| known.with(more));
    }

    pub async fn execute(&self, task: &Task, inputs: Inputs, tokens: TokenSink<'_>) -> Outcome {
        let plugins = self.plugins.get();
        let executing = async {
            match task {
                Task::Model(call) => {
                    Outcome::Model(model::call(&plugins, call, inputs, tokens).await)
                }
                Task::Examine(it) => Outcome::Examined(tool::examine(&plugins, it, inputs).await),
                Task::Tool(run) => Outcome::Tool(tool::run(&plugins, run).await),
            }
        };
        let failed = || task.failure(FailureReason::BadResponse, PANICKED.to_owned());
        self.cleaned(unless_panic(executing, failed).await)
    }

    pub fn cleaned(&self, mut outcome: Outcome) -> Outcome {
        outcome.text_from_outside().into_iter().for_each(|text| self.clean(text));
        outcome
    }

    /// No text reaches the writer that holds a secret or is too long.
    pub fn clean(&self, text: &mut String) {
        // In this order, since a cut could leave half a secret, which nothing would know.
        *text = shorten(self.scrubber.get().scrub(std::mem::take(text)));
    }
}

/// A step that ended with no result would hold its turn until the deadline.
pub(super) async fn unless_panic<T>(
    step: impl Future<Output = T>,
    failed: impl FnOnce() -> T,
) -> T {
    AssertUnwindSafe(step).catch_unwind().await.unwrap_or_else(|_| failed())
}

/// The end is kept too, since that is where a command says how it went.
fn shorten(text: String) -> String {
    const MARKS_BYTES: usize = 128;
    let whole = text.len();
    // What a runner has shortened passes the gateway as it is.
    if whole <= RESULT_BYTES_MAX + MARKS_BYTES {
        return text;
    }
    let start = &text[..text.floor_char_boundary(RESULT_BYTES_MAX / 4 * 3)];
    let end = &text[text.ceil_char_boundary(whole - RESULT_BYTES_MAX / 4)..];
    format!("{start}\n[…]\n{end}\n[The middle is left out: the whole was {whole} bytes.]")
}
