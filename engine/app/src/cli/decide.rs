//! `clawtrail decide`

use std::io::{self, BufRead};

use serde_json::json;

use super::Verdict;
use super::terminal::{remark, say_json};
use crate::Error;

/// A line that cannot be read gets an error in its place, so that the others still line up.
pub(super) fn run() -> Result<Verdict, Error> {
    let mut bad_lines = 0;
    for (number, line) in (1..).zip(io::stdin().lock().split(b'\n')) {
        let line = String::from_utf8(line?).map_err(|_| "it is not UTF-8".to_owned());
        let case = line.as_deref().map(|line| line.trim_start_matches('\u{feff}').trim());
        if case == Ok("") {
            continue;
        }
        say_json(&case.map_err(String::clone).and_then(crate::decide::decide).unwrap_or_else(
            |problem| {
                bad_lines += 1;
                remark(&format!("line {number}: {problem}"));
                json!({ "error": "bad_input", "line": number, "message": problem })
            },
        ))?;
    }
    match bad_lines {
        0 => Ok(Verdict::Yes),
        count => Err(Error::Command(format!(
            "{count} of the lines could not be read; the rest were decided"
        ))),
    }
}
