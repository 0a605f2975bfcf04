//! What an operator sees of accounts, with channels that only these tests have.

mod documented;
mod health;
mod pager;
mod radio;
mod reports;

use clawtrail::Gateway;
use clawtrail::config::LoadedConfig;
use clawtrail::schemas::config::ChannelConfig;
use clawtrail::sdk::{Channel, SetupError};
use clawtrail_replay_tests::{Site, TOKEN, until};
use serde_json::{Value, json};

/// In this process, where the site's commands find it as they would their own.
async fn embed<C: Channel + 'static>(
    site: &mut Site,
    name: &str,
    make: fn(&ChannelConfig) -> Result<C, SetupError>,
) -> Gateway {
    site.config["gateway"] = json!({ "auth": { "token": TOKEN } });
    let config = LoadedConfig::parse(&site.config.to_string(), |_| None).unwrap();
    let builder = Gateway::builder(site.settings(), config).listen(site.address);
    builder.channel(name, make).start().await.unwrap()
}

async fn states(site: &Site) -> Value {
    site.status().await.channels.iter().map(|it| json!(it.state)).collect()
}

async fn reach(site: &Site, expected: Value) {
    until(&expected.to_string(), async || (states(site).await == expected).then_some(())).await
}

async fn positions(site: &Site, kind: &str) -> Vec<String> {
    let events = site.events().await.into_iter().map(|it| it.record);
    events.filter(|it| it.event.kind() == kind).map(|it| it.seq.to_string()).collect()
}

/// The types of the steps that `why` shows.
async fn story(site: &Site, seq: &str) -> Vec<String> {
    let why = crate::operations::one(site, &["why", seq]).await;
    let steps = why["steps"].as_array().unwrap().iter();
    steps.map(|step| step["type"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}
