//! An export, read with no database.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use clawtrail_projections::State;
use clawtrail_schemas::{Content, Record, Seq};
use foldhash::HashMap;

use super::index::{Entry, Index};
use super::lines::{cannot_read, name_of, text_of};
use super::text::Parser;
use super::{History, Lines, RawEvent, Row, Scan, fold};
use crate::log::{Filter, Head, LogError, Stored};

const SNAPSHOT_EVENTS_APART: u64 = 10_000;
/// So that the snapshots take memory in proportion to the file.
const SNAPSHOT_EVENTS_PER_LIVE_ITEM: u64 = 20;

/// It blocks while it reads, which suits a command and not a server.
pub struct ExportFile {
    name: String,
    file: File,
    /// Built on the first random access.
    index: OnceLock<Index>,
    /// Oldest first.
    snapshots: Vec<State>,
}

/// Keeps its own place, so that a lookup does not disturb a scan.
struct Reader<'a> {
    file: &'a File,
    offset: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read_at(buffer, self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}

impl ExportFile {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self, LogError> {
        let name = name_of(path);
        let file = open_for_lookups(path).map_err(|error| cannot_read(&name, error))?;
        Ok(Self { name, file, index: OnceLock::new(), snapshots: Vec::new() })
    }

    /// For a reader who will ask for the state at many moments. A filtered export has none.
    pub async fn with_snapshots(mut self) -> Result<Self, LogError> {
        let (mut state, last) = (State::default(), self.index()?.head.seq);
        loop {
            let apart = SNAPSHOT_EVENTS_APART + SNAPSHOT_EVENTS_PER_LIVE_ITEM * state.size() as u64;
            let until = Seq(state.head.0 + apart).min(last);
            match fold::state(&self, state, until).await {
                Ok(later) if later.head == until => state = later,
                Ok(_) | Err(LogError::Gap(_)) => return Ok(self),
                Err(error) => return Err(error),
            }
            self.snapshots.push(state.clone());
            if until == last {
                return Ok(self);
            }
        }
    }

    /// With an index, it skips what it can of the events as far as `after`.
    fn lines(&self, after: Seq) -> Result<Lines<Reader<'_>>, LogError> {
        let last_skipped = self.index.get().and_then(|index| index.from(after).first());
        let offset = last_skipped.filter(|it| it.seq == after).map_or(0, |it| it.span.offset);
        Lines::new(self.name.clone(), Reader { file: &self.file, offset })
    }

    fn index(&self) -> Result<&Index, LogError> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let index = Index::build(self.lines(Seq::ZERO)?)?;
        Ok(self.index.get_or_init(|| index))
    }

    fn read<T>(
        &self,
        entry: &Entry,
        decode: impl FnOnce(RawEvent) -> Result<T, LogError>,
    ) -> Result<T, LogError> {
        let mut line = vec![0; entry.span.length as usize];
        let read = self.file.read_exact_at(&mut line, entry.span.offset);
        read.map_err(|error| cannot_read(&self.name, error))?;
        let mut parser = Parser::default();
        match text_of(&line).and_then(|text| parser.parse(text)) {
            Some(Row::Event(event)) if event.seq == entry.seq => decode(event),
            _ => Err(cannot_read(&self.name, "it changed while it was being read")),
        }
    }

    fn stored(&self, entry: &Entry) -> Result<Stored, LogError> {
        self.read(entry, |event| event.stored())
    }
}

/// A pipe can be read only once, so it is copied to a file that has no name.
fn open_for_lookups(path: &Path) -> io::Result<File> {
    let spool = |input: &mut dyn Read| {
        let mut copy = tempfile::tempfile()?;
        io::copy(input, &mut copy).map(|_| copy)
    };
    if path == "-" {
        return spool(&mut io::stdin());
    }
    let mut file = File::open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { spool(&mut file) }
}

impl History for ExportFile {
    async fn head(&self) -> Result<Head, LogError> {
        Ok(self.index()?.head)
    }

    async fn next_page(&self, filter: &mut Filter) -> Result<Option<Vec<Stored>>, LogError> {
        let entries = self.index()?.matching(filter).take(Filter::PAGE);
        let events = entries.map(|entry| self.stored(entry)).collect::<Result<_, _>>()?;
        Ok(filter.pass(events))
    }

    async fn latest(&self, filter: &Filter, limit: usize) -> Result<Vec<Stored>, LogError> {
        let entries = self.index()?.matching(filter).rev().take(limit);
        Ok(filter
            .without_strays(entries.map(|entry| self.stored(entry)).collect::<Result<_, _>>()?))
    }

    async fn latest_sessions(&self, limit: usize) -> Result<Vec<Record>, LogError> {
        let entries = self.index()?.last_of_each_session().take(limit);
        entries.map(|entry| self.read(entry, |event| event.record())).collect()
    }

    fn is_filtered(&self) -> Result<bool, LogError> {
        Ok(self.index()?.has_gaps())
    }

    async fn snapshot(&self, until: Seq) -> Result<Option<State>, LogError> {
        Ok(self.snapshots.iter().rfind(|state| state.head <= until).cloned())
    }

    async fn event_from(&self, seq: Seq) -> Result<Option<Stored>, LogError> {
        self.index()?.from(seq).first().map(|entry| self.stored(entry)).transpose()
    }

    async fn contents(&self, seqs: &[Seq]) -> Result<HashMap<Seq, Arc<Content>>, LogError> {
        let mut contents = HashMap::default();
        let take = |event: RawEvent| {
            contents.extend(event.decode_content()?.map(|content| (event.seq, Arc::new(content))));
            Ok(())
        };
        self.each_of(seqs, take).await?;
        Ok(contents)
    }

    async fn each_of(
        &self,
        seqs: &[Seq],
        mut each: impl FnMut(RawEvent<'_>) -> Result<(), LogError> + Send,
    ) -> Result<(), LogError> {
        let index = self.index()?;
        let mut entries =
            seqs.iter().filter_map(|&seq| index.from(seq).first().filter(|it| it.seq == seq));
        entries.try_for_each(|entry| self.read(entry, &mut each))
    }

    async fn scan_rows<E: From<LogError> + Send>(
        &self,
        scan: Scan,
        mut each: impl FnMut(Row<'_>) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let mut lines = self.lines(scan.after)?;
        while let Some(row) = lines.next_row()? {
            match row.seq() {
                Some(seq) if seq > scan.until => break,
                Some(seq) if seq <= scan.after => {}
                _ => each(row)?,
            }
        }
        Ok(())
    }

    async fn length_hint(&self) -> Option<Seq> {
        self.index.get().map(|index| index.head.seq)
    }
}
