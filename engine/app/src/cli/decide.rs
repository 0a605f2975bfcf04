//! `clawtrail decide`

use std::io::{self, BufRead, Read};

use serde_json::json;

use super::Verdict;
use super::terminal::{remark, say_json};
use crate::Error;

/// Twice the largest config file. Once parsed, a line takes many times its size.
const LINE_BYTES_MAX: usize = 4 * 1024 * 1024;

/// A line that cannot be read gets an error in its place, so that the others still line up.
pub(super) fn run() -> Result<Verdict, Error> {
    let mut bad_lines = 0;
    let mut input = io::stdin().lock();
    for number in 1.. {
        let Some(line) = next_line(&mut input)? else { break };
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

/// Its text, or what is wrong with it.
fn next_line(input: &mut impl BufRead) -> io::Result<Option<Result<String, String>>> {
    let mut line = Vec::new();
    let length = input.take(LINE_BYTES_MAX as u64 + 1).read_until(b'\n', &mut line)?;
    if length > LINE_BYTES_MAX && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        return Ok(Some(Err("it is over 4 MiB; shorten its config".to_owned())));
    }
    Ok((length > 0).then(|| {
        String::from_utf8(line).map_err(|_| "it is not UTF-8; save it as UTF-8".to_owned())
    }))
}
