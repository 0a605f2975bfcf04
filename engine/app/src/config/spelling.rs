//! Telling a misspelt word from one that is simply not ours.

/// OpenClaw's own keys that look like a misspelling of one of ours, by the type that holds them.
const LOOKALIKES: [(&str, &[&str]); 4] = [
    ("Agent", &["models"]),
    ("ChannelConfig", &["account", "accountId", "dmHistoryLimit"]),
    ("Exec", &["node"]),
    ("Session", &["scope"]),
];
/// From this length on, two slips still leave a word nearer to what was meant than to any other.
const LONG_WORD: usize = 7;
/// Nobody types more, and each comparison takes the product of the two lengths.
const WRITTEN_BYTES_MAX: usize = 256;

pub(super) fn is_lookalike(holder: &str, key: &str) -> bool {
    LOOKALIKES.iter().any(|(name, keys)| *name == holder && keys.contains(&key))
}

/// The known word that `written` is probably a slip for. Case, `-` and `_` make no difference.
pub(crate) fn meant<'a>(written: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    if written.len() > WRITTEN_BYTES_MAX {
        return None;
    }
    let fold = |word: &str| word.to_lowercase().replace(['-', '_'], "");
    let written = fold(written);
    let slips_max = |word: &str| if word.len() >= LONG_WORD { 2 } else { 1 };
    let scored = known.map(|word| (strsim::osa_distance(&written, &fold(word)), word));
    scored.filter(|&(slips, word)| slips <= slips_max(word)).min().map(|(_, word)| word)
}

/// A suggestion that names the nearest of the choices, or else all of them.
pub(crate) fn choose_from<'a>(written: &str, choices: impl Iterator<Item = &'a str>) -> String {
    let choices: Vec<_> = choices.collect();
    match meant(written, choices.iter().copied()) {
        Some(choice) => format!("did you mean {choice:?}?"),
        None => {
            let quoted: Vec<_> = choices.iter().map(|choice| format!("{choice:?}")).collect();
            format!("use {}", quoted.join(" or "))
        }
    }
}
