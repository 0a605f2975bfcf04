//! Identifiers. Each is its own type, and one that comes from outside is checked when it is made.

mod job;
mod log;
mod names;
mod runner;
mod text;

pub use job::JobId;
pub use log::{EventId, RunId, Seq};
pub use names::{
    AccountId, AgentId, ApprovalId, ChannelId, ExternalId, ModelRef, Pattern, ProfileId, TokenName,
};
pub(crate) use names::{NAME_BYTES_MAX, is_name};
pub use runner::{ClaimId, RunnerId};
pub(crate) use text::{check_printable, text_id, text_or_integer};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum IdError {
    #[error("an id cannot be blank")]
    Blank,
    #[error("an id can be at most {0} bytes long")]
    TooLong(usize),
    #[error("an id cannot hold control characters")]
    ControlCharacter,
    #[error("{0:?} is not a valid name: use up to 64 letters, digits, `-` and `_`")]
    NotAName(String),
    #[error("{0:?} is not a model: write it as \"provider/model\"")]
    NotAModel(String),
    #[error("{0:?} is not a session key: write it as \"agent:<agent>:<name>\"")]
    NotASessionKey(String),
}
