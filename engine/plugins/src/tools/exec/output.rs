//! What a command printed and how it ended, as a model is told.

use std::collections::VecDeque;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use clawtrail_sdk::schemas::step::ToolOutput;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::tools::torn_word;

/// Of the start, and again of the end.
const KEPT_BYTES: usize = 32 * 1024;

/// A shell reports a death by signal as this plus the signal's number.
const SIGNAL_BASE: i32 = 128;
const SIGNAL_MAX: i32 = 64;

/// The start and the end of a stream of any length.
#[derive(Default)]
pub struct Capture {
    start: Vec<u8>,
    end: VecDeque<u8>,
    left_out_bytes: u64,
}

impl Capture {
    /// Keeps what it has read if it is cancelled.
    pub async fn fill_from(&mut self, mut stream: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; KEPT_BYTES];
        while let Ok(length @ 1..) = stream.read(&mut buffer).await {
            self.push(&buffer[..length]);
        }
    }

    fn push(&mut self, bytes: &[u8]) {
        let room = KEPT_BYTES - self.start.len();
        let (first, rest) = bytes.split_at(room.min(bytes.len()));
        self.start.extend(first);
        self.end.extend(rest);
        let excess = self.end.len().saturating_sub(KEPT_BYTES);
        self.end.drain(..excess);
        self.left_out_bytes += excess as u64;
    }

    pub fn into_text(mut self) -> String {
        if self.left_out_bytes > 0 {
            let (before, after) = (torn_word(self.start.iter().rev()), torn_word(self.end.iter()));
            self.start.truncate(self.start.len() - before);
            self.end.drain(..after);
            self.left_out_bytes += (before + after) as u64;
            self.start.extend(format!("\n[{} bytes left out]\n", self.left_out_bytes).bytes());
        }
        self.start.extend(self.end);
        String::from_utf8_lossy(&self.start).into_owned()
    }
}

pub enum Ending {
    Exited(ExitStatus),
    TimedOut(Duration),
    /// A file that was hidden from it came into view.
    Uncovered,
    /// The system would not say how it ended.
    Unknown(std::io::Error),
}

/// A command that did start.
pub struct Finished {
    pub output: String,
    pub ending: Ending,
    /// From the programs around the command, such as a container engine.
    pub complaints: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Exited(status) if status.success())
    }

    pub fn into_result(self) -> ToolOutput {
        if self.succeeded() {
            return Ok(if self.output.is_empty() { "[no output]".to_owned() } else { self.output });
        }
        let mut text = self.output;
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += &format!("[{}]", self.ending.describe());
        if matches!(self.ending, Ending::Exited(_)) && !self.complaints.is_empty() {
            text += &format!("\n[from what ran it, not from the command: {}]", self.complaints);
        }
        Err(text.into())
    }
}

impl Ending {
    pub fn describe(&self) -> String {
        match self {
            Self::TimedOut(limit) => {
                format!("timed out after {} s, and was killed", limit.as_secs_f64())
            }
            Self::Uncovered => {
                "killed partway, as one of the owner's files was replaced".to_owned()
            }
            Self::Unknown(error) => format!("how it ended is unknown: {error}"),
            Self::Exited(status) => match status.code() {
                Some(code) if (1..=SIGNAL_MAX).contains(&(code - SIGNAL_BASE)) => {
                    format!("exit code {code}, as from signal {}", code - SIGNAL_BASE)
                }
                Some(code) => format!("exit code {code}"),
                None => format!("killed by signal {}", status.signal().unwrap_or_default()),
            },
        }
    }
}
