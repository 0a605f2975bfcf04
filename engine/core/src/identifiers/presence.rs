//! Where an identifier stands in a text, whole and exact.

use std::ops::Range;

use foldhash::HashMap;

use super::letters::is_spaced;

/// Those of `known` that the summary does not hold whole and exact, in their order.
///
/// A file's name is present at the end of a path, and a host before a port or in a URL.
pub fn missing<'a>(summary: &str, known: &'a [String]) -> impl Iterator<Item = &'a String> {
    let index = Index::new(summary);
    known.iter().filter(move |identifier| index.places_of(identifier).next().is_none())
}

/// Lets thousands of identifiers be looked up without a search of the text for each.
pub(super) struct Index<'a> {
    text: &'a str,
    /// Where each run of ASCII letters and digits begins.
    starts: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Index<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut starts = HashMap::<_, Vec<_>>::default();
        for (start, run) in runs(text) {
            starts.entry(run).or_default().push(start);
        }
        Self { text, starts }
    }

    pub fn places_of(&self, identifier: &str) -> impl Iterator<Item = Range<usize>> {
        let places = self.likely_starts(identifier).into_iter();
        places.map(|start| start..start + identifier.len()).filter(move |place| {
            self.text.get(place.clone()) == Some(identifier)
                && is_whole(&self.text[..place.start], identifier, &self.text[place.end..])
        })
    }

    /// Goes by the identifier's rarest run.
    fn likely_starts(&self, identifier: &str) -> Vec<usize> {
        let mut rarest: Option<(usize, &Vec<usize>)> = None;
        for (offset, run) in runs(identifier) {
            let Some(starts) = self.starts.get(run) else { return Vec::new() };
            if rarest.is_none_or(|(_, fewest)| starts.len() < fewest.len()) {
                rarest = Some((offset, starts));
            }
        }
        match rarest {
            Some((offset, starts)) => {
                starts.iter().filter_map(|start| start.checked_sub(offset)).collect()
            }
            None => self.text.match_indices(identifier).map(|(start, _)| start).collect(),
        }
    }
}

fn runs(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let start = end + bytes[end..].iter().position(u8::is_ascii_alphanumeric)?;
        end = start + bytes[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        Some((start, &text[start..end]))
    })
}

/// Whether its neighbours leave it as it is, rather than make it part of a longer one.
pub(super) fn is_whole(before: &str, identifier: &str, after: &str) -> bool {
    let joins = |mark: char| match mark {
        '.' | '-' | '_' => true,
        ':' => identifier.contains("::"),
        _ => false,
    };
    let leads_further = |mark: char| match mark {
        '@' => true,
        '/' | '\\' | '?' | '&' | '#' | '=' | '%' => identifier.contains(['/', '\\']),
        _ => joins(mark),
    };
    !before.strip_suffix(joins).unwrap_or(before).ends_with(is_spaced)
        && !after.strip_prefix(leads_further).unwrap_or(after).starts_with(is_spaced)
}
