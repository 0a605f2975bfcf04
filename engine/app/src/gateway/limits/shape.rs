//! Refusing JSON that is small as text and huge once parsed, as `[0,0,0,…]` is.

const VALUES_MAX: usize = 100_000;

/// The error completes "because it …". Text that is no JSON is left for its parser to refuse.
pub(in crate::gateway) fn check_shape(json: &[u8]) -> Result<(), String> {
    if json.len() > VALUES_MAX && count_inner_values(json) > VALUES_MAX {
        return Err(format!("holds over {VALUES_MAX} JSON values; send fewer"));
    }
    Ok(())
}

/// Each follows a comma or an opening bracket. An empty list or object counts as holding one.
fn count_inner_values(mut rest: &[u8]) -> usize {
    let mut count = 0;
    while let Some((byte, after)) = rest.split_first() {
        count += usize::from(matches!(byte, b',' | b'[' | b'{'));
        rest = if *byte == b'"' { after_string(after) } else { after };
    }
    count
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use serde_json::Value;

    use super::*;

    fn text(random: &mut StdRng) -> String {
        (0..4).map(|_| *["\"", "\\", ",", "[", "{", "é"].choose(random).unwrap()).collect()
    }

    /// A value, and how many are inside it.
    fn value(random: &mut StdRng, depth: u32) -> (Value, usize) {
        if depth == 0 || random.random_bool(0.3) {
            return (text(random).into(), 0);
        }
        let items = (0..random.random_range(1..4)).map(|_| value(random, depth - 1));
        let (items, inside): (Vec<_>, Vec<_>) = items.unzip();
        let count = items.len() + inside.iter().sum::<usize>();
        if random.random() {
            return (items.into(), count);
        }
        let keyed =
            items.into_iter().enumerate().map(|(n, it)| (format!("{n}{}", text(random)), it));
        (keyed.collect(), count)
    }

    #[test]
    fn values_are_counted_exactly_whatever_their_strings_hold() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..1_000 {
            let (value, count) = value(&mut random, 4);
            assert_eq!(count_inner_values(value.to_string().as_bytes()), count, "{value}");
        }
    }
}
