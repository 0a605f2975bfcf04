//! Fakes of the chat platforms. Each speaks its platform's protocol and enforces its limits.

pub mod discord;
mod slack;
mod stage;
pub mod telegram;
pub mod whatsapp;

pub use slack::FakeSlack;
pub use stage::{Condition, OpenLine, Stage, Step};

use std::sync::Arc;

use serde_json::{Value, json};

use crate::Site;

/// What the contract suite needs of a fake. It stands for one bot.
pub trait FakePlatform: Sized + Send + Sync + 'static {
    const CHANNEL: &str;
    const HAS_GROUPS: bool;
    const HAS_TYPING: bool;
    /// Messages come over a poll or a socket, and not as requests to the gateway.
    const HAS_LINE: bool;
    /// A send that is repeated under its key shows once.
    const DEDUPLICATES: bool;

    /// `hook_url` is where the gateway takes this account's requests.
    fn start(stage: Arc<Stage>, hook_url: String) -> impl Future<Output = Self>;

    /// The plugin's own keys of the config: credentials and addresses.
    fn settings(&self) -> Value;

    /// All that must never be logged or shown.
    fn secrets(&self) -> Vec<String>;

    /// As `allowFrom` names them.
    fn id_of(person: Person) -> String;

    /// The platform keeps it, and hands it over again and again, just as the real one would.
    fn write(&self, written: Written) -> Ticket;

    fn press(&self, person: Person, post: &Post, label: &str);

    /// Hands it over once more, although it has been acknowledged.
    fn repeat(&self, ticket: Ticket);

    /// Whether the platform would now never hand it over again, even to a gateway that has restarted.
    /// One that has no acknowledgements says `None`.
    fn is_acknowledged(&self, ticket: Ticket) -> Option<bool>;
}

/// Adds an account that admits everyone to a config, and returns its fake.
pub async fn add_account<P: FakePlatform>(site: &mut Site, account: &str) -> (P, Arc<Stage>) {
    let (stage, hook) = (Arc::<Stage>::default(), format!("/channels/{}/{account}", P::CHANNEL));
    let platform = P::start(stage.clone(), site.url(&hook)).await;
    let mut settings = platform.settings();
    (settings["dmPolicy"], settings["groupPolicy"]) = ("open".into(), "open".into());
    settings["allowFrom"] = json!(["*"]);
    site.config["channels"][P::CHANNEL]["accounts"][account] = settings;
    site.config["messages"]["inbound"]["debounceMs"] = 0.into();
    site.config["clawtrail"]["channelRetryMs"] = 10.into();
    (platform, stage)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Person(pub u8);

/// Which of the messages written so far, from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ticket(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Room {
    Direct(Person),
    Group,
    /// A thread or topic, in a group or beside it.
    Thread,
}

#[derive(Debug, Clone)]
pub struct Written {
    pub by: Person,
    pub room: Room,
    pub text: String,
    /// By the platform's own kind of mention, put before the text.
    pub mentions_bot: bool,
    pub file: Option<File>,
}

impl Written {
    pub fn direct(by: Person, text: &str) -> Self {
        Self { by, room: Room::Direct(by), text: text.to_owned(), mentions_bot: false, file: None }
    }
}

#[derive(Debug, Clone)]
pub struct File {
    pub name: &'static str,
    pub bytes: Vec<u8>,
    pub is_photo: bool,
}

/// A message of the bot's, as people would see it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Post {
    pub room: Room,
    /// With the markup parsed as the platform does, and taken out.
    pub shown: String,
    pub bold: Vec<String>,
    pub code_blocks: Vec<String>,
    /// Each label, and what a press carries.
    pub buttons: Vec<(String, String)>,
    pub pings_everyone: bool,
}
