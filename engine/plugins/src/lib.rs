//! The plugins that ship with clawtrail. They are written against the SDK alone.

pub mod channels;
mod http_client;
mod poster;
pub mod providers;
pub mod tools;

pub use poster::Poster;
