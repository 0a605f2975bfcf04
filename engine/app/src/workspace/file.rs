//! One workspace file to the text that a model reads. Agents may have written what is there.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rustix::fs::{Mode, OFlags, open, openat};

use crate::config::Fault;

/// In UTF-8 and UTF-16 alike, and for a CRLF in either.
const BYTES_A_CHAR_MAX: usize = 4;
/// For a byte-order mark and blank lines, which do not count towards the limit.
const SPARE_BYTES: usize = 4096;
const READ_BYTES_MAX: usize = 8 * 1024 * 1024;
const CUT_MARK: &str = "\n\n[The rest of this file is left out, because it is too long.]";

/// `None` if it is blank or cannot be used.
pub(super) fn read(
    workspace: &Path,
    path: &Path,
    chars_max: usize,
    faults: &mut Vec<Fault>,
) -> Option<String> {
    let bytes_max = READ_BYTES_MAX.min(chars_max * BYTES_A_CHAR_MAX + SPARE_BYTES);
    let bytes = read_inside(workspace, path, bytes_max).map_err(|error| {
        let cure = "make it a readable, regular file inside the workspace";
        faults.push(Fault::warning(format!("it is left out: {error}"), cure));
    });
    let bytes = bytes.ok()?;

    // A byte-order mark takes precedence, which is how UTF-16 is read.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let text = text.trim_start_matches(['\u{feff}', '\n']).trim_end();
    let kept = text.char_indices().nth(chars_max).map_or(text, |(end, _)| &text[..end]);
    let as_utf8 = "save it as UTF-8";
    if kept.contains('\0') {
        let message = "it is left out: it is binary, or UTF-16 with no byte-order mark";
        faults.push(Fault::warning(message, as_utf8));
        return None;
    }
    if kept.is_empty() {
        return None;
    }
    if is_malformed && let Some(line) = kept.lines().position(|line| line.contains('\u{fffd}')) {
        let message = format!("line {} is not UTF-8, so some characters are lost", line + 1);
        faults.push(Fault::warning(message, as_utf8));
    }
    if kept.len() == text.len() && bytes.len() < bytes_max {
        return Some(kept.to_owned());
    }
    let message = format!("only its first {} characters are used", kept.chars().count());
    faults.push(Fault::warning(message, "shorten it, or raise agents.defaults.bootstrapMaxChars"));
    Some(format!("{kept}{CUT_MARK}"))
}

fn read_inside(workspace: &Path, path: &Path, bytes_max: usize) -> io::Result<Vec<u8>> {
    let (workspace, target) = (workspace.canonicalize()?, path.canonicalize()?);
    let leaves = |_| io::Error::other("it is a link that leads out of the workspace");
    let steps = target.strip_prefix(&workspace).map_err(leaves)?;

    // No link is followed from here on, in case one was put in since. A pipe is not waited for.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut opened = open(&workspace, flags, Mode::empty())?;
    for step in steps {
        opened = openat(&opened, step, flags, Mode::empty())?;
    }
    let file = File::from(opened);
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    file.take(bytes_max as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_of(bytes: &[u8], chars_max: usize) -> (String, usize) {
        let (workspace, mut faults) = (tempfile::tempdir().unwrap(), Vec::new());
        let path = workspace.path().join("AGENTS.md");
        std::fs::write(&path, bytes).unwrap();
        (read(workspace.path(), &path, chars_max, &mut faults).unwrap(), faults.len())
    }

    #[test]
    fn every_way_of_saving_gives_the_same_text_and_the_same_cut() {
        let clean = "# Café\n\n😀 小石";
        let windows = format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n"));
        for saved in [
            clean.into(),
            clean.replace('\n', "\r").into_bytes(),
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            windows.into_bytes(),
        ] {
            assert_eq!(text_of(&saved, 12), (clean.to_owned(), 0));
            assert_eq!(text_of(&saved, 9), (format!("# Café\n\n😀{CUT_MARK}"), 1));
        }
    }

    #[test]
    fn a_read_that_stops_inside_a_character_is_a_cut_and_no_bad_encoding() {
        let long = "小".repeat(SPARE_BYTES);
        assert_eq!(text_of(long.as_bytes(), 3), (format!("小小小{CUT_MARK}"), 1));
    }
}
