//! The world outside: people who write, a model, and the system that takes replies.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::fakes::{Answer, Chat, Delivered, FakeModel, FakeReceiver};
use crate::{HOOK_TOKEN, PATIENCE, Site};

const CLIENTS: u64 = 8;
const PAUSE: Duration = Duration::from_millis(400);
/// Each person writes so many messages, which no queue is too short for.
const MESSAGES_EACH: u64 = 10;
const ANSWER_WAIT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Seen {
    /// By a message's text, the position that it was acknowledged at.
    pub acknowledged: BTreeMap<String, u64>,
    pub delivered: Vec<Delivered>,
    pub longest_wait: Duration,
}

pub(super) struct Traffic {
    pub seen: Arc<Mutex<Seen>>,
    model: FakeModel,
    receiver: FakeReceiver,
    clients: JoinSet<()>,
    is_over: Arc<AtomicBool>,
}

impl Traffic {
    pub async fn new() -> Self {
        let (seen, calls) = (Arc::<Mutex<Seen>>::default(), Arc::new(AtomicU64::new(0)));
        let model = FakeModel::start(move |chat| {
            let thinking = Duration::from_millis(calls.fetch_add(37, Ordering::Relaxed) % 400);
            async move {
                sleep(thinking).await;
                answer(&chat)
            }
        });
        let kept = seen.clone();
        let receiver = FakeReceiver::start(move |delivered| {
            kept.lock().unwrap().delivered.push(delivered);
            async {
                sleep(Duration::from_millis(30)).await;
                200
            }
        });
        let (model, receiver) = (model.await, receiver.await);
        model.set_caching(false);
        Self { seen, model, receiver, clients: JoinSet::new(), is_over: Arc::default() }
    }

    pub fn site(&self) -> Site {
        Site::wired(self.model.address, self.receiver.address)
    }

    pub fn start(&mut self, gateways: Vec<String>) {
        let http = reqwest::Client::builder().no_proxy().timeout(ANSWER_WAIT).build().unwrap();
        for number in 0..CLIENTS {
            let (http, gateways, seen) = (http.clone(), gateways.clone(), self.seen.clone());
            self.clients
                .spawn(Client { number, http, gateways, seen }.write_until(self.is_over.clone()));
        }
    }

    pub fn acknowledged(&self) -> usize {
        self.seen.lock().unwrap().acknowledged.len()
    }

    /// Each client has its last message acknowledged, unless no gateway will take it.
    pub async fn finish(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
        let _ = timeout(PATIENCE, std::mem::take(&mut self.clients).join_all()).await;
    }
}

/// Each message is a verb and a name, and each reply to it has both.
fn answer(chat: &Chat) -> Answer {
    let asked =
        chat.texts("user").into_iter().rfind(|text| text.ends_with('.')).unwrap_or_default();
    match (chat.report(), asked.split_once(' ')) {
        (Some(report), _) => Answer::Text(format!("final: {report}")),
        _ if chat.is_subagent() => Answer::Text(chat.last().to_owned()),
        (_, Some(("delegate", _))) if chat.follows_tool() => {
            Answer::Text(format!("started: {asked}"))
        }
        (_, Some(("delegate", _))) => Answer::spawn(asked),
        (_, Some(("act", _))) if !chat.follows_tool() => {
            let command = format!("echo '{asked}' >> effects; sleep 0.2");
            Answer::Calls(vec![("exec", json!({ "command": command }).to_string())])
        }
        _ => Answer::Text(format!("final: {asked}")),
    }
}

struct Client {
    number: u64,
    http: reqwest::Client,
    gateways: Vec<String>,
    seen: Arc<Mutex<Seen>>,
}

impl Client {
    async fn write_until(mut self, is_over: Arc<AtomicBool>) {
        for count in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
            let verb = ["say", "act", "say", "delegate", "act"][(count + self.number) as usize % 5];
            let (text, person) = (
                format!("{verb} {}-{count}.", self.number),
                format!("u{}-{}", self.number, count / MESSAGES_EACH),
            );
            let message =
                json!({ "id": text, "peer": { "kind": "direct", "id": person }, "text": text });
            let (began, seq) = (Instant::now(), self.send(&message).await);
            {
                let mut seen = self.seen.lock().unwrap();
                seen.acknowledged.insert(text, seq);
                seen.longest_wait = seen.longest_wait.max(began.elapsed());
            }
            sleep(PAUSE).await;
        }
    }

    /// To each gateway in turn, until one takes it.
    async fn send(&mut self, message: &Value) -> u64 {
        loop {
            let request = self.http.post(&self.gateways[0]).bearer_auth(HOOK_TOKEN).json(message);
            if let Ok(response) = request.send().await
                && response.status() == 202
                && let Ok(receipt) = response.json::<Value>().await
            {
                return receipt["seq"].as_u64().unwrap();
            }
            self.gateways.rotate_left(1);
            sleep(Duration::from_millis(50)).await;
        }
    }
}
