//! Plays the writer's part: answers the engine's needs from the log, and keeps what it decides.

use std::sync::Arc;
use std::time::Duration;

use clawtrail_core::{
    ChannelRule, Cold, Command, Engine, Message, ModelCall, Moment, Operation, ProfileRule,
    ProviderRule, Receipt, Rules, Source, Start, Surroundings, ToolRule, Work,
};
use clawtrail_projections::{Session, State};
use clawtrail_schemas::events::Reach;
use clawtrail_schemas::step::{ModelError, ModelReply};
use clawtrail_schemas::workspace::Touch;
use clawtrail_schemas::{
    Account, AccountId, Content, Digest, Entry, Event, Inbound, Peer, PeerKind, Record, Seq,
    Timestamp, ToolDefinition,
};
use serde_json::{Value, json};

const PROVIDERS: [(&str, &[&str]); 5] = [
    ("p", &["key"]),
    ("some", &["key"]),
    ("other", &["key"]),
    ("pair", &["a", "b"]),
    ("openrouter", &["key"]),
];

pub struct World {
    pub log: Vec<Entry>,
    /// Steps that have begun and not reported.
    pub work: Vec<Work>,
    pub now: Timestamp,
    pub engine: Engine,
    rules: Rules,
}

impl World {
    /// `changes` are merged into a config with the webhook channel open to all.
    pub fn config(changes: Value) -> Value {
        let mut config = json!({
            "agents": { "defaults": { "model": "some/model" } },
            "channels": { "webhook": { "dmPolicy": "open", "allowFrom": ["*"] } },
        });
        merge(&mut config, changes);
        config
    }

    fn rules(changes: Value) -> Rules {
        let config = Self::config(changes);
        let tool = |name: &str, side_effects, reach| ToolRule {
            definition: ToolDefinition {
                name: name.into(),
                description: String::new(),
                parameters: json!({}),
            },
            side_effects,
            owner_only: name == "gateway",
            reach,
        };
        let channel = |name: &str, exact_ids| {
            (name.parse().unwrap(), ChannelRule { exact_ids, ..ChannelRule::default() })
        };
        let chat = ChannelRule { repeats_show: true, shows_typing: true, ..ChannelRule::default() };
        let bots = config["channels"]["chat"]["accounts"].as_object().into_iter().flatten();
        let connection = |(id, settings): (&String, &Value)| {
            let account =
                Account { channel: "chat".parse().unwrap(), account_id: id.parse().unwrap() };
            (account, Digest::of(settings["token"].to_string().as_bytes()))
        };
        let connections: std::collections::BTreeMap<_, _> = bots.map(connection).collect();
        let mut channels = vec![channel("webhook", true), channel("slack", false)];
        channels.extend((!connections.is_empty()).then(|| ("chat".parse().unwrap(), chat)));
        let (channels, tools) = (
            channels.into_iter().collect(),
            vec![
                tool("read", false, Reach::Path(Touch::Read)),
                tool("write", true, Reach::Path(Touch::Write)),
                tool("exec", true, Reach::Command),
                tool("gateway", true, Reach::Own),
            ],
        );
        let provider = |(name, keys): (&str, &[&str])| {
            let profile = |key| ProfileRule {
                id: format!("{name}:{key}").parse().unwrap(),
                ..ProfileRule::keyless(name)
            };
            (
                name.to_owned(),
                ProviderRule { profiles: keys.iter().map(profile).collect(), context_window: None },
            )
        };
        let providers = PROVIDERS.map(provider).into();
        Rules::new(
            Arc::new(serde_json::from_value(config.clone()).unwrap()),
            config,
            Surroundings { channels, connections, tools, providers, ..Surroundings::default() },
        )
    }

    pub fn new(changes: Value) -> Self {
        let rules = Self::rules(changes);
        let engine = Engine::new(rules.clone(), State::default());
        let mut world = Self {
            log: Vec::new(),
            work: Vec::new(),
            now: Timestamp::from_millis(1 << 40),
            engine,
            rules,
        };
        world.crash();
        world
    }

    /// An edit that takes effect at the next start.
    pub fn edit(&mut self, changes: Value) {
        self.rules = Self::rules(changes);
    }

    pub fn reload(&mut self, changes: Value) {
        self.edit(changes);
        self.run(vec![Command::Reconfigure(Ok(Box::new(self.rules.clone())))]);
    }

