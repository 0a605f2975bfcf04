//! The three adapters, driven directly against the fake model server.

mod anthropic;
mod completions;
mod conversations;
mod failures;
mod line;
mod responses;
mod sdks;
mod streams;
mod strictness;
