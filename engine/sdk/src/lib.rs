//! The plugin boundary. A channel, a provider or a tool needs this crate and nothing else of
//! clawtrail: it never sees the log, and the core never sees a platform's types.
//!
//! Plugins keep no durable state. Retries, ordering and recovery are the engine's job.

mod channel;
mod inbox;
mod provider;
mod setup;
mod tool;

pub use async_trait::async_trait;
pub use channel::{
    Addressee, Button, Channel, HttpRequest, HttpResponse, Outbound, Platform, bearer_token,
    refusal,
};
pub use clawtrail_schemas as schemas;
pub use http;
pub use inbox::{Accepted, Arrival, Inbox, Line, RemoteFile, StatusReport, SubmitError};
pub use provider::{Credential, ModelRequest, Provider, TokenSink};
pub use setup::{SetupError, parse_settings};
pub use tool::{Bounds, Tool, ToolInvocation};
