//! Kinds of character, by range: the Unicode tables are too slow for megabytes of text.

/// A digit, or a letter of a script that puts spaces between words.
pub(super) fn is_spaced(character: char) -> bool {
    character.is_ascii_alphanumeric()
        || matches!(character,
            'À'..='Ö' | 'Ø'..='ö' | 'ø'..='\u{24f}' // Latin
            | '\u{300}'..='\u{52f}' // Accents, Greek and Cyrillic
            | '\u{1e00}'..='\u{1eff}' // Vietnamese
        )
}

/// A letter of a script whose prose may touch an identifier.
pub(super) fn is_unspaced(character: char) -> bool {
    matches!(character,
        '\u{e01}'..='\u{e4e}' // Thai
        | '々' | '\u{3041}'..='\u{30fa}' | 'ー' // Kana
        | '\u{3400}'..='\u{9fff}' // Han
        | '\u{ac00}'..='\u{d7a3}' // Hangul
    )
}

/// Whether it can stand inside a name, an address or a Unix path.
pub(super) fn is_word(character: char) -> bool {
    is_spaced(character) || matches!(character, '.' | '-' | '_' | '/' | ':' | '@' | '~' | '+' | '%')
}

/// Where the run of characters that begins at `start` ends.
pub(super) fn run_end(text: &str, start: usize, belongs: impl Fn(char) -> bool) -> usize {
    text[start..].find(|character| !belongs(character)).map_or(text.len(), |bytes| start + bytes)
}

pub(super) fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

pub(super) fn has_letter(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
}

pub(super) fn has_upper_case(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_uppercase())
}

pub(super) fn has_lower_case(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_lowercase())
}

pub(super) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn is_alphabetic(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// A word without the punctuation of the sentence, or the Markdown, around it.
pub(super) fn trim(word: &str) -> &str {
    let mut word = word.trim_end_matches(['.', ':', '-', '@', '~', '+', '%']);
    if word.ends_with('_') {
        word = word.trim_matches('_');
    }
    if word.starts_with("::") || word.starts_with("~/") {
        return word;
    }
    word.trim_start_matches([':', '-', '@', '~', '+', '%'])
}
