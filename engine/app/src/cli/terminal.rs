//! Writing to the terminal. Text from outside stays text: no control character gets through.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};

use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};

use crate::Error;

/// Returns to the start of the line and clears it.
pub(super) const CLEAR_LINE: &str = "\r\x1b[K";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum LogFormat {
    Text,
    Json,
}

pub(super) fn log_to_stderr(format: LogFormat) {
    use tracing_subscriber::filter::{LevelFilter, Targets};
    use tracing_subscriber::prelude::*;

    let ours = Targets::new().with_target("clawtrail", LevelFilter::INFO);
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
    let lines = match format {
        LogFormat::Text => lines.boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(lines.with_filter(ours)).init();
}

/// Keeps line breaks and tabs, and spells out anything else that a terminal would act on.
pub(super) fn escape(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        reorders_text || (c.is_control() && !matches!(c, '\n' | '\t'))
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let spell = |c: char| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() };
    text.replace("\r\n", "\n").chars().map(spell).collect::<String>().into()
}

/// To standard output, at once and with no line break.
pub(super) fn show(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(escape(text).as_bytes())?;
    stdout.flush()
}

pub(super) fn say(line: impl AsRef<str>) -> io::Result<()> {
    writeln!(io::stdout(), "{}", escape(line.as_ref()))
}

pub(super) enum Align {
    Left,
    Right,
}

pub(super) fn say_table<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) -> io::Result<()> {
    say_aligned(rows, |_| Align::Left)
}

/// With each column as wide as its widest cell.
pub(super) fn say_aligned(
    rows: &[impl AsRef<[String]>],
    align: impl Fn(usize) -> Align,
) -> io::Result<()> {
    let widest = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.as_ref().get(column));
        cells.map(|cell| cell.chars().count()).max()
    };
    let widths: Vec<_> = (0..).map_while(widest).collect();
    let pad = |(column, cell): (usize, &String)| match (align(column), widths[column]) {
        (Align::Left, width) => format!("{cell:<width$}  "),
        (Align::Right, width) => format!("{cell:>width$}  "),
    };
    rows.iter().try_for_each(|row| {
        say(row.as_ref().iter().enumerate().map(pad).collect::<String>().trim_end())
    })
}

pub(super) fn say_json(value: &impl Serialize) -> io::Result<()> {
    writeln!(exact_stdout(), "{}", serde_json::to_string(value)?)
}

/// Standard output for bytes that must reach a file or a pipe exactly. A terminal gets them escaped.
pub(super) fn exact_stdout() -> Box<dyn Write + Send> {
    if io::stdout().is_terminal() { Box::new(Escaping(Vec::new())) } else { Box::new(io::stdout()) }
}

/// Holds back an unfinished line, so that no character is split.
struct Escaping(Vec<u8>);

impl Write for Escaping {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.extend_from_slice(bytes);
        if let Some(end) = self.0.iter().rposition(|byte| *byte == b'\n') {
            show(&String::from_utf8_lossy(self.0.drain(..=end).as_slice()))?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// To standard error: something about the command, and not part of its result.
pub(super) fn remark(line: &str) {
    let _ = writeln!(io::stderr(), "{}", escape(line));
}

/// Resolves on Ctrl-C or SIGTERM. From this call on, neither ends the process by itself.
pub(super) fn interrupted() -> Result<impl Future<Output = ()>, Error> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// How the user started this program, for commands that they can paste.
pub(super) fn program() -> String {
    std::env::args_os().next().map_or("clawtrail".to_owned(), |name| quote(&name.to_string_lossy()))
}

pub(super) fn quote(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.to_owned(), Cow::into_owned)
}

#[cfg(test)]
mod tests {
    #[test]
    fn escape_sequences_are_spelled_out_and_layout_is_kept() {
        assert_eq!(
            super::escape("a\u{1b}[2J\0\r\n\tb\u{202e}é"),
            "a\\u{1b}[2J\\u{0}\n\tb\\u{202e}é"
        );
    }
}
