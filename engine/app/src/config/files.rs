//! The files that a config was made from, remembered so that an edit to any can be noticed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clawtrail_schemas::Digest;

const FILE_BYTES_MAX: u64 = 2 * 1024 * 1024;

/// A file that could not be read has no digest, and its arrival is an edit too.
#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) struct Files(BTreeMap<PathBuf, Option<Digest>>);

impl Files {
    pub(super) fn read(&mut self, path: &Path) -> io::Result<String> {
        let text = read_text(path);
        self.0.insert(path.to_owned(), text.as_ref().ok().map(|text| Digest::of(text.as_bytes())));
        text
    }

    pub(super) fn note_missing(&mut self, path: &Path) {
        self.0.insert(path.to_owned(), None);
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.keys()
    }

    /// The same files, as they are now.
    pub fn read_again(&self) -> Self {
        let mut now = Self::default();
        for path in self.0.keys() {
            let _ = now.read(path);
        }
        now
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    let bytes = File::open(path)?.take(FILE_BYTES_MAX + 1).read_to_string(&mut text)?;
    if bytes as u64 > FILE_BYTES_MAX {
        return Err(io::Error::other("it is over 2 MiB"));
    }
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
