//! Telegram's HTML: a few tags, properly nested, and four named entities.

const TAGS: [&str; 14] = [
    "a",
    "b",
    "blockquote",
    "code",
    "del",
    "em",
    "i",
    "ins",
    "pre",
    "s",
    "strike",
    "strong",
    "tg-spoiler",
    "u",
];
const ENTITIES: [(&str, char); 4] = [("&lt;", '<'), ("&gt;", '>'), ("&amp;", '&'), ("&quot;", '"')];

#[derive(Default)]
pub(super) struct Parsed {
    pub shown: String,
    pub bold: Vec<String>,
    pub code_blocks: Vec<String>,
}

pub(super) fn parse(mut rest: &str) -> Result<Parsed, String> {
    let mut parsed = Parsed::default();
    // Each with where its text starts.
    let mut open: Vec<(&str, usize)> = Vec::new();
    while let Some(letter) = rest.chars().next() {
        if letter != '<' {
            let entity = ENTITIES.iter().find(|(name, _)| rest.starts_with(name));
            let (length, shown) =
                entity.map_or((letter.len_utf8(), letter), |it| (it.0.len(), it.1));
            parsed.shown.push(shown);
            rest = &rest[length..];
            continue;
        }
        let (tag, after) = rest[1..].split_once('>').ok_or("Unclosed start tag")?;
        rest = after;
        match tag.strip_prefix('/') {
            None => open.push((name_of(tag)?, parsed.shown.len())),
            Some(name) => {
                let start = open.pop().filter(|(opened, _)| *opened == name);
                let (_, start) = start.ok_or_else(|| format!("Unmatched end tag \"{name}\""))?;
                parsed.note(name, start);
            }
        }
    }
    match open.pop() {
        Some((name, _)) => Err(format!("Can't find end tag corresponding to start tag \"{name}\"")),
        None => Ok(parsed),
    }
}

fn name_of(tag: &str) -> Result<&str, String> {
    let (name, attributes) = tag.split_once(' ').unwrap_or((tag, ""));
    if !TAGS.contains(&name) {
        return Err(format!("Unsupported start tag \"{name}\""));
    }
    if !attributes.matches('"').count().is_multiple_of(2) {
        return Err("Unclosed start tag".to_owned());
    }
    Ok(name)
}

impl Parsed {
    fn note(&mut self, tag: &str, start: usize) {
        let inside = self.shown[start..].to_owned();
        match tag {
            "b" | "strong" => self.bold.push(inside),
            "pre" => self.code_blocks.push(inside),
            _ => {}
        }
    }
}
