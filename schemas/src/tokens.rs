//! How many tokens a text is likely to take, whatever the model.
//!
//! Each byte costs a share of a token, by its class and that of the byte before it: a word is
//! cheap once begun, and the constant changes of class in a hash are dear. The costs were fitted to
//! real tokenizers; `docs/performance.md` says how near they come.

/// Costs are in these parts of a token.
const TOKEN: u8 = 32;

/// At least 1 for any text but the empty one, and never less for a text than for a part of it.
pub fn estimate(text: &str) -> u32 {
    let parts: u64 = costs(text).sum();
    u32::try_from(parts.div_ceil(TOKEN.into())).unwrap_or(u32::MAX)
}

/// The longest start of the text whose estimate is at most `tokens`.
pub fn prefix(text: &str, tokens: u32) -> &str {
    let mut spent = 0;
    // Only the first byte of a character costs anything, so this falls on a boundary.
    let end = costs(text).position(|cost| {
        spent += cost;
        spent > budget(tokens)
    });
    &text[..end.unwrap_or(text.len())]
}

/// The longest end of the text whose estimate is at most `tokens`.
pub fn suffix(text: &str, tokens: u32) -> &str {
    let bytes = text.as_bytes();
    let (mut start, mut spent) = (text.len(), 0);
    for (index, _) in text.char_indices().rev() {
        spent += bytes.get(start).map_or(0, |next| cost_after(bytes[start - 1], *next));
        if spent + opening_cost(bytes[index]) > budget(tokens) {
            break;
        }
        start = index;
    }
    &text[start..]
}

fn budget(tokens: u32) -> u64 {
    u64::from(tokens) * u64::from(TOKEN)
}

fn costs(text: &str) -> impl Iterator<Item = u64> {
    let bytes = text.as_bytes();
    let rest = bytes.array_windows().map(|[before, byte]| cost_after(*before, *byte));
    bytes.first().copied().map(opening_cost).into_iter().chain(rest)
}

fn opening_cost(byte: u8) -> u64 {
    cost_after(b' ', byte).max(TOKEN.into())
}

fn cost_after(before: u8, byte: u8) -> u64 {
    COSTS[CLASSES[usize::from(before)] as usize][usize::from(byte)].into()
}

#[derive(Clone, Copy)]
enum Class {
    Lower,
    Upper,
    Digit,
    Space,
    Break,
    Mark,
    NotAscii,
}

const fn class(byte: u8) -> Class {
    match byte {
        b'a'..=b'z' => Class::Lower,
        b'A'..=b'Z' => Class::Upper,
        b'0'..=b'9' => Class::Digit,
        b' ' => Class::Space,
        b'\n' | b'\r' | b'\t' => Class::Break,
        0x80.. => Class::NotAscii,
        _ => Class::Mark,
    }
}

/// No ASCII byte may cost over [`TOKEN`], or a longer suffix could come out cheaper.
const fn cost(before: Class, byte: u8) -> u8 {
    use Class::{Break, Digit, Lower, Mark, NotAscii, Space, Upper};
    let is_rare = matches!(byte, b'j' | b'k' | b'q' | b'v' | b'w' | b'x' | b'z');
    match (before, class(byte)) {
        (_, NotAscii) => character_cost(byte),
        (Lower | Upper, Lower) if is_rare => 26,
        (Lower | Upper, Lower) => 4,
        (Upper, Upper) => 20,
        (Lower, Upper) | (Digit, Lower | Upper) => TOKEN,
        (_, Lower | Upper) => 12,
        // Some tokenizers take three digits at a time, and others one.
        (Digit, Digit) => 16,
        (Space, Space) => 1,
        (_, Space) => 9,
        (Break, Break) => 2,
        (_, Break) => 21,
        (Mark, Mark) => 6,
        (_, Digit | Mark) => TOKEN,
    }
}

/// The first byte of a character tells its script.
const fn character_cost(byte: u8) -> u8 {
    match byte {
        ..=0xbf => 0,
        // An accent splits its word, and is the only sign of a language that is not English.
        0xc0..=0xcc => 64,
        0xd0 | 0xd1 => 15,               // Cyrillic
        0xcd..=0xcf | 0xd2..=0xdf => 29, // Greek, Hebrew and Arabic
        0xe0 => 34,                      // Indic scripts and Thai
        0xe1 => 12,                      // Vietnamese
        0xe2 => 42,                      // Punctuation and symbols
        0xe3 => 32,                      // Kana
        0xe4..=0xef => 38,               // Han and Hangul
        0xf0.. => 96,                    // Emoji
    }
}

// The two functions above, worked out when compiling, so that the loop has no branches.
static CLASSES: [Class; 256] = {
    let mut classes = [Class::Mark; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = class(byte as u8);
        byte += 1;
    }
    classes
};

static COSTS: [[u8; 256]; 7] = {
    let mut costs = [[0; 256]; 7];
    let mut pair = 0;
    while pair < 256 * 256 {
        let (before, byte) = (class((pair / 256) as u8), pair % 256);
        costs[before as usize][byte] = cost(before, byte as u8);
        pair += 1;
    }
    costs
};
