//! Making an event small enough for NATS. One that the server refused would hold up all after it.

use serde_json::Value;

/// The published form with the lists in its `data` emptied, and marked `"abridged": true`.
/// Only a list, such as the transcript of a restore or a fork, can make an event large.
pub(super) fn within(bytes_max: usize, published: String) -> String {
    if published.len() <= bytes_max {
        return published;
    }
    let Ok(Value::Object(mut event)) = serde_json::from_str(&published) else { return published };
    let data = event.get_mut("data").and_then(Value::as_object_mut);
    let fields = data.into_iter().flat_map(|data| data.values_mut());
    fields.filter_map(Value::as_array_mut).for_each(Vec::clear);
    event.insert("abridged".to_owned(), true.into());
    Value::Object(event).to_string()
}
