//! What the gateway and its runners say to each other over plain NATS, where nothing is stored.
//!
//! A message is a line of JSON, and then perhaps a part of something larger. The runner asks for
//! each part of an input and sends each part of a result, so no size is bounded by NATS.

use std::fmt;

use async_nats::Client;
use bytes::Bytes;
use clawtrail_schemas::config::Nats;
use clawtrail_schemas::{AgentId, ClaimId, RunnerId, Seq, to_json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Inputs, Task};

/// Raise it when one side could misread an `Input` or an `Outcome` of the build before.
pub(crate) const PROTOCOL: u32 = 1;
const PART_BYTES_MAX: usize = 256 * 1024;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Queue {
    Models,
    /// For the runners that have this agent's workspace.
    Tools(AgentId),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Request {
    /// For the oldest step in the queue. Asked again, it gives the same step, from `offset` on.
    Claim { protocol: u32, runner: RunnerId, claim: ClaimId, queue: Queue, offset: usize },
    /// With a part of its `Outcome`.
    Result { claim: ClaimId, step: Seq, offset: usize, total: usize },
    /// With the next piece of a reply. It has no answer, nor have the last two.
    Tokens { claim: ClaimId, audience: Seq },
    /// It renews these claims, and has room for more from those queues.
    Pulse { runner: RunnerId, claims: Vec<ClaimId>, hungry: Vec<Queue> },
    /// From the gateway to itself. Without it, a runner's silence proves nothing.
    Echo,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Reply {
    /// With a part of the `Input`.
    Input {
        step: Seq,
        total: usize,
    },
    /// An earlier gateway granted the claim, and its input went with that one.
    NoInput {
        step: Seq,
    },
    /// Send the result from here on.
    More {
        offset: usize,
    },
    /// There is nothing more to do under this claim.
    Done,
    Refused(String),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Input<T = Task> {
    pub task: T,
    pub inputs: Inputs,
}

/// The subjects and the stream.
#[derive(Clone)]
pub(crate) struct Names(pub Nats);

impl Names {
    pub fn stream(&self) -> String {
        format!("{}_STEPS", self.0.stream)
    }

    /// With `*` for all.
    pub fn queue(&self, queue: impl fmt::Display) -> String {
        self.subject(format_args!("queue.{queue}"))
    }

    pub fn gateway(&self) -> String {
        self.subject("gateway")
    }

    /// It carries the claims whose results are no longer wanted.
    pub fn cancel(&self) -> String {
        self.subject("cancel")
    }

    /// Not `_INBOX`, which consumers are commonly allowed to read.
    pub fn inbox(&self) -> String {
        self.subject("inbox")
    }

    fn subject(&self, rest: impl fmt::Display) -> String {
        format!("{}.steps.{rest}", self.0.subject_prefix)
    }
}

impl Queue {
    pub fn of(task: &Task) -> Self {
        task.model_call().map_or_else(|| Self::Tools(task.step().session.agent()), |_| Self::Models)
    }
}

/// Also the name of its consumer.
impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Models => f.write_str("models"),
            Self::Tools(agent) => write!(f, "tools-{agent}"),
        }
    }
}

pub(crate) fn encode(head: &impl Serialize, part: &[u8]) -> Bytes {
    [to_json(head).as_bytes(), b"\n", part].concat().into()
}

pub(crate) fn decode<Head: DeserializeOwned>(message: &Bytes) -> Option<(Head, Bytes)> {
    let end = memchr::memchr(b'\n', message)?;
    Some((serde_json::from_slice(&message[..end]).ok()?, message.slice(end + 1..)))
}

/// As much from `offset` on as fits in a message beside its head.
pub(crate) fn part_of<'a>(whole: &'a [u8], offset: usize, client: &Client) -> &'a [u8] {
    let rest = whole.get(offset..).unwrap_or_default();
    &rest[..rest.len().min(PART_BYTES_MAX).min(client.max_payload() / 2)]
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::runner::Outcome;

    #[test]
    fn any_part_comes_back_as_it_went_and_a_message_cut_in_its_head_is_none() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..1_000 {
            let mut bytes =
                || Vec::from_iter((0..8).map(|_| *b"\n\"{}\\a\xff".choose(&mut random).unwrap()));
            let (head, part) = (Reply::Refused(String::from_utf8_lossy(&bytes()).into()), bytes());
            let message = encode(&head, &part);
            let cut = message.slice(..random.random_range(0..message.len() - part.len()));
            assert_eq!(decode(&message), Some((head, part.into())));
            assert_eq!(decode::<Reply>(&cut), None);
        }
    }

    /// Runners and gateways are upgraded one at a time. If this fails, raise `PROTOCOL`.
    #[test]
    fn the_messages_of_this_protocol_are_still_read_and_written_as_they_were() {
        fn rewritten<T: Serialize + DeserializeOwned>(json: &str) -> String {
            to_json(&serde_json::from_str::<T>(json).unwrap())
        }
        let lines = include_str!("protocol-1.txt").split_terminator('\n');
        let messages: Vec<_> = lines.map(|line| line.split_once(' ').unwrap()).collect();
        assert_eq!(messages.len(), 17);
        for (kind, json) in messages {
            let rewritten = match kind {
                "request" => rewritten::<Request>(json),
                "reply" => rewritten::<Reply>(json),
                "input" => rewritten::<Input>(json),
                _ => rewritten::<Outcome>(json),
            };
            assert_eq!(rewritten, json);
        }
    }
}
