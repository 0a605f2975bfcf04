//! A value that must not be logged, printed or published.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use subtle::ConstantTimeEq;

use crate::Digest;
use crate::ids::text_or_integer;

/// Stands in for a secret wherever one would be written.
pub const REDACTED: &str = "[redacted]";

#[derive(Clone, schemars::JsonSchema)]
pub struct Secret(String);

impl Secret {
    /// Surrounding whitespace, such as the line end of a key file, is dropped. Blank is no secret.
    pub fn new(text: &str) -> Option<Self> {
        let text = text.trim();
        (!text.is_empty()).then(|| Self(text.to_owned()))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Takes the same time however much of `offered` is right.
    pub fn matches(&self, offered: &str) -> bool {
        let [ours, theirs] = [self.expose(), offered].map(|text| Digest::of(text.as_bytes()));
        ours.0.ct_eq(&theirs.0).into()
    }

    /// Servers like to quote a rejected key in their error.
    pub fn scrub(&self, text: &str) -> String {
        text.replace(&self.0, REDACTED)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(REDACTED)
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(REDACTED)
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::new(&text_or_integer(input)?).ok_or_else(|| de::Error::custom("it cannot be blank"))
    }
}
