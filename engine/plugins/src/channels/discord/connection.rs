//! One connection to the gateway. A listener keeps the socket alive and queues its events, while a
//! taker hands them over in order, so that a slow commit holds up no heartbeat.

use std::convert::Infallible;
use std::time::Duration;

use clawtrail_sdk::schemas::events::ConnectionFailure::{Stalled, Unavailable};
use clawtrail_sdk::schemas::events::SendFailure;
use clawtrail_sdk::schemas::step::ConnectionError;
use clawtrail_sdk::schemas::{ExternalId, Peer, PeerKind};
use clawtrail_sdk::{Arrival, Line};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::time::{sleep_until, timeout};

use super::Discord;
use super::ending::Ending;
use super::events::{Message, Press};
use super::heartbeat::Heartbeat;
use super::session::{Progress, Session};
use super::socket::{Frame, Socket, op};

/// Guilds, their messages, direct messages, and message content.
const INTENTS: u32 = 1 | 1 << 9 | 1 << 12 | 1 << 15;
/// Discord resets the token of a bot that starts one session too many, so a few are left unused.
const STARTS_SPARED: u32 = 5;
const QUEUED_EVENTS_MAX: usize = 1024;

struct Connection<'a> {
    discord: &'a Discord,
    line: &'a dyn Line,
    progress: Progress<'a>,
}

#[derive(Deserialize)]
struct Hello {
    heartbeat_interval: u32,
}

struct Event {
    sequence: u64,
    heard: Option<Heard>,
}

enum Heard {
    Message { message: Box<Message>, bot: ExternalId },
    Press(Box<Press>),
}

pub(super) async fn hold(
    discord: &Discord,
    line: &dyn Line,
) -> Result<Infallible, ConnectionError> {
    let progress = Progress::load(line, discord.rest.fingerprint());
    let connection = Connection { discord, line, progress };
    let mut socket = connection.open().await?;
    let (queue, queued) = mpsc::channel(QUEUED_EVENTS_MAX);
    let listening = async {
        let Err(ending) = connection.listen(&mut socket, queue).await;
        socket.close().await;
        Ok(ending)
    };
    // What is queued is taken even after the socket has ended, as it may never be sent again.
    let outcome = tokio::try_join!(listening, connection.take_all(queued));
    match &outcome {
        Ok((ending, ())) if ending.ends_session => connection.progress.forget(),
        _ => drop(connection.progress.checkpoint()),
    }
    Err(outcome?.0.error)
}

