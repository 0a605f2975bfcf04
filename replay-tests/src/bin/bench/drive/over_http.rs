//! Real HTTP: the webhook channel in and out, and a model server that answers at once.

use std::collections::HashMap;
use std::future::ready;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use clawtrail_replay_tests::fakes::{Answer, Chat, Delivered, FakeModel, FakeReceiver};
use clawtrail_replay_tests::{HOOK_TOKEN, Site, until};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;

use super::load::{Load, Outcome, TEXT};
use super::single::fresh_id;
use super::{Run, Workload};

/// By session. Two requests to one session are answered in order.
type Waiting = Arc<Mutex<HashMap<String, Vec<oneshot::Sender<String>>>>>;

/// A gateway, not yet started, between a model server and a receiver.
pub struct Bench {
    pub site: Site,
    pub model: Model,
    pub hook: Hook,
    _receiver: FakeReceiver,
}

pub struct Model {
    pub server: FakeModel,
    /// Each call that is held subscribes to it.
    is_held: watch::Sender<bool>,
}

/// The sending end of the webhook channel.
#[derive(Clone)]
pub struct Hook {
    http: reqwest::Client,
    url: reqwest::Url,
    waiting: Waiting,
}

pub async fn run(run: Run) -> Outcome {
    let script = if run.workload == Workload::Turn { Chat::echo } else { Chat::delegate };
    let mut bench = Bench::new(script, Duration::ZERO).await;
    bench.site.start().await;
    bench.measure(run).await
}

impl Model {
    pub async fn start(script: fn(&Chat) -> Answer, takes: Duration) -> Self {
        let is_held = watch::Sender::new(false);
        let gate = is_held.clone();
        let server = FakeModel::start(move |chat| {
            let held = (*gate.borrow()).then(|| gate.subscribe());
            async move {
                if let Some(mut held) = held {
                    held.wait_for(|is_held| !is_held).await.unwrap();
                }
                // Even a sleep of no length waits for the timer's next tick.
                if !takes.is_zero() {
                    tokio::time::sleep(takes).await;
                }
                script(&chat)
            }
        });
        let server = server.await;
        server.set_caching(false);
        Self { server, is_held }
    }

    pub fn hold(&self, is_held: bool) {
        self.is_held.send_replace(is_held);
    }

    pub async fn until_it_holds(&self, calls: usize) {
        until("the calls", async || (self.is_held.receiver_count() >= calls).then_some(())).await
    }
}

impl Bench {
    pub async fn new(script: fn(&Chat) -> Answer, model_takes: Duration) -> Self {
        let (model, waiting) = (Model::start(script, model_takes).await, Waiting::default());
        let receiver = FakeReceiver::start({
            let waiting = waiting.clone();
            move |delivered| {
                hand_over(&waiting, delivered);
                ready(200)
            }
        })
        .await;
        let site = Site::wired(model.server.address, receiver.address);
        let url = site.url("/channels/webhook/default").parse().unwrap();
        Self {
            hook: Hook { http: site.http.clone(), url, waiting },
            site,
            model,
            _receiver: receiver,
        }
    }

    pub async fn measure(&self, run: Run) -> Outcome {
        let (load, mut clients) = (Load::default(), JoinSet::new());
        for _ in 0..run.clients {
            clients.spawn(keep_busy(self.hook.clone(), load.clone()));
        }
        load.measure(run, &self.site, clients).await
    }
}

impl Hook {
    /// Returns once it is accepted, with the final reply to come. Nothing is escaped.
    pub async fn post(&self, peer: &str, text: &str) -> oneshot::Receiver<String> {
        let (id, (sender, reply)) = (fresh_id(), oneshot::channel());
        self.waiting.lock().unwrap().entry(peer.to_owned()).or_default().push(sender);
        let body =
            format!(r#"{{"id":"{id}","peer":{{"kind":"direct","id":"{peer}"}},"text":"{text}"}}"#);
        let request = self.http.post(self.url.clone()).bearer_auth(HOOK_TOKEN);
        let response = request.body(body).send().await.unwrap();
        assert_eq!(response.status(), 202);
        response.bytes().await.unwrap();
        reply
    }
}

fn hand_over(waiting: &Waiting, Delivered { to, text, .. }: Delivered) {
    if text == "started" {
        return;
    }
    let mut waiting = waiting.lock().unwrap();
    let clients = waiting.get_mut(&to).expect("a reply that nobody asked for");
    let _ = clients.remove(0).send(text);
    if clients.is_empty() {
        waiting.remove(&to);
    }
}

async fn keep_busy(hook: Hook, load: Load) {
    loop {
        let request = load.next();
        let reply = hook.post(&request.session, TEXT).await;
        load.finish(&request, &reply.await.unwrap());
    }
}
