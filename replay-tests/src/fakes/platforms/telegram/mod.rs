//! Telegram's Bot API, for one bot. Like a server that one runs oneself, it allows an `http://`
//! webhook.

mod bot;
mod chats;
mod html;
mod send;
mod server;
mod updates;

pub use chats::{FORUM, GROUP, OLD_GROUP, TOPIC};

use std::sync::Arc;

use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use self::bot::Bot;
use self::updates::Updates;
use super::{FakePlatform, File, Person, Post, Stage, Ticket, Written};

pub type PolledTelegram = FakeTelegram<false>;
pub type HookedTelegram = FakeTelegram<true>;

/// `HOOKED` decides only the settings that it gives. Either kind serves both ways.
pub struct FakeTelegram<const HOOKED: bool> {
    bot: Arc<Bot>,
    root: String,
    hook_url: String,
    _tasks: [AbortOnDropHandle<()>; 2],
}

impl<const HOOKED: bool> FakeTelegram<HOOKED> {
    pub fn api_root(&self) -> &str {
        &self.root
    }

    pub fn token(&self) -> String {
        self.bot.token()
    }

    pub fn bot_id(&self) -> i64 {
        self.bot.id
    }

    pub fn hook_secret(&self) -> String {
        format!("hook-secret-{}", self.bot.id)
    }

    /// What [`FakePlatform::write`] would send, for a test to change and then [`Self::push`].
    pub fn message(&self, written: &Written) -> Value {
        let mut message = chats::message_in(written.room, self.bot.next_message_id());
        message["from"] = chats::user(written.by);
        let (text, entities) = match written.file {
            Some(_) => ("caption", "caption_entities"),
            None => ("text", "entities"),
        };
        message[text] = written.text.clone().into();
        if written.mentions_bot {
            let mention = format!("@{}", self.bot.username());
            message[text] = format!("{mention} {}", written.text).into();
            message[entities] =
                json!([{ "type": "mention", "offset": 0, "length": mention.len() }]);
        }
        if let Some(file) = &written.file {
            self.attach(&mut message, file);
        }
        message
    }

    /// Whatever `allowed_updates` says, as for an update from before that was set.
    pub fn push(&self, kind: &str, body: Value) -> Ticket {
        self.bot.change_updates(|updates| updates.add(kind, body))
    }

    /// As happens after a week without updates.
    pub fn number_updates_from(&self, id: i64) {
        self.bot.change_updates(|updates| updates.next_id = id);
    }

    /// While there is one, it cuts off every poll.
    pub fn set_rival(&self, has_rival: bool) {
        self.bot.change_updates(|updates| updates.has_rival = has_rival);
    }

    pub fn refuse_next_markup(&self) {
        self.bot.ledger().refuses_next_markup = true;
    }

    pub fn block_bot(&self, person: Person) {
        self.bot.ledger().blocked_by.push(person);
    }

    /// The arguments of each call that had the right token.
    pub fn calls(&self, method: &str) -> Vec<Value> {
        let ledger = self.bot.ledger();
        let calls = ledger.calls.iter().filter(|(called, _)| called == method);
        calls.map(|(_, arguments)| arguments.clone()).collect()
    }

    /// A client can send any data, whatever buttons the post has.
    pub fn press_with(&self, person: Person, post: &Post, data: &str) {
        if !self.bot.updates.borrow().allows("callback_query") {
            return;
        }
        let id = format!("44{}", self.bot.next_message_id());
        let mut ledger = self.bot.ledger();
        ledger.unanswered_presses.push(id.clone());
        let message = &ledger.accepted.iter().find(|it| it.post == *post).unwrap().message;
        let from = chats::user(person);
        let press = json!({
            "id": id, "from": from, "message": message, "chat_instance": "1", "data": data,
        });
        drop(ledger);
        self.push("callback_query", press);
    }

    pub fn unanswered_presses(&self) -> usize {
        self.bot.ledger().unanswered_presses.len()
    }

    fn attach(&self, message: &mut Value, file: &File) {
        let size = |bytes: &[u8], side: u32| {
            let mut size = self.bot.store(bytes);
            (size["width"], size["height"]) = (side.into(), side.into());
            size
        };
        if file.is_photo {
            message["photo"] = json!([size(b"a thumbnail", 90), size(&file.bytes, 1280)]);
        } else {
            message["document"] = self.bot.store(&file.bytes);
            message["document"]["file_name"] = file.name.into();
        }
    }
}

impl<const HOOKED: bool> FakePlatform for FakeTelegram<HOOKED> {
    const CHANNEL: &str = "telegram";
    const HAS_GROUPS: bool = true;
    const HAS_TYPING: bool = true;
    const HAS_LINE: bool = !HOOKED;
    const DEDUPLICATES: bool = false;

    async fn start(stage: Arc<Stage>, hook_url: String) -> Self {
        let bot = Arc::new(Bot::new(stage));
        let (address, server) = crate::fakes::serve(server::routes(bot.clone())).await;
        let root = format!("http://{address}");
        bot.updates.send_replace(Updates::left_by_another_program(format!("{root}/gone")));
        let poster = AbortOnDropHandle::new(tokio::spawn(updates::post_to_webhook(bot.clone())));
        Self { bot, root, hook_url, _tasks: [server, poster] }
    }

    fn settings(&self) -> Value {
        let mut settings = json!({ "botToken": self.token(), "apiRoot": self.root });
        if HOOKED {
            settings["webhookUrl"] = self.hook_url.clone().into();
            settings["webhookSecret"] = self.hook_secret().into();
        }
        settings
    }

    fn secrets(&self) -> Vec<String> {
        vec![self.bot.key(), self.hook_secret()]
    }

    fn id_of(person: Person) -> String {
        chats::user_id(person).to_string()
    }

    fn write(&self, written: Written) -> Ticket {
        self.push("message", self.message(&written))
    }

    fn press(&self, person: Person, post: &Post, label: &str) {
        let (_, data) = post.buttons.iter().find(|(shown, _)| shown == label).unwrap();
        self.press_with(person, post, data);
    }

    fn repeat(&self, ticket: Ticket) {
        self.bot.change_updates(|updates| updates.repeat(ticket));
    }

    fn is_acknowledged(&self, ticket: Ticket) -> Option<bool> {
        Some(self.bot.updates.borrow().is_acknowledged(ticket))
    }
}
