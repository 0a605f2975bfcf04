//! Writing our own types as JSON.

use serde::Serialize;

/// Most events and frames fit, so that they are written without being moved.
const TYPICAL_BYTES: usize = 512;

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
    serde_json::from_str(arguments).map_err(|error| {
        format!("Nothing was done: the arguments must be JSON as described ({error}).")
    })
}
