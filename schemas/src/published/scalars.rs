//! The schemas of the values that write themselves by hand.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::events::PublicKey;
use crate::{Digest, EventId, RunId, Seq, ShortDigest, Span, TimeOfDay, Timestamp};

/// Crockford's base 32.
const ULID: &str = "^[0-9A-HJKMNP-TV-Z]{26}$";

macro_rules! schemas {
    ($($name:ident => $schema:tt)*) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schemas! {
    Seq => {
        "description": "A position in the log. The first event is 1, and there are no gaps.",
        "type": "integer",
        "minimum": 0,
    }
    EventId => {
        "description": "A ULID. Unlike a position, it is not used again after a restore.",
        "type": "string",
        "pattern": ULID,
    }
    RunId => {
        "description": "One execution of a subagent: the id of the event that granted it.",
        "type": "string",
        "pattern": ULID,
    }
    Timestamp => {
        "description": "UTC, to the millisecond.",
        "type": "string",
        "format": "date-time",
    }
    Span => {
        "description": "A length of time, such as 90s, 30m or 2h.",
        "type": ["string", "integer"],
    }
    TimeOfDay => {
        "description": "Such as 07:30. The end of a day is 24:00.",
        "type": "string",
    }
    Digest => {
        "description": "A SHA-256 value.",
        "type": "string",
        "pattern": "^[0-9a-f]{64}$",
    }
    PublicKey => {
        "description": "An Ed25519 public key.",
        "type": "string",
        "pattern": "^[0-9a-f]{64}$",
    }
    ShortDigest => {
        "description": "The first eight bytes of a SHA-256 value.",
        "type": "string",
        "pattern": "^[0-9a-f]{16}$",
    }
}
