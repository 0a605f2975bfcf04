//! The id of a job.

use std::str::FromStr;

use smol_str::{StrExt, format_smolstr};

use super::{AgentId, IdError, check_printable, text_id};
use crate::{Digest, OnceKey, SessionKey};

const HEARTBEAT: &str = "heartbeat:";
const BYTES_MAX: usize = 128;

text_id!(
    /// Twelve letters and digits, or `heartbeat:<agent>`.
    JobId
);

impl JobId {
    /// The same for a request that is repeated under its key, so that it makes one job.
    pub fn of_request(asker: &str, key: &str) -> Self {
        let code = Digest::of_parts(&["job", asker, key]).readable::<12>();
        Self(code.to_ascii_lowercase_smolstr())
    }

    pub fn heartbeat(agent: &AgentId) -> Self {
        Self(format_smolstr!("{HEARTBEAT}{agent}"))
    }

    /// The agent, if it is a heartbeat.
    pub fn heartbeat_of(&self) -> Option<AgentId> {
        self.0.strip_prefix(HEARTBEAT)?.parse().ok()
    }

    pub fn is_heartbeat(&self) -> bool {
        self.0.starts_with(HEARTBEAT)
    }

    /// The job's own.
    pub fn session(&self, agent: &AgentId) -> SessionKey {
        SessionKey::new(agent, format_args!("cron:{self}"))
    }

    /// Of its `cron.added`. A heartbeat comes and goes with the config, and has none.
    pub fn once_key(&self) -> Option<OnceKey> {
        (!self.is_heartbeat()).then(|| OnceKey::of(&["job", self.as_str()]))
    }
}

impl FromStr for JobId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        check_printable(text, BYTES_MAX)?;
        let folded = text.trim().to_lowercase_smolstr();
        // Some letters are longer in lower case.
        check_printable(&folded, BYTES_MAX)?;
        Ok(Self(folded))
    }
}
