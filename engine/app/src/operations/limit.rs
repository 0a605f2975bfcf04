//! How long a list may be.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub(super) const LIMIT_MAX: usize = 10_000;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "usize")]
pub(crate) struct Limit(usize);

impl Limit {
    pub fn get(self) -> usize {
        self.0
    }

    /// Fetching this many shows whether the limit leaves any out.
    pub fn and_one(self) -> usize {
        self.0 + 1
    }
}

impl Default for Limit {
    fn default() -> Self {
        Self(50)
    }
}

impl TryFrom<usize> for Limit {
    type Error = String;

    fn try_from(limit: usize) -> Result<Self, String> {
        match limit {
            1..=LIMIT_MAX => Ok(Self(limit)),
            _ => Err(format!("the limit must be a number from 1 to {LIMIT_MAX}")),
        }
    }
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<usize>().unwrap_or(0).try_into()
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
