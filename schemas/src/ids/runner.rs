//! The ids of runners and of their claims.

use std::str::FromStr;

use super::{IdError, check_printable, text_id};

const BYTES_MAX: usize = 128;

text_id!(
    /// One `clawtrail runner` process, for as long as it lives.
    RunnerId
);

text_id!(
    /// A runner makes one up each time that it asks for a step.
    ClaimId
);

impl FromStr for RunnerId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        check_printable(text, BYTES_MAX).map(|()| Self(text.into()))
    }
}

impl FromStr for ClaimId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        check_printable(text, BYTES_MAX).map(|()| Self(text.into()))
    }
}

impl From<u64> for ClaimId {
    fn from(random: u64) -> Self {
        Self(smol_str::format_smolstr!("{random:016x}"))
    }
}
