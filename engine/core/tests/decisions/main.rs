//! The core on a fake clock, with a vector for a log.

mod admission;
mod properties;
mod subagents;
mod turns;
mod world;
