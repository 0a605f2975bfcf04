//! Writing our own types as JSON, and reading what a model wrote.

use serde::Serialize;

/// Most events and frames fit, so that they are written without being moved.
const TYPICAL_BYTES: usize = 512;
/// Half of what serde_json reads, so that what we wrap in JSON of our own can be read back.
pub const JSON_DEPTH_MAX: usize = 64;

/// For the types of this crate, which are plain data with string keys and so cannot fail.
pub fn to_json(value: &impl Serialize) -> String {
    let mut json = Vec::with_capacity(TYPICAL_BYTES);
    serde_json::to_writer(&mut json, value).expect("it is plain data with string keys");
    String::from_utf8(json).expect("JSON is UTF-8")
}

/// For fields that are left out while they have their usual value.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A tool call's. The error tells the model what to mend.
pub fn parse_arguments<T: serde::de::DeserializeOwned>(arguments: &str) -> Result<T, String> {
    let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
    if is_too_deep(arguments) {
        return Err(format!(
            "Nothing was done: the arguments are nested over {JSON_DEPTH_MAX} levels deep."
        ));
    }
    serde_json::from_str(arguments).map_err(|error| {
        format!("Nothing was done: the arguments must be JSON as described ({error}).")
    })
}

/// The text need not be valid JSON.
pub fn is_too_deep(json: &str) -> bool {
    let (mut bytes, mut depth, mut is_in_string) = (json.bytes(), 0, false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            _ if is_in_string => {}
            b'[' | b'{' if depth == JSON_DEPTH_MAX => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use clawtrail_awkward::cases;

    use super::*;

    #[test]
    fn arguments_are_read_up_to_the_depth_limit_whatever_their_strings_hold() {
        cases(100, |dice| {
            let depth = dice.within(JSON_DEPTH_MAX - 2..JSON_DEPTH_MAX + 3);
            let mut value = serde_json::Value::Null;
            for _ in 0..depth {
                value = serde_json::json!({ dice.text(&["[", "}", "\"", "\\"]): value });
            }
            let read = parse_arguments(&value.to_string()).ok();
            assert_eq!(read, (depth <= JSON_DEPTH_MAX).then_some(value));
        });
    }
}
