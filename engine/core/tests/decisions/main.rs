//! The core on a fake clock, with a vector for a log.

mod admission;
mod subagents;
mod turns;
mod world;
