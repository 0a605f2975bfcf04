//! Splitting a long reply: at a paragraph, a line or a word if it can, and never leaving a code
//! block open.

use clawtrail_schemas::events::TextLimit;

const FENCE: &str = "```";
/// The line break and the fence that close a part.
const CLOSING_UNITS: usize = 1 + FENCE.len();
const OPENING_BYTES_MAX: usize = 32;

/// There is always a part.
pub fn split(text: &str, limit: impl Into<TextLimit>) -> Vec<String> {
    let TextLimit { units, entities } = limit.into();
    let (limit, fit) = (units as usize, |text, room| fit(text, room, entities));
    // Below this, fences would leave no room for the code.
    let minds_fences = limit >= 2 * (OPENING_BYTES_MAX + CLOSING_UNITS) && text.contains(FENCE);
    let (mut parts, mut rest, mut open) = (Vec::new(), text, None::<&str>);
    loop {
        let mut part = open.map_or(String::new(), |opening| format!("{opening}\n"));
        let room = limit - part.len();
        let end = match fit(rest, room) {
            all if all == rest.len() => all,
            _ => {
                natural_end(&rest[..fit(rest, room - if minds_fences { CLOSING_UNITS } else { 0 })])
            }
        };
        let (taken, after) = rest.split_at(end);
        part.push_str(taken);
        for line in
            taken.lines().map(str::trim).filter(|line| minds_fences && line.starts_with(FENCE))
        {
            let is_whole_block = line.len() > 2 * FENCE.len() && line.ends_with(FENCE);
            let opening = if line.len() <= OPENING_BYTES_MAX { line } else { FENCE };
            open = if is_whole_block { open } else { open.xor(Some(opening)) };
        }
        if open.is_some() && !after.is_empty() {
            part.push_str(if part.ends_with('\n') { "```" } else { "\n```" });
        }
        // Platforms refuse a message with nothing in it.
        if !taken.trim().is_empty() || (after.is_empty() && parts.is_empty()) {
            parts.push(part);
        }
        if after.is_empty() {
            return parts;
        }
        rest = after;
    }
}

/// How many bytes of it fit; at least one character, so that splitting ends.
fn fit(text: &str, units_max: usize, entities: bool) -> usize {
    let mut units = 0;
    let overflow = text.char_indices().find(|(index, character)| {
        units += match character {
            '&' if entities => "&amp;".len(),
            '<' | '>' if entities => "&lt;".len(),
            _ => character.len_utf16(),
        };
        units > units_max && *index > 0
    });
    overflow.map_or(text.len(), |(index, _)| index)
}

fn natural_end(text: &str) -> usize {
    let after = |separator: &str| text.rfind(separator).map(|index| index + separator.len());
    ["\n\n", "\n", " "]
        .into_iter()
        .filter_map(after)
        .find(|end| *end > text.len() / 4)
        .unwrap_or(text.len())
}
