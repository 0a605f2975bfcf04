//! clawtrail as a library: [`Gateway::builder`] takes settings, a config and anyone's plugins.
//!
//! This crate is the I/O around the pure core. Data goes one way:
//! `gateway` → `writer` → `log`, and after each commit on to `runner`, `dispatch` and `relay`.

mod channels;
pub mod cli;
pub mod client;
mod clock;
pub mod config;
mod console;
mod current;
pub mod decide;
mod descent;
mod describe;
mod dispatch;
mod erasure;
mod error;
mod export;
mod gateway;
pub mod history;
mod key_store;
pub mod log;
mod nats;
mod operations;
mod plugins;
mod proof;
mod relay;
mod reload;
mod runner;
mod secrets;
mod selection;
pub mod servers;
mod settings;
mod stamp;
mod why;
mod workspace;
mod writer;

pub use clawtrail_core as core;
pub use clawtrail_projections as projections;
pub use clawtrail_schemas as schemas;
pub use clawtrail_sdk as sdk;
pub use error::Error;
pub use gateway::{Builder, Gateway};
pub use runner::RunnerOptions;
pub use settings::{Settings, StateDir};
