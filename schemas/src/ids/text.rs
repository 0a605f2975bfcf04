//! What every id made of text has in common.

use std::fmt;

use serde::{Deserializer, de};
use smol_str::{SmolStr, ToSmolStr};

use super::IdError;

/// Declares a cheaply cloned text id whose only constructor is its `FromStr`.
macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                if generator.contract().is_serialize() {
                    schemars::json_schema!({ "type": "string" })
                } else {
                    schemars::json_schema!({ "type": ["string", "integer"] })
                }
            }
        }

        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        pub struct $name(smol_str::SmolStr);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                $crate::ids::text_or_integer(input)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use text_id;

/// Platforms and people write numeric ids without quotes.
pub(crate) fn text_or_integer<'de, D: Deserializer<'de>>(input: D) -> Result<SmolStr, D::Error> {
    struct Visitor;

    impl de::Visitor<'_> for Visitor {
        type Value = SmolStr;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string or an integer")
        }

        fn visit_str<E>(self, text: &str) -> Result<SmolStr, E> {
            Ok(text.into())
        }

        fn visit_i64<E>(self, number: i64) -> Result<SmolStr, E> {
            Ok(number.to_smolstr())
        }

        fn visit_u64<E>(self, number: u64) -> Result<SmolStr, E> {
            Ok(number.to_smolstr())
        }
    }

    input.deserialize_any(Visitor)
}

pub(crate) fn check_printable(text: &str, bytes_max: usize) -> Result<(), IdError> {
    if text.trim().is_empty() {
        Err(IdError::Blank)
    } else if text.len() > bytes_max {
        Err(IdError::TooLong(bytes_max))
    } else if text.contains(char::is_control) {
        Err(IdError::ControlCharacter)
    } else {
        Ok(())
    }
}
