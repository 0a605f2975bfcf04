//! The core on a fake clock, with a vector for a log.

mod admission;
mod deliveries;
mod queues;
mod routing;
mod sessions;
mod subagents;
mod tools;
mod turns;
mod world;
