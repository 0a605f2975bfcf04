//! Real HTTP: the webhook channel in and out, and a model server that answers at once.

use std::collections::HashMap;
use std::future::ready;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use clawtrail_replay_tests::fakes::{Answer, Chat, Delivered, FakeModel, FakeReceiver};
use clawtrail_replay_tests::{HOOK_TOKEN, Site};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use crate::load::{Load, Outcome, TEXT};
use crate::{Run, Workload};

/// By session. Two requests to one session are answered in order.
type Waiting = Arc<Mutex<HashMap<String, Vec<oneshot::Sender<String>>>>>;

/// A gateway, not yet started, between a model server and a receiver.
pub struct Bench {
    pub site: Site,
    waiting: Waiting,
    _servers: (FakeModel, FakeReceiver),
}

pub async fn run(run: Run) -> Outcome {
    let script = if run.workload == Workload::Turn { Chat::echo } else { Chat::delegate };
    let mut bench = Bench::new(script, Duration::ZERO).await;
    bench.site.start().await;
    bench.measure(run).await
}

pub async fn model(script: fn(&Chat) -> Answer, takes: Duration) -> FakeModel {
    let model = FakeModel::start(move |chat| async move {
        // Even a sleep of no length waits for the timer's next tick.
        if !takes.is_zero() {
            tokio::time::sleep(takes).await;
        }
        script(&chat)
    });
    let model = model.await;
    model.set_caching(false);
    model
}

impl Bench {
    pub async fn new(script: fn(&Chat) -> Answer, model_takes: Duration) -> Self {
        let (model, waiting) = (model(script, model_takes).await, Waiting::default());
        let receiver = FakeReceiver::start({
            let waiting = waiting.clone();
            move |delivered| {
                hand_over(&waiting, delivered);
                ready(200)
            }
        })
        .await;
        let site = Site::wired(model.address, receiver.address);
        Self { site, waiting, _servers: (model, receiver) }
    }

    pub async fn measure(&self, run: Run) -> Outcome {
        let Self { site, waiting, .. } = self;
        let (load, mut clients) = (Load::default(), JoinSet::new());
        let url: reqwest::Url = site.url("/channels/webhook/default").parse().unwrap();
        for _ in 0..run.clients {
            clients.spawn(keep_busy(site.http.clone(), url.clone(), load.clone(), waiting.clone()));
        }
        load.measure(run, site, clients).await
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

async fn keep_busy(http: reqwest::Client, url: reqwest::Url, load: Load, waiting: Waiting) {
    loop {
        let (request, (sender, reply)) = (load.next(), oneshot::channel());
        let (number, session) = (request.number, &request.session);
        waiting.lock().unwrap().entry(session.clone()).or_default().push(sender);
        let body = format!(
            r#"{{"id":"r{number}","peer":{{"kind":"direct","id":"{session}"}},"text":"{TEXT}"}}"#
        );
        let response =
            http.post(url.clone()).bearer_auth(HOOK_TOKEN).body(body).send().await.unwrap();
        assert_eq!(response.status(), 202);
        response.bytes().await.unwrap();
        load.finish(&request, &reply.await.unwrap());
    }
}
