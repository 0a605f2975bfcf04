//! The tools that ship with clawtrail.

mod exec;

pub use exec::Exec;
