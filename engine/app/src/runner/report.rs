//! The one way from a step to the writer. No text passes that holds a secret or is too long.

use clawtrail_core::{ChannelNews, Command};

use super::Steps;

/// With this limit, no result or error can make a commit fail.
const RESULT_BYTES_MAX: usize = 1024 * 1024;

impl Steps {
    pub(super) fn report(&self, mut result: Command) {
        if let Some(text) = text_from_outside(&mut result) {
            // In this order, since a cut could leave half a secret, which nothing would know.
            *text = shorten(self.scrubber.get().scrub(std::mem::take(text)));
        }
        self.writer.hand_in(result);
    }
}

fn text_from_outside(result: &mut Command) -> Option<&mut String> {
    match result {
        Command::ToolDone { output: Ok(text), .. } => Some(text),
        Command::ToolDone { output: Err(error), .. }
        | Command::ToolExamined { result: Err(error), .. } => Some(&mut error.text),
        Command::ModelDone { result: Err(error), .. } => Some(&mut error.detail),
        Command::SendDone { result: Err(error), .. } => Some(&mut error.detail),
        Command::Channel { news: ChannelNews::Lost(error), .. } => Some(&mut error.detail),
        _ => None,
    }
}

/// The end is kept too, since that is where a command says how it went.
fn shorten(text: String) -> String {
    let whole = text.len();
    if whole <= RESULT_BYTES_MAX {
        return text;
    }
    let start = &text[..text.floor_char_boundary(RESULT_BYTES_MAX / 4 * 3)];
    let end = &text[text.ceil_char_boundary(whole - RESULT_BYTES_MAX / 4)..];
    format!("{start}\n[…]\n{end}\n[The middle is left out: the whole was {whole} bytes.]")
}
