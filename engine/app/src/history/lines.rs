//! Reading an export from start to end, however an editor or a transfer has saved it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use serde::de::IgnoredAny;

use super::Row;
use super::text::Parser;
use crate::log::LogError;

const BUFFER_BYTES: usize = 256 * 1024;
/// Far above any event, so that a file with no line breaks cannot use up the memory.
const LINE_BYTES_MAX: u64 = 256 * 1024 * 1024;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const NOT_OURS: &str = "is not as `clawtrail export` writes it: it was edited or reformatted, \
    or this is another kind of file";

pub struct Lines<R = Box<dyn Read + Send>> {
    name: String,
    input: BufReader<R>,
    line: Vec<u8>,
    parser: Parser,
    number: u64,
    bytes_read: u64,
}

/// Where a line is in its file.
#[derive(Debug, Clone, Copy)]
pub(super) struct Span {
    pub offset: u64,
    pub length: u32,
}

impl Lines {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self, LogError> {
        let name = name_of(path);
        let input: Box<dyn Read + Send> = match path.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ => Box::new(File::open(path).map_err(|error| cannot_read(&name, error))?),
        };
        Self::new(name, input)
    }
}

impl<R: Read> Lines<R> {
    pub(super) fn new(name: String, input: R) -> Result<Self, LogError> {
        let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
        let problem = match input.fill_buf().map_err(|error| cannot_read(&name, error))? {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] => {
                "it is in UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`"
            }
            [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [b'P', b'K', 3, 4, ..] => {
                "it is compressed; unpack it first"
            }
            _ => {
                let (line, parser) = Default::default();
                return Ok(Self { name, input, line, parser, number: 0, bytes_read: 0 });
            }
        };
        Err(cannot_read(&name, problem))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, LogError> {
        Ok(self.next_with_span()?.map(|(row, _)| row))
    }

    pub(super) fn next_with_span(&mut self) -> Result<Option<(Row<'_>, Span)>, LogError> {
        let Some(span) = self.fill_line()? else { return Ok(None) };
        let text = text_of(&self.line).filter(|_| !is_cut_off(&self.line));
        let row = text.and_then(|text| self.parser.parse(text)).unwrap_or_else(|| {
            Row::Damaged(complaint(&self.name, self.number, &self.line, NOT_OURS))
        });
        Ok(Some((row, span)))
    }

    /// For JSON Lines that are not an export.
    pub(crate) fn next_line(&mut self) -> Result<Option<&[u8]>, LogError> {
        Ok(self.fill_line()?.map(|_| trimmed(&self.line)))
    }

    /// A sentence about the line that was read last.
    pub(crate) fn complain(&self, problem: &str) -> String {
        complaint(&self.name, self.number, &self.line, problem)
    }

    /// With the next line that is not blank.
    fn fill_line(&mut self) -> Result<Option<Span>, LogError> {
        loop {
            self.line.clear();
            let read = (&mut self.input).take(LINE_BYTES_MAX).read_until(b'\n', &mut self.line);
            let length = read.map_err(|error| cannot_read(&self.name, error))?;
            if length == 0 {
                return Ok(None);
            }
            let span = Span { offset: self.bytes_read, length: length as u32 };
            self.bytes_read += length as u64;
            self.number += 1;
            if length as u64 == LINE_BYTES_MAX && !self.line.ends_with(b"\n") {
                let problem = format!("line {} is over 256 MiB, which no event is", self.number);
                return Err(cannot_read(&self.name, problem));
            }
            if !trimmed(&self.line).is_empty() {
                return Ok(Some(span));
            }
        }
    }
}

fn complaint(name: &str, number: u64, line: &[u8], problem: &str) -> String {
    let problem = if is_cut_off(line) { "is cut off, so the file is incomplete" } else { problem };
    format!("line {number} of {name} {problem}")
}

/// A last line may lack its line break, and one that is cut off may still end in a brace.
fn is_cut_off(line: &[u8]) -> bool {
    !line.ends_with(b"\n")
        && serde_json::from_slice::<IgnoredAny>(trimmed(line)).is_err_and(|error| error.is_eof())
}

fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii()
}

pub(super) fn text_of(line: &[u8]) -> Option<&str> {
    str::from_utf8(trimmed(line)).ok()
}

pub(super) fn name_of(path: &Path) -> String {
    if path == "-" { "standard input".to_owned() } else { path.display().to_string() }
}

pub(super) fn cannot_read(name: &str, problem: impl ToString) -> LogError {
    LogError::File { name: name.to_owned(), problem: problem.to_string() }
}

#[cfg(test)]
mod tests;
