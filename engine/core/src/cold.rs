//! History that a decision needs and that memory does not hold. The caller reads it beforehand.

use std::sync::Arc;

use clawtrail_projections::Session;
use clawtrail_schemas::{Content, OnceKey, Seq, SessionKey};
use foldhash::{HashMap, HashSet};

#[derive(Debug, Default)]
pub struct Needs {
    pub keys: Vec<OnceKey>,
    pub sessions: HashSet<SessionKey>,
    pub contents: Vec<Seq>,
}

/// The answer to [`Needs`], as of the engine's last event.
#[derive(Debug, Default)]
pub struct Cold {
    /// Those of the keys that are in the log.
    pub seen: HashMap<OnceKey, Seq>,
    /// One for each session asked for; empty if the session is new.
    pub sessions: HashMap<SessionKey, Session>,
    /// Erased content is left out.
    pub contents: HashMap<Seq, Arc<Content>>,
}
