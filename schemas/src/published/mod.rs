//! The documents that tell a consumer in any language what to expect. They are made from the
//! types, and `scripts/generate` writes them beside this crate.

mod asyncapi;
mod event_schema;
mod scalars;

pub use asyncapi::asyncapi;
pub use event_schema::event_schema;
