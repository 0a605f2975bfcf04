//! The plugin boundary. A channel, a provider or a tool needs this crate and nothing else of
//! clawtrail: it never sees the log, and the core never sees a platform's types.
//!
//! Plugins keep no durable state. Retries, ordering and recovery are the engine's job.

mod channel;
mod provider;
mod setup;
mod tool;

pub use async_trait::async_trait;
pub use channel::{
    Accepted, Channel, HttpRequest, HttpResponse, Inbox, Outbound, SubmitError, bearer_token,
};
pub use clawtrail_schemas as schemas;
pub use http;
pub use provider::{Credential, ModelRequest, Provider, TokenSink};
pub use setup::{SetupError, parse_settings};
pub use tool::{Bounds, Tool, ToolInvocation};
