//! Code, bold and escapes, as Discord's apps read them. A mark that is not closed stays as text.

#[derive(Default)]
pub(super) struct Parsed {
    pub shown: String,
    pub bold: Vec<String>,
    pub code_blocks: Vec<String>,
}

pub(super) fn parse(content: &str) -> Parsed {
    let (mut parsed, mut rest) = (Parsed::default(), content.trim());
    while let Some(letter) = rest.chars().next() {
        // Unlike in CommonMark, any three backticks end a block, wherever they stand.
        let (shown, after) = if let Some((block, after)) = between("```", rest) {
            let code = without_language(block).trim_matches('\n');
            parsed.code_blocks.push(code.to_owned());
            (code, after)
        } else if let Some((words, after)) = between("**", rest) {
            parsed.bold.push(words.to_owned());
            (words, after)
        } else if let Some(code) = between("``", rest).or_else(|| between("`", rest)) {
            code
        } else if letter == '\\' && rest[1..].starts_with(|next: char| next.is_ascii_punctuation())
        {
            rest[1..].split_at(1)
        } else {
            rest.split_at(letter.len_utf8())
        };
        parsed.shown += shown;
        rest = after;
    }
    parsed
}

fn between<'a>(mark: &str, text: &'a str) -> Option<(&'a str, &'a str)> {
    text.strip_prefix(mark)?.split_once(mark).filter(|(inside, _)| !inside.is_empty())
}

fn without_language(block: &str) -> &str {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "_+-.#".contains(letter);
    match block.split_once('\n') {
        Some((name, code)) if name.chars().all(is_in_name) => code,
        _ => block,
    }
}
