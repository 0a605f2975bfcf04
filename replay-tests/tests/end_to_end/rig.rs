//! A site with a fake model and a fake receiver, which record what they get and can be made to stall.

use std::future::ready;
use std::sync::{Arc, Mutex};

use async_nats::jetstream::Message;
use async_nats::jetstream::consumer::pull::OrderedConfig;
use clawtrail::log::Stored;
use clawtrail_replay_tests::fakes::{Answer, Chat, Delivered, FakeModel, FakeReceiver};
use clawtrail_replay_tests::{HOOK_TOKEN, Site, until};
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

pub struct Rig {
    pub site: Site,
    pub model: Arc<Tap<Chat>>,
    pub receiver: Arc<Tap<Delivered>>,
    pub model_server: FakeModel,
    _receiver_server: FakeReceiver,
}

type Predicate<T> = fn(&T) -> bool;

/// The requests that a fake has had.
pub struct Tap<T> {
    seen: Mutex<Vec<T>>,
    holding: watch::Sender<Predicate<T>>,
}

impl<T: Clone> Tap<T> {
    fn new() -> Arc<Self> {
        Arc::new(Self { seen: Mutex::default(), holding: watch::Sender::new(|_| false) })
    }

    async fn pass(&self, request: &T) {
        self.seen.lock().unwrap().push(request.clone());
        self.holding.subscribe().wait_for(|holds| !holds(request)).await.unwrap();
    }

    /// Matching requests are recorded, and not answered until they are released.
    pub fn hold(&self, which: Predicate<T>) {
        self.holding.send_replace(which);
    }

    pub fn release(&self) {
        self.hold(|_| false);
    }

    pub fn seen(&self) -> Vec<T> {
        self.seen.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.seen.lock().unwrap().len()
    }

    pub async fn wait_for(&self, count: usize) -> Vec<T> {
        until(&format!("request {count}"), async || (self.count() >= count).then(|| self.seen()))
            .await
    }
}

impl Rig {
    pub async fn start(script: impl Fn(&Chat) -> Answer + Send + Sync + 'static) -> Self {
        let mut rig = Self::prepare(script, |_| 200).await;
        rig.site.start().await;
        rig
    }

    /// Not started, so that the config can be changed first.
    pub async fn prepare(
        script: impl Fn(&Chat) -> Answer + Send + Sync + 'static,
        status: impl Fn(&Delivered) -> u16 + Send + Sync + 'static,
    ) -> Self {
        let (model, receiver) = (Tap::new(), Tap::new());
        let fake_model = FakeModel::start(through(model.clone(), script)).await;
        let fake_receiver = FakeReceiver::start(through(receiver.clone(), status)).await;
        let site = Site::wired(fake_model.address, fake_receiver.address);
        Self { site, model, receiver, model_server: fake_model, _receiver_server: fake_receiver }
    }

    pub fn hook(&self) -> Hook {
        Hook::of(&self.site)
    }

    /// Sends a direct message, which must be accepted, and returns the answer to the POST.
    pub async fn say(&self, id: &str, peer: &str, text: &str) -> Value {
        let (status, body) = self.hook().post(direct(id, peer, text).to_string()).await.unwrap();
        assert_eq!(status, 202, "{body}");
        body
    }

    /// The texts delivered, once all work has ended. A resend under the same key counts once.
    pub async fn replies(&self) -> Vec<String> {
        self.site.settle().await;
        let mut keys = std::collections::HashSet::new();
        let delivered = self.receiver.seen().into_iter();
        delivered.filter(|sent| keys.insert(sent.key.clone())).map(|sent| sent.text).collect()
    }
}

fn through<T: Clone + Send + Sync + 'static, Out: Send + 'static>(
    tap: Arc<Tap<T>>,
    answer: impl Fn(&T) -> Out + Send + Sync + 'static,
) -> impl Fn(T) -> futures_util::future::BoxFuture<'static, Out> + Clone {
    let answer = Arc::new(answer);
    move |request| {
        let (tap, answer) = (tap.clone(), answer.clone());
        Box::pin(async move {
            tap.pass(&request).await;
            answer(&request)
        })
    }
}

#[derive(Clone)]
pub struct Hook {
    http: reqwest::Client,
    pub url: String,
}

impl Hook {
    pub fn of(site: &Site) -> Self {
        Self { http: site.http.clone(), url: site.url("/channels/webhook/default") }
    }

    pub async fn post(&self, body: impl Into<reqwest::Body>) -> reqwest::Result<(u16, Value)> {
        let response = self.http.post(&self.url).bearer_auth(HOOK_TOKEN).body(body).send().await?;
        Ok((response.status().as_u16(), response.json().await?))
    }

    /// As a well-behaved sender does, across any outage.
    pub async fn post_until_accepted(self, message: Value) {
        loop {
            match self.post(message.to_string()).await {
                Ok((202, _)) => return,
                Ok((429 | 503, _)) | Err(_) => {
                    tokio::time::sleep(std::time::Duration::from_millis(20)).await
                }
                Ok(refused) => panic!("{refused:?}"),
            }
        }
    }
}

pub fn direct(id: &str, peer: &str, text: &str) -> Value {
    json!({ "id": id, "peer": { "kind": "direct", "id": peer }, "text": text })
}

pub fn kinds(events: &[Stored]) -> Vec<&'static str> {
    events.iter().map(|event| event.record.event.kind()).collect()
}

pub fn count(events: &[Stored], kind: &str) -> usize {
    kinds(events).into_iter().filter(|found| *found == kind).count()
}

/// An ordinary JetStream consumer, from the stream's first message on.
pub struct Consumer {
    messages: Arc<Mutex<Vec<Message>>>,
    _reading: AbortOnDropHandle<()>,
}

impl Consumer {
    pub async fn start(site: &Site) -> Self {
        let jetstream = site.jetstream().await;
        let stream =
            until("the stream", async || jetstream.get_stream("CLAWTRAIL").await.ok()).await;
        let consumer = stream.create_consumer(OrderedConfig::default()).await.unwrap();
        let (incoming, messages) =
            (consumer.messages().await.unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let kept = messages.clone();
        let reading = incoming.for_each(move |message| {
            kept.lock().unwrap().extend(message);
            ready(())
        });
        Self { messages, _reading: AbortOnDropHandle::new(tokio::spawn(reading)) }
    }

    /// Checks that it has read these events, each once and in order, and returns the messages.
    pub async fn assert_has_read(&self, events: &[Stored]) -> Vec<Message> {
        let has_enough =
            async || (self.messages.lock().unwrap().len() >= events.len()).then_some(());
        until("the consumer to catch up", has_enough).await;
        let messages = self.messages.lock().unwrap().clone();
        assert_eq!(messages.len(), events.len());
        for (message, event) in messages.iter().zip(events) {
            assert_eq!(String::from_utf8_lossy(&message.payload), event.json());
        }
        messages
    }
}
