//! Spelling a session key.

use std::fmt::Write;

use clawtrail_schemas::events::RouteStep;
use clawtrail_schemas::{AgentId, PeerKind, SessionKey};

use super::Request;
use crate::Rules;

pub(super) struct Key<'a> {
    text: String,
    rules: &'a Rules,
    request: Request<'a>,
    exact: bool,
}

impl<'a> Key<'a> {
    pub fn new(rules: &'a Rules, agent: &AgentId, request: Request<'a>) -> Self {
        let mut text = String::with_capacity(128);
        text.extend(["agent:", agent.as_str()]);
        Self { text, rules, request, exact: rules.has_exact_ids(request.channel) }
    }

    pub fn words(&mut self, words: &[&str]) -> &mut Self {
        self.text.extend(words.iter().flat_map(|word| [":", word]));
        self
    }

    pub fn peer(&mut self) -> &mut Self {
        let peer = self.request.peer;
        let keeps_case = matches!(
            (self.request.channel.as_str(), peer.kind),
            ("signal", PeerKind::Group) | ("matrix", PeerKind::Group | PeerKind::Channel)
        );
        if keeps_case {
            self.words(&[peer.id.as_str().trim()])
        } else {
            self.id(peer.id.as_str(), 0)
        }
    }

    /// The peer, or the name that `identityLinks` gives them.
    pub fn person(&mut self, steps: &mut Vec<RouteStep>) -> &mut Self {
        let (links, id) = (&self.rules.routes.links, self.request.peer.id.as_str());
        match links.find(self.request.channel, id, self.exact) {
            Some(link) => {
                steps.push(RouteStep::IdentityLink(link.index));
                self.words(&[&link.name])
            }
            // Where anyone can choose their id, choosing a linked person's name must not open their session.
            None if self.exact && links.is_name(id) => self.id(id, 1),
            None => self.peer(),
        }
    }

    pub fn finish(&mut self, steps: &mut Vec<RouteStep>) -> SessionKey {
        let Request { context, thread, .. } = self.request;
        if let Some(thread) =
            context.amendment.as_ref().map_or(thread, |amendment| amendment.key_thread.as_ref())
        {
            steps.push(RouteStep::Thread);
            self.words(&["thread"]).id(thread.as_str(), 0);
        }
        SessionKey::from_built(&self.text)
    }

    /// Keys fold case, so an exact id is escaped instead: two people must never share a session by
    /// accident. Its first `always_escaped` bytes are escaped whatever they are.
    fn id(&mut self, id: &str, always_escaped: usize) -> &mut Self {
        self.text.push(':');
        if !self.exact {
            push_folded(&mut self.text, id);
            return self;
        }
        for (index, byte) in id.bytes().enumerate() {
            match byte {
                b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.' | b'@' | b'+'
                    if index >= always_escaped =>
                {
                    self.text.push(byte.into())
                }
                _ => write!(self.text, "%{byte:02x}").expect("a string takes any text"),
            }
        }
        self
    }
}

/// Trimmed, and in lower case.
pub(super) fn push_folded(output: &mut String, text: &str) {
    let (text, start) = (text.trim(), output.len());
    if text.is_ascii() {
        output.push_str(text);
        output[start..].make_ascii_lowercase();
    } else {
        output.push_str(&text.to_lowercase());
    }
}
