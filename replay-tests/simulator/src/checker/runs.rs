//! Subagents stay within their limits, and each is announced once unless its parent was stopped.

use std::collections::{BTreeMap, HashMap};

use clawtrail_schemas::config::Config;
use clawtrail_schemas::events::{AnnounceQueued, AnnounceSkipped, SubagentRegistered};
use clawtrail_schemas::{Event, Record, Seq, SessionKey};

#[derive(Default)]
pub struct Runs {
    /// By the child's session, until its parent is told or stopped.
    unannounced: BTreeMap<SessionKey, Run>,
    depths: HashMap<SessionKey, u32>,
    spawns: HashMap<Seq, u32>,
}

struct Run {
    parent: SessionKey,
    message: Seq,
    has_ended: bool,
}

impl Runs {
    pub fn committed(&mut self, record: &Record, config: &Config) {
        let (seq, Some(session)) = (record.seq, &record.session) else { return };
        match &record.event {
            Event::SubagentRegistered(registered) => self.register(session, registered, config),
            Event::SubagentEnded(_) => {
                let run = self.unannounced.get_mut(session).filter(|run| !run.has_ended);
                let run = run.unwrap_or_else(|| panic!("{seq} ends a run that is not going"));
                run.has_ended = true;
                let message = run.message;
                let is_waiting = self.children(session).any(|child| child.message == message);
                assert!(!is_waiting, "{seq} ends a run before its children");
            }
            Event::AnnounceQueued(AnnounceQueued { child, .. })
            | Event::AnnounceSkipped(AnnounceSkipped { child, .. }) => {
                let run = self.unannounced.remove(child);
                let run = run.unwrap_or_else(|| panic!("{seq} is an announce that is not owed"));
                assert!(run.has_ended, "{seq} announces a run that is still going");
                assert_eq!(run.parent, *session, "{seq} announces to the wrong session");
            }
            Event::SessionStopped(_) => {
                assert!(
                    self.children(session).all(|run| run.has_ended),
                    "{seq} leaves a run going"
                );
                self.unannounced.retain(|_, run| run.parent != *session);
            }
            _ => {}
        }
    }

    pub fn serves(&self, session: &SessionKey, message: Seq) -> bool {
        self.unannounced.get(session).is_some_and(|run| run.message == message)
    }

    pub fn commit_is_whole(&self) {
        for (child, run) in &self.unannounced {
            assert!(!run.has_ended, "{child} has ended, and its parent is not told");
        }
    }

    pub fn all_work_has_ended(&self) {
        assert_eq!(self.unannounced.keys().next(), None, "a run never ends");
    }

    fn register(&mut self, child: &SessionKey, registered: &SubagentRegistered, config: &Config) {
        let limits = &config.agents.defaults.subagents;
        let (parent, message) = (registered.parent.clone(), registered.origin.message);

        let depth = self.depths.get(&parent).map_or(1, |depth| depth + 1);
        assert!(depth <= limits.max_spawn_depth, "{child} is too deep");
        assert_eq!(self.depths.insert(child.clone(), depth), None, "{child} has a second run");

        let siblings = self.children(&parent).count() as u32;
        assert!(siblings < limits.max_children_per_agent, "{child} has too many siblings");

        let spawns = self.spawns.entry(message).or_default();
        *spawns += 1;
        assert!(*spawns <= config.clawtrail.max_spawns, "message {message} spawns too much");

        self.unannounced.insert(child.clone(), Run { parent, message, has_ended: false });
    }

    fn children(&self, parent: &SessionKey) -> impl Iterator<Item = &Run> {
        self.unannounced.values().filter(move |run| run.parent == *parent)
    }
}
