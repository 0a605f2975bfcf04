//! `$include`: other files, put in the place of the object that names them.

use std::io;
use std::mem::replace;
use std::path::{Path, PathBuf};

use indexmap::map::Entry;

use super::files::Files;
use super::problem::{Fault, Place, Problem};
use super::syntax;
use super::tree::{Content, Node};

pub(super) const INCLUDE: &str = "$include";
const LEVELS_MAX: usize = 10;
/// A few files that each include the next several times would otherwise multiply without bound.
const INCLUDES_MAX: usize = 256;
/// Of all includes together, counting a file each time that it is named.
const BYTES_MAX: usize = 4 * 1024 * 1024;

pub(super) fn expand(
    root: &mut Node,
    path: Option<&Path>,
    files: &mut Files,
    problems: &mut Vec<Problem>,
) {
    let folder = path.map(folder_of);
    let mut includes = Includes {
        boundary: folder.and_then(|folder| folder.canonicalize().ok()),
        open: path.into_iter().map(|path| path.canonicalize().unwrap_or_default()).collect(),
        count: 0,
        bytes: 0,
        files,
        problems,
    };
    includes.expand(root, folder.unwrap_or(Path::new(".")));
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

struct Includes<'a> {
    /// The main file's folder, which no include may leave.
    boundary: Option<PathBuf>,
    /// The files that are being expanded, the main one first.
    open: Vec<PathBuf>,
    count: usize,
    bytes: usize,
    files: &'a mut Files,
    problems: &'a mut Vec<Problem>,
}

impl Includes<'_> {
    fn expand(&mut self, node: &mut Node, folder: &Path) {
        let directive = node.take(INCLUDE);
        match &mut node.content {
            Content::List(items) => items.iter_mut().for_each(|item| self.expand(item, folder)),
            Content::Map(map) => map.values_mut().for_each(|entry| self.expand(entry, folder)),
            _ => {}
        }
        let Some(directive) = directive else { return };
        let names = match &directive.content {
            Content::List(names) => names.as_slice(),
            _ => std::slice::from_ref(&directive),
        };
        let parts: Vec<_> = names.iter().filter_map(|name| self.part(name, folder)).collect();
        let Some(included) = parts.into_iter().reduce(merged) else { return };
        if node.entries().next().is_none() {
            *node = included;
        } else if matches!(included.content, Content::Map(_)) {
            let siblings = replace(node, included);
            merge(node, siblings);
        } else if !included.is_gap() {
            let message = "the keys beside this $include need it to give an object";
            let fault = Fault::error(message, "move them into the included file");
            self.problems.push(fault.at(&directive.place));
        }
    }

    fn part(&mut self, name: &Node, folder: &Path) -> Option<Node> {
        self.load(name, folder).map_err(|fault| self.problems.push(fault.at(&name.place))).ok()
    }

    fn load(&mut self, name: &Node, folder: &Path) -> Result<Node, Fault> {
        let not_a_path = || Fault::error("$include takes paths", r#"write it like "./a.json5""#);
        let path: PathBuf = folder.join(name.text().ok_or_else(not_a_path)?).components().collect();
        let refusal = |why: &str, cure: &str| {
            Fault::error(format!("cannot include {}: {why}", path.display()), cure)
        };
        let unreadable = |error: io::Error| {
            refusal(&error.to_string(), "name a JSON5 file, relative to this one")
        };

        let no_folder = || refusal("the config is not a file", "read the config from a file");
        let boundary = self.boundary.as_ref().ok_or_else(no_folder)?;
        let real = path.canonicalize().inspect_err(|_| self.files.note_missing(&path));
        let real = real.map_err(unreadable)?;
        if !real.starts_with(boundary) {
            return Err(refusal("it is outside the main config's folder", "move it inside"));
        }
        if self.open.contains(&real) {
            return Err(refusal("it would include itself", "remove one $include of the cycle"));
        }
        self.count += 1;
        if self.open.len() > LEVELS_MAX || self.count > INCLUDES_MAX {
            let why = format!("the limits are {LEVELS_MAX} levels and {INCLUDES_MAX} includes");
            return Err(refusal(&why, "merge some of the files"));
        }

        if self.bytes > BYTES_MAX {
            return Err(refusal("the includes before it are over 4 MiB", "leave some of them out"));
        }

        let text = self.files.read(&path).map_err(unreadable)?;
        self.bytes += text.len();
        let mut node = syntax::parse(&text, &Place::in_file(&path), self.problems);
        self.open.push(real);
        self.expand(&mut node, folder_of(&path));
        self.open.pop();
        Ok(node)
    }
}

fn merged(mut earlier: Node, later: Node) -> Node {
    merge(&mut earlier, later);
    earlier
}

/// Objects are merged key by key and lists are joined. Otherwise the later value wins.
fn merge(earlier: &mut Node, later: Node) {
    match (&mut earlier.content, later.content) {
        (Content::Map(entries), Content::Map(additions)) => {
            for (name, addition) in additions {
                match entries.entry(name) {
                    Entry::Occupied(entry) => merge(entry.into_mut(), addition),
                    Entry::Vacant(entry) => drop(entry.insert(addition)),
                }
            }
        }
        (Content::List(items), Content::List(additions)) => items.extend(additions),
        (_, content) => *earlier = Node { place: later.place, content },
    }
}
