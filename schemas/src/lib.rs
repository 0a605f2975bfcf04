//! The vocabulary of clawtrail: ids, events, config and RPC frames. Nothing here does I/O.
//!
//! A consumer needs only [`Record::decode`] to turn a NATS message into a typed [`Event`].

mod address;
mod answer;
mod command_line;
pub mod config;
mod content;
mod digest;
mod envelope;
pub mod events;
mod ids;
mod inbound;
mod json;
mod passage;
#[cfg(test)]
mod properties;
pub mod published;
mod record;
pub mod request;
pub mod rpc;
mod session_key;
mod span;
mod spawn_arguments;
pub mod step;
mod time;
pub mod tokens;
pub mod upload;
pub mod workspace;

pub use address::{Account, Address, Errand, ErrandKind, GroupPlace, Origin};
pub use answer::Answer;
pub use command_line::{CommandLine, Place, Program, visible};
pub use content::{Content, Image, JobWords, Prompt, Reasoning, ToolCall, ToolDefinition};
pub use digest::{Digest, OnceKey, Salt, ShortDigest};
pub use envelope::Envelope;
pub use events::Event;
pub use ids::{
    AccountId, AgentId, ApprovalId, ChannelId, ClaimId, EventId, ExternalId, IdError, JobId,
    ModelRef, Pattern, ProfileId, RunId, RunnerId, Seq, TokenName,
};
pub use inbound::{Amendment, Inbound, Peer, PeerKind, RouteContext, TEXT_BYTES_MAX, Topic};
pub use json::{JSON_DEPTH_MAX, is_too_deep, parse_arguments, to_json};
pub use passage::{Passage, PassageKind};
pub use record::{Actor, DecodeError, Entry, Record, published_json};
pub use session_key::SessionKey;
pub use span::{Span, TimeOfDay};
pub use spawn_arguments::{Attachment, SpawnArguments, SpawnContext};
pub use time::Timestamp;
