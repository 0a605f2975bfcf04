//! A gateway that can be reached by every interface, and a turn through each.

use std::sync::Arc;
use std::time::Duration;

use clawtrail_replay_tests::fakes::platforms::discord::FakeDiscord;
use clawtrail_replay_tests::fakes::platforms::telegram::PolledTelegram;
use clawtrail_replay_tests::fakes::platforms::whatsapp::FakeWhatsApp;
use clawtrail_replay_tests::fakes::platforms::{
    FakePlatform, FakeSlack, Person, Stage, Written, add_account,
};
use clawtrail_replay_tests::fakes::{Answer, Chat};
use clawtrail_replay_tests::{Site, until};
use serde_json::json;

use super::grid::Grid;
use crate::drive::over_http::Bench;
use crate::drive::single::{self, median_of, timed};

const RUNS: usize = 5;

pub(super) struct Stand {
    pub bench: Bench,
    platforms: Vec<Platform>,
    /// A platform paces the messages to each person, so each message is from a new one.
    people: u8,
}

struct Platform {
    name: &'static str,
    stage: Arc<Stage>,
    write: Box<dyn Fn(Written)>,
}

impl Stand {
    /// Not yet started.
    pub async fn new(script: fn(&Chat) -> Answer) -> Self {
        let mut bench = Bench::new(script, Duration::ZERO).await;
        let site = &mut bench.site;
        site.config["models"]["providers"]["local"]["models"][0]["contextWindow"] =
            10_000_000.into();
        site.config["session"]["dmScope"] = "per-channel-peer".into();
        let platforms = vec![
            platform::<PolledTelegram>(site).await,
            platform::<FakeSlack>(site).await,
            platform::<FakeDiscord>(site).await,
            platform::<FakeWhatsApp>(site).await,
        ];
        Self { bench, platforms, people: 0 }
    }

    pub fn site(&self) -> &Site {
        &self.bench.site
    }

    /// `peer` gives the webhook's peer, whose session the other interfaces write to as well.
    pub async fn time_turns(&mut self, grid: &mut Grid, peer: impl Fn() -> String, text: &str) {
        let mut client = self.site().rpc().await;
        let over_rpc = async || single::turn(&mut client, &session_of(&peer()), text).await;
        grid.note("A turn by RPC", median_of(RUNS, over_rpc).await);
        let by_webhook = async || {
            timed(async { self.bench.hook.post(&peer(), text).await.await.unwrap() }).await
        };
        grid.note("A turn by webhook", median_of(RUNS, by_webhook).await);
        let by_command = async || {
            let arguments = ["send", "--session", &session_of(&peer()), "-"];
            timed(async { assert_eq!(self.site().run_with_input(&arguments, text).await.code, 0) })
                .await
        };
        grid.note("`send`", median_of(RUNS, by_command).await);

        self.site().settle().await;
        let runner = self.restart_with_a_runner().await;
        let mut client = self.site().rpc().await;
        let on_runner = async || single::turn(&mut client, &session_of(&peer()), text).await;
        grid.note("A turn on a runner", median_of(RUNS, on_runner).await);
        drop(runner);
        self.bench.site.kill();
        self.bench.site.config["clawtrail"]["runners"] = json!({});
        grid.note("A start after kill -9", single::start(&mut self.bench.site).await);
        let mut client = self.site().rpc().await;
        grid.note(
            "The first turn after it",
            single::turn(&mut client, &session_of(&peer()), text).await,
        );
    }

    pub async fn time_platforms(&mut self, grid: &mut Grid, text: &str) {
        for Platform { name, stage, write } in &self.platforms {
            let round_trip = async || {
                self.people += 1;
                let before = stage.posts().len();
                write(Written::direct(Person(self.people), text));
                timed(async {
                    while stage.posts().len() == before {
                        tokio::time::sleep(Duration::from_millis(1)).await;
                    }
                })
                .await
            };
            grid.note(&format!("A turn by {name}"), median_of(RUNS, round_trip).await);
        }
    }

    async fn restart_with_a_runner(&mut self) -> Site {
        let site = &mut self.bench.site;
        site.kill();
        site.config["clawtrail"]["runners"] = json!({ "models": true });
        site.start().await;
        let runner = site.runner(&[]);
        until("the runner", async || (site.status().await.runners?.alive == 1).then_some(())).await;
        runner
    }
}

pub(super) fn session_of(peer: &str) -> String {
    format!("agent:main:webhook:direct:{peer}")
}

async fn platform<P: FakePlatform>(site: &mut Site) -> Platform {
    let (fake, stage) = add_account::<P>(site, "default").await;
    Platform { name: P::CHANNEL, stage, write: Box::new(move |written| _ = fake.write(written)) }
}
