//! A text file inside a message, marked so that neither it nor its name can pass for the sender.

const NAME_CHARACTERS_MAX: usize = 100;
const FENCE_MIN: usize = 3;

/// `None` unless it is UTF-8 that a person could read.
pub(super) fn read(bytes: &[u8]) -> Option<&str> {
    // A PDF can be all ASCII, and still mean nothing to a model.
    let text = str::from_utf8(bytes).ok().filter(|text| !text.starts_with("%PDF-"))?;
    // Logs hold bells, backspaces and escapes.
    let is_binary = text.bytes().any(|byte| byte < 0x07);
    (!is_binary).then(|| text.trim_start_matches('\u{feff}'))
}

/// One short line with no folders, quotes, markup or control characters.
pub(super) fn harmless_name(name: Option<&str>) -> String {
    let name = name.and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or_default().trim();
    if name.is_empty() {
        return "unnamed".to_owned();
    }
    let harmless = |character: char| {
        if character.is_alphanumeric() || " .,-+()".contains(character) { character } else { '_' }
    };
    name.chars().take(NAME_CHARACTERS_MAX).map(harmless).collect()
}

pub(super) fn marked(name: &str, text: &str) -> String {
    // Longer than any run of backticks inside, so that the file cannot close it.
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(FENCE_MIN.max(longest + 1));
    let text = text.strip_suffix('\n').unwrap_or(text);
    format!("Attached file \"{name}\":\n{fence}\n{text}\n{fence}")
}

pub(super) fn append(text: &mut String, paragraph: &str) {
    if !text.is_empty() && !paragraph.is_empty() {
        text.push_str("\n\n");
    }
    text.push_str(paragraph);
}
