//! How many tokens a text is likely to take, whatever the model.

pub fn estimate(text: &str) -> u32 {
    u32::try_from(text.len().div_ceil(3)).unwrap_or(u32::MAX)
}
pub fn prefix(text: &str, tokens: u32) -> &str {
    &text[..text.floor_char_boundary(tokens as usize * 3)]
}
pub fn suffix(text: &str, tokens: u32) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(tokens as usize * 3))..]
}
