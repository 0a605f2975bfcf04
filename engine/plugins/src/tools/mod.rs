//! The tools that ship with clawtrail.

mod exec;
pub mod files;

pub use exec::Exec;
