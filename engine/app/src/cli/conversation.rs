//! Sending messages and hearing their replies, across restarts of the gateway.
//!
//! After a lost connection each unfinished message is sent again under its key, which rejoins
//! its run and starts nothing.

use std::time::Duration;

use clawtrail_schemas::rpc::{
    AgentEvent, AgentParams, CommandPreview, Lifecycle, Progress, RunResult, RunState, TurnReply,
    Until,
};
use clawtrail_schemas::upload::{self, Upload};
use clawtrail_schemas::{ApprovalId, ExternalId, Seq, TEXT_BYTES_MAX};
use clawtrail_sdk::SubmitError;
use tokio::time::{Instant, sleep};

use super::context::Endpoint;
use crate::client::{Client, ClientError, Frame};

const RECONNECT_FOR: Duration = Duration::from_secs(60);
const RECONNECT_WAIT: Duration = Duration::from_millis(100);

pub(super) enum News {
    /// The key had been used, so the replies are those of the earlier message.
    Rejoined,
    Tokens(String),
    /// The tokens so far do not count.
    Retrying,
    Tool(String),
    Approval(ApprovalId, CommandPreview),
    Reply(TurnReply<'static>),
    Refused(ClientError),
    Disconnected,
}

pub(super) struct Conversation {
    endpoint: Endpoint,
    session: Option<String>,
    client: Option<Client>,
    runs: Vec<Run>,
}

struct Run {
    params: AgentParams,
    /// The request that follows it on the present connection.
    request: Option<ExternalId>,
    /// The latest reply passed on, which can come both as a push and as a response.
    last_reply: Seq,
    /// The requests passed on, which come again after a lost connection.
    approvals: Vec<ApprovalId>,
}

impl Conversation {
    pub async fn open(endpoint: Endpoint, session: Option<String>) -> Result<Self, ClientError> {
        let client = Some(endpoint.connect().await?);
        Ok(Self { endpoint, session, client, runs: Vec::new() })
    }

    /// It goes out with the next call of [`Self::next`].
    pub fn say(&mut self, message: String, key: Option<ExternalId>) -> Result<(), ClientError> {
        self.say_with(message, Vec::new(), key)
    }

    pub fn say_with(
        &mut self,
        message: String,
        uploads: Vec<Upload>,
        key: Option<ExternalId>,
    ) -> Result<(), ClientError> {
        let refused = |error: SubmitError| ClientError::Refused {
            message: error.to_string(),
            retryable: false,
        };
        // The gateway would hang up on a frame far too big, and we would send it again for ever.
        if message.len() > TEXT_BYTES_MAX {
            return Err(refused(SubmitError::TooLong));
        }
        upload::unpack(&uploads).map_err(|error| refused(error.into()))?;
        let fresh_key = || crate::settings::random_hex().parse().expect("hex digits make an id");
        let params = AgentParams {
            message,
            attachments: Some(uploads).filter(|uploads| !uploads.is_empty()),
            idempotency_key: key.unwrap_or_else(fresh_key),
            agent_id: None,
            session_key: self.session.clone(),
            until: Until::Settled,
        };
        self.runs.push(Run { params, request: None, last_reply: Seq::ZERO, approvals: Vec::new() });
        Ok(())
    }

    /// Whether every message has had its last reply.
    pub fn is_settled(&self) -> bool {
        self.runs.is_empty()
    }

    /// Whether every message has had at least a first reply, or has asked for approval.
    pub fn is_users_turn(&self) -> bool {
        self.runs.iter().all(|run| run.last_reply > Seq::ZERO || !run.approvals.is_empty())
    }

    /// Safe to cancel: at worst a message is sent twice, under one key.
    pub async fn next(&mut self) -> Result<News, ClientError> {
        loop {
            match self.next_frame().await {
                Ok(frame) => match self.interpret(frame)? {
                    Some(news) => return Ok(news),
                    None => continue,
                },
                Err(ClientError::Disconnected) => {
                    self.client = None;
                    self.runs.iter_mut().for_each(|run| run.request = None);
                    // A gateway that restarted while we were idle is no news.
                    match self.endpoint.connect().await {
                        Ok(client) => self.client = Some(client),
                        Err(_) => return Ok(News::Disconnected),
                    }
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn next_frame(&mut self) -> Result<Frame, ClientError> {
        let client = match &mut self.client {
            Some(client) => client,
            absent => absent.insert(reconnect(&self.endpoint).await?),
        };
        for run in self.runs.iter_mut().filter(|run| run.request.is_none()) {
            run.request = Some(client.send("agent", &run.params).await?);
        }
        client.next().await
    }

    fn interpret(&mut self, frame: Frame) -> Result<Option<News>, ClientError> {
        Ok(match frame {
            Frame::Push { event, payload } if event == "agent" => {
                let AgentEvent { run_id, progress, .. } = payload.parse()?;
                match progress {
                    Progress::Assistant { delta } => Some(News::Tokens(delta.into_owned())),
                    Progress::Tool { name } => Some(News::Tool(name.into_owned())),
                    Progress::Approval { id, preview } => self.asked(&run_id, id, preview),
                    Progress::Lifecycle(Lifecycle::Start) => None,
                    Progress::Lifecycle(Lifecycle::Retry) => Some(News::Retrying),
                    Progress::Lifecycle(Lifecycle::End(reply)) => self.replied(&run_id, reply),
                }
            }
            Frame::Push { .. } => None,
            Frame::Response { outcome: Ok(payload), .. } => {
                let RunResult { run_id, status } = payload.parse()?;
                match status {
                    RunState::Ok(reply) | RunState::Error(reply) => self.replied(&run_id, reply),
                    RunState::Accepted { duplicate, .. } => duplicate.then_some(News::Rejoined),
                    RunState::Timeout => None,
                }
            }
            Frame::Response { id, outcome: Err(error) } => {
                self.runs.retain(|run| run.request.as_ref() != Some(&id));
                Some(News::Refused(error))
            }
        })
    }

    fn asked(&mut self, run: &ExternalId, id: ApprovalId, preview: CommandPreview) -> Option<News> {
        let is_new =
            |it: &&mut Run| it.params.idempotency_key == *run && !it.approvals.contains(&id);
        self.runs.iter_mut().find(is_new)?.approvals.push(id.clone());
        Some(News::Approval(id, preview))
    }

    fn replied(&mut self, run_id: &ExternalId, reply: TurnReply<'static>) -> Option<News> {
        let is_new =
            |run: &Run| run.params.idempotency_key == *run_id && run.last_reply < reply.seq;
        let index = self.runs.iter().position(is_new)?;
        self.runs[index].last_reply = reply.seq;
        if reply.settled {
            self.runs.remove(index);
        }
        Some(News::Reply(reply))
    }
}

async fn reconnect(endpoint: &Endpoint) -> Result<Client, ClientError> {
    let deadline = Instant::now() + RECONNECT_FOR;
    loop {
        match endpoint.connect().await {
            Err(ClientError::Unreachable { .. } | ClientError::Disconnected)
                if Instant::now() < deadline =>
            {
                sleep(RECONNECT_WAIT).await;
            }
            outcome => return outcome,
        }
    }
}
