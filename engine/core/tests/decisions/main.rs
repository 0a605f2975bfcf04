//! The core on a fake clock, with a vector for a log.

mod admission;
mod approvals;
mod channels;
mod chat_commands;
mod commands;
mod compaction;
mod cron;
mod deliveries;
mod failover;
mod heartbeats;
mod hooks;
mod policy;
mod prompts;
mod queues;
mod replay;
mod routing;
mod schedules;
mod sessions;
mod subagents;
mod tools;
mod turns;
mod world;
