//! One workspace: which of its files count, and noticing when they change.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use clawtrail_core::WorkspaceFile;
use clawtrail_schemas::workspace::{PROMPT_FILES, is_spelling_of};

use super::file;
use crate::config::{Fault, Place, Problem};
use crate::stamp::Stamp;

pub(super) struct Folder {
    path: PathBuf,
    chars_max: usize,
    contents: Contents,
    /// Of the folder itself, which shows a new file, and of each file that was read.
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    /// An edit must read the same twice, so that half of a save is never taken up.
    seen_once: Option<Contents>,
}

#[derive(Default, PartialEq)]
struct Contents {
    files: Vec<WorkspaceFile>,
    problems: Vec<Problem>,
}

impl Folder {
    pub fn read(path: PathBuf, chars_max: usize) -> Self {
        let (contents, stamps) = Default::default();
        let mut folder = Self { path, chars_max, contents, stamps, seen_once: None };
        folder.contents = folder.read_contents();
        folder
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn files(&self) -> &[WorkspaceFile] {
        &self.contents.files
    }

    pub fn problems(&self) -> &[Problem] {
        &self.contents.problems
    }

    pub fn is_unsettled(&self) -> bool {
        self.seen_once.is_some()
    }

    /// Returns whether it now has other contents.
    pub fn poll(&mut self) -> bool {
        let earlier = self.seen_once.take();
        let is_untouched = || self.stamps.iter().all(|(path, stamp)| Stamp::of(path) == *stamp);
        if earlier.is_none() && is_untouched() {
            return false;
        }
        let seen = self.read_contents();
        if earlier.as_ref() == Some(&seen) {
            self.contents = seen;
            return true;
        }
        self.seen_once = Some(seen).filter(|seen| *seen != self.contents);
        false
    }

    fn read_contents(&mut self) -> Contents {
        let mut contents = Contents::default();
        self.stamps = vec![(self.path.clone(), Stamp::of(&self.path))];
        let present = match candidates(&self.path) {
            Ok(names) => names,
            Err(error) if error.kind() == ErrorKind::NotFound => return contents,
            Err(error) => {
                let message = format!("this workspace cannot be read: {error}");
                contents.warn(&self.path, Fault::warning(message, "make it a readable folder"));
                return contents;
            }
        };
        for (name, readers) in PROMPT_FILES {
            let Some(path) = self.choose(name, &present, &mut contents) else { continue };
            self.stamps.push((path.clone(), Stamp::of(&path)));
            let mut faults = Vec::new();
            let text = file::read(&self.path, &path, self.chars_max, &mut faults);
            contents.files.extend(text.map(|text| WorkspaceFile {
                name: name.into(),
                text,
                readers,
            }));
            faults.into_iter().for_each(|fault| contents.warn(&path, fault));
        }
        contents
    }

    /// The file of this name in any letter case. The usual case wins over others.
    fn choose(&self, name: &str, present: &[String], contents: &mut Contents) -> Option<PathBuf> {
        let spellings = present.iter().filter(|found| is_spelling_of(name, found));
        let in_any_case = spellings.clone().filter(|found| found.eq_ignore_ascii_case(name));
        let chosen = in_any_case.min_by_key(|found| (*found != name, *found));
        for other in spellings.filter(|found| Some(*found) != chosen) {
            let fault = match chosen {
                Some(chosen) => {
                    Fault::warning(format!("{chosen} is read, not this"), "merge the two")
                }
                None => Fault::warning("it is not read", format!("rename it to {name}")),
            };
            contents.warn(&self.path.join(other), fault);
        }
        chosen.map(|found| self.path.join(found))
    }
}

impl Contents {
    fn warn(&mut self, path: &Path, fault: Fault) {
        self.problems.push(fault.at(&Place::in_file(path)));
    }
}

/// The folder's entries that look like one of ours, sorted.
fn candidates(folder: &Path) -> io::Result<Vec<String>> {
    let names =
        fs::read_dir(folder)?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let is_ours = |found: &String| PROMPT_FILES.iter().any(|(name, _)| is_spelling_of(name, found));
    let mut names: Vec<_> = names.filter(is_ours).collect();
    names.sort();
    Ok(names)
}