impl Connection<'_> {
    async fn open(&self) -> Result<Socket, ConnectionError> {
        let gateway = self.discord.rest.gateway().await?;
        self.line.alive();
        let starts = gateway.session_start_limit;
        if let Some(session) = self.progress.session() {
            // If its own server is gone, the usual one says whether the session is too.
            let opening = timeout(self.line.stall_limit() / 2, Socket::open(&session.resume_url));
            if let Ok(Ok(socket)) = opening.await {
                return Ok(socket);
            }
        } else if starts.remaining <= STARTS_SPARED {
            let detail = "the bot has nearly used up the day's session starts, and waits for more; \
                          check that no other program keeps connecting with its token";
            let retry_after = Some(Duration::from_millis(starts.reset_after_ms));
            return Err(ConnectionError { retry_after, ..ConnectionError::unavailable(detail) });
        }
        Socket::open(&gateway.url).await
    }

    async fn greet(&self, socket: &mut Socket) -> Result<Heartbeat, Ending> {
        let first = socket.next().await?;
        let hello = first.data::<Hello>().filter(|_| first.op == op::HELLO);
        let hello = hello.ok_or_else(|| Ending::resumable(Unavailable, "no hello came"))?;
        self.line.alive();
        let token = self.discord.rest.token.expose();
        if let Some(Session { id, sequence, .. }) = self.progress.session() {
            let resume = json!({ "token": token, "session_id": id, "seq": sequence });
            socket.send(op::RESUME, resume).await?;
        } else {
            let os = std::env::consts::OS;
            let properties = json!({ "os": os, "browser": "clawtrail", "device": "clawtrail" });
            let identify = json!({ "token": token, "intents": INTENTS, "properties": properties });
            socket.send(op::IDENTIFY, identify).await?;
        }
        let interval = Duration::from_millis(hello.heartbeat_interval.into());
        Ok(Heartbeat::new(interval, self.line.stall_limit()))
    }

    async fn listen(
        &self,
        socket: &mut Socket,
        queue: Sender<Event>,
    ) -> Result<Infallible, Ending> {
        let mut heartbeat = self.greet(socket).await?;
        loop {
            let (room, frame) = tokio::select! {
                heard = async { (queue.reserve().await, socket.next().await) } => heard,
                () = sleep_until(heartbeat.due) => {
                    // While the queue is full nothing is read, so no answer can be expected.
                    if queue.capacity() == 0 {
                        heartbeat.note_answered();
                    } else if heartbeat.is_overdue() {
                        return Err(Ending::resumable(Stalled, "a heartbeat got no answer"));
                    }
                    self.beat(socket, &mut heartbeat).await?;
                    continue;
                }
            };
            let frame = frame?;
            self.line.alive();
            match frame.op {
                op::DISPATCH if let (Ok(room), Some(sequence)) = (room, frame.sequence) => {
                    room.send(Event { sequence, heard: self.read_event(&frame, sequence) })
                }
                op::HEARTBEAT => self.beat(socket, &mut heartbeat).await?,
                op::HEARTBEAT_ACK => heartbeat.note_answered(),
                op::INVALID_SESSION if frame.data() != Some(true) => {
                    return Err(Ending::session_lost("Discord has ended the session"));
                }
                op::RECONNECT | op::INVALID_SESSION => {
                    return Err(Ending::resumable(Unavailable, "Discord asked us to reconnect"));
                }
                _ => {}
            }
        }
    }

    /// Discord may forget the events that a heartbeat confirms, so it confirms only what is saved.
    async fn beat(&self, socket: &mut Socket, heartbeat: &mut Heartbeat) -> Result<(), Ending> {
        heartbeat.note_sent();
        socket.send(op::HEARTBEAT, self.progress.checkpoint().into()).await
    }

    fn read_event(&self, frame: &Frame, sequence: u64) -> Option<Heard> {
        match frame.event.as_deref()? {
            "READY" => self.progress.begin(frame.data()?, sequence),
            "RESUMED" => self.line.connected(self.progress.session()?.bot),
            "GUILD_CREATE" => {
                self.discord.directory.note_guild(&frame.data()?, &self.progress.session()?.bot)
            }
            "MESSAGE_CREATE" => {
                let message = Box::new(frame.data().filter(Message::is_by_a_person)?);
                return Some(Heard::Message { message, bot: self.progress.session()?.bot });
            }
            "INTERACTION_CREATE" => {
                let press = frame.data().filter(Press::is_approval)?;
                self.discord.rest.answer_press(&press.envelope.id, &press.token);
                return Some(Heard::Press(Box::new(press)));
            }
            _ => {}
        }
        None
    }

    async fn take_all(&self, mut queued: Receiver<Event>) -> Result<(), ConnectionError> {
        while let Some(Event { sequence, heard }) = queued.recv().await {
            let is_message = heard.is_some();
            match heard {
                Some(Heard::Message { message, bot }) => self.take_message(*message, &bot).await?,
                Some(Heard::Press(press)) => self.take_press(*press).await?,
                None => {}
            }
            self.progress.note_handled(sequence, is_message);
        }
        Ok(())
    }

    async fn take_message(
        &self,
        message: Message,
        bot: &ExternalId,
    ) -> Result<(), ConnectionError> {
        let Discord { rest, directory, .. } = self.discord;
        let role = match message.guild_of_mentioned_roles() {
            Some(guild) => directory.own_role_in(rest, guild, bot).await?,
            None => None,
        };
        let channel = message.envelope.channel_id.clone();
        self.take(&channel, message.into_arrival(bot, role.as_ref())).await
    }

    async fn take_press(&self, press: Press) -> Result<(), ConnectionError> {
        let channel = press.envelope.channel_id.clone();
        let Some(arrival) = press.into_arrival() else { return Ok(()) };
        self.take(&channel, arrival).await
    }

    async fn take(
        &self,
        channel: &ExternalId,
        mut arrival: Arrival,
    ) -> Result<(), ConnectionError> {
        let (Discord { rest, directory, .. }, message) = (self.discord, &mut arrival.message);
        if message.peer.kind == PeerKind::Direct {
            directory.note_direct(&message.peer.id, channel);
        } else {
            let parent = match directory.parent_of(rest, channel).await {
                // The channel is gone or closed to us, so no answer could be sent there.
                Err(error) if error.reason == SendFailure::Rejected => return Ok(()),
                outcome => outcome?,
            };
            message.context.parent_peer = parent.map(|id| Peer { kind: PeerKind::Channel, id });
        }
        self.line.take(arrival).await;
        Ok(())
    }
}
