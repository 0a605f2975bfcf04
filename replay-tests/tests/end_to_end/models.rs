//! Getting an answer from some model: failover, cooldowns, prompts and compaction.

mod big_results;
mod compaction;
mod cooldowns;
mod failover;
mod images;
mod prompts;
mod setup;
mod summaries;
mod thinking;
mod unfinished;