    /// Loses all but the log, and starts again.
    pub fn crash(&mut self) {
        self.engine = Engine::new(self.rules.clone(), self.replayed());
        self.work.clear();
        self.run(vec![Command::Start(Start { build: "test".into(), ..Start::default() })]);
    }

    pub fn replayed(&self) -> State {
        let mut state = State::default();
        self.records().for_each(|record| state.apply(record));
        state
    }

    pub fn run(&mut self, mut commands: Vec<Command>) -> Vec<Receipt> {
        self.engine.add_due(&mut commands, self.now);
        self.work
            .retain(|work| !commands.iter().any(|command| command.step() == Some(work.step())));
        let cold = self.read_cold(&commands);
        let decided = self.engine.decide(
            commands,
            cold,
            Moment { now: self.now, utc_offset_seconds: 0, entropy: self.log.len() as u128 },
        );
        self.log.extend(decided.entries);
        for work in decided.work {
            match work {
                Work::Cancel(step) => self.work.retain(|work| work.step() != step),
                work => self.work.push(work),
            }
        }
        // The writer would not wait before its next round.
        if self.engine.state().jobs.ended().next().is_some() {
            self.run(Vec::new());
        }
        decided.receipts
    }

    fn read_cold(&self, commands: &[Command]) -> Cold {
        let (needs, mut cold) = (self.engine.needs(commands), Cold::default());
        cold.sessions.extend(needs.sessions.into_iter().map(|key| (key, Session::default())));
        let content = |seq: Seq| Some((seq, self.log[seq.0 as usize - 1].content.clone()?));
        cold.contents.extend(needs.contents.into_iter().filter_map(content));
        for record in self.records() {
            let key = record.once_key();
            cold.seen
                .extend(key.filter(|key| needs.keys.contains(key)).map(|key| (key, record.seq)));
            if let Some(transcript) =
                record.session.as_ref().and_then(|key| cold.sessions.get_mut(key))
            {
                transcript.apply(record);
            }
        }
        cold
    }

    pub fn pass(&mut self, seconds: u64) {
        self.now = self.now + Duration::from_secs(seconds);
        self.run(Vec::new());
    }

    pub fn say(&mut self, peer: &str, text: &str) -> Receipt {
        self.receive(direct(&self.log.len().to_string(), peer, text))
    }

    pub fn receive(&mut self, inbound: Inbound) -> Receipt {
        self.run(vec![receive(inbound)]).remove(0)
    }

    pub fn receive_on(&mut self, channel: &str, account: &str, inbound: Inbound) -> Receipt {
        let source = Source::Channel {
            channel: channel.parse().unwrap(),
            account: account.parse().unwrap(),
        };
        self.run(vec![Command::Receive(Message { source, inbound })]).remove(0)
    }

    pub fn operate(&mut self, operation: Operation) -> Receipt {
        self.run(vec![Command::Operate(clawtrail_schemas::TokenName::OPERATOR, operation)])
            .remove(0)
    }

    /// The session of the latest message.
    pub fn routed_to(&self) -> String {
        let routes = self.records().filter(|record| matches!(record.event, Event::RouteDecided(_)));
        routes.last().unwrap().session.as_ref().unwrap().to_string()
    }

    /// All that the only model call in flight is to read.
    #[track_caller]
    pub fn context(&self) -> Vec<String> {
        self.only_call()
            .ask
            .positions()
            .iter()
            .map(|seq| self.content(*seq).text().to_owned())
            .collect()
    }

    pub fn model_calls(&self) -> Vec<ModelCall> {
        let calls = self.work.iter().filter_map(|work| match work {
            Work::CallModel(call) => Some(call.clone()),
            _ => None,
        });
        calls.collect()
    }

    /// The last thing that each model call in flight is to read.
    pub fn asked(&self) -> Vec<String> {
        let last = |call: &ModelCall| {
            self.content(*call.ask.positions().last().unwrap()).text().to_owned()
        };
        self.model_calls().iter().map(last).collect()
    }

    /// Answers the oldest model call whose last input holds `asked`.
    #[track_caller]
    pub fn answer(&mut self, asked: &str, result: Result<ModelReply, ModelError>) {
        let Some(index) = self.asked().iter().position(|text| text.contains(asked)) else {
            panic!("no call asks {asked:?}, only {:?}", self.asked());
        };
        self.finish(&self.model_calls()[index], result);
    }

