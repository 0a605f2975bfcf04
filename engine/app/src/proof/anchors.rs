//! Events that someone kept out of the operator's reach, and that the log must still hold.

use std::path::Path;

use clawtrail_schemas::{Digest, Seq};
use serde::Deserialize;

use super::{Fault, stretch};
use crate::Error;
use crate::history::Lines;
use crate::log::Head;

#[derive(Deserialize)]
struct Anchor {
    seq: Seq,
    hash: Digest,
}

#[derive(Default)]
pub(crate) struct Anchors {
    /// Those yet to be reached, with the next one last.
    ahead: Vec<Anchor>,
    pub(super) matched: u64,
    pub(super) matched_through: Option<Seq>,
    /// Before or after the stretch that a filtered export holds.
    pub(super) outside: u64,
}

impl Anchors {
    /// Only `seq` and `hash` are read, so the events may be reformatted, repeated or out of order.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let (mut lines, mut ahead) = (Lines::open(path)?, Vec::<Anchor>::new());
        while let Some(line) = lines.next_line()? {
            let Ok(anchor) = serde_json::from_slice(line) else {
                let problem = lines.complain("is not one JSON event with a `seq` and a `hash`");
                return Err(Error::Command(format!("{problem}. Mend or remove that line")));
            };
            ahead.push(anchor);
        }
        if ahead.is_empty() {
            let name = lines.name();
            return Err(Error::Command(format!(
                "{name} holds no events, so it can prove nothing. Give lines from `clawtrail events --json`"
            )));
        }
        ahead.sort_unstable_by_key(|anchor| std::cmp::Reverse(anchor.seq));
        Ok(Self { ahead, ..Self::default() })
    }

    pub(super) fn take(&mut self, Head { seq, hash }: Head) -> Result<(), Fault> {
        while let Some(anchor) = self.ahead.pop_if(|anchor| anchor.seq <= seq) {
            if anchor.seq < seq {
                self.outside += 1;
            } else if anchor.hash == hash {
                (self.matched, self.matched_through) = (self.matched + 1, Some(seq));
            } else {
                let first = self.matched_through.unwrap_or_default().next().min(seq);
                let problem = format!(
                    "event {seq} is not the one in the anchors: something in {} was rewritten, \
                     or the anchors are of another log",
                    stretch(first, seq)
                );
                return Err(Fault { seq: first, problem });
            }
        }
        Ok(())
    }

    pub(super) fn finish(&mut self, last: Seq, is_filtered: bool) -> Result<(), Fault> {
        match self.ahead.first() {
            Some(Anchor { seq, .. }) if !is_filtered => {
                let problem = format!(
                    "it ends at event {last}, and the anchors reach event {seq}: it was cut \
                     short, or it is an export from before then"
                );
                Err(Fault { seq: last.next(), problem })
            }
            _ if self.matched == 0 && self.outside + self.ahead.len() as u64 > 0 => {
                let problem =
                    "no anchor falls within this part of the log, so they show nothing of it"
                        .to_owned();
                Err(Fault { seq: last.next(), problem })
            }
            _ => {
                self.outside += self.ahead.len() as u64;
                Ok(())
            }
        }
    }
}
