//! A first look at a line's characters. It turns away what shells read in different ways, and
//! all that nests, since the parser recurses without a limit.

use std::str::Chars;

/// Enough for `[[:alpha:]]`.
const BRACKET_DEPTH_MAX: u32 = 2;

pub fn is_simple(line: &str) -> bool {
    let is_odd = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
    !line.contains(is_odd) && scan(line).is_some()
}

fn scan(line: &str) -> Option<()> {
    let mut rest = line.chars();
    let mut word_start = 0;
    let mut bracket_depth = 0_u32;
    loop {
        let position = line.len() - rest.as_str().len();
        let word = &line[word_start..position];
        let Some(letter) = rest.next() else { return Some(()) };
        match letter {
            '\'' => _ = rest.find(|letter| *letter == '\'')?,
            '"' => skip_double_quoted(&mut rest)?,
            '\\' => skip_escaped(&mut rest)?,
            '$' | '`' | '(' | ')' => return None,
            // `{}` is literal in every shell, and `find` and `xargs` use it.
            '{' => _ = rest.next().filter(|next| *next == '}')?,
            '}' => return None,
            '#' if word.is_empty() => return None,
            '~' if word.is_empty() || word.ends_with(['=', ':']) => return None,
            '[' if bracket_depth == BRACKET_DEPTH_MAX => return None,
            '[' => bracket_depth += 1,
            ']' => bracket_depth = bracket_depth.saturating_sub(1),
            '<' | '>' if is_disputed_descriptor(&line[..word_start], word) => return None,
            '<' if rest.as_str().starts_with('<') => return None,
            ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' => word_start = position + 1,
            _ if letter.is_whitespace() => return None,
            _ => {}
        }
    }
}

fn skip_double_quoted(rest: &mut Chars) -> Option<()> {
    loop {
        match rest.next()? {
            '"' => return Some(()),
            '\\' => skip_escaped(rest)?,
            '$' | '`' => return None,
            _ => {}
        }
    }
}

/// A continued line can hide an operator or a keyword in two halves.
fn skip_escaped(rest: &mut Chars) -> Option<()> {
    rest.next().filter(|letter| *letter != '\n').map(drop)
}

/// In `02>file`, bash sees a descriptor and dash an argument. In `2>&1>file`, they disagree on
/// which redirection the 1 belongs to.
fn is_disputed_descriptor(before: &str, word: &str) -> bool {
    let is_number = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
    is_number && (word.len() > 1 || before.trim_end().ends_with(">&"))
}
