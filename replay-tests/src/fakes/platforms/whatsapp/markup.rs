//! Text as WhatsApp's apps show it. There is no escape: a mark without a partner is shown as it is.

use crate::fakes::platforms::{Post, Room};

const FENCE: &str = "```";

pub(super) fn parse(room: Room, text: &str) -> Post {
    let (shown, bold, code_blocks, buttons) = Default::default();
    let mut post = Post { room, shown, bold, code_blocks, buttons, pings_everyone: false };
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once(FENCE)
        && let Some((code, after)) = opened.split_once(FENCE)
    {
        show_prose(before, &mut post);
        post.shown.push_str(code);
        post.code_blocks.push(code.to_owned());
        rest = after;
    }
    show_prose(rest, &mut post);
    post
}

fn show_prose(text: &str, post: &mut Post) {
    let (mut rest, mut is_in_word) = (text, false);
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        let may_open = !is_in_word && "*_~`".contains(first);
        is_in_word = first.is_alphanumeric();
        let Some(end) = may_open.then(|| closing(rest, first)).flatten() else {
            post.shown.push(first);
            continue;
        };
        let start = post.shown.len();
        match first {
            '`' => post.shown.push_str(&rest[..end]),
            _ => show_prose(&rest[..end], post),
        }
        if first == '*' {
            post.bold.push(post.shown[start..].to_owned());
        }
        rest = &rest[end + 1..];
    }
}

/// A style stays within one line, hugs its words, and ends at the end of one.
fn closing(text: &str, mark: char) -> Option<usize> {
    let line = text.lines().next().filter(|line| !line.starts_with(char::is_whitespace))?;
    line.match_indices(mark).map(|(at, _)| at).find(|at| {
        line[..*at].ends_with(|last: char| !last.is_whitespace())
            && !line[at + 1..].starts_with(char::is_alphanumeric)
    })
}
