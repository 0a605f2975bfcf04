//! The plugins that ship with clawtrail. They are written against the SDK alone.

pub mod channels;
mod http_client;
pub mod providers;
pub mod tools;
