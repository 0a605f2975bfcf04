//! Digests the programs and scripts that a line names, so that an approval does not outlast an
//! edit to one. Data files are left out, or no approval would survive a growing log.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use clawtrail_sdk::schemas::Digest;

use super::builtins::{is_among, is_keyword};
use super::{kinds, locate};
use crate::tools::exec::environment::is_variable_name;
use crate::tools::exec::process::Job;
use crate::tools::exec::view::open_regular;

/// For a whole line. Files beyond it are known by their size and time of change.
const READ_BYTES_MAX: u64 = 16 << 20;

/// Of wrappers within wrappers.
const DEPTH_MAX: u32 = 8;

/// After one of these an interpreter has its program, and what follows is data.
const INLINE_OPTIONS: &str = "-c -e -m -ne -pe --eval --print";
const PRELOAD_OPTIONS: &str = "-r --require --import --rcfile";

pub fn digest(commands: &[Vec<String>], job: &Job) -> Option<Digest> {
    let mut search = Search { job, workdir: job.workdir.clone(), found: BTreeSet::new() };
    for words in commands {
        search.command(words, 0);
    }

    let mut bytes_left = READ_BYTES_MAX;
    let fingerprint = |seen: &PathBuf| {
        if !job.view.is_changeable(seen) {
            return Some(format!("{}\0", seen.display()));
        }
        let file = open_regular(&job.view.on_host(seen)?)?;
        Some(format!("{}\0{}\0", seen.display(), fingerprint(file, &mut bytes_left)?))
    };
    let all: String = search.found.iter().filter_map(fingerprint).collect();
    (!all.is_empty()).then(|| Digest::of(all.as_bytes()))
}

fn fingerprint(file: File, bytes_left: &mut u64) -> Option<String> {
    let facts = file.metadata().ok()?;
    if facts.len() > *bytes_left {
        return Some(format!(
            "{:?}",
            (facts.ino(), facts.len(), facts.ctime(), facts.ctime_nsec())
        ));
    }
    *bytes_left -= facts.len();
    let mut contents = Vec::new();
    file.take(facts.len()).read_to_end(&mut contents).ok()?;
    Some(Digest::of(&contents).to_string())
}

/// A rough split of a line that is not plain. It never decides what may run.
pub fn guess_commands(line: &str) -> Vec<Vec<String>> {
    let is_assignment =
        |word: &str| word.split_once('=').is_some_and(|(name, _)| is_variable_name(name));
    let words_of = |part: &str| {
        let part = part.split('>').next().unwrap_or_default().replace('<', " ");
        let unquoted = |word: &str| word.trim_matches(['"', '\'']).to_owned();
        let by_spaces = || part.split_whitespace().map(unquoted).collect();
        let words = shlex::split(&part).unwrap_or_else(by_spaces);
        words.into_iter().skip_while(|word| is_keyword(word) || is_assignment(word)).collect()
    };
    line.split([';', '&', '|', '\n', '(', ')', '`']).map(words_of).collect()
}

struct Search<'a> {
    job: &'a Job,
    workdir: PathBuf,
    found: BTreeSet<PathBuf>,
}

impl Search<'_> {
    fn command(&mut self, words: &[String], depth: u32) {
        let Some((name, arguments)) = words.split_first().filter(|_| depth < DEPTH_MAX) else {
            return;
        };
        if name.contains('/') {
            self.note(name);
        }
        let names = locate::names_of(name, &self.workdir, self.job);
        let is = |kind: fn(&str) -> bool| names.iter().any(|name| kind(name));

        if name == "cd" {
            let folder = arguments.first().and_then(|folder| self.resolve(folder));
            self.workdir = folder.unwrap_or_else(|| self.workdir.clone());
        } else if name == "." || name == "source" || is(kinds::is_shell) {
            self.shell(arguments, depth);
        } else if is(kinds::is_interpreter) {
            self.interpreter(arguments);
        } else if is(kinds::takes_script_by_option) {
            for pair in arguments.windows(2).filter(|pair| pair[0] == "-f") {
                self.note(&pair[1]);
            }
        } else if names.iter().any(|name| kinds::launches(name, arguments, false))
            && let Some(start) = arguments.iter().position(|word| self.is_program(word))
        {
            self.command(&arguments[start..], depth + 1);
        }
    }

    fn shell(&mut self, arguments: &[String], depth: u32) {
        let mut is_inline = false;
        for word in arguments {
            if let Some(letters) = word.strip_prefix('-') {
                is_inline |= !letters.starts_with('-') && letters.contains('c');
            } else if is_inline {
                return guess_commands(word)
                    .iter()
                    .for_each(|words| self.command(words, depth + 1));
            } else if self.note(word) {
                return;
            }
        }
    }

    fn interpreter(&mut self, arguments: &[String]) {
        let mut previous = "";
        for word in arguments.iter().take_while(|word| !is_among(word, INLINE_OPTIONS)) {
            if !word.starts_with('-') && self.note(word) && !is_among(previous, PRELOAD_OPTIONS) {
                return;
            }
            previous = word;
        }
    }

    /// By name too, since a container's programs cannot be looked up.
    fn is_program(&self, word: &str) -> bool {
        let name = word.rsplit('/').next().unwrap_or(word);
        kinds::is_interpreter(name)
            || kinds::launches(name, &[], false)
            || (word.contains('/') && locate::can_run(&self.workdir.join(word), self.job))
    }

    /// Says whether the word names a file.
    fn note(&mut self, word: &str) -> bool {
        let view = &self.job.view;
        let Some(seen) = self.resolve(word) else { return false };
        let is_file = view.on_host(&seen).is_some_and(|path| path.is_file());
        // A link to a file that no tool can change can still be pointed at another.
        let leads_out = view.holds(&self.workdir.join(word)) && !view.holds(&seen);
        if leads_out || (is_file && view.is_changeable(&seen)) {
            self.found.insert(seen);
        }
        is_file
    }

    fn resolve(&self, word: &str) -> Option<PathBuf> {
        self.job.view.resolve(&self.workdir.join(word))
    }
}
