//! The decisions. No clock, randomness, I/O or async: the same inputs give the same events.
//!
//! [`Engine::decide`] records what a [`Command`] says, and then does whatever the state calls
//! for: start a turn, call a model, send a reply. Recovery is that same second half, run after
//! [`Command::Start`] over everything that is live.
//!
//! A message passes through the modules in this order: `message`, `door`, `admission`, `route`, `lane`,
//! `turn`, `model` (with `cooldown` and `compaction`), `tool` (with `safety` and `approval`),
//! `spawn`, `announce`, `delivery`. Work that no person asks for comes from `cron` or `hook`, and
//! joins a lane through `errand`. After a crash, `claim`, `suspicion` and `recovery` have their say.
//! The public modules hold the rules that need no state, so that
//! they can be asked on their own.

mod admission;
mod agenda;
mod announce;
mod approval;
mod channel;
mod chat_command;
mod claim;
mod cold;
mod command;
mod compaction;
mod conversation;
pub mod cooldown;
pub mod cron;
pub mod delivery;
mod door;
mod engine;
mod erasure;
mod errand;
mod gateway;
mod hook;
pub mod identifiers;
mod lane;
mod message;
mod model;
mod operation;
mod pairing;
mod person;
mod policy_change;
mod prompt;
mod recovery;
pub mod replay;
pub mod request;
pub mod route;
mod rules;
pub mod safety;
mod session;
mod session_tools;
mod sessions;
pub mod spawn;
mod surroundings;
mod suspicion;
mod token;
mod tool;
mod trail;
mod turn;
mod unsigned;
mod versions;
mod work;

pub use channel::ChannelNews;
pub use claim::StepRef;
pub use clawtrail_schemas::events::ChannelRule;
pub use cold::{Cold, Needs};
pub use command::{Command, Examined, Message, Receipt, Report, Source, Start};
pub use compaction::{Checkpoint, Identifiers};
pub use engine::{Decided, Engine, Moment};
pub use erasure::{Copies, Erasure};
pub use hook::{Hook, HookSession};
pub use operation::Operation;
pub use person::{Person, Sender};
pub use prompt::session_tool_names;
pub use rules::{Rules, without_channel};
pub use surroundings::{ProfileRule, ProviderRule, Surroundings, ToolRule, WorkspaceFile};
pub use token::Permission;
pub use unsigned::Unsigned;
pub use work::{Connection, Examination, HistoryRead, ModelCall, Sending, ToolRun, Update, Work};
