//! The file policy: what a path in a workspace is, and who may touch it.

use std::path::{Component, Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::events::SafetyRule;

/// Where a sandboxed command finds the workspace. File tools take this spelling too.
pub const MOUNT: &str = "/workspace";

pub const INSTRUCTIONS: &str = "AGENTS.md";

/// The files that go into the system prompt, in its order.
pub const PROMPT_FILES: [(&str, Readers); 6] = [
    (INSTRUCTIONS, Readers::All),
    ("TOOLS.md", Readers::All),
    ("SOUL.md", Readers::TopLevel),
    ("IDENTITY.md", Readers::TopLevel),
    ("USER.md", Readers::TopLevel),
    ("MEMORY.md", Readers::MainSession),
];

/// The folder of an agent's dated notes, which are as private as `MEMORY.md`.
pub const NOTES: &str = "memory";
const GIT: &str = ".git";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    /// Subagents too.
    All,
    TopLevel,
    /// It is the owner's private matter.
    MainSession,
}

/// Notepad adds `.txt` to a name, and Explorer hides that it did.
pub fn is_spelling_of(name: &str, found: &str) -> bool {
    found.strip_suffix(".txt").unwrap_or(found).eq_ignore_ascii_case(name)
}

/// A path as a model wrote it, from the top of `folder`. `None` if its spelling leads out.
pub fn relative(written: &str, folder: &Path) -> Option<PathBuf> {
    let written = Path::new(written);
    let inner = written.strip_prefix(folder).or(written.strip_prefix(MOUNT)).unwrap_or(written);
    let mut path = PathBuf::new();
    for component in inner.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if path.pop() => {}
            Component::Normal(name) if !written.starts_with("~") => path.push(name),
            _ => return None,
        }
    }
    Some(path)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PathKind {
    Ordinary,
    /// A file of the system prompt, or one that steers the owner's programs.
    Instructions,
    /// The owner's memory.
    Private,
    Outside,
}

impl PathKind {
    /// Names count at any depth, since one agent's workspace may hold another's.
    pub fn of(relative: &Path) -> Self {
        let mut names = relative.iter().map(|name| name.to_string_lossy());
        let readers = names.find_map(|found| {
            PROMPT_FILES.into_iter().find(|(name, _)| is_spelling_of(name, &found))
        });
        match readers {
            // A repository at the top has the memory in its history.
            _ if relative.starts_with(NOTES) || relative.starts_with(GIT) => Self::Private,
            // Its settings and hooks name programs that the owner's next `git` would run.
            None if relative.iter().any(|name| name == GIT) => Self::Instructions,
            Some((_, Readers::MainSession)) => Self::Private,
            Some(_) => Self::Instructions,
            None => Self::Ordinary,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Touch {
    Read,
    Write,
}

/// What one call may do in its folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileRights {
    pub may_write: bool,
    /// To change what later turns are told, the owner's among them.
    pub may_instruct: bool,
    pub may_read_private: bool,
}

impl FileRights {
    pub const ALL: Self = Self { may_write: true, may_instruct: true, may_read_private: true };

    pub fn check(self, kind: PathKind, touch: Touch) -> Result<(), SafetyRule> {
        match (kind, touch) {
            (PathKind::Outside, _) => Err(SafetyRule::OutsideWorkspace),
            (PathKind::Private, _) if !self.may_read_private => Err(SafetyRule::OwnersFile),
            (_, Touch::Write) if !self.may_write => Err(SafetyRule::ReadOnly),
            (PathKind::Instructions | PathKind::Private, Touch::Write) if !self.may_instruct => {
                Err(SafetyRule::OwnersFile)
            }
            _ => Ok(()),
        }
    }
}