    pub fn finish(&mut self, call: &ModelCall, result: Result<ModelReply, ModelError>) {
        let contents = self.contents(call);
        let identifiers = call.ask.identifiers(contents.iter().map(Option::as_deref));
        let (session, step) = (call.session.clone(), call.step);
        self.run(vec![Command::ModelDone { session, step, result, identifiers }]);
    }

    #[track_caller]
    pub fn only_call(&self) -> ModelCall {
        let [call] = &self.model_calls()[..] else {
            panic!("the calls in flight ask {:?}", self.asked())
        };
        call.clone()
    }

    /// Answers the only call in flight, and returns its model and its key.
    #[track_caller]
    pub fn reply(&mut self, result: Result<ModelReply, ModelError>) -> String {
        let call = self.only_call();
        self.finish(&call, result);
        format!("{} {}", call.model, call.profile)
    }

    /// The messages of the only call in flight, as its provider gets them.
    #[track_caller]
    pub fn request(&self) -> Vec<Value> {
        let call = self.only_call();
        let contents = self.contents(&call);
        let messages = call.ask.messages(&call.model, contents.iter().map(Option::as_deref));
        messages.iter().map(|message| json!(message)).collect()
    }

    fn contents(&self, call: &ModelCall) -> Vec<Option<Arc<Content>>> {
        let content = |seq: Seq| self.log[seq.0 as usize - 1].content.clone();
        call.ask.positions().into_iter().map(content).collect()
    }

    /// The types of the events in one area, without it.
    pub fn kinds(&self, area: &str) -> Vec<&'static str> {
        let kinds = self.records().map(|record| record.event.kind());
        kinds.filter_map(|kind| kind.strip_prefix(area)?.strip_prefix('.')).collect()
    }

    pub fn content(&self, seq: Seq) -> Arc<Content> {
        self.log[seq.0 as usize - 1].content.clone().unwrap()
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.log.iter().map(|entry| &entry.record)
    }

    /// One field of the data of every event of a type.
    pub fn facts(&self, kind: &str, field: &str) -> Value {
        let events =
            self.records().map(|record| &record.event).filter(|event| event.kind() == kind);
        events.map(|event| json!(event)[field].clone()).collect()
    }

    /// The texts of the planned deliveries.
    pub fn replies(&self) -> Vec<String> {
        let replies = self.records().filter_map(|record| match &record.event {
            Event::DeliveryPlanned(planned) => Some(self.content(planned.text).text().to_owned()),
            _ => None,
        });
        replies.collect()
    }
}

pub fn direct(id: &str, peer: &str, text: &str) -> Inbound {
    let peer = Peer { kind: PeerKind::Direct, id: peer.parse().unwrap() };
    Inbound::new(id.parse().unwrap(), peer, text.into())
}

/// It mentions the agent, and its text is also its id.
pub fn in_group(sender: &str, text: &str) -> Inbound {
    let peer = Peer { kind: PeerKind::Group, id: "g".parse().unwrap() };
    Inbound { peer, sender_id: sender.parse().ok(), mentioned: true, ..direct(text, "g", text) }
}

pub fn receive(inbound: Inbound) -> Command {
    let source =
        Source::Channel { channel: "webhook".parse().unwrap(), account: AccountId::DEFAULT };
    Command::Receive(Message { source, inbound })
}

pub fn text(text: &str) -> Result<ModelReply, ModelError> {
    Ok(ModelReply::text(text))
}

/// Each is a tool's name, and the task to give it.
pub fn calls(calls: &[(&str, &str)]) -> Result<ModelReply, ModelError> {
    let each = calls
        .iter()
        .map(|(tool, task)| ModelReply::call(tool, json!({ "task": task }).to_string()));
    let joined = each.reduce(|mut all, one| {
        all.calls.extend(one.calls);
        all
    });
    Ok(joined.unwrap())
}

pub fn call(tool: &str, arguments: Value) -> Result<ModelReply, ModelError> {
    Ok(ModelReply::call(tool, arguments.to_string()))
}

fn merge(target: &mut Value, changes: Value) {
    match changes {
        Value::Object(entries) if target.is_object() => {
            entries.into_iter().for_each(|(key, value)| merge(&mut target[key], value));
        }
        value => *target = value,
    }
}
