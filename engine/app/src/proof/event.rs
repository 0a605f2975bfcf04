//! Checking what an event keeps beside its facts against those facts.

use clawtrail_schemas::{Digest, Envelope, Salt};

use crate::history::{Columns, RawContent};

/// Whether missing content is in order is for a later erasure to say.
pub(super) fn check_content(facts: &Envelope, content: RawContent) -> Result<(), &'static str> {
    match (content, facts.content_digest) {
        (RawContent::Absent | RawContent::Unread, _) | (RawContent::Withheld, Some(_)) => Ok(()),
        (_, None) => Err("has content, though none was recorded with it"),
        (RawContent::Present { salt, json }, Some(digest)) => match <&Salt>::try_from(salt) {
            Ok(salt) if Digest::of_content(salt, json) == digest => Ok(()),
            _ => Err("has content that does not match its digest: it was edited"),
        },
    }
}

/// The hash does not cover them, yet a wrong one hides the event from filters or lets a duplicate in.
pub(super) fn first_wrong_column(facts: &Envelope, columns: Columns) -> Option<&'static str> {
    // Only the build that knows a type can work out its key.
    let has_wrong_key = facts
        .once_key()
        .is_ok_and(|key| key.as_ref().map(|key| key.0.as_slice()) != columns.once_key);
    let checks = [
        ("at", columns.at_micros != facts.at.millis() * 1000),
        ("type", columns.kind != facts.kind),
        ("session_hash", columns.session_hash != facts.session_hash()),
        ("once_key", has_wrong_key),
    ];
    checks.into_iter().find_map(|(column, is_wrong)| is_wrong.then_some(column))
}
