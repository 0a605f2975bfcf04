//! A command that a model wants run, as its tool has read it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Digest;

/// An approval holds for a command only while all of this stays the same.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommandLine {
    /// Exactly what the shell would get.
    pub text: String,
    /// The folder that it would run in, as it would see it, with links resolved.
    pub workdir: String,
    pub place: Place,
    /// Absent unless the line is only programs with literal arguments, in chains and pipes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub programs: Option<Vec<Program>>,
    /// Of the programs and scripts that it names and that a tool could change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<Digest>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Program {
    /// As written, without quotes.
    pub name: String,
    /// The file that the name leads to, if that can be told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub arguments: Vec<String>,
    /// The shell would replace an argument with the names of files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub expands: bool,
    /// It runs another program that it is given, as `env` and `sh` do.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub launches: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// In no sandbox.
    Host,
    Bubblewrap,
    Docker,
    Podman,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Host => "on the host, with no sandbox",
            Self::Bubblewrap => "in bubblewrap",
            Self::Docker => "in a Docker container",
            Self::Podman => "in a Podman container",
        })
    }
}

/// Letters and signs by their class, and yet drawn as nothing.
const BLANKS: [char; 6] = ['\u{115f}', '\u{1160}', '\u{3164}', '\u{ffa0}', '\u{2800}', '\u{fffc}'];
/// A longer run of spaces could push the rest of a line out of sight.
const SPACES_MAX: usize = 8;

/// Text for a person to judge: on one line, with nothing hidden, and with no two texts alike.
pub fn visible(text: &str) -> String {
    let (mut shown, mut spaces) = (String::with_capacity(text.len()), 0);
    for character in text.chars() {
        spaces = if character == ' ' { spaces + 1 } else { 0 };
        match character {
            '"' | '\'' => shown.push(character),
            _ if spaces > SPACES_MAX || BLANKS.contains(&character) => {
                shown.extend(character.escape_unicode())
            }
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::visible;

    #[test]
    fn a_preview_hides_nothing_and_leaves_ordinary_text_alone() {
        let ordinary = r#"grep -r "café 日本" 'a b' | wc -l"#;
        assert_eq!(visible(ordinary), ordinary);
        assert_eq!(
            visible("a\nb\\n\r\u{1b}[2K\u{202e}\u{200b}\u{a0}\u{3164}\u{e0041}\u{fe0f}\u{2028}"),
            r"a\nb\\n\r\u{1b}[2K\u{202e}\u{200b}\u{a0}\u{3164}\u{e0041}\u{fe0f}\u{2028}"
        );
        assert_eq!(visible(&format!("a{}b", " ".repeat(9))), r"a        \u{20}b");
    }
}
