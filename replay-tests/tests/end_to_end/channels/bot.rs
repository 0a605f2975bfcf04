//! A gateway with one account on a fake platform.

use std::sync::Arc;

use clawtrail_replay_tests::fakes::platforms::{
    FakePlatform, Person, Post, Room, Stage, Written, add_account,
};
use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::until;
use serde_json::{Value, json};

use crate::rig::{Rig, count};

pub const OWNER: Person = Person(1);

pub struct Bot<P> {
    pub rig: Rig,
    pub platform: P,
    pub stage: Arc<Stage>,
}

/// `say X` is answered with X, `run X` runs it, `long` gets a long answer, and the rest an echo.
pub fn script(chat: &Chat) -> Answer {
    match chat.last().split_once(' ') {
        _ if chat.follows_tool() => Answer::Text(format!("It said {}", chat.last().trim())),
        Some(("say", words)) => Answer::Text(words.to_owned()),
        Some(("run", command)) => {
            Answer::Calls(vec![("exec", json!({ "command": command }).to_string())])
        }
        _ if chat.last() == "long" => {
            Answer::Text(format!("Begin.\n\n```js\n{}```\n\nEnd.", code()))
        }
        // In a group, what was overheard comes first, in the same message.
        _ if chat.last().starts_with('[') => Answer::Text(format!("Heard {}", chat.last())),
        _ => Answer::Text(format!("Heard {}", chat.last().lines().next().unwrap_or_default())),
    }
}

/// Too long for one message on any platform, and longer still once it is escaped.
pub fn code() -> String {
    (0..150).map(|line| format!("if (a{line} < b && c > 0) say('🦀');\n")).collect()
}

impl<P: FakePlatform> Bot<P> {
    /// Not started, so that the config can be changed first.
    pub async fn prepare() -> Self {
        let mut rig = Rig::prepare(script, |_| 200).await;
        let (platform, stage) = add_account::<P>(&mut rig.site, "default").await;
        let owner = format!("{}:{}", P::CHANNEL, P::id_of(OWNER));
        rig.site.config["commands"]["ownerAllowFrom"] = json!([owner]);
        Self { rig, platform, stage }
    }

    pub async fn started() -> Self {
        let mut bot = Self::prepare().await;
        bot.start().await;
        bot
    }

    /// Returns once the account is connected.
    pub async fn start(&mut self) {
        self.rig.site.start().await;
        self.reaches("CONNECTED").await;
    }

    pub fn account(&mut self) -> &mut Value {
        &mut self.rig.site.config["channels"][P::CHANNEL]["accounts"]["default"]
    }

    /// Returns the account as `channels.status` then shows it.
    pub async fn reaches(&self, state: &str) -> Value {
        let mut client = self.rig.site.rpc().await;
        until(&format!("the account to be {state}"), async || {
            let listing: Value = client.call("channels.status", json!({})).await.unwrap();
            let is_ours = |it: &&Value| it["channel"] == P::CHANNEL && it["accountId"] == "default";
            let ours = listing["items"].as_array()?.iter().find(is_ours)?;
            (ours["state"] == state).then(|| ours.clone())
        })
        .await
    }

    pub fn posts_in(&self, room: Room) -> Vec<Post> {
        self.stage.posts().into_iter().filter(|post| post.room == room).collect()
    }

    pub fn shown_to(&self, person: Person) -> Vec<String> {
        self.posts_in(Room::Direct(person)).into_iter().map(|post| post.shown).collect()
    }

    /// The first post in the room that shows these words.
    pub async fn sees(&self, room: Room, words: &str) -> Post {
        until(&format!("{words:?} in {room:?}"), async || {
            self.posts_in(room).into_iter().find(|post| post.shown.contains(words))
        })
        .await
    }

    pub async fn round_trip(&self, person: Person, text: &str) {
        self.platform.write(Written::direct(person, text));
        self.sees(Room::Direct(person), &format!("Heard {text}")).await;
    }

    /// The data of each event of a type.
    pub async fn facts(&self, kind: &str) -> Vec<Value> {
        let events = self.rig.site.events().await.into_iter().map(|stored| stored.record.event);
        events.filter(|event| event.kind() == kind).map(|event| json!(event)).collect()
    }

    pub async fn has_logged(&self, kind: &str, times: usize) {
        until(kind, async || (count(&self.rig.site.events().await, kind) >= times).then_some(()))
            .await
    }

    /// The first `delivery.failed` with this reason. Pacing may add others at any time.
    pub async fn fails_as(&self, reason: &str) -> Value {
        until(reason, async || {
            self.facts("delivery.failed").await.into_iter().find(|it| it["reason"] == reason)
        })
        .await
    }

    /// What must hold at the end of every test.
    pub async fn finish(&self) {
        self.rig.site.settle().await;
        assert_eq!(self.stage.violations(), [""; 0]);
        let mut everything = self.rig.site.process_log() + &format!("{:?}", self.stage.posts());
        for command in ["export", "status", "channels list", "replay"] {
            let said = self.rig.site.run(&Vec::from_iter(command.split(' '))).await;
            assert!(said.code == 0 || command == "status", "{said:?}");
            everything += &(said.out + &said.err);
        }
        for secret in self.platform.secrets() {
            assert!(!everything.contains(&secret), "{secret} is shown");
        }
    }
}
