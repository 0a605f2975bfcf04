//! A fake of WhatsApp's Cloud API, for one business phone number.

mod graph;
mod markup;
mod messages;
mod webhook;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use self::webhook::{App, Update};
use super::{FakePlatform, File, Person, Post, Room, Stage, Ticket, Written};

/// This person has a username, and keeps their phone number to themselves.
pub const NUMBERLESS: Person = Person(200);

pub struct FakeWhatsApp {
    number: Arc<Number>,
    address: SocketAddr,
    _tasks: [AbortOnDropHandle<()>; 2],
}

/// How a send outside the 24 hours is refused. Meta does both.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lateness {
    InTheAnswer,
    InAStatus,
}

struct Number {
    id: String,
    token: String,
    app: App,
    stage: Arc<Stage>,
    state: Mutex<State>,
    has_updates: Notify,
}

#[derive(Default)]
struct State {
    updates: Vec<Update>,
    /// Who wrote each message that has come in, by its id.
    writers: HashMap<String, Person>,
    media: HashMap<String, File>,
    /// Every message that was accepted: its id, its recipient, and when.
    sent: Vec<(String, Person, Instant)>,
    /// Everyone else is taken to have written today.
    closed_windows: HashMap<Person, Lateness>,
}

impl FakePlatform for FakeWhatsApp {
    const CHANNEL: &str = "whatsapp";
    const HAS_GROUPS: bool = false;
    const HAS_TYPING: bool = true;
    const HAS_LINE: bool = false;
    const DEDUPLICATES: bool = false;

    async fn start(stage: Arc<Stage>, hook_url: String) -> Self {
        Self::of_app(stage, App::new(hook_url)).await
    }

    fn settings(&self) -> Value {
        let Number { id, token, app, .. } = &*self.number;
        json!({
            "phoneNumberId": id,
            "accessToken": token,
            "appSecret": app.secret,
            "verifyToken": app.verify_token,
            "apiRoot": format!("http://{}/v26.0", self.address),
        })
    }

    fn secrets(&self) -> Vec<String> {
        let Number { token, app, .. } = &*self.number;
        vec![token.clone(), app.secret.clone(), app.verify_token.clone()]
    }

    fn id_of(person: Person) -> String {
        wa_id(person).map_or(user_id(person), |number| format!("+{number}"))
    }

    fn write(&self, Written { by, room, text, file, .. }: Written) -> Ticket {
        assert_eq!(room, Room::Direct(by), "there are no groups");
        let Some(file) = file else {
            return self.write_raw(by, json!({ "type": "text", "text": { "body": text } }));
        };
        let (id, kind) = (unique().to_string(), if file.is_photo { "image" } else { "document" });
        let mut media = graph::describe(&id, &file);
        media["caption"] = text.into();
        if !file.is_photo {
            media["filename"] = file.name.into();
        }
        self.number.state().media.insert(id, file);
        self.write_raw(by, json!({ "type": kind, kind: media }))
    }

    fn press(&self, person: Person, post: &Post, label: &str) {
        let (title, id) = post.buttons.iter().find(|(title, _)| title == label).unwrap();
        let press = json!({ "type": "button_reply", "button_reply": { "id": id, "title": title } });
        let context = json!({ "from": webhook::DISPLAY_NUMBER, "id": self.last_sent_to(person) });
        let message = json!({ "type": "interactive", "interactive": press, "context": context });
        self.write_raw(person, message);
    }

    fn repeat(&self, ticket: Ticket) {
        let again =
            Update { is_acknowledged: false, ..self.number.state().updates[ticket.0].clone() };
        self.number.announce(again);
    }

    fn is_acknowledged(&self, ticket: Ticket) -> Option<bool> {
        Some(self.number.state().updates[ticket.0].is_acknowledged)
    }
}

impl FakeWhatsApp {
    async fn of_app(stage: Arc<Stage>, app: App) -> Self {
        let (id, token) = (unique().to_string(), format!("EAAG{}ZDZD", unique()));
        let (state, has_updates) = Default::default();
        let number = Arc::new(Number { id, token, app, stage, state, has_updates });
        let (address, server) = crate::fakes::serve(graph::routes(number.clone())).await;
        let courier = AbortOnDropHandle::new(tokio::spawn(webhook::deliver(number.clone())));
        Self { number, address, _tasks: [server, courier] }
    }

    /// Another number of the same app, whose updates go to the same address.
    pub async fn second_number(&self, stage: Arc<Stage>) -> Self {
        Self::of_app(stage, self.number.app.clone()).await
    }

    /// `message` is its type and content. The id, the sender and the time are added.
    pub fn write_raw(&self, by: Person, message: Value) -> Ticket {
        self.number.announce(Update::message(&self.register_message(by), by, message))
    }

    /// Returns the id for a new message of this person's, of which nobody is told.
    pub fn register_message(&self, by: Person) -> String {
        let (id, mut state) = (new_message_id(), self.number.state());
        state.writers.insert(id.clone(), by);
        state.closed_windows.remove(&by);
        id
    }

    /// More than 24 hours pass since the person's last message.
    pub fn close_window(&self, person: Person, lateness: Lateness) {
        self.number.state().closed_windows.insert(person, lateness);
    }

    pub fn last_sent_to(&self, person: Person) -> String {
        let state = self.number.state();
        state.sent.iter().rfind(|(_, to, _)| *to == person).unwrap().0.clone()
    }

    /// The person reads the last message that they were sent.
    pub fn read(&self, person: Person) -> Ticket {
        self.number.announce(Update::status(&self.last_sent_to(person), person, "read", None))
    }

    /// Hands over every update so far once more.
    pub fn repeat_all(&self) {
        self.number.state().updates.iter_mut().for_each(|update| update.is_acknowledged = false);
        self.number.has_updates.notify_one();
    }

    pub fn is_all_acknowledged(&self) -> bool {
        self.number.state().updates.iter().all(|update| update.is_acknowledged)
    }

    /// Signs any body as the app does, and returns the status of its one try.
    pub async fn notify(&self, body: String) -> Option<u16> {
        self.number.app.post(body).await
    }
}

impl Number {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn announce(&self, update: Update) -> Ticket {
        let mut state = self.state();
        state.updates.push(update);
        self.has_updates.notify_one();
        Ticket(state.updates.len() - 1)
    }
}

fn wa_id(person: Person) -> Option<String> {
    (person != NUMBERLESS).then(|| format!("15550100{:03}", person.0))
}

fn user_id(person: Person) -> String {
    format!("US.13491208655302741{:03}", person.0)
}

fn new_message_id() -> String {
    format!("wamid.HBgLMTY1MDM4Nzk0MzkVAgARGBJ{}QUE4OTJBMTE4RTUA==", unique())
}

fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(106_540_352_000_000);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
