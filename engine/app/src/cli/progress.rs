//! One line on standard error that shows how far a long command has come, if that is a terminal.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use clawtrail_schemas::Seq;

use super::terminal::CLEAR_LINE;

/// A command that takes less shows nothing.
const REDRAW_INTERVAL: Duration = Duration::from_millis(250);
/// Reading the clock for every event would slow a scan.
const EVENTS_PER_CLOCK_READ: u64 = 1024;

/// Dropping it clears the line, so do that before printing a result.
pub(super) struct Progress {
    verb: &'static str,
    last: Option<Seq>,
    calls: u64,
    /// `None` where there is no terminal.
    next_draw: Option<Instant>,
    is_drawn: bool,
}

impl Progress {
    pub fn new(verb: &'static str, last: Option<Seq>) -> Self {
        let next_draw = io::stderr().is_terminal().then(|| Instant::now() + REDRAW_INTERVAL);
        Self { verb, last, calls: 0, next_draw, is_drawn: false }
    }

    /// Call it for each event.
    pub fn reach(&mut self, seq: Seq) {
        self.calls += 1;
        if self.calls.is_multiple_of(EVENTS_PER_CLOCK_READ)
            && self.next_draw.is_some_and(|due| due <= Instant::now())
        {
            self.draw(seq);
        }
    }

    fn draw(&mut self, seq: Seq) {
        let share = self.last.filter(|last| seq <= *last).and_then(|last| {
            let percent = seq.0.saturating_mul(100).checked_div(last.0)?;
            Some(format!(" of {last} ({percent}%)"))
        });
        let line = format!("{CLEAR_LINE}{} event {seq}{}", self.verb, share.unwrap_or_default());
        let _ = io::stderr().write_all(line.as_bytes());
        self.next_draw = Some(Instant::now() + REDRAW_INTERVAL);
        self.is_drawn = true;
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_drawn {
            let _ = io::stderr().write_all(CLEAR_LINE.as_bytes());
        }
    }
}
