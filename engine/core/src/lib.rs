//! The decisions. No clock, randomness, I/O or async: the same inputs give the same events.
//!
//! [`Engine::decide`] records what a [`Command`] says, and then does whatever the state calls
//! for: start a turn, call a model, send a reply. Recovery is that same second half, run after
//! [`Command::Start`] over everything that is live.
//!
//! A message passes through the modules in this order: `message`, `admission`, `route`, `lane`,
//! `turn`, `model`, `tool`, `spawn`, `announce`, `delivery`.

mod admission;
mod agenda;
mod announce;
mod cold;
mod command;
mod delivery;
mod engine;
mod gateway;
mod lane;
mod message;
mod model;
mod prompt;
mod route;
mod rules;
mod spawn;
mod tool;
mod trail;
mod transcripts;
mod turn;
mod work;

pub use cold::{Cold, Needs};
pub use command::{Command, Message, Receipt, Source, Start};
pub use engine::{Decided, Engine, Moment};
pub use rules::{Rules, ToolRule};
pub use work::{ModelCall, Sending, ToolRun, Update, Work};
