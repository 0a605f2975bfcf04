//! Whether a message gets in, where it goes and what for. It needs no more than the log keeps.

use clawtrail_projections::{InputKind, State};
use clawtrail_schemas::events::{DropReason, MessageReceived, Purpose};
use clawtrail_schemas::{AgentId, ChannelId, ExternalId, SessionKey};

use crate::route::{self, Route, Target};
use crate::{Rules, admission, chat_command};

#[derive(Clone, Copy)]
pub(crate) struct Knock<'a> {
    pub facts: &'a MessageReceived,
    pub sender: Option<&'a ExternalId>,
    /// Set if it comes from an RPC client, which may choose its session.
    pub target: Option<&'a Target>,
}

/// What the verdict needs to know of a message's text.
#[derive(Clone, Copy)]
pub(crate) enum Words<'a> {
    Text(&'a str),
    /// The text was not kept, and the message is taken to have been meant for its agent.
    Unkept {
        is_command: bool,
    },
}

impl Knock<'_> {
    pub fn admit(&self, rules: &Rules, state: &State) -> Result<(), DropReason> {
        if self.target.is_some() {
            return Ok(());
        }
        let paired = self.facts.paired_sender(self.sender);
        let is_paired = paired.is_some_and(|sender| state.pairing.approved.contains(&sender));
        admission::decide(rules, self.facts, self.sender, is_paired)
    }

    pub fn route(&self, rules: &Rules, state: &State) -> Result<Route, DropReason> {
        match self.target {
            Some(target) => route::from_rpc(rules, target),
            None => {
                let bound = state.conversations.get(&self.facts.reply_to());
                route::decide(rules, route::Request::of(self.facts), bound)
            }
        }
    }

    pub fn purpose(
        &self,
        rules: &Rules,
        state: &State,
        session: &SessionKey,
        words: Words,
    ) -> Result<Purpose, DropReason> {
        let is_command = match words {
            Words::Text(text) => chat_command::parse(rules, self.facts, text).is_some(),
            Words::Unkept { is_command } => is_command,
        };
        let queued = state.lanes.get(session).map_or(0, |lane| lane.queued(InputKind::Message));
        match is_command {
            true if self.may_command(rules, &self.facts.channel) => Ok(Purpose::Command),
            true => Err(DropReason::CommandNotAllowed),
            false if !self.is_addressed(rules, &session.agent(), words) => {
                Ok(Purpose::NotMentioned)
            }
            false if queued < rules.config.messages.queue.cap.get() as usize => Ok(Purpose::Turn),
            false => Err(DropReason::QueueFull),
        }
    }

    pub fn is_owner(&self, rules: &Rules) -> bool {
        let is_listed = |sender| rules.is_owner(&self.facts.channel, sender);
        self.target.is_some() || self.sender.is_some_and(is_listed)
    }

    fn may_command(&self, rules: &Rules, channel: &ChannelId) -> bool {
        self.target.is_some() || admission::may_command(rules, channel, self.sender)
    }

    fn is_addressed(&self, rules: &Rules, agent: &AgentId, words: Words) -> bool {
        self.facts.mentioned
            || !admission::requires_mention(rules, self.facts)
            || match words {
                Words::Text(text) => rules.is_mentioned(agent, text),
                Words::Unkept { .. } => true,
            }
    }
}
