//! From envelopes to the engine's messages, one at a time and in order.

use std::collections::HashMap;

use clawtrail_sdk::schemas::{ExternalId, Inbound, Peer, PeerKind};
use clawtrail_sdk::{Arrival, Button, Line, RemoteFile};
use serde_json::{Value, from_value};
use tokio::sync::mpsc::{Receiver, Sender};

use super::api::{Api, Bot};
use super::payload::{Callback, File, Press, SlashCommand};
use super::socket::{Envelope, Receipt};
use super::text;
use crate::channels::cache::Cache;

pub(super) struct Intake<'a> {
    api: &'a Api,
    bot: &'a Bot,
    direct_channels: &'a Cache<ExternalId>,
    /// Of the channels and group DMs heard from. Only a `message` event says which it is in.
    kinds: HashMap<ExternalId, PeerKind>,
}

enum NotTaken {
    /// It is nothing for us, or cannot be read.
    Skipped,
    /// It stays unacknowledged, for Slack to send again.
    Deferred,
}

impl From<serde_json::Error> for NotTaken {
    fn from(_: serde_json::Error) -> Self {
        Self::Skipped
    }
}

impl<'a> Intake<'a> {
    pub fn new(api: &'a Api, bot: &'a Bot, direct_channels: &'a Cache<ExternalId>) -> Self {
        Self { api, bot, direct_channels, kinds: HashMap::new() }
    }

    /// A retry is taken like any other envelope: only the log knows whether it is a repeat.
    pub async fn run(
        mut self,
        line: &dyn Line,
        mut envelopes: Receiver<Envelope>,
        taken: Sender<Receipt>,
    ) {
        while let Some(Envelope { kind, payload, receipt }) = envelopes.recv().await {
            match self.read(&kind, payload).await {
                Ok(arrival) => line.take(arrival).await,
                Err(NotTaken::Skipped) => {}
                Err(NotTaken::Deferred) => continue,
            }
            let _ = taken.send(receipt).await;
        }
    }

    async fn read(&mut self, kind: &str, payload: Value) -> Result<Arrival, NotTaken> {
        match kind {
            "events_api" => self.message(from_value(payload)?).await,
            "slash_commands" => self.command(from_value(payload)?).await.map(Arrival::from),
            "interactive" => self.press(from_value(payload)?).await.map(Arrival::from),
            _ => Err(NotTaken::Skipped),
        }
    }

    /// A mention comes as a `message` and as an `app_mention`, and both must read the same.
    async fn message(&mut self, callback: Callback) -> Result<Arrival, NotTaken> {
        let Callback { team_id, authorizations, event } = callback;
        if !event.is_new_message_of_a_person() || event.user == self.bot.user_id {
            return Err(NotTaken::Skipped);
        }
        // Not from a slash command, which may be typed in a direct chat with someone else.
        if event.channel_type.as_deref() == Some("im") {
            self.direct_channels.put(&event.user, event.channel.clone());
        }
        match event.channel_type.as_deref() {
            Some("mpim") => self.kinds.insert(event.channel.clone(), PeerKind::Group),
            Some("channel" | "group") => {
                self.kinds.insert(event.channel.clone(), PeerKind::Channel)
            }
            _ => None,
        };
        let mut message = self.begin(&event.channel, &event.user, event.ts.as_str()).await?;
        message.context.team_id = authorizations.into_iter().find_map(|it| it.team_id).or(team_id);
        message.thread_id = event.thread_ts.clone().filter(|thread| *thread != event.ts);
        message.mentioned = text::mentions(&event.text, self.bot)
            || event.thread_starter() == Some(&self.bot.user_id);
        message.text = text::addressed(&event.text, self.bot);

        // A command would take a quotation for its argument.
        if !message.text.starts_with('/') {
            let forwarded = event.attachments.into_iter().find(|it| it.is_share);
            let quoted = match forwarded {
                Some(forwarded) => forwarded.text.map(|text| ("Forwarded", text)),
                None => self.opening(&message, &event.channel).await.map(|it| ("Replying to", it)),
            };
            if let Some((relation, quoted)) = quoted {
                text::add_quotation(&mut message.text, relation, &quoted, self.bot);
            }
        }
        let files = event.files.into_iter().filter_map(|it| fetchable(it, &mut message)).collect();
        Ok(Arrival { message, files })
    }

    /// A thread is a session of its own, which would otherwise never see what it is about.
    async fn opening(&self, message: &Inbound, channel: &ExternalId) -> Option<String> {
        let is_for_us = message.mentioned || message.peer.kind == PeerKind::Direct;
        self.api.opening_of(channel, message.thread_id.as_ref().filter(|_| is_for_us)?).await
    }

    /// `/clawtrail new` is `/new`, under whatever name the app has registered.
    async fn command(&mut self, slash: SlashCommand) -> Result<Inbound, NotTaken> {
        let mut message = self.begin(&slash.channel_id, &slash.user_id, &slash.trigger_id).await?;
        message.text = match text::readable(&slash.text, self.bot).trim() {
            "" => slash.command,
            words => format!("/{}", words.trim_start_matches('/')),
        };
        message.context.team_id = slash.team_id;
        Ok(Inbound { mentioned: true, ..message })
    }

    async fn press(&mut self, press: Press) -> Result<Inbound, NotTaken> {
        let Press { team, channel, user, message: pressed, actions: [action] } = press;
        if !Button::is_command(&action.value) {
            return Err(NotTaken::Skipped);
        }
        let mut message = self.begin(&channel.id, &user.id, &action.action_ts).await?;
        message.context.team_id = team.map(|team| team.id);
        let thread_id = pressed.thread_ts.filter(|thread| *thread != pressed.ts);
        Ok(Inbound { thread_id, mentioned: true, text: action.value, ..message })
    }

    /// A message with no text yet. `stamp` need be unique only within the channel.
    async fn begin(
        &mut self,
        channel: &ExternalId,
        user: &ExternalId,
        stamp: &str,
    ) -> Result<Inbound, NotTaken> {
        let id = format!("{channel}:{stamp}").parse().map_err(|_| NotTaken::Skipped)?;
        let peer = match self.kind_of(channel).await? {
            PeerKind::Direct => Peer { kind: PeerKind::Direct, id: user.clone() },
            kind => Peer { kind, id: channel.clone() },
        };
        Ok(Inbound { sender_id: Some(user.clone()), ..Inbound::new(id, peer, String::new()) })
    }

    /// A wrong guess would have a mention answered twice, as its twins would be in different chats.
    async fn kind_of(&mut self, channel: &ExternalId) -> Result<PeerKind, NotTaken> {
        if channel.as_str().starts_with('D') {
            return Ok(PeerKind::Direct);
        }
        if let Some(kind) = self.kinds.get(channel) {
            return Ok(*kind);
        }
        match self.api.kind_of(channel).await {
            Ok(kind) => Ok(*self.kinds.entry(channel.clone()).or_insert(kind)),
            Err(failure) if failure.is_final() => Ok(PeerKind::Channel),
            Err(_) => Err(NotTaken::Deferred),
        }
    }
}

/// Any other file leaves a note in the message.
fn fetchable(file: File, message: &mut Inbound) -> Option<RemoteFile> {
    let File { name, mimetype, size, url_private, is_external } = file;
    let medium = mimetype.as_deref().and_then(|it| it.split('/').next());
    let problem = match (medium, url_private) {
        (Some("audio" | "video"), _) => "is a recording",
        _ if is_external => "is kept outside Slack",
        (_, None) => "is withheld by Slack",
        (_, Some(locator)) => return Some(RemoteFile { name, locator, bytes: size }),
    };
    message.attach_or_note(name.as_deref(), Err(problem));
    None
}
